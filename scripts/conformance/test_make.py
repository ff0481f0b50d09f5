"""corpus.mk gives the bytes of one pipe in turn, in parallel, after a crash and under Slurm, and does no more work than it must."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import time

import pytest

import devkit
import hub_repos

WEB = "hfstream -q HuggingFaceFW/fineweb-edu -c sample-10BT --field text"
CHATS = "hfstream -q glaiveai/glaive-function-calling-v2 | synthgen convert -q --from glaive"
PACK_FLAGS = "--shard-tokens 30k --val-fraction 0.1"
INCLUDE = f"include {devkit.ROOT}/scripts/corpus.mk"
MAKEFILE = f"""
SOURCES = web tools chats
web.command = {WEB} --where 'language=en' | bash gate.sh
web.weight = 80
tools.command = synthgen tools -q
tools.weight = 15
chats.command = {CHATS}
chats.weight = 5
TOTAL = 120k
FORMAT = llmc
MIX_FLAGS = --dedup --shuffle
PACK_FLAGS = {PACK_FLAGS}
{INCLUDE}
"""
PIPE = f"""mixjsonl -t gpt2 --to stream --total 120k --dedup --shuffle --stats mix.json \\
  "web:80=cmd:{WEB} --where language=en" 'tools:15=cmd:synthgen tools -q' 'chats:5=cmd:{CHATS}' |
  packbin -o corpus --format llmc {PACK_FLAGS} --meta mix=@mix.json --meta lock=@corpus.lock"""
# A stage that passes records on. It waits once the cache has as many chunks as the file `wait` says.
GATE = """while [ -e wait ] && [ "$(find . -name '*.tok' | wc -l)" -ge "$(cat wait)" ]; do touch waiting; sleep 0.05; done
cat"""


class Build:
    def __init__(self, folder, env, makefile=MAKEFILE, chunk_size="8kB"):
        folder.mkdir()
        (folder / "Makefile").write_text(makefile)
        (folder / "gate.sh").write_text(GATE)
        self.folder, self.env = folder, env | {"MAKEFLAGS": "", "MAKELEVEL": "", "TOKPIPE_CHUNK_SIZE": chunk_size}

    def sh(self, command):
        """Returns how many chunks the command built, which must all be new."""
        before = self.chunks()
        said = devkit.sh(f"{{ {command}; }} 2>&1 | tee >(cat >&2)", self.folder, self.env).decode()
        built = sum(int(n.replace(",", "")) for n in re.findall(r"([\d,]+) chunks? built", said))
        after = self.chunks()
        assert after.items() >= before.items() and built == len(after) - len(before)
        return built

    def chunks(self):
        """A chunk is finished when its facts lie beside it."""
        tokens = self.folder.glob("corpus.parts/cache/*/*.tok")
        return {path: path.stat().st_mtime_ns for path in tokens if path.with_suffix(".json").exists()}

    def files(self):
        return {path.name: path.read_bytes() for path in (self.folder / "corpus").iterdir()}


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def hub(tmp_path_factory, repos):
    """A Hub whose row groups are small enough for many chunks. It yields its variables, its folder and its log."""
    root = tmp_path_factory.mktemp("chunked")
    hub_repos.build(root, ["HuggingFaceFW/fineweb-edu", "glaiveai/glaive-function-calling-v2"], size=1_000_000, group_rows=2)
    # Each chunk fetches its file's footer, so these row groups are large enough that the footers are small beside a chunk.
    hub_repos.build(root, ["HuggingFaceTB/smollm-corpus"], size=40_000_000, files=6, group_rows=100)
    (root / "me/lines").mkdir(parents=True)
    for i in range(10):
        (root / f"me/lines/train-{i}.jsonl").write_text("".join(f'{{"text":"file {i}, line {n:03}"}}\n' for n in range(1000)))
    devkit.sh(f"cp -R {repos}/_models {root}")
    log = root / "requests.log"
    with devkit.mock_hub(root, "--log", str(log)) as env:
        env |= {"TOKPIPE_CACHE": str(root / ".cache")}
        devkit.sh("tokenize -t gpt2 --text hello", env=env)  # No test should count the tokenizer's download.
        yield env, root, log


@pytest.fixture
def requests(hub):
    """Returns the requests of this test so far."""
    hub[2].write_text("")
    return lambda: [json.loads(line) for line in hub[2].read_text().splitlines()]


@pytest.fixture(scope="module")
def want(tmp_path_factory, hub):
    build = Build(tmp_path_factory.mktemp("make") / "pipe", hub[0] | {"TOKPIPE_LOCK": "corpus.lock"})
    build.sh(PIPE)
    return build.files()


@pytest.fixture
def build(tmp_path, hub):
    return Build(tmp_path / "build", hub[0])


def test_one_part_gives_the_bytes_of_the_pipe(build, want):
    assert build.sh("make") > 20 and build.files() == want
    sources = json.loads(want["manifest.json"])["meta"]["mix"]["sources"]
    assert [(s["share_wanted"], s["epochs"]) for s in sources] == [(0.8, 1), (0.15, 1), (0.05, 1)]


def test_only_what_changed_is_built_again(build, want):
    first = build.sh("make -j4 PARTS=7")
    assert first > 20 and build.files() == want
    assert build.sh("make -q && make") == 0
    assert build.sh("make FORMAT=npy") == 0 and "corpus_train_000001.npy" in build.files()
    more = build.sh("make -j4 PARTS=3 web.weight=800")
    assert 0 < more < first / 2 and build.files() != want
    assert build.sh("make -j4 PARTS=2") == 0 and build.files() == want
    assert build.sh("rm corpus.lock; make") == 0 and build.files() == want
    assert build.sh(f"cp {devkit.tokenizer_file('gpt2')} t.json; make TOKENIZER=t.json TOTAL=5k") > 0
    assert build.sh("touch t.json; make TOKENIZER=t.json TOTAL=5k") == 0
    assert build.sh("echo >>t.json; make TOKENIZER=t.json TOTAL=5k") > 0
    print(f"{first} chunks at first, and {more} more for new weights")


def test_after_a_crash_no_finished_chunk_is_built_again(build, want):
    (build.folder / "wait").write_text("12")
    with subprocess.Popen(["make", "-j2", "PARTS=4"], cwd=build.folder, env=os.environ | build.env, start_new_session=True) as make:
        wait_for((build.folder / "waiting").exists)
        os.killpg(make.pid, signal.SIGKILL)
    assert len(build.chunks()) >= 10 and not (build.folder / "corpus").exists()
    assert build.sh("rm wait; make -j2 PARTS=4") > 0 and build.files() == want


@pytest.mark.parametrize("parts", [1, 7])
def test_a_tenth_of_a_source_fetches_at_most_a_fifth(tmp_path, hub, requests, parts):
    read = "hfstream -q HuggingFaceTB/smollm-corpus -c fineweb-edu-dedup --field text"
    files = list((hub[1] / "HuggingFaceTB/smollm-corpus/fineweb-edu-dedup").glob("*.parquet"))
    tokens = len(devkit.sh(f"hfstream -q {' '.join(map(str, files))} --field text | tokenize -q --to raw", env=hub[0])) // 2
    build = Build(tmp_path / "build", hub[0], f"SOURCES = web\nweb.command = {read}\n{INCLUDE}", chunk_size="600kB")
    build.sh(f"make -j4 PARTS={parts} TOTAL={tokens // 10}")
    fetched = sum(r["bytes"] for r in requests() if r["method"] == "GET")
    share = fetched / sum(file.stat().st_size for file in files)
    print(f"{share:.1%} fetched in {parts} parts")
    assert 0.09 < share <= 0.2


def test_a_thousand_chunks_cost_a_few_api_calls(tmp_path, hub, requests):
    build = Build(tmp_path / "build", hub[0], f"SOURCES = a\na.command = hfstream -q me/lines\n{INCLUDE}", chunk_size="280")
    built = build.sh("make -j2 PARTS=7")
    calls = [r["path"] for r in requests() if r["path"].startswith("/api/")]
    print(f"{built} chunks, {len(calls)} API calls")
    assert built >= 1000 and len(calls) <= 6
    assert json.loads(build.files()["manifest.json"])["total_docs"] == 10_000


def test_a_dataset_that_cannot_be_pinned_stops_the_build_at_once(build):
    with pytest.raises(RuntimeError, match="no such dataset"):
        build.sh("make -j4 web.command='hfstream nobody/nothing'")
    assert not build.chunks()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as s:
        return s.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    """One node on loopback, with its own munge key. An array may have only three tasks."""
    home, host = tmp_path / "slurm", socket.gethostname().split(".")[0]
    home.mkdir()
    (home / "key").touch(0o600)
    (home / "key").write_bytes(os.urandom(128))
    (home / "slurm.conf").write_text(f"""ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
SlurmUser=root
AuthInfo=socket={home}/munge
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MaxArraySize=3
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
""")
    env = {"SLURM_CONF": str(home / "slurm.conf"), "PATH": os.environ["PATH"] + ":/usr/sbin"}
    munged = ["munged", "-F", "-f", f"--socket={home}/munge", *(f"--{kind}-file={home}/{kind}" for kind in ("key", "pid", "seed"))]
    with contextlib.ExitStack() as stack:
        for command in munged, ["slurmctld", "-D"], ["slurmd", "-D", "-N", host]:
            daemon = stack.enter_context(subprocess.Popen(command, env=os.environ | env))
            stack.callback(daemon.terminate)
            wait_for((home / "munge").exists)
        wait_for(lambda: re.search(rb"^idle$", devkit.sh("sinfo -h -o %T || true", env=env), re.MULTILINE))
        yield env


# A make that notes the start and end of each job in `jobs`, and fails the goal for which there is a file such as fail-corpus-part-1.
NOTING_MAKE = """#!/bin/bash
[ -n "$SLURM_JOB_ID" ] || PATH=${PATH#*:} exec make "$@"
goal=${*: -1}
echo "start $goal" >>jobs
[ ! -e "fail-$goal" ] && PATH=${PATH#*:} make "$@"
status=$?
echo "end $goal" >>jobs
exit $status
"""


@pytest.mark.slurm
def test_slurm_runs_only_what_is_missing(build, want, cluster):
    (spy := build.folder / "spy").mkdir()
    (spy / "make").write_text(NOTING_MAKE)
    (spy / "make").chmod(0o755)
    build.env |= cluster | {"PATH": f"{spy}:{cluster['PATH']}"}

    def submit(arguments):
        """Returns the parts that ran and any mix, and whether they took turns."""
        wait = "timeout 120 sh -c 'while squeue -h | grep -q .; do sleep 0.3; done'"
        devkit.sh(f": >jobs; {devkit.ROOT}/scripts/slurm/submit.sh PARTS=7 {arguments} --cpus-per-task 1; {wait}", build.folder, build.env)
        events = [line.split() for line in (build.folder / "jobs").read_text().splitlines()]
        goals = sorted(goal.removeprefix("corpus-part-") for event, goal in events if event == "start")
        return " ".join(goals), all(event == "start" for event, _ in events[::2])

    failures = [build.folder / f"fail-corpus-part-{part}" for part in (0, 1, 5)]
    for file in failures:
        file.touch()
    assert submit("--")[0] == "0 1 2 3 4 5 6" and not (build.folder / "corpus").exists()
    failures.pop().unlink()
    assert submit("--throttle 1 --") == ("0 1 5", True) and not (build.folder / "corpus").exists()
    for file in failures:
        file.unlink()
    assert submit("-- --array=0-6%1") == ("0 1 corpus", True) and build.files() == want
    assert submit("--")[0] == ""
    (build.folder / "corpus/corpus_train_000001.bin").unlink()
    assert submit("--")[0] == "corpus" and build.files() == want

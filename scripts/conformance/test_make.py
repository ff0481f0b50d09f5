"""corpus.mk gives the same bytes in turn, in parallel, after a crash and under Slurm."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time

import pytest

import devkit

# Each run of a part leaves its number in `runs`, and waits or fails if a file tells it to.
MAKEFILE = f"""
SOURCES = web tools chats
web.command = hfstream -q HuggingFaceFW/fineweb-edu -c sample-10BT --field text --where 'language=en'
web.weight = 80
tools.command = bash gate.sh && synthgen tools -q
tools.weight = 15
chats.command = hfstream -q glaiveai/glaive-function-calling-v2 | synthgen convert -q --from glaive
chats.weight = 5
TOTAL = 80k
FORMAT = llmc
PARTS = 4
PACK_FLAGS = --shard-tokens 30k --val-fraction 0.1
include {devkit.ROOT}/scripts/corpus.mk
"""
GATE = """[ -z "${TOKPIPE_LOCK_ONLY-}" ] || exit 0
part=${TOKPIPE_PART%/*}; grep -q glaive corpus.lock && echo $part >> runs || exit
while [ -e wait$part ]; do sleep 0.05; done; [ ! -e fail$part ]"""


class Build:
    def __init__(self, folder, env):
        folder.mkdir()
        (folder / "Makefile").write_text(MAKEFILE)
        (folder / "gate.sh").write_text(GATE)
        self.folder, self.env = folder, env | {"MAKEFLAGS": "", "MAKELEVEL": ""}

    def sh(self, command):
        """Returns the parts that the command ran."""
        (self.folder / "runs").write_text("")
        devkit.sh(command, self.folder, self.env)
        return "".join(sorted((self.folder / "runs").read_text().split()))

    def files(self):
        return {path.name: path.read_bytes() for path in (self.folder / "corpus").iterdir()}


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def want(tmp_path_factory, online):
    build = Build(tmp_path_factory.mktemp("make") / "serial", online)
    assert build.sh("make") == "0123"
    return build.files()


@pytest.fixture
def build(tmp_path, online):
    return Build(tmp_path / "build", online)


def test_only_what_changed_is_built_again(build, want):
    assert build.sh("make -j4") == "0123" and build.files() == want
    assert build.sh("make -q && make") == ""
    assert build.sh("make FORMAT=npy") == "" and "corpus_train_000001.npy" in build.files()
    assert build.sh("make -j4 web.weight=70") == "0123" and build.files() != want
    assert build.sh("make -j4") == "0123" and build.files() == want
    assert build.sh("rm corpus.lock; make -j4; make") == "0123"
    assert build.sh(f"cp {devkit.tokenizer_file('gpt2')} t.json; make -j4 TOKENIZER=t.json") == "0123"
    assert build.sh("touch t.json; make -j4 TOKENIZER=t.json") == "0123"


def test_after_a_crash_only_the_unfinished_parts_run(build, want):
    (build.folder / "wait2").touch()
    with subprocess.Popen(["make"], cwd=build.folder, env=os.environ | build.env, start_new_session=True) as make:
        wait_for(lambda: (build.folder / "runs").exists() and "2" in (build.folder / "runs").read_text())
        os.killpg(make.pid, signal.SIGKILL)
    assert build.sh("rm wait2; make -j4") == "23" and build.files() == want


def test_a_dataset_that_cannot_be_pinned_stops_the_build_at_once(build):
    with pytest.raises(RuntimeError, match="no such dataset"):
        build.sh("make -j4 web.command='hfstream nobody/nothing'")
    assert not list(build.folder.glob("corpus.parts/part-*"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as s:
        return s.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    """One node on loopback, with its own munge key."""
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


@pytest.mark.slurm
def test_slurm_runs_only_what_is_missing(build, want, cluster):
    build.env |= cluster
    submit = (
        f"{devkit.ROOT}/scripts/slurm/submit.sh -- --cpus-per-task 1; timeout 120 sh -c 'while squeue -h | grep -q .; do sleep 0.3; done'"
    )
    assert build.sh("touch fail1 fail3; " + submit) == "0123" and not (build.folder / "corpus").exists()
    assert build.sh("rm fail1 fail3; " + submit) == "13" and build.files() == want
    assert build.sh(submit) == ""

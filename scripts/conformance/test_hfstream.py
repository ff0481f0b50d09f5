"""hfstream and the datasets library read the same mock Hub, and must agree."""

import bz2
import datetime
import gzip
import json
import lzma
import os
import subprocess
import sys

import pytest

import devkit
import hub_repos

SPLITS = [
    ("HuggingFaceFW/fineweb-edu", "sample-10BT", "train"),
    ("HuggingFaceFW/fineweb", "sample-10BT", "train"),
    ("wikimedia/wikipedia", "20231101.en", "train"),
    ("glaiveai/glaive-function-calling-v2", None, "train"),
    ("iamtarun/python_code_instructions_18k_alpaca", None, "train"),
    ("HuggingFaceH4/CodeAlpaca_20K", None, "train"),
    ("HuggingFaceH4/CodeAlpaca_20K", None, "test+train"),
    ("tatsu-lab/alpaca", None, "train"),
    ("databricks/databricks-dolly-15k", None, "train"),
    ("OpenAssistant/oasst1", None, "train"),
    ("OpenAssistant/oasst1", None, "validation"),
    ("roneneldan/TinyStories", None, "train"),
    ("roneneldan/TinyStories", None, "all"),
    ("HuggingFaceTB/smollm-corpus", "fineweb-edu-dedup", "train"),
    ("HuggingFaceTB/smollm-corpus", "cosmopedia-v2", "train"),
    ("HuggingFaceTB/smollm-corpus", "python-edu", "train"),
    ("Avelina/python-edu-cleaned", None, "train"),
]


def named(*paths):
    return {path: json.dumps({"file": path}) + "\n" for path in paths}


def card(configs):
    return {"README.md": f"---\nconfigs:\n{configs}\n---\n"}


LINES = "one\n\n two \r\nthree\rfour\u2028five\n\n\n\nsix"
TABLE = 'name,text\r\na,"b, ""c""\nd"\r\n\r\ne,f g\r\n'
# A repo's files, and the split to read.
LAYOUTS = {
    "order": (named("10.jsonl", "2.jsonl", "B.jsonl", "a.jsonl", "a/z.jsonl", ".hide/x.jsonl", "__x/y.jsonl", "config.json"), "train"),
    "folders": (named("train/b.jsonl", "x/my-train/a.jsonl", "training_2/c.jsonl", "dev/d.jsonl", "test.jsonl"), "all"),
    "names": (named("z_train.jsonl", "train.jsonl", "pretrain.jsonl", "val1.jsonl", "a.eval.jsonl"), "all"),
    "shards": (named("data/extra-00000-of-00001.jsonl", "data/test-00000-of-00001.jsonl", "train.jsonl"), "all"),
    "mixed": (named("a.jsonl", "b.jsonl") | {"notes.txt": "no row\n"}, "train"),
    "patterns": (named("a/1.jsonl", "a/b/2.jsonl", "c3.jsonl", "cx.jsonl") | card("- config_name: x\n  data_files: ['c[!x]*', 'a/**']"), "train"),
    "dir": (named("a/test.jsonl", "b/test.jsonl") | card("- config_name: x\n  data_dir: a\n- config_name: y\n  data_dir: b\n  default: true"), "test"),
    "field": ({"d.json": '{"v": [1], "rows": [{"a": 1},\n{"a": 2}], "z": {}}'} | card("- config_name: x\n  data_files: d.json\n  field: rows"), "train"),
    "strings": ({"d.json": '["a", "b\\n"]'}, "train"),
    "object": ({"d.json": '{\n  "a": "b",\n  "c": [1, 2]\n}\n'}, "train"),
    "lines": ({"d.txt": LINES}, "train"),
    "paragraphs": ({"d.txt": LINES} | card("- config_name: x\n  data_files: d.txt\n  sample_by: paragraph"), "train"),
    "documents": ({"d.txt": LINES} | card("- config_name: x\n  data_files: d.txt\n  sample_by: document"), "train"),
    "csv": ({"d.csv": TABLE}, "train"),
    "tsv": ({"d.tsv": TABLE.replace(",", "\t")}, "train"),
    "sep": ({"d.csv": "a:b\nc:d\n"} | card("- config_name: x\n  data_files: d.csv\n  sep: ':'"), "train"),
    "codecs": (named("a.jsonl.gz", "b.jsonl.bz2", "c.jsonl.xz"), "train"),
}  # fmt: skip

READ_ALL = """
import json, sys, datasets
datasets.config.USE_PARQUET_EXPORT = False
for repo, config, split in json.load(sys.stdin):
    print(json.dumps(list(datasets.load_dataset(repo, config, split=split, streaming=True)), default=lambda t: t.isoformat()))
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("hub")
    hub_repos.build(root, size=600_000, group_rows=40)
    for name, (files, _) in LAYOUTS.items():
        for path, text in files.items():
            file = root / "layout" / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            pack = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}.get(file.suffix, bytes)
            file.write_bytes(pack(text.encode()))
    return root


@pytest.fixture(scope="module")
def hub(root):
    with devkit.mock_hub(root) as env:
        yield env


ALL = SPLITS + [(f"layout/{name}", None, split) for name, (_, split) in LAYOUTS.items()]


@pytest.fixture(scope="module")
def reference(hub):
    """In a process of its own, because the library reads its endpoint on import."""
    out = subprocess.check_output([sys.executable, "-c", READ_ALL], input=json.dumps(ALL).encode(), env=os.environ | hub)
    return dict(zip(ALL, map(json.loads, out.splitlines()), strict=True))


def command(repo, config, split):
    return f"hfstream -q {repo} -s {split}" + (f" -c {config}" if config else "")


def with_dates(row):
    return {k: datetime.datetime.fromisoformat(v) if k == "date" else v for k, v in row.items()}


@pytest.mark.parametrize("which", ALL, ids=str)
def test_rows_agree_with_datasets(hub, reference, which):
    ours = [json.loads(line, object_hook=with_dates) for line in devkit.sh(command(*which), env=hub).splitlines()]
    theirs = json.loads(json.dumps(reference[which]), object_hook=with_dates)
    assert ours and ours == theirs
    assert list(ours[0]) == list(theirs[0])


def test_a_folder_reads_like_its_repo(root, hub):
    for repo, config, split in ALL:
        assert devkit.sh(command(root / repo, config, split)) == devkit.sh(command(repo, config, split), env=hub)


FAULTS = [
    "--fail-429 2",
    "--fail-429 1 --fault-on tree",
    "--fail-429 1 --fault-on resolve/.*(parquet|json)",
    "--fail-503 4",
    "--cut 6",
    "--cut 6 --cdn",
    "--stall 2",
    "--page-size 2",
    "--ignore-range",
    "--ignore-range --cut 3 --fault-on json",
    "--cdn --cdn-rejects-auth --private REPO",
    "--cdn --url-ttl 1 --latency 0.4",
    "--gated REPO",
]


@pytest.mark.parametrize("switches", FAULTS)
def test_faults_change_no_byte(root, hub, switches):
    for which in SPLITS[0], SPLITS[3]:
        with devkit.mock_hub(root, *switches.replace("REPO", which[0]).split()) as env:
            env |= {"HF_TOKEN": "hf_mock", "HF_HUB_DOWNLOAD_TIMEOUT": "1", "HF_HUB_ETAG_TIMEOUT": "1"}
            assert devkit.sh(command(*which), env=env) == devkit.sh(command(*which), env=hub)


@pytest.mark.parametrize(
    ("switches", "arguments", "advice"),
    [
        ("--gated tatsu-lab/alpaca", "tatsu-lab/alpaca", "accept its terms"),
        ("--private tatsu-lab/alpaca", "tatsu-lab/alpaca", "HF_TOKEN"),
        ("", "nobody/nothing", "check the name"),
        ("", "legacy-datasets/wikipedia", "wikimedia/wikipedia"),
        ("", "HuggingFaceTB/smollm-corpus", "-c: cosmopedia-v2, fineweb-edu-dedup, python-edu"),
        ("", "HuggingFaceTB/smollm-corpus -c python-edu --field text", '"blob_id", "repo_name"'),
        ("", "OpenAssistant/oasst1 -s test", "-s takes train, validation"),
    ],
)
def test_refusals_name_the_way_out(root, switches, arguments, advice):
    with devkit.mock_hub(root, *switches.split()) as env, pytest.raises(RuntimeError, match="status 1") as failure:
        devkit.sh(f"hfstream {arguments}", env=env)
    assert advice in str(failure.value)

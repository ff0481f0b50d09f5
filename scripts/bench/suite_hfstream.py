"""hfstream against datasets streaming, both on the mock Hub, which shares their cores."""

import json
import sys
from pathlib import Path

from devkit import ROOT, mock_hub, sh
from harness import PEERS, Bench, Case

REPO = "HuggingFaceFW/fineweb-edu"
OURS = f"hfstream -q {REPO} -c sample-10BT"
FILES = 2
COLUMNS = {"text": "one column", "all": "all columns"}


def run(bench: Bench) -> None:
    root = bench.scratch / "hub"
    sh(f"{sys.executable} {ROOT}/scripts/conformance/hub_repos.py {root} {REPO} --size 600000000 --files {FILES}")
    with mock_hub(root, "--cdn") as hub, mock_hub(root, "--cdn", "--latency", "0.05") as far:
        for columns, flags in ("text", "--field text"), ("all", ""):
            size = int(sh(f"{OURS} {flags} | wc -c", env=hub))
            sh(f"{OURS} -n 1", env=far)  # the mock hashes each file once
            peer = f"{sys.executable} {PEERS}/stream_datasets.py {REPO} sample-10BT {columns}"
            cases = [
                Case("hfstream", f"{OURS} {flags} | wc -l > 0.count", env=hub),
                Case("hfstream, 50 ms a request", f"{OURS} {flags} | wc -l > 1.count", env=far),
                Case("datasets", f"{peer} rows | wc -l > 2.count", env=hub, slow=True),
                Case("datasets, in batches", f"{peer} batches | wc -l > 3.count", env=hub),
            ]
            ours, delayed, *peers = bench.compare(f"Parquet to JSONL, {columns} columns", size, cases, lambda: same_counts(bench.scratch))
            bench.at_least(f"Against datasets by rows and by batches, {columns} columns", [p.seconds / ours.seconds for p in peers], 5)
            bench.at_least(f"Share of the rate kept at 50 ms a request, {columns} columns", ours.seconds / delayed.seconds, 0.5)
            bench.at_most(f"Peak memory, {columns} columns", max(ours.peak_mb, delayed.peak_mb), 300, " MB")
            bench.show(f"Parquet from the mock Hub, {COLUMNS[columns]}", ours, peers[-1])
        bench.show("The same, with 50 ms of delay a request", delayed)
        cases = [Case("hfstream", f"{OURS} {f'{REPO} ' * 9} > /dev/null", env=hub)]
        (tenfold,) = bench.compare("The same files ten times", 10 * size, cases)
        bench.at_most("Peak memory over ten times the data, against once", tenfold.peak_mb / ours.peak_mb, 1.25, "x")
    requests(bench, root)


def against_datasets(bench: Bench, kind: str, source: str, peer_env: dict[str, str]) -> None:
    """Times a source that both programs know by the same name."""
    for columns, flags in ("text", "--field text"), ("all", ""):
        ours = f"hfstream -q '{source}' {flags}"
        size = int(sh(f"{ours} | wc -c", bench.scratch))
        peer = f"{sys.executable} {PEERS}/stream_datasets.py '{source}' default {columns}"
        cases = [
            Case("hfstream", f"{ours} | wc -l > 0.count"),
            Case("datasets", f"{peer} rows | wc -l > 1.count", env=peer_env, slow=True),
            Case("datasets, in batches", f"{peer} batches | wc -l > 2.count", env=peer_env),
        ]
        mine, *peers = bench.compare(f"{kind} to JSONL, {columns} columns", size, cases, lambda: same_counts(bench.scratch))
        bench.at_least(f"Against datasets by rows and by batches, {columns} columns", [p.seconds / mine.seconds for p in peers], 5)
        bench.at_most(f"Peak memory, {columns} columns", mine.peak_mb, 300, " MB")
        bench.show(f"{kind}, {COLUMNS[columns]}", mine, peers[-1])


def same_counts(folder: Path) -> None:
    if len({path.read_text() for path in folder.glob("*.count")}) != 1:
        raise RuntimeError("the programs wrote different numbers of rows")


def requests(bench: Bench, root: Path) -> None:
    log = bench.scratch / "requests.jsonl"
    with mock_hub(root, "--cdn", "--log", str(log)) as hub:
        sh(f"{OURS} --field text > /dev/null", env=hub)
    paths = [json.loads(line)["path"] for line in log.read_text().splitlines()]
    bench.at_most("API calls of a run", sum(path.startswith("/api/datasets/") for path in paths), 5, "")
    bench.at_most("Resolves for each data file", sum("/resolve/" in path and ".parquet" in path for path in paths) / FILES, 1, "")

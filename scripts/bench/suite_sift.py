"""siftjsonl --rules fineweb against datatrove's four filters on one core, and its time on documents made to be slow."""

import json
import sys

from devkit import ROOT, corpus, sh
from harness import Bench, Case

# datatrove would take a quarter of an hour over the whole corpus, so it gets the start of it, which is a random sample.
SAMPLE_LINES = 600
# Each is repeated to make one document.
HOSTILE = {"one word": "a ", "brackets": "(", "hyphens": "a-", "at signs": "a.b@", "citations": "[1] [2", "short lines": "a b c.\n"}


def run(bench: Bench) -> None:
    against_datatrove(bench)
    hostile(bench)


def against_datatrove(bench: Bench) -> None:
    prose, sample = corpus("prose"), bench.scratch / "sample.jsonl"
    sh(f"head -{SAMPLE_LINES} {prose} > {sample}")
    peer = Case("datatrove", f"{sys.executable} {ROOT}/scripts/dev/datatrove_rules.py fineweb {sample} theirs.jsonl", cores=1)
    (theirs,) = bench.compare(f"FineWeb's rules, {SAMPLE_LINES} documents", sample.stat().st_size, [peer], lambda: check(bench))
    cases = [Case("siftjsonl", f"siftjsonl -q --rules fineweb {prose} > ours.jsonl", cores=cores) for cores in (1, 2)]
    ours, _ = bench.compare("FineWeb's rules, all the prose", prose.stat().st_size, cases)
    bench.at_least("--rules fineweb against datatrove, one core", ours.rate / theirs.rate, 400)
    bench.show("`--rules fineweb`", ours, theirs)


def check(bench: Bench) -> None:
    ours = sh("siftjsonl -q --rules fineweb --annotate sample.jsonl", bench.scratch).splitlines()
    theirs = (bench.scratch / "theirs.jsonl").read_bytes().splitlines()
    same = sum(json.loads(a)["_reason"] == json.loads(b)["_reason"] for a, b in zip(ours, theirs, strict=True))
    if same < 0.985 * SAMPLE_LINES:
        raise RuntimeError(f"siftjsonl has datatrove's reason for only {same} of {SAMPLE_LINES} documents")


def hostile(bench: Bench) -> None:
    """Under --annotate every rule runs. The same bytes as one document and as ten take the same time if that is linear."""
    size = 5_000_000
    growths, rates, peaks = [], [], []
    for name, unit in HOSTILE.items():
        for count in 1, 10:
            record = json.dumps({"text": unit * (size // count // len(unit))}) + "\n"
            (bench.scratch / f"{count}.jsonl").write_text(record * count)
        command = "siftjsonl -q --rules fineweb --annotate {}.jsonl > /dev/null"
        cases = [Case("one document", command.format(1), cores=1), Case("ten documents", command.format(10), cores=1)]
        one, ten = bench.compare(f"5 MB of {name}", size, cases)
        growths.append(one.seconds / ten.seconds)
        rates.append(one.rate)
        peaks.append(one.peak_mb)
    bench.at_most("Time for a byte of a document ten times as long, at worst", max(growths), 3, "x")
    bench.figures.append(
        f"On 5 MB documents made to be slow, with every rule running, the rules fall to {min(rates) / 1e6:.1f} MB/s "
        f"and take {max(peaks):.0f} MB, at worst."
    )

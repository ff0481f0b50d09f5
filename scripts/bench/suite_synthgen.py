"""synthgen against tokenize reading what it wrote, each on one core."""

from devkit import sh, tokenizer_file
from harness import Bench, Case

COUNT = 300_000


def run(bench: Bench) -> None:
    results = {}
    for kind in "tools", "reasoning", "memory", "rag", "routing":
        sh(f"synthgen {kind} -q -n {COUNT} > in.jsonl", bench.scratch)
        cases = [
            Case("synthgen", f"synthgen {kind} -q -n {COUNT} > /dev/null", cores=1),
            Case("tokenize", f"tokenize -q -t {tokenizer_file('gpt2')} in.jsonl > /dev/null", cores=1),
        ]
        ours, reader = bench.compare(f"{COUNT:,} of {kind}", (bench.scratch / "in.jsonl").stat().st_size, cases)
        bench.at_least(f"synthgen {kind} against tokenize", reader.seconds / ours.seconds, 1)
        results[kind] = ours, reader
    slowest = min(results, key=lambda name: results[name][0].rate)
    bench.show(f"`synthgen {slowest}`, the slowest generator", *results[slowest])
    (tenfold,) = bench.compare(
        f"{10 * COUNT:,} of {kind}", 0, [Case("synthgen", f"synthgen {kind} -q -n {10 * COUNT} > /dev/null", cores=1)]
    )
    bench.at_most("Peak memory over ten times as many, against once", tenfold.peak_mb / ours.peak_mb, 1.25, "x")

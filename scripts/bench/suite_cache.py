"""What mixjsonl --cache costs cold and gives warm, and how near --plan comes."""

import filecmp
import json

from devkit import corpus, sh, tokenizer_file
from harness import Bar, Bench, Case

NAMES = ("prose", "code", "multi")
ENV = {"TOKPIPE_TOKENIZER": str(tokenizer_file("gpt2"))}
FILES = "--on-dry drain prose:40=prose.jsonl code:25=code.jsonl multi:35=multi.jsonl"
COMMANDS = "--on-dry drain " + " ".join(f"'{name}=cmd:hfstream -q {name}.jsonl --field text'" for name in NAMES)


def run(bench: Bench) -> None:
    for name in NAMES:
        sh(f"ln -s {corpus(name)} {name}.jsonl", bench.scratch)
    plan(bench)
    cold(bench, "files", FILES)
    cold(bench, "hfstream commands", COMMANDS)
    warm(bench)


def plan(bench: Bench) -> None:
    counts = json.loads(sh("tokenize -q --count " + " ".join(f"{name}.jsonl" for name in NAMES), bench.scratch, ENV))["sources"]
    worst = 0.0
    for kind, sources in ("files", FILES), ("commands", COMMANDS):
        plans = json.loads(sh(f"mixjsonl --plan --stats - {sources}", bench.scratch, ENV))["sources"]
        errors = [100 * abs(p["tokens"] / counts[p["name"] + ".jsonl"]["tokens"] - 1) for p in plans]
        bench.at_most(f"Largest error of --plan on prose, code and multi, as {kind}", max(errors), 5, "%")
        bench.at_most(f"Largest sample of those, as {kind}", max(p["sampled_bytes"] for p in plans) / 1e6, 16, " MB")
        worst = max(worst, *errors)
    bench.figures.append(f"`--plan` is within {worst:.1f}% of the true number of tokens, on each of `prose`, `code` and `multi`.")


def same_shards(bench: Bench) -> None:
    if not filecmp.cmp(bench.scratch / "plain/train.bin", bench.scratch / "cached/train.bin", shallow=False):
        raise RuntimeError("the cache changed the corpus")


def cold(bench: Bench, kind: str, sources: str) -> None:
    cases = [
        Case("no cache", f"mixjsonl -q --to stream {sources} | packbin -q -o plain", before="rm -rf plain work; sync", env=ENV),
        Case("--cache, cold", f"mixjsonl -q --cache work {sources} | packbin -q -o cached", before="rm -rf cached work; sync", env=ENV),
        Case("--fill", f"mixjsonl -q --cache work --fill {sources}", cores=1, before="rm -rf work; sync", env=ENV),
    ]
    plain, cached, fill = bench.compare(f"From {kind} to shards", corpus("all").stat().st_size, cases, lambda: same_shards(bench))
    bench.at_most(f"A cold cache against none, from {kind}", cached.seconds / plain.seconds, 1.2, "x")
    if sources == COMMANDS:
        bench.show("`hfstream` commands to shards, through an empty `--cache`", cached, plain)
        bench.show("Filling that cache with `--fill`, and no shards", fill)


def warm(bench: Bench) -> None:
    """Links make a larger source out of the same text, and each gets chunks of its own."""
    peaks = []
    for copies in 1, 10:
        sh(
            f"rm -rf work in; mkdir in; for i in $(seq {copies}); do for name in {' '.join(NAMES)}; do ln -s ../$name.jsonl in/$name$i; done; done",
            bench.scratch,
        )
        mix = "mixjsonl -q --cache work --on-dry drain " + " ".join(f"'{name}=in/{name}*'" for name in NAMES)
        sh(f"{mix} --fill", bench.scratch, ENV)
        size = int(sh(f"{mix} | packbin -q | wc -c", bench.scratch, ENV))
        clean = "rm -rf out copy; sync"
        cases = [
            Case("mixjsonl into packbin", f"{mix} | packbin -q -o out --shard-tokens 100M", before=clean, env=ENV),
            Case("cat, then sync", "cat work/*/*.tok | cat > copy; sync copy", before=clean),
            Case("mixjsonl alone", f"{mix} > /dev/null", before=clean, env=ENV),
            Case("mixjsonl --shuffle alone", f"{mix} --shuffle > /dev/null", before=clean, env={**ENV, "TMPDIR": str(bench.scratch)}),
        ]
        ours, cat, alone, shuffled = bench.compare(f"A warm mix of {size / 2e6:,.0f}M tokens", size, cases)
        peaks.append(ours.peak_mb)
    rate, share = size / 2e6 / ours.seconds, cat.seconds / ours.seconds
    claim = "A warm mix into packbin: at least 150M tokens a second, or half the rate of cat and sync"
    bench.bars.append(Bar(claim, f"{rate:.0f}M, {share:.2f}x", rate >= 150 or share >= 0.5))
    bench.at_most("Its peak memory over ten times as much, against once", peaks[1] / peaks[0], 1.25, "x")
    bench.show(f"A full cache to {size / 2e9:.0f}B tokens of shards, at two bytes a token", ours, cat)
    bench.show("The same mix, without `packbin`", alone)
    bench.show("That again, with `--shuffle`", shuffled)

"""mixjsonl --near-dedup against datatrove and rensa, and its memory."""

import shlex

from devkit import corpus, sh, tokenizer_file
from harness import PEERS, Bench, Case

PEER = f"python {shlex.quote(str(PEERS / 'near_dedup.py'))}"
OURS = "mixjsonl -q --near-dedup"
SAMPLE_EVERY = 20  # datatrove would take minutes over all of the corpus


def run(bench: Bench) -> None:
    against_peers(bench)
    on_streams(bench)
    memory(bench)


def lines(bench: Bench, name: str) -> int:
    return int(sh(f"wc -l < {name}", bench.scratch))


def against_peers(bench: Bench) -> None:
    prose = corpus("prose")

    def check() -> None:
        ours, rensa = (lines(bench, str(prose)) - lines(bench, name) for name in ("ours.jsonl", "rensa.jsonl"))
        if not 0.5 < ours / rensa < 2:
            raise RuntimeError(f"mixjsonl dropped {ours} documents, and rensa {rensa}")

    cases = [
        Case("mixjsonl --near-dedup", f"{OURS} {prose} > ours.jsonl", cores=1, before="rm -f ours.jsonl"),
        Case("rensa", f"{PEER} rensa {prose} rensa.jsonl", cores=1, before="rm -f rensa.jsonl"),
    ]
    size = prose.stat().st_size
    ours, rensa = bench.compare("Near-duplicates in prose, JSONL in and out", size, cases, check)
    bench.at_least("--near-dedup against rensa", rensa.seconds / ours.seconds, 6)

    sh(f"awk 'NR % {SAMPLE_EVERY} == 0' {prose} > sample.jsonl", bench.scratch)
    sample = (bench.scratch / "sample.jsonl").stat().st_size
    case = Case("datatrove", f"{PEER} datatrove sample.jsonl datatrove.jsonl", cores=1)
    (datatrove,) = bench.compare(f"The same, on every {SAMPLE_EVERY}th document", sample, [case])
    bench.at_least("--near-dedup against datatrove, by rate", ours.rate / datatrove.rate, 300)
    bench.show("`--near-dedup`", ours, rensa, datatrove)


def on_streams(bench: Bench) -> None:
    env = {"TOKPIPE_TOKENIZER": str(tokenizer_file("gpt2"))}
    sh(f"tokenize -q {corpus('all')} -o all.tok", bench.scratch, env)
    cases = [
        Case("JSONL", f"{OURS} --stats records.json {corpus('all')} > /dev/null", cores=1),
        Case("Its GPT-2 token stream", f"{OURS} --stats ids.json all.tok > /dev/null", cores=1, env=env),
    ]

    def check() -> None:
        sh("cmp <(grep near_duplicates records.json) <(grep near_duplicates ids.json)", bench.scratch)

    bench.compare("Near-duplicates in all, at the size of its JSONL", corpus("all").stat().st_size, cases, check)


def memory(bench: Bench) -> None:
    docs = 1_000_000
    # All numbers are the same word, so the digits become letters.
    sh(f"""seq {docs} | tr 0-9 a-j | sed 's/.*/{{"text":"& one & two & three & four & five"}}/' > short.jsonl""", bench.scratch)
    cases = [
        Case("mixjsonl", "mixjsonl -q short.jsonl > /dev/null", cores=1),
        Case("mixjsonl --near-dedup", f"{OURS} short.jsonl > kept.jsonl", cores=1),
    ]

    def check() -> None:
        if lines(bench, "kept.jsonl") != docs:
            raise RuntimeError("mixjsonl dropped a distinct document")

    plain, ours = bench.compare("A million short, distinct documents", (bench.scratch / "short.jsonl").stat().st_size, cases, check)
    added = (ours.peak_mb - plain.peak_mb) * 1e6 / docs
    bench.at_most("Memory that --near-dedup adds for a document", added, 160, " bytes")
    bench.figures.append(
        f"On a million very short documents `--near-dedup` does {ours.rate / 1e6:.0f} MB/s, and adds {added:.0f} bytes of memory for each."
    )

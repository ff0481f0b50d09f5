"""siftjsonl's --model, --mask-pii and --decontaminate on one core, JSONL in and out, beside fastText, datatrove and tokenize."""

import json
from pathlib import Path

import fasttextkit
from devkit import corpus, sh, tokenizer_file
from harness import PEERS, Bench, Case

PEER = f"python {PEERS}/sift_models.py"
SIFT = "siftjsonl -q -j 1"
ITEMS = 15_000  # about as many as the test sets of MMLU and GSM8K have together


def run(bench: Bench) -> None:
    for name in ("prose", "multi"):
        sh(f"head -n 5000 {corpus(name)} > {name}.jsonl", bench.scratch)
    for name in ("prose", "multi"):
        score(bench, f"lid.176.ftz, {name}", fasttextkit.lid(), f"{name}.jsonl", 4)
    fasttextkit.write_examples(bench.scratch / "examples.txt", 1000, 2000)
    sh(f"{PEER} train examples.txt bigrams.bin", bench.scratch)
    score(bench, "bigrams in 100 dimensions (0.8 GB), prose", bench.scratch / "bigrams.bin", "prose.jsonl", 1.5)
    mask(bench)
    decontaminate(bench)


def score(bench: Bench, title: str, model: Path, source: str, bar: float) -> None:
    def check() -> None:
        with (bench.scratch / "ours.jsonl").open("rb") as ours, (bench.scratch / "theirs.jsonl").open("rb") as theirs:
            for a, b in zip(map(json.loads, ours), map(json.loads, theirs), strict=True):
                if a["m"] != b["m"] or abs(a["m_score"] - b["m_score"]) > 0.0001:
                    raise RuntimeError(f"{title}: the scores of {a['id']} differ")

    cases = [
        Case("siftjsonl --model", f"{SIFT} --model m={model} {source} > ours.jsonl", cores=1, before="rm -f ours.jsonl"),
        Case("fastText", f"{PEER} fasttext {model} {source} theirs.jsonl", cores=1, before="rm -f theirs.jsonl"),
    ]
    ours, theirs = bench.compare(f"Scoring: {title}", (bench.scratch / source).stat().st_size, cases, check)
    bench.at_least(f"--model against fastText, {title}", theirs.seconds / ours.seconds, bar)
    bench.show(f"`--model`: {title}", ours, theirs)


def mask(bench: Bench) -> None:
    sh(f"head -n 15000 {corpus('prose')} > more.jsonl", bench.scratch)
    cases = [
        Case("siftjsonl --mask-pii", f"{SIFT} --mask-pii more.jsonl > /dev/null", cores=1),
        Case("datatrove", f"{PEER} pii more.jsonl /dev/null", cores=1),
    ]
    ours, theirs = bench.compare("Masking addresses in prose", (bench.scratch / "more.jsonl").stat().st_size, cases)
    bench.at_least("--mask-pii against datatrove", theirs.seconds / ours.seconds, 50)
    bench.show("`--mask-pii`", ours, theirs)


def write_items(path: Path) -> None:
    """Questions of 5 to 80 words with four choices. Their words are read backwards, so that few documents hold one."""
    with path.open("w", encoding="utf-8") as out, corpus("prose").open("rb") as lines:
        for i, line in zip(range(ITEMS), lines, strict=False):
            words = json.loads(line)["text"].split()[::-1]
            choices = [" ".join(words[at : at + 1 + i % 12]) for at in (100, 120, 140, 160)]
            out.write(json.dumps({"question": " ".join(words[: 5 + i % 76]), "choices": choices, "answer": i % 4}) + "\n")


def decontaminate(bench: Bench) -> None:
    write_items(bench.scratch / "items.jsonl")
    source = corpus("prose")
    cases = [
        Case("siftjsonl --decontaminate", f"{SIFT} --decontaminate items.jsonl {source} > /dev/null", cores=1),
        Case("tokenize", f"tokenize -q -j 1 -t {tokenizer_file('gpt2')} {source} > /dev/null", cores=1),
    ]
    ours, theirs = bench.compare(f"Searching prose for {ITEMS:,} items, indexing included", source.stat().st_size, cases)
    bench.at_least("--decontaminate against tokenize", theirs.seconds / ours.seconds, 0.5)
    bench.show(f"`--decontaminate`, {ITEMS:,} items", ours, theirs)

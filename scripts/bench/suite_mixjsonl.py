"""mixjsonl against cat through the same pipes, and the memory of its shuffle and dedup."""

import json

from devkit import corpus, sh, tokenizer_file
from harness import Bench, Case

NAMES = ("prose", "code", "multi")
ENV = {"TOKPIPE_TOKENIZER": str(tokenizer_file("gpt2"))}
COPIES = 5  # of each corpus in a pipe, so that start-up does not count


def run(bench: Bench) -> None:
    for name in NAMES:
        sh(f"ln -s {corpus(name)} {name}.jsonl; tokenize -q {name}.jsonl -o {name}.tok", bench.scratch, ENV)
    against_cat(bench, "token streams", "tok", "")
    against_cat(bench, "JSONL by bytes", "jsonl", "--by bytes")
    by_tokens(bench)
    shuffle(bench)
    dedup(bench)


def size_of(bench: Bench, ending: str) -> int:
    return sum((bench.scratch / f"{name}.{ending}").stat().st_size for name in NAMES)


def expect_docs(bench: Bench, docs: int) -> None:
    written = json.loads((bench.scratch / "stats.json").read_text())["docs"]
    if written != docs:
        raise RuntimeError(f"mixjsonl wrote {written} documents, not {docs}")


def corpus_docs() -> int:
    return int(sh(f"wc -l < {corpus('all')}"))


def against_cat(bench: Bench, title: str, ending: str, flags: str) -> None:
    pipes = [f"<(cat {f'{name}.{ending} ' * COPIES})" for name in NAMES]
    sources = " ".join(f"{name}:{weight}={pipe}" for name, weight, pipe in zip(NAMES, (40, 25, 35), pipes, strict=True))
    cases = [
        Case("mixjsonl", f"mixjsonl -q --stats stats.json --on-dry drain {flags} {sources} | cat > /dev/null"),
        Case("cat", f"cat {' '.join(pipes)} | cat > /dev/null"),
    ]
    size = COPIES * size_of(bench, ending)
    ours, cat = bench.compare(f"Mixing three pipes: {title}", size, cases, lambda: expect_docs(bench, COPIES * corpus_docs()))
    bench.at_least(f"mixjsonl against cat, {title}", cat.seconds / ours.seconds, 0.5)
    bench.show(f"Mixing three pipes of {title}", ours, cat)


def by_tokens(bench: Bench) -> None:
    files = " ".join(f"{name}.jsonl" for name in NAMES)
    cases = [
        Case("mixjsonl", f"mixjsonl -q --stats stats.json {files} > /dev/null", env=ENV),
        Case("tokenize", f"tokenize -q {files} > /dev/null", env=ENV),
    ]
    ours, encoder = bench.compare("Mixing JSONL by GPT-2 tokens", size_of(bench, "jsonl"), cases, lambda: expect_docs(bench, corpus_docs()))
    bench.show("Mixing JSONL by GPT-2 tokens", ours, encoder)


def shuffle(bench: Bench) -> None:
    size = corpus("all").stat().st_size
    copies = -(-3_000_000_000 // size)
    files = " ".join([str(corpus("all"))] * copies)
    command = f"cat {files} | mixjsonl -q --stats stats.json --shuffle --memory 256MiB > /dev/null"
    cases = [Case("mixjsonl --shuffle --memory 256MiB", command, env={"TMPDIR": str(bench.scratch)})]
    (ours,) = bench.compare("Shuffling 3 GB", copies * size, cases, lambda: expect_docs(bench, copies * corpus_docs()))
    bench.at_most("Peak memory of a 3 GB shuffle under --memory 256MiB", ours.peak_mb, 400, " MB")
    bench.show("Shuffling 3 GB under `--memory 256MiB`", ours)


def dedup(bench: Bench) -> None:
    docs = 5_000_000
    sh(f"""seq {docs} | sed 's/.*/{{"text":"document &"}}/' > short.jsonl""", bench.scratch)
    cases = [Case(f"mixjsonl{flag}", f"mixjsonl -q --stats stats.json{flag} short.jsonl > /dev/null") for flag in ("", " --dedup")]
    size = (bench.scratch / "short.jsonl").stat().st_size
    plain, ours = bench.compare("Five million short, distinct documents", size, cases, lambda: expect_docs(bench, docs))
    added = (ours.peak_mb - plain.peak_mb) * 1e6 / docs
    bench.at_most("Memory that --dedup adds for a document", added, 32, " bytes")
    bench.figures.append(f"`--dedup` adds {added:.0f} bytes of memory for each of five million documents.")

"""JSONL to ids on disk, in a new process, on one core and on two."""

import filecmp
import sys
from dataclasses import replace
from pathlib import Path

import chart
from devkit import DEV, ROOT, corpus, release_env, sh, tokenizer_file
from harness import PEERS, Bench, Case, Result

# Each job has its bars: times gigatoken, and times the first release on one core.
JOBS = {
    ("gpt2", "prose"): (1.2, 1.0),
    **{(name, "all"): (2.5, 1.3) for name in ("gpt2", "llama3", "qwen3", "gptoss")},
    ("deepseek_v3", "all"): (1.5, 1.0),
    ("llama2", "all"): (1.5, 1.3),
    ("gemma3", "all"): (1.5, 1.7),
    ("llama3", "multi"): (1.5, 1.0),
}
FIRST = ("gpt2", "prose")
HAS_AVX512 = "avx512bw" in Path("/proc/cpuinfo").read_text()
NARROW = "tokenize, without AVX-512"
NEXT_TOKENIZERS = "1.0.0"
NEXT_PYTHON = f"{DEV}/tokenizers-{NEXT_TOKENIZERS}/bin/python"


def install_next_tokenizers() -> None:
    sh(f"uv venv -q --allow-existing {Path(NEXT_PYTHON).parents[1]}")
    sh(f"uv pip install -q --python {NEXT_PYTHON} tokenizers=={NEXT_TOKENIZERS} numpy orjson")


def refuse(wrong: list[str]) -> None:
    """A rate with other ids must not reach the page."""
    if wrong:
        raise RuntimeError("these gave other ids than ours: " + "; ".join(wrong))


def ours(name: str, text: str, program: str = "tokenize") -> str:
    return f"{program} -q -t {tokenizer_file(name)} --no-eos --to raw {corpus(text)}"


def on_both(label: str, command: str) -> list[Case]:
    """command writes to the file OUT."""
    files = {cores: f"'{label} on {cores}.ids'" for cores in (1, 2)}
    return [Case(label, command.replace("OUT", file), cores, before=f"rm -f {file}") for cores, file in files.items()]


def peer(library: str, name: str, text: str, python: str = sys.executable) -> str:
    return f"{python} {PEERS}/encode.py {library} {tokenizer_file(name)} {corpus(text)} OUT"


def extras(bench: Bench) -> list[Case]:
    """What only the first job is timed with."""
    sh(f"go build -C {ROOT} -tags purego -o {bench.scratch}/purego ./cmd/tokenize")
    install_next_tokenizers()
    return [
        *on_both("tokenize, purego", ours(*FIRST, "./purego") + " > OUT"),
        *on_both("tiktoken", peer("tiktoken", *FIRST)),
        *on_both("tokenizers 0.23", peer("tokenizers", *FIRST)),
        *on_both(f"tokenizers {NEXT_TOKENIZERS}", peer("tokenizers", *FIRST, NEXT_PYTHON)),
        Case("cat, the floor", f"cat {corpus('prose')} | cat > copy", before="rm -f copy"),
    ]


def disagreeing(bench: Bench, name: str, text: str) -> list[str]:
    """The outputs that are not ours. Peers differ in the width of an id, and in whether a special's spelling is text."""
    variants = {"plain": "", "wide": "--dtype uint32", "special": "--dtype uint32 --special always"}
    for file, flags in variants.items():
        sh(f"{ours(name, text)} {flags} > {file}", bench.scratch)
    outputs = list(bench.scratch.glob("*.ids"))
    wrong = [path.stem for path in outputs if not any(filecmp.cmp(path, bench.scratch / file, shallow=False) for file in variants)]
    for path in outputs:
        path.unlink()
    return [f"{label} with {name} on {text}" for label in sorted({stem[: -len(" on 1")] for stem in wrong})]


def contestants(name: str, text: str) -> list[Case]:
    command = ours(name, text) + " > OUT"
    cases = on_both("tokenize", command)
    if HAS_AVX512:
        cases += on_both(NARROW, "GODEBUG=cpu.avx512f=off " + command)
    cases += [replace(case, env=release_env()) for case in on_both("the first release", command)]
    return cases + on_both("gigatoken", peer("gigatoken", name, text))


def run(bench: Bench) -> None:
    rates, peak = {}, 0.0
    for (name, text), (over_gigatoken, over_release) in JOBS.items():
        job, size = f"{name}, {text}", corpus(text).stat().st_size
        for env in {}, release_env():  # Each build has seen the tokenizer before.
            sh(f"tokenize -q -t {tokenizer_file(name)} --no-eos --text a --count", env=env)
        results = bench.compare(job, size, contestants(name, text) + (extras(bench) if (name, text) == FIRST else []))
        refuse(disagreeing(bench, name, text))
        show(bench, name, text, results)
        for mine, label in [("tokenize", job)] + [(NARROW, f"{job}, without AVX-512")] * HAS_AVX512:
            bench.at_least(f"{label}, against gigatoken", ratios(results, "gigatoken", mine), over_gigatoken)
            bench.at_least(f"{label}, against the release on one core", ratios(results, "the first release", mine)[0], over_release)
        if (name, text) == FIRST:
            bench.at_least(f"{job}, against tiktoken", ratios(results, "tiktoken"), 30)
            bench.at_least(f"{job}, the purego build against tiktoken", ratios(results, "tiktoken", "tokenize, purego"), 10)
        rates[job] = {r.name: r.rate / 1e6 for r in results if r.cores == 1 and r.name in chart.COLOURS}
        peak = max(peak, results[1].peak_mb)
    bench.at_most("Peak memory on two cores", peak, 400, " MB")
    bench.chart = chart.bars("JSONL to ids on disk, one core, MB/s", rates)
    memory(bench)


def show(bench: Bench, name: str, text: str, results: list[Result]) -> None:
    """The page has each job on one core, and the first on two as well."""
    for cores in (1, 2) if (name, text) == FIRST else (1,):
        mine, *others = [r for r in results if r.cores == cores]
        peers = [r for r in others if r.name.startswith(("gigatoken", "tiktoken", "tokenizers"))]
        bench.show(f"{name} on `{text}`", mine, *peers)


def ratios(results: list[Result], theirs: str, mine: str = "tokenize") -> list[float]:
    seconds = {(r.name, r.cores): r.seconds for r in results}
    return [seconds[theirs, cores] / seconds[mine, cores] for cores in (1, 2)]


def memory(bench: Bench) -> None:
    # A copy would add no word to the cache, so each has its letters shifted further.
    shifted = "for i in $(seq 10); do tr ghijklmopq hijklmopqg < in > next; mv next in; cat in; done"
    sh(f"cp {corpus('all')} in; {shifted} > ten.jsonl", bench.scratch)
    command = f"tokenize -q -t {tokenizer_file('llama3')} --no-eos"
    cases = [
        Case("tokenize, all", f"{command} {corpus('all')} > /dev/null"),
        Case("tokenize, ten times as much", f"{command} ten.jsonl > /dev/null", slow=True),
    ]
    once, tenfold = bench.compare("Memory", 0, cases)
    bench.at_most("Peak memory over ten times as much, against once", tenfold.peak_mb / once.peak_mb, 1.25, "x")
    bench.figures.append(f"Ten times as much text, with new words all along, takes {tenfold.peak_mb:.0f} MB with llama3 on two cores.")

"""JSONL to ids on disk, in a new process, on one core and on two."""

import filecmp
import sys

import chart
from devkit import DEV, ROOT, corpus, sh, tokenizer_file
from harness import PEERS, Bench, Case, Result

MAIN = [(name, text) for name in ("gpt2", "llama3", "qwen3", "gptoss") for text in ("prose", "all")]
OTHERS = [("deepseek_v3", "all"), ("llama2", "all"), ("gemma3", "all"), ("gpt2", "multi"), ("llama3", "multi")]
NEXT_TOKENIZERS = "1.0.0"


def ours(name: str, text: str, program: str = "tokenize") -> str:
    return f"{program} -q -t {tokenizer_file(name)} --no-eos --to raw {corpus(text)}"


def on_both(label: str, command: str, slow: bool = False) -> list[Case]:
    """command writes to the file OUT."""
    files = {cores: f"'{label} on {cores}.ids'" for cores in (1, 2)}
    return [Case(label, command.replace("OUT", file), cores, before=f"rm -f {file}", slow=slow) for cores, file in files.items()]


def peer(library: str, name: str, text: str, python: str = sys.executable) -> str:
    return f"{python} {PEERS}/encode.py {library} {tokenizer_file(name)} {corpus(text)} OUT"


def extras(bench: Bench) -> list[Case]:
    """What only the first job is timed with."""
    sh(f"go build -C {ROOT} -tags purego -o {bench.scratch}/purego ./cmd/tokenize")
    venv = DEV / f"tokenizers-{NEXT_TOKENIZERS}"
    sh(f"uv venv -q --allow-existing {venv}; uv pip install -q --python {venv} tokenizers=={NEXT_TOKENIZERS} numpy orjson")
    return [
        *on_both("tokenize, purego", ours(*MAIN[0], "./purego") + " > OUT"),
        *on_both("tokenizers", peer("tokenizers", *MAIN[0]), slow=True),
        *on_both(f"tokenizers {NEXT_TOKENIZERS}", peer("tokenizers", *MAIN[0], f"{venv}/bin/python")),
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


def run(bench: Bench) -> None:
    rates, scaling, peak, wrong = {}, [], 0.0, []
    for name, text in MAIN + OTHERS:
        job, size = f"{name}, {text}", corpus(text).stat().st_size
        sh(f"tokenize -q -t {tokenizer_file(name)} --no-eos --text a --count")  # it has been seen before
        cases = on_both("tokenize", ours(name, text) + " > OUT") + on_both("gigatoken", peer("gigatoken", name, text), name == "gemma3")
        if (name, text) in MAIN:
            cases += on_both("tiktoken", peer("tiktoken", name, text), slow=name != "gpt2" or text != "prose")
        results = bench.compare(job, size, cases + (extras(bench) if (name, text) == MAIN[0] else []))
        wrong += disagreeing(bench, name, text)
        bench.at_least(f"{job}, against gigatoken", ratios(results, "gigatoken"), 1.2 if (name, text) in MAIN else 1.5)
        if (name, text) in MAIN:
            bench.at_least(f"{job}, against tiktoken", ratios(results, "tiktoken"), 30)
        if (name, text) == MAIN[0]:
            bench.at_least(f"{job}, the purego build against tiktoken", ratios(results, "tiktoken", "tokenize, purego"), 10)
        rates[job] = {r.name: size / r.seconds / 1e6 for r in results if r.cores == 1 and r.name in chart.COLOURS}
        scaling.append(results[0].seconds / results[1].seconds)
        peak = max(peak, results[1].peak_mb)
    bench.at_most("Outputs whose ids differ from ours" + "".join(f"; {label}" for label in wrong), len(wrong), 0, "")
    bench.at_least("Two cores against one, the worst, median and best job", sorted(scaling)[:: len(scaling) // 2], 1.7)
    bench.at_most("Peak memory on two cores", peak, 400, " MB")
    bench.chart = chart.bars("JSONL to ids on disk, one core, MB/s", rates)
    start_and_memory(bench)


def ratios(results: list[Result], theirs: str, mine: str = "tokenize") -> list[float]:
    seconds = {(r.name, r.cores): r.seconds for r in results}
    return [seconds[theirs, cores] / seconds[mine, cores] for cores in (1, 2)]


def start_and_memory(bench: Bench) -> None:
    limits = {"gpt2": 30, "gemma3": 150}
    cases = [
        Case(f"tokenize, {name}", f"tokenize -q -t {tokenizer_file(name)} --no-eos --text 'Hello there' > /dev/null") for name in limits
    ]
    for (name, limit), result in zip(limits.items(), bench.compare("One short record", 0, cases), strict=True):
        bench.at_most(f"One short record with {name}", 1000 * result.seconds, limit, " ms")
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

"""WordPiece and Unigram: JSONL to ids on disk, in a new process, on one core and on two.

Every peer takes the first megabytes of the corpus. All of it is slow work, which only tokenizers 0.23 gets, on two cores.
"""

import filecmp
import sys
from array import array
from dataclasses import replace
from pathlib import Path

from devkit import corpus, sh, tokenizer_file
from harness import PEERS, Bench, Case, Result
from suite_tokenize import NEXT_PYTHON, NEXT_TOKENIZERS, install_next_tokenizers, on_both, refuse

SAMPLE = 12_000_000
CURRENT = "tokenizers 0.23"
NEXT = f"tokenizers {NEXT_TOKENIZERS}"
FLASH = "flash-tokenizer"
FROM_MODEL = "tokenize, from the .model file"
# Each tokenizer has a peer that takes only its family.
SPECIALISTS = {"bert": FLASH, "mbert": FLASH, "t5": "sentencepiece", "xlmr": "sentencepiece"}


def sample(bench: Bench) -> Path:
    path = bench.scratch / "sample.jsonl"
    with corpus("all").open("rb") as file:
        path.write_bytes(b"".join(file.readlines(SAMPLE)))
    return path


def ours(tokenizer: Path, text: Path, flags: str = "--no-eos") -> str:
    """tokenizers takes the spelling of a special token as that token, and sentencepiece does not."""
    special = "never" if tokenizer.suffix == ".model" else "always"
    return f"tokenize -q -t {tokenizer} {flags} --special {special} --dtype uint32 --to raw {text} > OUT"


def current(name: str, text: Path) -> list[Case]:
    return on_both(CURRENT, f"{sys.executable} {PEERS}/encode.py tokenizers {tokenizer_file(name)} {text} OUT")


def peers(name: str, text: Path) -> list[Case]:
    file = tokenizer_file(name)
    cases = current(name, text) + on_both(NEXT, f"{NEXT_PYTHON} {PEERS}/encode.py tokenizers {file} {text} OUT")
    program = f"{sys.executable} {PEERS}/encode_subwords.py"
    if SPECIALISTS[name] == FLASH:
        return cases + on_both(FLASH, f"{program} flash {file} {text} OUT")
    model = file.with_suffix(".model")
    return cases + on_both("sentencepiece", f"{program} sentencepiece {model} {text} OUT") + on_both(FROM_MODEL, ours(model, text))


def compare(bench: Bench, name: str, text: Path, others: list[Case]) -> list[Result]:
    size = text.stat().st_size
    title = f"{name}, all" if text == corpus("all") else f"{name}, the first {size / 1e6:.0f} MB"
    return bench.compare(title, size, on_both("tokenize", ours(tokenizer_file(name), text)) + others)


def named(results: list[Result], name: str) -> list[Result]:
    """On one core and on two."""
    return [r for r in results if r.name == name]


def differs(bench: Bench, mine: str, theirs: str, cores: tuple[int, ...] = (1, 2)) -> bool:
    return not all(filecmp.cmp(bench.scratch / f"{mine} on {n}.ids", bench.scratch / f"{theirs} on {n}.ids", False) for n in cores)


def documents(path: Path) -> list[bytes]:
    """The ids up to each [SEP], which is the last id."""
    ids = array("I", path.read_bytes())
    ends = [at for at, id in enumerate(ids) if id == ids[-1]]
    return [ids[start + 1 : end].tobytes() for start, end in zip([-1, *ends], ends, strict=False)]


def note_flash(bench: Bench, name: str, text: Path) -> None:
    """It departs from tokenizers, so its differences are counted and are no failure of ours."""
    sh(ours(tokenizer_file(name), text, "--eos '[SEP]'").replace("OUT", "ended"), bench.scratch)
    mine, theirs = documents(bench.scratch / "ended"), set(documents(bench.scratch / f"{FLASH} on 1.ids"))
    differing = sum(document not in theirs for document in mine)
    bench.figures.append(f"{FLASH} gives other ids than `tokenizers` for {differing:,} of {len(mine):,} documents with {name}.")


def run(bench: Bench) -> None:
    install_next_tokenizers()
    whole, start = corpus("all"), sample(bench)
    peak, wrong = 0.0, []
    for name, specialist in SPECIALISTS.items():
        file = tokenizer_file(name)
        for seen in [file] if specialist == FLASH else [file, file.with_suffix(".model")]:
            sh(f"tokenize -q -t {seen} --no-eos --text a --count")

        _, on_two = current(name, whole)
        one, two, theirs = compare(bench, name, whole, [replace(on_two, slow=True)])
        peak = max(peak, one.peak_mb, two.peak_mb)
        bench.at_least(f"{name}, against {CURRENT} on two cores", two.rate / theirs.rate, 30)
        bench.show(f"{name} on `all`", two, theirs)
        wrong += [f"{CURRENT} with {name} on all"] * differs(bench, "tokenize", CURRENT, (2,))

        results = compare(bench, name, start, peers(name, start))
        rows = list(zip(named(results, "tokenize"), named(results, NEXT), named(results, specialist), strict=True))
        bench.at_least(f"{name}, against the faster of {NEXT} and {specialist}", [a.rate / max(b.rate, c.rate) for a, b, c in rows], 2)
        bench.show(f"{name} on its first {SAMPLE / 1e6:.0f} MB", *rows[0], named(results, CURRENT)[0])
        wrong += [f"{peer} with {name}" for peer in (CURRENT, NEXT) if differs(bench, "tokenize", peer)]
        if specialist == FLASH:
            note_flash(bench, name, start)
        else:
            wrong += [f"sentencepiece with {name}"] * differs(bench, FROM_MODEL, specialist)
    refuse(wrong)
    bench.at_most("Peak memory", peak, 400, " MB")

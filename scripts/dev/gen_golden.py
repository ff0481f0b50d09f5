"""Record what the reference libraries answer, so that the Go tests need neither Python nor a network.

usage: scripts/dev/env.sh python scripts/dev/gen_golden.py [norm] [regex] [tokenizer]
"""

import hashlib
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tiktoken
from tokenizers import Tokenizer, normalizers

import golden_regex
import hardtext
import pipelines
import references
from devkit import ROOT

TRAPS = [
    *["", " ", " a", "a  12", "a12 1234567", "x'\u017fa can't's", "camelCase HTTPServer A中B", ".\n// a\n  ", "a\x00b"],
    *["<s>a<s> b </s>  c", "the_the the, 1the", "e\u0301\u0323 ΟΔΟΣ ﬁ", "a" + " " * 30 + "b", "▁ ▁▁a", "a <|endoftext|> b"],
]


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def write(path: str, head: dict[str, Any], cases: Iterable[object]) -> None:
    """A JSON object with one case on each line, so that a change makes a small diff."""
    target = ROOT / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(compact({**head, "cases": []})[:-2] + "\n" + ",\n".join(map(compact, cases)) + "\n]}\n", encoding="utf-8")


def write_norm() -> None:
    steps = {name: getattr(normalizers, name)().normalize_str for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase")}
    context = "e_\u0323 "
    everything = "".join(context.replace("_", c) for c in hardtext.CHARS)
    digests = {name: hashlib.sha256(step(everything).encode()).hexdigest() for name, step in steps.items()}
    texts = ["", "ΟΔΟΣ İ @AZ[`az{", "\U00011935\U00011930", "\u32ff", "a\u07fd\u0334", "a" + "\u0301" * 40, *hardtext.mark_strings(0, 400)]
    cases = ({"text": text, **{name: step(text) for name, step in steps.items() if step(text) != text}} for text in texts)
    write("pkg/internal/norm/testdata/golden.json", {"context": context, "digests": digests}, cases)


def write_regex() -> None:
    write("pkg/internal/regex/testdata/golden.json", {"texts": golden_regex.TEXTS}, golden_regex.cases(0, 600))


def write_tokenizer() -> None:
    folder = ROOT / "pkg/tokenizer/testdata"
    for name, file in pipelines.small_tokenizers().items():
        (folder / f"{name}.json").write_text(compact(file) + "\n", encoding="utf-8")
    loaded = {path.name: Tokenizer.from_file(str(path)) for path in sorted(folder.glob("*.json")) if path.suffixes[-2:-1] != [".tiktoken"]}
    answers = {name: references.from_hf(tokenizer) for name, tokenizer in loaded.items()}

    ranks, pattern = pipelines.ranks_of(pipelines.byte_model(480)), references.encoding("cl100k_base")._pat_str
    specials = {"<|endoftext|>": 500, "<s>": 502}
    (folder / "ranks.tiktoken").write_text(pipelines.rank_lines(ranks))
    (folder / "ranks.tiktoken.json").write_text(compact({"pattern": pattern, "special_tokens": specials}) + "\n")
    answers["ranks.tiktoken"] = references.from_tiktoken(
        tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens=specials)
    )

    texts = [*TRAPS, *(text for text in hardtext.random_strings(1, 150) if len(text.encode()) < 100)]

    def spell(ids: list[int]) -> str:
        return " ".join(map(str, ids))

    for name, reference in answers.items():
        cases = []
        for text, plain, special in zip(texts, reference(texts, False), reference(texts, True), strict=True):
            case = {"text": text, "ids": spell(plain)}
            if special != plain:
                case["special"] = spell(special)
            if name in loaded and (decoded := loaded[name].decode(special, skip_special_tokens=False)) != text:
                case["decoded"] = decoded
            cases.append(case)
        write(f"pkg/tokenizer/testdata/golden/{Path(name).stem}.json", {"tokenizer": name}, cases)


def main() -> None:
    writers = {"norm": write_norm, "regex": write_regex, "tokenizer": write_tokenizer}
    if not set(sys.argv[1:]) <= set(writers):
        sys.exit(__doc__)
    for name in sys.argv[1:] or writers:
        writers[name]()


if __name__ == "__main__":
    main()

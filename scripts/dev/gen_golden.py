#!/usr/bin/env python3
"""Record what the reference libraries answer, so that the Go tests need neither Python nor a network.

usage: scripts/dev/env.sh python scripts/dev/gen_golden.py [norm] [regex] [tokenizer]
"""

import hashlib
import json
import sys
from collections.abc import Iterable
from typing import Any

import hardtext
from devkit import ROOT
from tokenizers import normalizers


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


def main() -> None:
    writers = {"norm": write_norm}
    if not set(sys.argv[1:]) <= set(writers):
        sys.exit(__doc__)
    for name in sys.argv[1:] or writers:
        writers[name]()


if __name__ == "__main__":
    main()

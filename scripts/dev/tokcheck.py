"""Runs tokenize on texts, and holds its ids against a reference's."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import orjson

from devkit import sh
from references import TIKTOKEN_CACHE, Reference


def tokenize(tokenizer: str | Path, flags: str, stdin: bytes = b"", binary: str | Path = "tokenize") -> bytes:
    command = shlex.join([str(binary), "-q", "-t", str(tokenizer)])
    return sh(f"{command} {flags}", stdin=stdin, env={"TIKTOKEN_CACHE_DIR": str(TIKTOKEN_CACHE)})


def our_ids(
    tokenizer: str | Path, texts: Sequence[str], specials: bool, flags: str = "", binary: str | Path = "tokenize"
) -> list[list[int]]:
    records = b"".join(orjson.dumps({"n": n, "text": text}) + b"\n" for n, text in enumerate(texts))
    output = tokenize(tokenizer, f"--to jsonl --no-eos --special {'always' if specials else 'never'} {flags}", records, binary)
    ids: list[list[int]] = [[] for _ in texts]  # An empty document is dropped.
    for record in map(orjson.loads, filter(None, output.split(b"\n"))):
        ids[record["n"]] = record["ids"]
    return ids


def assert_same_ids(
    reference: Reference, tokenizer: str | Path, texts: Sequence[str], specials: bool, flags: str = "", binary: str | Path = "tokenize"
) -> None:
    """A failure shows the shortest text that differs."""
    pairs = zip(texts, our_ids(tokenizer, texts, specials, flags, binary), reference(texts, specials), strict=True)
    if wrong := [(len(text), text, got, want) for text, got, want in pairs if got != want]:
        _, text, got, want = min(wrong)
        at = next((i for i, (a, b) in enumerate(zip(got, want, strict=False)) if a != b), min(len(got), len(want)))
        raise AssertionError(
            f"{tokenizer}: {len(wrong)} of {len(texts)} texts differ (specials: {specials}). "
            f"From id {at} of {text[:300]!a}: got {got[at : at + 12]}, want {want[at : at + 12]}"
        )

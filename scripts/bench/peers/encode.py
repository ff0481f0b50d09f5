"""Encodes JSONL to ids on disk with another library, by its fastest calls. No delimiter is added.

usage: encode.py gigatoken|tiktoken|tokenizers TOKENIZER INPUT OUTPUT

Only the work is timed: not the imports, and not the loading of the tokenizer.
"""

import itertools
import json
import os
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson

CORES = len(os.sched_getaffinity(0))
Work = Callable[[str, BinaryIO], None]


def batches(path: str) -> Iterator[list[str]]:
    with open(path, "rb") as file:
        while lines := file.readlines(8_000_000):
            yield [orjson.loads(line)["text"] for line in lines]


def gigatoken(path: str) -> Work:
    import gigatoken

    tokenizer = gigatoken.Tokenizer(path)
    import awkward  # noqa: F401  (the call imports it)

    def work(source: str, out: BinaryIO) -> None:
        tokenizer.encode_files(gigatoken.JsonlFileSource([source], field="text"), parallel=CORES > 1).layout.content.data.tofile(out)

    return work


def load_tiktoken(file: Any) -> Any:
    """The ranks and pattern of a byte-level tokenizer.json."""
    import tiktoken
    from tiktoken_ext.openai_public import r50k_pat_str

    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = {chr(b): b for b in visible} | {chr(256 + i): b for i, b in enumerate(sorted(set(range(256)) - set(visible)))}
    added = {token["content"] for token in file["added_tokens"]}
    ranks = {bytes(byte_of[c] for c in token): rank for token, rank in file["model"]["vocab"].items() if token not in added}
    steps = file["pre_tokenizer"].get("pretokenizers")
    return tiktoken.Encoding(
        "peer", pat_str=steps[0]["pattern"]["Regex"] if steps else r50k_pat_str, mergeable_ranks=ranks, special_tokens={}
    )


def tiktoken(path: str) -> Work:
    file = json.loads(Path(path).read_bytes())
    encoding, nfc = load_tiktoken(file), file["normalizer"] == {"type": "NFC"}

    def encode(text: str) -> bytes:
        text = unicodedata.normalize("NFC", text) if nfc else text
        return encoding.encode_to_numpy(text, disallowed_special=()).tobytes()

    def work(source: str, out: BinaryIO) -> None:
        with ThreadPoolExecutor(CORES) as pool:
            for texts in batches(source):
                out.writelines(pool.map(encode, texts) if CORES > 1 else map(encode, texts))

    return work


def tokenizers(path: str) -> Work:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(path)
    compiled = tokenizer.compile() if hasattr(tokenizer, "compile") else None  # from version 1.0

    def work(source: str, out: BinaryIO) -> None:
        for texts in batches(source):
            if compiled:
                arrays = [np.from_dlpack(e.ids_dlpack) for e in compiled.encode_batch(texts, add_special_tokens=False)]
                np.concatenate(arrays, dtype=np.uint32, casting="unsafe").tofile(out)
            else:
                found = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
                np.fromiter(itertools.chain.from_iterable(e.ids for e in found), np.uint32).tofile(out)

    return work


if __name__ == "__main__":
    name, tokenizer, source, output = sys.argv[1:]
    run = {"gigatoken": gigatoken, "tiktoken": tiktoken, "tokenizers": tokenizers}[name](tokenizer)
    start = time.perf_counter()
    with open(output, "wb") as file:
        run(source, file)
    print(f"work_seconds={time.perf_counter() - start}", file=sys.stderr)

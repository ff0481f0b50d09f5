"""Trains a byte-level BPE vocabulary with the GPT-2 split, by another library.

usage: train_bpe.py tokenizers|rustbpe|gigabpe VOCAB_SIZE INPUT OUTPUT

gigabpe reads plain text, and the others JSONL.
"""

import base64
import importlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

SPECIAL = "<|endoftext|>"
GPT2 = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"


def texts(path: str) -> Iterator[str]:
    with open(path, "rb") as lines:
        for line in lines:
            yield orjson.loads(line)["text"]


def with_tokenizers(hf: Any, size: int, source: str, output: str) -> None:
    tokenizer = hf.Tokenizer(hf.models.BPE())
    tokenizer.pre_tokenizer = hf.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = hf.decoders.ByteLevel()
    alphabet = hf.pre_tokenizers.ByteLevel.alphabet()
    trainer = hf.trainers.BpeTrainer(
        vocab_size=size, min_frequency=2, special_tokens=[SPECIAL], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(texts(source), trainer)
    tokenizer.save(output)


def with_rustbpe(rustbpe: Any, size: int, source: str, output: str) -> None:
    tokenizer = rustbpe.Tokenizer()
    tokenizer.train_from_iterator(texts(source), size - 1, pattern=GPT2)  # it has no special tokens
    ranks = tokenizer.get_mergeable_ranks()
    Path(output).write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(bytes(token)), rank) for token, rank in ranks))


def with_gigabpe(gigabpe: Any, size: int, source: str, output: str) -> None:
    gigabpe.train_tokenizer([source], size, output, pretokenizer="bytelevel", special_tokens=[SPECIAL], min_frequency=2)


def main() -> None:
    name, size, source, output = sys.argv[1:]
    train = {"tokenizers": with_tokenizers, "rustbpe": with_rustbpe, "gigabpe": with_gigabpe}[name]
    library = importlib.import_module(name)
    start = time.perf_counter()
    train(library, int(size), source, output)
    print(f"work_seconds={time.perf_counter() - start}", file=sys.stderr)


if __name__ == "__main__":
    main()

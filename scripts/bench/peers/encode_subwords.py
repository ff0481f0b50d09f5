"""encode.py for the libraries that take one family of model only.

usage: encode_subwords.py flash|sentencepiece TOKENIZER INPUT OUTPUT

flash-tokenizer takes a BERT tokenizer.json and ends each document with [SEP]. sentencepiece takes a .model file.
"""

import itertools
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import BinaryIO

import numpy as np
from encode import CORES, Work, batches


def flash(path: str) -> Work:
    from flash_tokenizer import BertTokenizerFlash

    file = json.loads(Path(path).read_bytes())
    vocab = file["model"]["vocab"]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as listed:
        listed.writelines(token + "\n" for token in sorted(vocab, key=vocab.get))
        listed.flush()
        core = BertTokenizerFlash(listed.name, do_lower_case=file["normalizer"]["lowercase"], model_max_length=-1).tokenizer

    def work(source: str, out: BinaryIO) -> None:
        for texts in batches(source):
            found = core.batch_encode(texts, "longest", -1, CORES > 1)
            np.fromiter(itertools.chain.from_iterable(ids[1:] for ids in found), np.uint32).tofile(out)

    return work


def sentencepiece(path: str) -> Work:
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=path)

    def work(source: str, out: BinaryIO) -> None:
        for texts in batches(source):
            np.concatenate(processor.encode_as_numpy(texts, num_threads=CORES), dtype=np.uint32, casting="unsafe").tofile(out)

    return work


if __name__ == "__main__":
    name, tokenizer, source, output = sys.argv[1:]
    run = {"flash": flash, "sentencepiece": sentencepiece}[name](tokenizer)
    start = time.perf_counter()
    with open(output, "wb") as file:
        run(source, file)
    print(f"work_seconds={time.perf_counter() - start}", file=sys.stderr)

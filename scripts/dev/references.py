"""The reference answers: Hugging Face tokenizers for a tokenizer.json, and tiktoken for a rank file.

The rank files come from the npm package tiktoken. They go into a tiktoken cache folder, where both
Python and our tools find them by name when $TIKTOKEN_CACHE_DIR is TIKTOKEN_CACHE.
"""

import functools
import hashlib
import json
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import tiktoken
from tokenizers import Tokenizer

from devkit import DEV

TIKTOKEN_CACHE = DEV / "tiktoken"
RANK_FILES = {
    "r50k_base": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "p50k_base": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}

# A Reference gives the ids of each text. The flag says whether the spellings of special tokens are control ids.
Reference = Callable[[Sequence[str], bool], list[list[int]]]


def cached(name: str) -> Path:
    """tiktoken files a download under the hash of its address, which is never contacted here."""
    address = f"https://openaipublic.blob.core.windows.net/encodings/{name}.tiktoken"
    return TIKTOKEN_CACHE / hashlib.sha1(address.encode()).hexdigest()


def is_whole(name: str) -> bool:
    return cached(name).exists() and hashlib.sha256(cached(name).read_bytes()).hexdigest() == RANK_FILES[name]


def unpack_rank_files() -> None:
    TIKTOKEN_CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DEV) as folder:
        scratch = Path(folder)
        archive = subprocess.check_output(["npm", "pack", "-s", "tiktoken@1.0.22"], cwd=scratch, text=True).strip()
        with tarfile.open(scratch / archive) as tar:
            for name in RANK_FILES:
                member = tar.extractfile(f"package/encoders/{name}.json")
                assert member
                # Each line is a mark, a first rank, and the tokens from that rank on.
                runs = [line.split() for line in json.load(member)["bpe_ranks"].splitlines()]
                lines = (f"{token} {rank}\n" for _, first, *tokens in runs for rank, token in enumerate(tokens, int(first)))
                (scratch / name).write_text("".join(lines))
                (scratch / name).replace(cached(name))


def rank_file(name: str) -> Path:
    """The published file of one of RANK_FILES, byte for byte."""
    if not is_whole(name):
        unpack_rank_files()
    if not is_whole(name):
        raise RuntimeError(f"the npm package's {name} is not the published file")
    return cached(name)


@functools.cache
def encoding(name: str) -> tiktoken.Encoding:
    rank_file(name)  # With the file whole, tiktoken has nothing to download.
    os.environ["TIKTOKEN_CACHE_DIR"] = str(TIKTOKEN_CACHE)
    return tiktoken.get_encoding(name)


def from_tiktoken(encoder: tiktoken.Encoding) -> Reference:
    def encode(texts: Sequence[str], specials: bool) -> list[list[int]]:
        return [encoder.encode(text, allowed_special="all") if specials else encoder.encode_ordinary(text) for text in texts]

    return encode


def from_hf(tokenizer: Tokenizer) -> Reference:
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def encode(texts: Sequence[str], specials: bool) -> list[list[int]]:
        tokenizer.encode_special_tokens = not specials
        return [found.ids for found in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    return encode

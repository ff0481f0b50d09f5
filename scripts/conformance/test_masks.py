"""The tokens that a record's "_loss" trains are those that overlap it by the offsets of Hugging Face tokenizers.

TOKPIPE_SEEDS=FROM:TO tries other random tokenizers.
"""

import json
import os
import random

import orjson
import pytest
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import ByteLevel

import hardtext
from devkit import tokenizer_file
from test_tokenize_configs import random_file, random_texts
from tokcheck import tokenize


def random_ranges(rng, text):
    bounds = sorted(rng.sample(range(len(text) + 1), min(len(text) + 1, rng.choice([2, 2, 4, 8]))))
    return [bounds[i : i + 2] for i in range(0, len(bounds) - 1, 2)]


def differences(path, reference, texts, rng):
    """Yield each text whose labels are not the reference's, and None for each that was rejected."""
    records = [{"n": n, "text": text, "_loss": random_ranges(rng, text)} for n, text in enumerate(texts)]
    output = tokenize(path, "--to jsonl --no-eos --special always --engine native -j 1", b"".join(orjson.dumps(r) + b"\n" for r in records))
    ours = {record["n"]: record["labels"] for record in map(orjson.loads, filter(None, output.split(b"\n")))}
    for record, encoding in zip(records, reference.encode_batch(texts, add_special_tokens=False), strict=True):
        overlaps = [any(start < to and end > since for since, to in record["_loss"]) for start, end in encoding.offsets]
        want = [id if trained else -100 for id, trained in zip(encoding.ids, overlaps, strict=True)]
        got = ours.get(record["n"])
        if got is None and want:
            yield None
        elif want and got != want:
            yield f"{path}: {record['text']!a} {record['_loss']}: got {got}, want {want} at {encoding.offsets}"


@pytest.mark.parametrize("name", ["llama2", "qwen3", "deepseek_v3", "bert", "mbert"])
def test_real_tokenizers(name):
    path = tokenizer_file(name)
    reference = Tokenizer.from_file(str(path))
    spellings = [token.content for token in reference.get_added_tokens_decoder().values()][-20:]
    texts = [text for text in hardtext.random_strings(3, 1500, spellings) + hardtext.mark_strings(3, 1500) if text]
    assert list(differences(path, reference, texts, random.Random(name)))[:5] == []


def has_true_offsets(file):
    """The library's offsets slip after a character that is left out, and where an unknown one stands before fallback bytes.

    They overlap where it finds a token in whitespace that the token before has stripped, and so encodes it twice.
    """
    tokens = file["added_tokens"]
    if any(token["rstrip"] for token in tokens) and any(token["content"][:1].isspace() for token in tokens):
        return False
    model, last = file["model"], file["pre_tokenizer"] or {}
    if model["type"] in ("WordPiece", "WordLevel"):
        return True
    if model.get("continuing_subword_prefix") or model.get("end_of_word_suffix"):  # A fallback counts the affixes' bytes too.
        return not model["byte_fallback"] and model["unk_token"] is not None
    last = last.get("pretokenizers", [last])[-1]
    if last.get("type") == "ByteLevel" and set(ByteLevel.alphabet()) <= model["vocab"].keys():
        return True
    fallbacks = sum(f"<0x{byte:02X}>" in model["vocab"] for byte in range(256)) if model["byte_fallback"] else 0
    return fallbacks == 256 or (fallbacks == 0 and model["unk_token"] is not None)


def test_random_tokenizers(tmp_path):
    seeds = range(*map(int, os.environ.get("TOKPIPE_SEEDS", "0:60").split(":")))
    compared, rejected, wrong = 0, 0, []
    for seed in seeds:
        rng = random.Random(seed)
        file, path = random_file(rng), tmp_path / f"{seed}.json"
        if not has_true_offsets(file):
            continue
        path.write_text(json.dumps(file))
        texts = random_texts(rng, file) + [text for text in hardtext.mark_strings(seed, 30) if text]
        try:
            found = list(differences(path, Tokenizer.from_file(str(path)), texts, rng))
        except KeyboardInterrupt:
            raise
        except BaseException:  # noqa: S112  One of the two refuses the file, which test_tokenize_configs.py looks into.
            continue
        compared += len(texts)
        rejected += found.count(None)
        wrong += sorted(filter(None, found), key=len)[:1]
    assert not wrong, "\n".join(wrong)
    assert compared > len(seeds) * 100
    assert rejected < compared * 0.02

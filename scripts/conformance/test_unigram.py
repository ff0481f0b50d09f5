"""Unigram and the Precompiled normalizer against their libraries, where real vocabularies would hide a fault.

TOKPIPE_SEEDS=FROM:TO tries other random tokenizers.
"""

import base64
import functools
import json
import os
import random

import pytest
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import ByteLevel

import hardtext
import pipelines
import references
from devkit import corpus, tokenizer_file
from gen_graphemes import counting_charsmap
from pipelines import added, chain, metaspace, replace
from test_masks import differences
from tokcheck import assert_same_ids

# One or more of each class that the rules of grapheme clusters name, in each size of UTF-8.
CLUSTER_PARTS = [
    *"aeA \t\r\n\x00\x0b\x7f\x85\xa0\xa8\xa9\xaa\xad\xe9\u0301\u0308\u0340\u0344\u0600\u0d4e\U000110bd\u200b\u200c\u200d\u2122\u2581",
    *"\u0915\u0958\u093c\u093e\u094d\u0e33\u1100\u1161\u11a8\u3131가각\U00016d67\uff76\uff9e\ufe0f\ufeff\ufdfa😀🏽🇮中",
]
LETTERS = [*"aaabbb00.<é中😀", "▁", "▁"]


@functools.cache
def t5_charsmap():
    return json.loads(tokenizer_file("t5").read_text())["normalizer"]


def precompiled(blob):
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(blob).decode()}


def cluster_strings(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices(rng.sample(CLUSTER_PARTS, rng.choice([2, 4, 9])), k=rng.randrange(1, 9))) for _ in range(count)]


def saved(path, file):
    path.write_text(json.dumps(file))
    return path, Tokenizer.from_file(str(path))


@pytest.mark.parametrize("rules", ["t5", "counting"])
def test_precompiled_gives_the_same_text(rules, tmp_path):
    """Each byte is a token, so no unknown one hides a difference. The counting rules show where every short cluster ends."""
    model = {"type": "BPE", "vocab": {c: i for i, c in enumerate(sorted(ByteLevel.alphabet()))}, "merges": []}
    normalizer = t5_charsmap() if rules == "t5" else precompiled(counting_charsmap())
    path, hf = saved(tmp_path / "t.json", pipelines.assemble(model, normalizer=normalizer, pre_tokenizer=pipelines.byte_level(False)))
    cells = [f"a{c}\n{c}\u0301\n{c}a\n" for c in hardtext.CHARS if c < "\U00020000" or "\U000e0000" <= c < "\U000e1000"]
    texts = ["".join(cells[at : at + 256]) for at in range(0, len(cells), 256)]
    assert_same_ids(references.from_hf(hf), path, [*texts, *cluster_strings(1, 40_000), *hardtext.mark_strings(1, 3000)], False)


@pytest.mark.parametrize("name", ["t5", "xlmr"])
def test_real_tokenizers(name):
    """Runs have many cuts that score alike, between which the last bit of a score and the order of the sums decide."""
    rng = random.Random(name)
    path = tokenizer_file(name)
    hf = Tokenizer.from_file(str(path))
    runs = [rng.choice(["", "x", "word(", "中"]) + unit * count for unit in [*"0.-_=*ab!哈", "ha", "12"] for count in range(1, 90)]
    huge = ["a" * 100_001, "".join(rng.choices("0.-=ab中的<", k=200_000))]
    assert_same_ids(references.from_hf(hf), path, [*runs, *huge, *cluster_strings(2, 20_000)], False)
    hf.encode_special_tokens = False
    texts = [*hardtext.random_strings(3, 1500), *hardtext.mark_strings(3, 500), *cluster_strings(3, 2000)]
    assert list(differences(path, hf, texts, rng))[:5] == []


@pytest.mark.parametrize("name", ["t5", "xlmr"])
def test_long_texts_as_in_sentencepiece(name):
    """Its sums are single floats through a whole text, so late words are cut otherwise than early ones, until it starts again from zero."""
    with corpus("all").open("rb") as file:
        documents = [json.loads(line)["text"] for line in file.readlines(2_000_000)]
    texts = ["".join(documents[at : at + 100]) for at in range(0, len(documents), 100)] + ["0" * 300_001]
    path = tokenizer_file(name).with_suffix(".model")
    library = SentencePieceProcessor(model_file=str(path))
    assert_same_ids(lambda texts, _: library.encode(texts), path, texts, False)


def random_model(rng):
    score = rng.choice(
        [
            lambda: -rng.randrange(1, 5),
            lambda: -rng.randrange(1, 30) / 10,
            lambda: -rng.random() * 12,
            lambda: rng.uniform(-3, 30),
            lambda: rng.uniform(11, 40),
            lambda: -rng.random() * 10 ** rng.randrange(-20, 12),
        ]
    )
    tokens = ["".join(rng.choices([*LETTERS, " "], k=rng.choice([1, 1, 2, 2, 3, 5]))) for _ in range(rng.choice([5, 30, 200]))]
    tokens += rng.sample(["▁", "▁", "", "<unk>a", "a" * 40], 3)
    tokens += [f"<0x{byte:02X}>" for byte in range(rng.choice([0, 0, 0xE0, 256]))]
    unknown = rng.randrange(len(tokens))
    tokens.insert(unknown, "<unk>")
    return {"type": "Unigram", "unk_id": unknown, "byte_fallback": rng.random() < 0.5, "vocab": [[token, score()] for token in tokens]}


def random_file(rng):
    strip = {"type": "Strip", "strip_left": False, "strip_right": True}
    rules = t5_charsmap()
    normalizers = [[], [rules], [rules], [rules, replace(" {2,}", " ", "Regex")], [rules, strip, replace(" {2,}", "▁", "Regex")]]
    normalizers += [[precompiled(counting_charsmap())], [rules, {"type": "Lowercase"}], [{"type": "NFKD"}, rules], [replace(" ", "▁")]]
    marks = metaspace(rng.choice(["always", "always", "first", "never"]), rng.random() < 0.7)
    words = {"type": "WhitespaceSplit"}
    other = rng.choice([{"type": "BertPreTokenizer"}, {"type": "Whitespace"}, {"type": "Punctuation", "behavior": "Isolated"}])
    steps = [None, words, marks, marks, other, *(chain("pretokenizers", first, marks) for first in (words, words, other))]
    contents = rng.sample(["<s>", "ab", "<unk>", "中 "], rng.randrange(3))
    return pipelines.assemble(
        random_model(rng),
        normalizer=chain("normalizers", *rng.choice(normalizers)),
        pre_tokenizer=rng.choice(steps),
        added_tokens=[added(content, special=rng.random() < 0.5, normalized=rng.random() < 0.2) for content in contents],
    )


def test_random_tokenizers(tmp_path):
    seeds = range(*map(int, os.environ.get("TOKPIPE_SEEDS", "0:80").split(":")))
    refused = 0
    for seed in seeds:
        rng = random.Random(seed)
        path, hf = saved(tmp_path / f"{seed}.json", random_file(rng))
        parts = [*LETTERS, *"   \n", "  ", "<unk>", "<s>", "000", "aaaaaaa"]
        texts = ["".join(rng.choices(rng.sample(parts, 8), k=rng.choice([1, 3, 10, 100]))) for _ in range(400)]
        texts += cluster_strings(seed, 200)
        try:
            assert_same_ids(references.from_hf(hf), path, texts, seed % 2 == 0, "--engine native -j 1")
        except RuntimeError as error:
            assert '"first"' in str(error) or "normalized" in str(error), error
            refused += 1
            continue
        hf.encode_special_tokens = False
        assert list(differences(path, hf, texts[300:500], rng))[:1] == []
        path.unlink()
    assert refused < len(seeds) * 0.25

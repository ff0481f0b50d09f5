"""Seeded random tokenizer.json files. For each we must give the ids and decoded texts of Hugging Face tokenizers, or refuse.

TOKPIPE_SEEDS=FROM:TO tries others.
"""

import functools
import json
import os
import random

import orjson
import pytest
from tokenizers import Tokenizer

import hardtext
import pipelines
import references
from pipelines import added, byte_level, chain, metaspace, replace, split
from tokcheck import assert_same_ids, our_ids, tokenize

REGEXES = [r"\s+", r"\s", r" {2,}", r"\d", r"\p{L}+", r"[^\p{L}]", r"\s*", r"\b", r"^", r"$", r"(?=a)", r"a|", r"▁+", r"(?i)s", r"^\s+"]
LITERALS = [" ", " ", "▁", "a", "e", "  ", "\n", ".", "the", "é", "Ġ", "<", ""]
BEHAVIORS = ["Isolated", "Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"]
CONTENTS = ["<s>", "</s>", "<s", "s>", "<S>", "the", "The", "he", "a", " ", "  ", "   ", "\n", "\n\n", " a", "a ", "▁", "▁a", "Ġ", "Ġa"]
CONTENTS += ["é", "e\u0301", "ﬁ", "fi", "1", "12", "中", "<0x41>", "<unk>", "<|endoftext|>", "_", ""]


def normalizer(rng):
    return rng.choice(
        [
            {"type": rng.choice(["NFC", "NFD", "NFKC", "NFKD"])},
            {"type": "Lowercase"},
            {"type": rng.choice(["StripAccents", "StripAccents", "Nmt", "Nmt", "ByteLevel"])},
            any_bert_normalizer(rng),
            {"type": "Prepend", "prepend": rng.choice(["▁", "▁", " ", "ab", ""])},
            {"type": "Strip", "strip_left": rng.random() < 0.5, "strip_right": rng.random() < 0.5},
            replace(" ", rng.choice(["▁", "▁", "▁", "_", " "])),
            replace(rng.choice(LITERALS), rng.choice(LITERALS)),
            replace(rng.choice(REGEXES), rng.choice(LITERALS), "Regex"),
        ]
    )


def any_bert_normalizer(rng):
    return pipelines.bert_normalizer(rng.random() < 0.5, rng.choice([None, False, True]), rng.random() < 0.8, rng.random() < 0.8)


def pre_tokenizer(rng):
    behavior, invert = rng.choice(BEHAVIORS), rng.random() < 0.3
    old_metaspace = {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True}
    return rng.choice(
        [
            split(rng.choice(REGEXES), behavior, invert),
            split(rng.choice(LITERALS), behavior, invert, "String"),
            split(rng.choice([*pipelines.PATTERNS.values(), *pipelines.DEEPSEEK]), behavior, invert),
            chain("pretokenizers", *map(split, pipelines.DEEPSEEK)) if rng.random() < 0.3 else split(pipelines.PATTERNS["llama3"]),
            {"type": "Digits", "individual_digits": rng.random() < 0.6},
            {"type": rng.choice(["Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts"])},
            {"type": "Punctuation", "behavior": behavior},
            rng.choice(
                [{"type": "CharDelimiterSplit", "delimiter": rng.choice(" ae▁")}, {"type": "FixedLength", "length": rng.choice([1, 3])}]
            ),
            any_metaspace(rng) if rng.random() < 0.8 else old_metaspace,
            any_byte_level(rng) if rng.random() < 0.3 else {"type": "Digits", "individual_digits": True},
        ]
    )


def any_metaspace(rng):
    return metaspace(rng.choice(["always", "first", "never"]), rng.random() < 0.5, rng.choice("▁▁▁▁▁_ 中"))


def any_byte_level(rng):
    return byte_level(rng.random() < 0.6, rng.random() < 0.4)


def decoder(rng):
    return rng.choice(
        [
            {"type": "WordPiece", "prefix": rng.choice(["##", "##", "▁", ""]), "cleanup": rng.random() < 0.7},
            {"type": "BPEDecoder", "suffix": rng.choice(["</w>", "</w>", "e", ""])},
            {
                "type": "CTC",
                "pad_token": rng.choice(["<unk>", "a"]),
                "word_delimiter_token": rng.choice("▁e"),
                "cleanup": rng.random() < 0.7,
            },
            {"type": rng.choice(["ByteFallback", "Fuse"])},
            {"type": "Strip", "content": rng.choice(" ▁a"), "start": rng.randrange(3), "stop": 0},
            replace(rng.choice(LITERALS), rng.choice(LITERALS)),
            replace(rng.choice(REGEXES), rng.choice(LITERALS), "Regex"),
            any_metaspace(rng),
            byte_level(),
        ]
    )


@functools.cache
def base_model(kind, prefix=None, suffix=None):
    if prefix or suffix:
        return pipelines.affixed_model(330, prefix, suffix, by_bytes=kind == "bytes")
    if kind == "bytes":
        return pipelines.byte_model(700)
    return pipelines.char_model(500, kind != "lossy", space=" " if kind == "spaces" else "▁", by_word=kind == "words")


def word_model(rng):
    prefix = rng.choice(["##", "##", "##", "", "a"])
    tokens = [token for token in pipelines.word_tokens(prefix) if token == "<unk>" or rng.random() < 0.95]
    if rng.random() < 0.25:
        return {"type": "WordLevel", "unk_token": "<unk>", "vocab": pipelines.numbered(tokens)}
    return pipelines.word_piece(tokens, prefix, rng.choice([100, 100, 6, 10**6]))


def model(rng, kind):
    if kind == "lookup":
        return word_model(rng)
    prefix, suffix = rng.choice([("##", None), (None, "</w>"), ("", "</w>"), ("▁", "e")]) if rng.random() < 0.25 else (None, None)
    base = base_model(kind, prefix, suffix)
    tokens, merges = list(base["vocab"]), list(base["merges"])
    if rng.random() < 0.15 and not (prefix or suffix):  # some symbols are missing
        gone = rng.sample([token for token in tokens if len(token) == 1 or token.startswith("<0x")], 20) + rng.choice([[], ["▁"], ["Ġ"]])
        tokens = [token for token in tokens if token not in gone]
        merges = [pair for pair in merges if not set(pair) & set(gone)]
    if rng.random() < 0.15:  # a new pair can outrank the merge that made it
        merges = rng.sample(merges, len(merges)) + rng.sample(merges, 30)
    if rng.random() < 0.15:  # some tokens are out of the merges' reach
        merges = [pair for pair in merges if rng.random() < 0.8]
    if rng.random() < 0.1 and "<unk>" in tokens and not prefix:  # even the unknown and the fallback tokens merge
        more = [pair for pair in [["<unk>", "a"], ["<0xE4>", "<0xB8>"], ["a", "<0xF0>"], ["<unk>", "<unk>"]] if set(pair) <= set(tokens)]
        tokens, merges = list(dict.fromkeys(tokens + ["".join(pair) for pair in more])), more + merges
    if rng.random() < 0.2:
        rng.shuffle(tokens)
    step = rng.choice([1] * 8 + [2, 150])  # ids may have gaps, and pass 16 bits
    return {
        "type": "BPE",
        "vocab": {token: i * step for i, token in enumerate(tokens)},
        "merges": merges,
        "unk_token": rng.choice([None, "<unk>" if "<unk>" in tokens else "?" if "?" in tokens else None]),
        "continuing_subword_prefix": prefix,
        "end_of_word_suffix": suffix,
        "fuse_unk": rng.random() < 0.5,
        "byte_fallback": rng.random() < (0.1 if kind == "bytes" else 0.8),
        "ignore_merges": rng.random() < 0.25,
    }


def random_file(rng):
    kind = rng.choice(["bytes", "bytes", "bytes", "words", "chars", "spaces", "lossy", "lookup", "lookup", "lookup"])
    normalizers = [normalizer(rng) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))]
    steps = [pre_tokenizer(rng) for _ in range(rng.choice([0, 0, 0, 1, 1, 2]))]
    if rng.random() < (0.7 if kind == "lookup" else 0.15):  # these let the steps wait until after the cache
        steps.insert(
            0, rng.choice([{"type": "BertPreTokenizer"}] * 2 + [{"type": "Whitespace"}, {"type": "WhitespaceSplit"}, pipelines.CLIP_SPLIT])
        )
    if kind == "lookup":
        normalizers += rng.choice([[], [any_bert_normalizer(rng)], [replace(r"\s+", " ", "Regex")]])
    elif kind == "bytes":
        steps.insert(len(steps) if rng.random() < 0.9 else 0, any_byte_level(rng))
    elif rng.random() < 0.5:
        steps.append(any_metaspace(rng))
    elif rng.random() < 0.7:
        normalizers.append(replace(" ", "▁"))
    flags = ["special", "normalized", "lstrip", "rstrip", "single_word"]
    odds = [0.4, 0.4, *rng.choice([[0, 0, 0], [0.3, 0.3, 0.3]])]
    contents = rng.choices(CONTENTS, k=rng.choice([0, 1, 2, 4, 8]))
    return pipelines.assemble(
        model(rng, kind),
        normalizer=chain("normalizers", *normalizers) if len(normalizers) != 1 else normalizers[0],
        pre_tokenizer=chain("pretokenizers", *steps) if len(steps) > 1 else steps[0] if steps else None,
        decoder=rng.choice([None, decoder(rng), decoder(rng), chain("decoders", *(decoder(rng) for _ in range(3)))]),
        added_tokens=[added(content, **{flag: rng.random() < p for flag, p in zip(flags, odds, strict=True)}) for content in contents],
    )


def random_texts(rng, file):
    parts = [token["content"] for token in file["added_tokens"]] * 3 + [" "] * 6 + CONTENTS
    dense = ["".join(rng.choices(parts, k=rng.randrange(1, 8))) for _ in range(120)]
    return [text for text in dense + rng.sample(general_texts(), 80) if text]


@functools.cache
def general_texts():
    return hardtext.random_strings(6, 5000)


def answers(path, texts):
    """The texts that the library can encode, which panics on a few."""
    try:
        reference = references.from_hf(Tokenizer.from_file(str(path)))
    except BaseException as error:  # it normalizes added tokens as it loads
        assert "index out of bounds" in str(error)
        return None, []

    def works(batch):
        try:
            reference(batch, False), reference(batch, True)
        except KeyboardInterrupt:
            raise
        except BaseException:
            return False
        return True

    return reference, texts if works(texts) else [text for text in texts if works([text])]


def changes_its_mind(tokens):
    """The library finds a token by its last entry, but decodes it as normalized if any entry says so."""
    return len({(token["content"], token["normalized"]) for token in tokens}) > len({token["content"] for token in tokens})


def assert_same_texts(path, rows):
    """The library puts U+FFFD for broken characters by other rules, so texts with one are left out."""
    tokenizer, rows = Tokenizer.from_file(str(path)), [ids for ids in rows if ids]
    if not rows:
        return
    records = b"".join(orjson.dumps({"n": n, "ids": ids}) + b"\n" for n, ids in enumerate(rows))
    output = tokenize(path, "--decode --no-eos --engine native -j 1", records)
    ours = {record["n"]: record["text"] for record in map(orjson.loads, filter(None, output.split(b"\n")))}
    for n, want in enumerate(tokenizer.decode_batch(rows, skip_special_tokens=False)):
        got = ours.get(n, "")
        assert got == want or "\ufffd" in got + want, f"{path}: {rows[n]} decodes to {got!a}, want {want!a}"


def test_same_ids_or_a_refusal(tmp_path):
    seeds = range(*map(int, os.environ.get("TOKPIPE_SEEDS", "0:400").split(":")))
    refused, wrong = 0, []
    for seed in seeds:
        rng = random.Random(seed)
        file, path = random_file(rng), tmp_path / f"{seed}.json"
        path.write_text(json.dumps(file))
        try:
            our_ids(path, ["a"], False, "--engine native")
        except RuntimeError as error:
            if "needs a token" in str(error):
                with pytest.raises(BaseException, match="out of"):  # the library may panic
                    Tokenizer.from_file(str(path))
                continue
            assert "the native engine lacks" in str(error) or "two tokens have the id" in str(error), error
            refused += 1
            continue
        reference, texts = answers(path, random_texts(rng, file))
        if not texts:
            refused += 1
            continue
        try:
            for specials in [False, True]:
                assert_same_ids(reference, path, texts, specials, "--engine native -j 1")
            if not changes_its_mind(file["added_tokens"]):
                assert_same_texts(path, reference(texts, True))
            path.unlink()
        except AssertionError as error:
            wrong.append(str(error))
    assert not wrong, "\n".join(wrong)
    assert refused < len(seeds) * 0.25

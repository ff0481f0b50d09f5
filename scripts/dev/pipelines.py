"""The pipelines of the tokenizers that people train with, around small vocabularies of our own."""

import base64
import json
import unicodedata
from collections.abc import Iterable
from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import hardtext

Json = dict[str, Any]

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
PREFIX, UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
BLANKS = r"|\s*[\r\n]+|\s+(?!\S)|\s+"
PATTERNS = {
    "gpt2": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "llama3": CONTRACTIONS + "|" + PREFIX + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*" + BLANKS,
    "qwen": CONTRACTIONS + "|" + PREFIX + r"\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*" + BLANKS,
    "qwen3.5": CONTRACTIONS + "|" + PREFIX + r"[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*" + BLANKS,
    "indic": CONTRACTIONS + "|" + PREFIX + r"[\p{L}\p{M}]+|\p{N}{1,3}| ?[^\s\p{L}\p{N}\p{M}]+[\r\n]*" + BLANKS,
    "o200k": f"{PREFIX}{UPPER}*{LOWER}+{CONTRACTIONS}?|{PREFIX}{UPPER}+{LOWER}*{CONTRACTIONS}?"
    + r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*"
    + BLANKS,
    "tekken": f"{PREFIX}{UPPER}*{LOWER}+|{PREFIX}{UPPER}+{LOWER}*" + r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*" + BLANKS,
}
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    (
        "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
        "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+"
    ),
]


def byte_level(use_regex: bool = True, add_prefix_space: bool = False) -> Json:
    return {"type": "ByteLevel", "add_prefix_space": add_prefix_space, "trim_offsets": True, "use_regex": use_regex}


def split(pattern: str, behavior: str = "Isolated", invert: bool = False, kind: str = "Regex") -> Json:
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}


def metaspace(scheme: str, cut: bool, replacement: str = "▁") -> Json:
    return {"type": "Metaspace", "replacement": replacement, "prepend_scheme": scheme, "split": cut}


def replace(old: str, new: str, kind: str = "String") -> Json:
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def chain(key: str, *steps: Json) -> Json:
    return {"type": "Sequence", key: list(steps)}


def then_bytes(*steps: Json) -> Json:
    return chain("pretokenizers", *steps, byte_level(use_regex=False))


def added(content: str, **flags: bool) -> Json:
    return {"id": 0, "content": content, **dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False), **flags}


def assemble(model: Json, **parts: Any) -> Json:
    """A tokenizer.json, with the added tokens numbered as the library does."""
    ids = dict(model["vocab"]) if isinstance(model["vocab"], dict) else {token: i for i, (token, _) in enumerate(model["vocab"])}
    tokens = [{**token, "id": ids.setdefault(token["content"], len(ids))} for token in parts.pop("added_tokens", [])]
    absent = dict.fromkeys(["truncation", "padding", "normalizer", "pre_tokenizer", "post_processor", "decoder"])
    return {"version": "1.0", **absent, **parts, "added_tokens": tokens, "model": model}


def byte_model(size: int, seed: int = 0) -> Json:
    """Trained with no splitting, so that its merges cross every cut and a missed cut shows."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False)
    tokenizer.train_from_iterator([text[:40] for text in hardtext.random_strings(seed, 3000)], trainer)
    return json.loads(tokenizer.to_str())["model"]


def char_model(size: int, fallback: bool, seed: int = 0, space: str = "▁", by_word: bool = False) -> Json:
    """As SentencePiece makes them. It lacks the Han and the emoji, so that some text is unknown."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=fallback))
    if by_word:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(space)
    first = ["<unk>", "<s>", "</s>", *(f"<0x{b:02X}>" for b in range(256) if fallback)]
    texts = ["".join(c for c in text[:40] if c < "\u0250").replace(" ", space) for text in hardtext.random_strings(seed, 3000)]
    texts = [text for text in texts if "<0x" not in text]
    trainer = trainers.BpeTrainer(vocab_size=size + len(first), special_tokens=first, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return json.loads(tokenizer.to_str())["model"]


def affixed_model(size: int, prefix: str | None, suffix: str | None, by_bytes: bool = False) -> Json:
    """BPE whose tokens are spelled by their place in the word. It is made from a plain one, since the trainer's order varies."""
    plain = byte_model(size) if by_bytes else char_model(size, fallback=True, space=" ")
    prefixes, suffixes = dict.fromkeys(["", prefix or ""]), dict.fromkeys(["", suffix or ""])
    results = {left + right for left, right in plain["merges"]}
    whole = [token for token in plain["vocab"] if len(token) > 1 and token not in results]
    spelled = [p + token + s for token in plain["vocab"] if token not in whole for p in prefixes for s in suffixes]
    merges = [[p + left, (prefix or "") + right + s] for left, right in plain["merges"] for p in prefixes for s in suffixes]
    vocab = {token: i for i, token in enumerate(dict.fromkeys(whole + spelled))}
    return {**plain, "vocab": vocab, "merges": merges, "continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}


def bert_normalizer(lowercase: bool, strip_accents: bool | None = None, clean: bool = True, chinese: bool = True) -> Json:
    return {
        "type": "BertNormalizer",
        "clean_text": clean,
        "handle_chinese_chars": chinese,
        "strip_accents": strip_accents,
        "lowercase": lowercase,
    }


def numbered(tokens: Iterable[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(dict.fromkeys(tokens))}


def word_piece(tokens: Iterable[str], prefix: str = "##", max_chars: int = 100) -> Json:
    settings = {"unk_token": "<unk>", "continuing_subword_prefix": prefix, "max_input_chars_per_word": max_chars}
    return {"type": "WordPiece", **settings, "vocab": numbered(tokens)}


def word_tokens(prefix: str = "##") -> list[str]:
    """Tokens for most of what hardtext writes, so that few words are unknown and a wrong step shows."""
    fragments = "".join(fragment for kind in hardtext.KINDS for fragment in kind)
    chars = sorted({*fragments, *unicodedata.normalize("NFKD", fragments).lower()} - set("文Z"))
    words = [*(word.lower() for word in hardtext.WORDS), *hardtext.WORDS, *hardtext.HAN, "...", "12", "'s", "th", "ca", "n't"]
    return ["<unk>", "<s>", "</s>", *(p + token for token in chars + words for p in ("", prefix))]


CLIP_SPLIT = split(r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+", "Removed", invert=True)
END = added("<|endoftext|>", special=True)
NFC = {"type": "NFC"}
BYTE_PIPELINES: dict[str, Json] = {
    **{name: {"pre_tokenizer": then_bytes(split(PATTERNS[name]))} for name in ("llama3", "o200k", "tekken")},
    **{name: {"normalizer": NFC, "pre_tokenizer": then_bytes(split(PATTERNS[name]))} for name in ("qwen", "qwen3.5", "indic")},
    "deepseek": {"normalizer": chain("normalizers"), "pre_tokenizer": then_bytes(*map(split, DEEPSEEK))},
    "smollm": {"pre_tokenizer": chain("pretokenizers", {"type": "Digits", "individual_digits": True}, byte_level())},
    "neox": {
        "normalizer": NFC,
        "pre_tokenizer": byte_level(),
        "added_tokens": [END, *(added(" " * n, normalized=True) for n in range(24, 1, -1))],
    },
    "olmo2": {"pre_tokenizer": then_bytes(split(PATTERNS["llama3"], "Removed", invert=True))},
    "prefixed": {
        "pre_tokenizer": byte_level(add_prefix_space=True),
        "added_tokens": [END, added("<s>", special=True, lstrip=True), added("</s>", rstrip=True), added("the", single_word=True)],
    },
    "falcon": {
        "pre_tokenizer": chain(
            "pretokenizers",
            {"type": "Punctuation", "behavior": "Contiguous"},
            byte_level(),
            {"type": "Digits", "individual_digits": False},
            split("[0-9][0-9][0-9]"),
        )
    },
    "regex": {"pre_tokenizer": then_bytes(split(r" ?[^(\s|[.,!?…。，])]+|(?<=\d)\.|\s+$"))},
}


def byte_pipeline(name: str, model: Json) -> Json:
    return assemble(model, **{"added_tokens": [END], "decoder": byte_level(), **BYTE_PIPELINES[name]})


def small_tokenizers() -> dict[str, Json]:
    by_bytes, by_chars, by_words = byte_model(480), char_model(400, fallback=True), char_model(400, fallback=True, by_word=True)
    files = {name: byte_pipeline(name, {**by_bytes, "ignore_merges": name in ("llama3", "o200k")}) for name in BYTE_PIPELINES}

    specials = [added(token, special=True) for token in ("<unk>", "<s>", "</s>")]
    restore = [replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    stripped = chain("decoders", *restore, {"type": "Strip", "content": " ", "start": 1, "stop": 0})
    prepend = chain("normalizers", {"type": "Prepend", "prepend": "▁"}, replace(" ", "▁"))
    files["llama2"] = assemble(by_words, normalizer=prepend, decoder=stripped, added_tokens=specials)
    files["mistral"] = assemble(by_words, pre_tokenizer=metaspace("first", False), decoder=stripped, added_tokens=specials)
    files["gemma"] = assemble(
        by_chars,
        normalizer=replace(" ", "▁"),
        pre_tokenizer=split(" ", "MergedWithPrevious", kind="String"),
        decoder=chain("decoders", *restore),
        added_tokens=[*specials, added("\n"), added("\n\n"), added("▁▁")],
    )

    lossy = char_model(400, fallback=False, by_word=True)
    folded = chain("normalizers", {"type": "NFKC"}, {"type": "Lowercase"})
    words = metaspace("always", True)
    files["uncased"] = assemble(lossy, normalizer=folded, pre_tokenizer=words, decoder=words, added_tokens=specials)

    scores = [[token, -1 - i / 64] for token, i in lossy["vocab"].items()]
    files["unigram"] = assemble(
        {"type": "Unigram", "unk_id": 0, "vocab": scores}, pre_tokenizer=words, decoder=words, added_tokens=specials
    )
    pieces = dict.fromkeys(t if t in ("<unk>", "<s>", "</s>") else t[1:] if t[0] == "▁" else "##" + t for t in lossy["vocab"] if t != "▁")
    files["wordpiece"] = assemble(
        word_piece(pieces),
        pre_tokenizer={"type": "BertPreTokenizer"},
        decoder={"type": "WordPiece", "prefix": "##", "cleanup": True},
        added_tokens=specials,
    )
    return files | word_tokenizers(specials)


def word_tokenizers(specials: list[Json]) -> dict[str, Json]:
    """Between them they have each step that the others lack."""
    bert = {"pre_tokenizer": {"type": "BertPreTokenizer"}, "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True}}
    return {
        "bert": assemble(word_piece(word_tokens(), max_chars=20), normalizer=bert_normalizer(True), added_tokens=specials, **bert),
        "cased": assemble(
            word_piece(word_tokens()), normalizer=bert_normalizer(False), added_tokens=[*specials, added("中文", normalized=True)], **bert
        ),
        "wordlevel": assemble(
            {"type": "WordLevel", "unk_token": "<unk>", "vocab": numbered(word_tokens(""))},
            normalizer=chain("normalizers", {"type": "Nmt"}, {"type": "NFD"}, {"type": "StripAccents"}),
            pre_tokenizer=chain("pretokenizers", {"type": "UnicodeScripts"}, {"type": "CharDelimiterSplit", "delimiter": " "}),
            decoder={"type": "CTC", "pad_token": "<unk>", "word_delimiter_token": "e", "cleanup": True},
            added_tokens=specials,
        ),
        "clip": assemble(
            affixed_model(330, None, "</w>", by_bytes=True),
            normalizer=chain("normalizers", NFC, replace(r"\s+", " ", "Regex"), {"type": "Lowercase"}),
            pre_tokenizer=chain("pretokenizers", CLIP_SPLIT, byte_level()),
            decoder=chain("decoders", {"type": "BPEDecoder", "suffix": "</w>"}, replace(r"\d+", "0", "Regex")),
            added_tokens=[END],
        ),
    }


def ranks_of(model: Json) -> dict[bytes, int]:
    """The vocabulary of a byte-level model, as tiktoken takes it."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = {chr(b): b for b in shown} | {chr(256 + i): b for i, b in enumerate(sorted(set(range(256)) - set(shown)))}
    return {bytes(byte_of[c] for c in token): rank for token, rank in model["vocab"].items()}


def rank_lines(ranks: dict[bytes, int]) -> str:
    return "".join(f"{base64.b64encode(token).decode()} {rank}\n" for token, rank in ranks.items())

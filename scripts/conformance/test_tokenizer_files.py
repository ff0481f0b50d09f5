"""The files that models ship, against their own libraries, and their exports against tokenizers.

TOKPIPE_WHOLE_CORPUS=1 gives every tokenizer every code point, and ten times the text.
"""

import base64
import functools
import itertools
import json
import random
import shutil
import subprocess
from pathlib import Path

import mistral_common
import orjson
import pytest
import sentencepiece
import tiktoken
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

import hardtext
import references
from devkit import WHOLE, corpus, mock_hub, sh, tokenizer_file
from tokcheck import assert_same_ids, tokenize

MISTRAL = Path(mistral_common.__file__).parent / "data"
T5 = tokenizer_file("t5").with_suffix(".model")
KEPT = ["<sep>", "the", "ﬁ", "▁▁", "中文", "\n", "a  b"]
PLAIN = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
SETTINGS = {
    "usual": {},
    "llama": {**PLAIN, "byte_fallback": True, "split_digits": True, "allow_whitespace_only_pieces": True},
    "gemma": {**PLAIN, "byte_fallback": True, "add_dummy_prefix": False, "user_defined_symbols": KEPT[:-1]},
    "suffix": {"treat_whitespace_as_suffix": True, "normalization_rule_name": "nfkc_cf"},
    "symbols": {"user_defined_symbols": KEPT, "control_symbols": ["<cls>"], "pad_id": 3, "split_by_whitespace": False},
    "no dummy": {"add_dummy_prefix": False, "byte_fallback": True, "unk_id": 2, "eos_id": 0},
}


@functools.cache
def documents():
    texts = []
    for name in ["prose", "code", "multi"]:
        with corpus(name).open("rb") as file:
            texts += [orjson.loads(line)["text"] for line in file.readlines(600_000 if WHOLE else 60_000)]
    return texts


@functools.cache
def usual_texts():
    spellings = [*KEPT, "<cls>", "[SEP]", "<mask>", "<|im_end|>", "<tool>", "[REF]", "<|startoftext|>"]
    return [*hardtext.random_strings(5, 30_000 if WHOLE else 3_000, spellings), *documents()]


def all_texts(every_code_point):
    return [*usual_texts(), *(hardtext.code_points_in_context() if every_code_point or WHOLE else [])]


def train(path, kind, settings):
    lines = [line for text in documents() for line in text.splitlines()[:25] if line.strip()]
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=file, model_type=kind, vocab_size=1500, character_coverage=0.98,
            hard_vocab_limit=False, num_threads=1, minloglevel=2, **settings,
        )  # fmt: skip
    return path


def by_sentencepiece(path):
    library = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return library, lambda texts, _: library.encode(list(texts), num_threads=1)


def check_model(path, every_code_point=False):
    library, reference = by_sentencepiece(path)
    assert_same_ids(reference, path, all_texts(every_code_point), False)
    # The library leaves control pieces out, and we spell them. The first bytes are whole characters.
    pieces = range(library.get_piece_size())
    usable = [i for i in pieces if not library.is_control(i) and not (library.is_byte(i) and library.id_to_piece(i) >= "<0x80>")]
    usable += [library.piece_to_id("▁"), library.unk_id()] * (len(usable) // 8)
    rng = random.Random(1)
    rows = [*filter(None, reference(usual_texts()[:500], False)), *(rng.choices(usable, k=rng.randrange(1, 6)) for _ in range(500))]
    records = b"".join(orjson.dumps({"ids": ids}) + b"\n" for ids in rows)
    decoded = [orjson.loads(line)["text"] for line in tokenize(path, "--decode --no-eos", records).splitlines()]
    model = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())
    model.trainer_spec.unk_surface = "<unk>"  # We spell this piece too.
    assert decoded == sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString()).decode(rows, num_threads=1)


def export(source, target):
    """Returns the exported tokenizer as a reference, and the warnings."""
    command = ["bpetrain", "export", "-q", "-t", str(source), "-o", str(target)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return references.from_hf(Tokenizer.from_file(str(target))), done.stderr


def test_t5():
    check_model(T5, every_code_point=True)


@pytest.mark.parametrize("path", [tokenizer_file("xlmr").with_suffix(".model"), MISTRAL / "mistral_instruct_tokenizer_241114.model.v7"])
def test_shipped_models(path):
    check_model(path)


@pytest.mark.parametrize(("kind", "name"), list(itertools.product(["bpe", "unigram"], SETTINGS)))
def test_trained_models(tmp_path, kind, name):
    check_model(train(tmp_path / "tokenizer.model", kind, SETTINGS[name]), every_code_point=name == "usual")


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_edited_models(tmp_path, kind):
    """People mark pieces as unused, add pieces with one score, and remove characters. No trainer does."""
    path = train(tmp_path / "tokenizer.model", kind, {})
    model = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())
    rng = random.Random(2)
    for piece in model.pieces[3:]:
        roll = rng.random()
        if piece.piece in "hz":
            piece.piece = f"gone {piece.piece}"
        elif roll < 0.1:
            piece.type = piece.UNUSED
        elif roll < 0.4:
            piece.score = round(piece.score / 8) * 8
    model.denormalizer_spec.CopyFrom(model.normalizer_spec)
    model.denormalizer_spec.add_dummy_prefix = False
    model.denormalizer_spec.escape_whitespaces = False
    path.write_bytes(model.SerializeToString())
    check_model(path)
    with pytest.raises(AssertionError, match=r"cannot be a tokenizer\.json: its piece"):
        export(path, tmp_path / "out.json")


@pytest.mark.parametrize("name", ["llama", "gemma", "mistral"])
def test_exact_exports_of_models(tmp_path, name):
    path = MISTRAL / "tokenizer.model.v1" if name == "mistral" else train(tmp_path / "tokenizer.model", "bpe", SETTINGS[name])
    exported, warnings = export(path, tmp_path / "out.json")
    assert not warnings
    assert_same_ids(exported, path, usual_texts(), False)
    assert_same_ids(exported, path, usual_texts()[:1000], True)


@pytest.mark.parametrize("name", ["t5", "v7", "usual", "no dummy"])
def test_exports_that_warn(tmp_path, name):
    shipped = {"t5": T5, "v7": MISTRAL / "mistral_instruct_tokenizer_241114.model.v7"}
    path = shipped.get(name) or train(tmp_path / "tokenizer.model", "bpe", SETTINGS[name])
    exported, warnings = export(path, tmp_path / "out.json")
    assert "may give other ids" in warnings
    plain = ["", " ", "  Two  spaces, and ﬁve ① ", "a[REF]b [REFERENCE_DOC_1] c", "▁x▁", "unknown ☃☃ signs", "\ttab"]
    assert_same_ids(exported, path, plain, False)
    lines = [line for text in documents() for line in text.splitlines() if line.isascii()]
    same = sum(a == b for a, b in zip(exported(lines, False), by_sentencepiece(path)[1](lines, False), strict=True))
    assert same > 0.98 * len(lines)


def test_a_shipped_model_passes_the_audit():
    sh(f"bpetrain audit -q -t {MISTRAL / 'tokenizer.model.v1'}", stdin=b'{"text":"Hello, world"}\n')


def test_tekken(tmp_path):
    path = MISTRAL / "tekken_240911.json"
    library = Tekkenizer.from_file(path)
    assert_same_ids(lambda texts, _: [library.encode(text, False, False) for text in texts], path, all_texts(False), False)
    specials = "".join(library.id_to_piece(i) for i in range(1, library.num_special_tokens))
    assert_same_ids(lambda *_: [list(range(1, library.num_special_tokens))], path, [specials], True)
    assert_same_ids(export(path, tmp_path / "out.json")[0], path, usual_texts(), True)


def test_harmony():
    references.encoding("o200k_base")  # This puts the rank file where tiktoken finds it.
    library = tiktoken.get_encoding("o200k_harmony")
    assert_same_ids(references.from_tiktoken(library), "o200k_harmony", [*sorted(library.special_tokens_set), *usual_texts()[:500]], True)


def test_a_repo_like_kimis(tmp_path):
    """Its pattern as its code spells it, over a small vocabulary in which a wrong cut shows."""
    upper, lower = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
    start, end = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    rest = r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    pattern = rf"[\p{{Han}}]+|{start}{upper}*{lower}+{end}|{start}{upper}+{lower}*{end}|{rest}"
    tokens = [bytes(token) for size in (1, 2) for token in itertools.product(range(256), repeat=size)]
    repo = tmp_path / "_models" / "o" / "kimi"
    repo.mkdir(parents=True)
    (repo / "tiktoken.model").write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), i) for i, token in enumerate(tokens)))
    named = {len(tokens) + 1: "[EOS]", len(tokens) + 2: "<|im_end|>"}
    config = {
        "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]},
        "added_tokens_decoder": {i: {"content": token, "special": True} for i, token in named.items()},
        "eos_token": "[EOS]",
    }
    (repo / "tokenizer_config.json").write_text(json.dumps(config))
    specials = {named.get(i, f"<|reserved_token_{i}|>"): i for i in range(len(tokens), len(tokens) + 256)}
    library = tiktoken.Encoding(
        "kimi", pat_str=pattern, mergeable_ranks={token: i for i, token in enumerate(tokens)}, special_tokens=specials
    )
    han = hardtext.code_points_in_context()[0x2E:0x35]
    assert_same_ids(references.from_tiktoken(library), repo, [*specials, *han, *all_texts(False)], True)
    assert_same_ids(export(repo, tmp_path / "out.json")[0], repo, [*han, *usual_texts()[:1000]], True)
    with mock_hub(tmp_path) as env:
        record = sh("tokenize -q -t o/kimi --text a --to jsonl", env={**env, "TOKPIPE_CACHE": str(tmp_path / "cache")})
    assert orjson.loads(record)["ids"] == [ord("a"), specials["[EOS]"]]


def save_vocabulary(folder, name):
    if name == "clip":
        learner = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
        learner.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Whitespace(), pre_tokenizers.ByteLevel(add_prefix_space=False)])
        trainer = trainers.BpeTrainer(vocab_size=1500, end_of_word_suffix="</w>", special_tokens=["<|startoftext|>", "<|endoftext|>"])
        learner.train_from_iterator([text.lower() for text in documents()], trainer)
    else:
        learner = Tokenizer.from_file(str(tokenizer_file(name)))
    learner.model.save(str(folder))
    return learner.get_vocab_size(with_added_tokens=False)


VOCABULARIES = {
    "gpt2": ("gpt2", {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True, "pad_token": "<tool>"}),
    "roberta": ("gpt2", {"tokenizer_class": "RobertaTokenizerFast"}),
    "qwen": ("gpt2", {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": True, "unk_token": None}),
    "clip": ("clip", {"tokenizer_class": "CLIPTokenizer"}),
    "bert": ("bert", {"tokenizer_class": "BertTokenizer", "added_tokens_decoder": True}),
    "accents": ("bert", {"tokenizer_class": "DistilBertTokenizer", "strip_accents": False, "tokenize_chinese_chars": False}),
    "cased": ("mbert", {"tokenizer_class": "BertTokenizer", "do_lower_case": False}),
}


@pytest.mark.parametrize("name", VOCABULARIES)
def test_vocabularies(tmp_path, name):
    source, config = VOCABULARIES[name]
    folder = tmp_path / "model"
    folder.mkdir()
    size = save_vocabulary(folder, source)
    if "added_tokens_decoder" in config:
        listed = [{"content": "<|im_end|>", "special": True, "rstrip": True}, {"content": "<tool>", "special": False}]
        config = {**config, "added_tokens_decoder": dict(enumerate(listed, size))}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    reference = references.from_hf(AutoTokenizer.from_pretrained(folder).backend_tokenizer)
    assert_same_ids(reference, folder, all_texts(False), True)
    assert_same_ids(export(folder, tmp_path / "out.json")[0], folder, usual_texts()[:1000], False)


def test_a_folder_gives_t5_its_sentinels(tmp_path):
    shutil.copy(T5, tmp_path / "spiece.model")
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    reference = references.from_hf(Tokenizer.from_file(str(tokenizer_file("t5"))))
    assert_same_ids(reference, tmp_path, ["The<extra_id_0>walks in<extra_id_99>park</s>"], True)


@pytest.mark.parametrize(("name", "eos"), [("bert", 102), ("t5", 1), ("xlmr", 2)])
def test_encoders_have_a_delimiter(name, eos):
    assert orjson.loads(tokenize(tokenizer_file(name), "--text a --to jsonl"))["ids"][-1] == eos

"""The steps that have character tables of their own, on every code point, with models in which any slip shows."""

import json

import pytest
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import ByteLevel

import hardtext
import pipelines
import references
from tokcheck import assert_same_ids, our_ids


def compare(path, file, context):
    path.write_text(json.dumps(file))
    texts = ["".join(context.replace("_", c) for c in hardtext.CHARS[at : at + 512]) for at in range(0, len(hardtext.CHARS), 512)]
    assert_same_ids(references.from_hf(Tokenizer.from_file(str(path))), path, texts, False, "--engine native")


@pytest.mark.parametrize(
    "step", [pipelines.bert_normalizer(True), {"type": "StripAccents"}, {"type": "Nmt"}], ids=lambda step: step["type"]
)
def test_normalizer(tmp_path, step):
    each_byte = {"type": "BPE", "vocab": pipelines.numbered(sorted(ByteLevel.alphabet())), "merges": []}
    file = pipelines.assemble(each_byte, normalizer=step, pre_tokenizer=pipelines.byte_level(use_regex=False))
    compare(tmp_path / "tokenizer.json", file, "_")


@pytest.mark.parametrize("name", ["BertPreTokenizer", "Punctuation", "UnicodeScripts"])
def test_pre_tokenizer(tmp_path, name):
    """Under UnicodeScripts a character meets both the one before it and a Latin letter."""
    model = {"type": "WordLevel", "unk_token": "<unk>", "vocab": {"<unk>": 0, "a": 1}}
    file = pipelines.assemble(model, pre_tokenizer={"type": name})
    for context in ["_", "a_"] if name == "UnicodeScripts" else ["a_"]:
        compare(tmp_path / "tokenizer.json", file, context)


@pytest.mark.parametrize(
    "model", [pipelines.word_piece(["a"]), {"type": "Unigram", "unk_id": None, "vocab": [["a", -1.0]]}], ids=lambda model: model["type"]
)
def test_no_unknown_token_is_a_fault_of_the_file(tmp_path, model):
    """The hf engine refuses these too, so nobody is sent to build it."""
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(pipelines.assemble(model)))
    with pytest.raises(RuntimeError, match="cannot encode every text") as refusal:
        our_ids(path, ["a"], False)
    assert "make hf" not in str(refusal.value)

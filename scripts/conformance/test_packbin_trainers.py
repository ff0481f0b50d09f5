"""Each trainer's own dataset finds the documents that went in, by its presets and by the lines that packbin info prints."""

import ast
import itertools
import json
import os
import pickle
import shlex
import shutil
import subprocess
from pathlib import Path

import datasets
import numpy as np
import pytest
import yaml
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer

import devkit

INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
SEQ_LEN = 128
# A folder's name with what a shell, Python, YAML, a glob and nanoGPT's options would each trip over.
ODD = 'it\'s "$x" [a]=ü: #'
DOCS = 60


class Workshop:
    def __init__(self, folder):
        self.folder = folder
        with devkit.corpus("prose").open() as lines:
            texts = (json.loads(line)["text"] for line in itertools.islice(lines, DOCS))
            self.texts = [f"{i}. {text[: 100 + 10 * i]}" for i, text in enumerate(texts)]
        (folder / "in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in self.texts))
        self.warnings = {}

    def ids(self, tokenizer, bos=(), eos=()):
        encodings = Tokenizer.from_file(str(tokenizer)).encode_batch(self.texts, add_special_tokens=False)
        return [[*bos, *encoding.ids, *eos] for encoding in encodings]

    def pack(self, name, tokenizer, flags):
        out = shlex.quote(name)
        script = f"tokenize -q -t {tokenizer} in.jsonl | packbin -q -o {out} {flags} 2>&1; packbin verify -q {out}"
        self.warnings[name] = devkit.sh(script, self.folder).decode()
        return str(self.folder / name)


def pasted(folder, trainer):
    command = f"packbin info {shlex.quote(folder)}"
    pastes = json.loads(devkit.sh(f"{command} --json"))["paste"]
    assert devkit.sh(command).decode().endswith(pastes[-1]["text"])
    return next(paste["text"] for paste in pastes if paste["trainer"] == trainer)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("trainers"))


@pytest.fixture(scope="module")
def instruct(shop):
    """The folder of a tokenizer whose config names another EOS than the one that tokenize chooses."""
    (folder := shop.folder / "instruct").mkdir()
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(try_to_load_from_cache(INSTRUCT, name) or hf_hub_download(INSTRUCT, name), folder / name)
    return folder


@pytest.fixture(scope="module")
def found(shop, instruct):
    gpt2, llama3 = devkit.tokenizer_file("gpt2"), devkit.tokenizer_file("llama3")
    splits = "--val-fraction 20% --shard-tokens 2k"
    nanotron = f"--format nanotron --tokenizer-name {instruct}"
    fitted = shop.pack("nanotron-fitted", instruct, f"{nanotron} --delimiters trainer")
    calls = {
        "olmo": ["olmo_preset", "gpt2", shop.pack("olmo", gpt2, "--format olmo")],
        "olmo-core": ["olmo_preset", "gpt2", shop.pack("olmo-core", gpt2, "--format olmo-core --shard-tokens 2k")],
        "olmo-pasted": ["olmo_pasted", pasted(shop.pack(f"olmo {ODD}", gpt2, f"--format olmo {splits}"), "olmo-core")],
        "olmo-wide": ["olmo_pasted", pasted(shop.pack("olmo-wide", llama3, f"--format olmo-core {splits}"), "olmo-core")],
        "nanotron": ["nanotron_pasted", pasted(shop.pack("nanotron", instruct, nanotron), "nanotron"), SEQ_LEN],
        "nanotron-fitted": ["nanotron_pasted", pasted(fitted, "nanotron"), SEQ_LEN],
        "megatron": ["megatron_pasted", pasted(shop.pack(f"meg {ODD}", instruct, f"--format megatron-lm {splits}"), "megatron-lm")],
        "pt": ["python_pasted", pasted(shop.pack(f"pt {ODD}", llama3, f"--format pt {splits}"), "python")],
        "bin": ["python_pasted", pasted(shop.pack("bin", llama3, splits), "python")],
    }
    script = f"{devkit.ROOT}/scripts/dev/loaders.sh {devkit.ROOT}/scripts/conformance/open_trainers.py"
    out = devkit.sh(script, shop.folder, {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}, json.dumps(list(calls.values())).encode())
    return dict(zip(calls, json.loads(out.splitlines()[-1]), strict=True))


def test_olmo_cores_gpt2_preset(shop, found):
    assert found["olmo"]["found"] == 1 and "--delimiters trainer" in shop.warnings["olmo"]
    assert found["olmo-core"]["found"] == DOCS and not shop.warnings["olmo-core"]
    assert sorted(found["olmo-core"]["documents"]) == sorted(shop.ids(devkit.tokenizer_file("gpt2"), [50256], [50256]))


def test_olmo_cores_pasted_config(shop, found):
    assert sorted(found["olmo-pasted"]) == sorted(shop.ids(devkit.tokenizer_file("gpt2"), eos=[50256]))
    assert sorted(found["olmo-wide"]) == sorted(shop.ids(devkit.tokenizer_file("llama3"), eos=[128001]))


def test_nanotron_finds_documents_by_the_configured_eos(shop, instruct, found):
    tokens = found["nanotron"]["tokens"]
    rows = set(range(0, tokens, SEQ_LEN + 1))
    assert set(found["nanotron"]["starts"]) == rows and "at the id 2" in shop.warnings["nanotron"]
    ends = {end for end in itertools.accumulate(map(len, shop.ids(instruct / "tokenizer.json", eos=[2]))) if end < tokens}
    assert len(ends) == DOCS - 1  # The last document ends in the tail, which fills no row.
    assert set(found["nanotron-fitted"]["starts"]) == rows | ends and not shop.warnings["nanotron-fitted"]


def test_megatrons_pasted_arguments(shop, instruct, found):
    assert sorted(found["megatron"]) == sorted(shop.ids(instruct / "tokenizer.json", eos=[2]))


@pytest.mark.parametrize("format", ["pt", "bin"])
def test_the_pasted_lines_of_a_loop_of_ones_own(shop, found, format):
    assert sorted(found[format]) == sorted(itertools.chain(*shop.ids(devkit.tokenizer_file("llama3"), eos=[128001])))


def test_nanogpts_option_and_pickle(shop):
    folder = shop.pack(f"nanogpt {ODD}", devkit.tokenizer_file("llama2"), "--format nanogpt --val-fraction 20%")
    _, value = shlex.split(pasted(folder, "nanogpt"))[-1].split("=")
    assert os.path.join("data", ast.literal_eval(value)) == folder
    assert pickle.loads(Path(folder, "meta.pkl").read_bytes()) == {"vocab_size": 32000}


def test_llm_c_gets_llama_3s_bos(shop):
    tokenizer = devkit.tokenizer_file("llama3")
    path = Path(shop.pack("llm.c", tokenizer, "--format llm.c"), "corpus_train_000001.bin")
    assert np.fromfile(path, np.uint32, offset=1024).tolist() == list(itertools.chain(*shop.ids(tokenizer, [128000])))


def test_axolotls_pasted_config(shop, tmp_path):
    tokenizer = devkit.tokenizer_file("gpt2")
    config = yaml.safe_load(pasted(shop.pack(f"axolotl {ODD}", tokenizer, "--format axolotl --val-fraction 20%"), "axolotl"))
    rows = []
    for entry in config["datasets"] + config["test_datasets"]:
        table = datasets.load_dataset(entry["ds_type"], data_files=entry["data_files"], split=entry["split"], cache_dir=tmp_path)
        rows += table["input_ids"]
    assert sorted(rows) == sorted(shop.ids(tokenizer, eos=[50256])) and config["sequence_len"] == max(map(len, rows))


@pytest.mark.parametrize(("trainer", "tokenizer"), [("nanogpt", "llama2"), ("llm.c", "llama3"), ("olmo-core", "gpt2")])
def test_the_first_release_reads_a_trainers_corpus_rightly(shop, trainer, tokenizer):
    folder = shop.pack(f"old-{trainer}", devkit.tokenizer_file(tokenizer), f"--format {trainer} --val-fraction 20%")
    command = ["packbin", "cat", "-q", folder]
    assert subprocess.check_output(command, env=os.environ | devkit.release_env()) == subprocess.check_output(command)

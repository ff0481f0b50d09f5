"""packbin's files, opened by the real loaders, hold the ids that Hugging Face gives."""

import csv
import gzip
import itertools
import json

import numpy as np
import pytest
from tokenizers import Tokenizer

import devkit


@pytest.fixture(scope="module", params=[("gpt2", "<|endoftext|>", np.uint16), ("llama3", "<|end_of_text|>", np.uint32)], ids=lambda p: p[0])
def packed(request, tmp_path_factory):
    name, eos, dtype = request.param
    folder, file = tmp_path_factory.mktemp(name), devkit.tokenizer_file(name)
    devkit.sh(f"head -40 {devkit.corpus('prose')} > in.jsonl; tokenize -q -t {file} --eos '{eos}' in.jsonl -o in.tok", folder)
    reference = Tokenizer.from_file(str(file))
    texts = [json.loads(line)["text"] for line in (folder / "in.jsonl").read_bytes().splitlines()]
    docs = [[*e.ids, reference.token_to_id(eos)] for e in reference.encode_batch(texts, add_special_tokens=False)]

    def pack(format, flags=""):
        devkit.sh(f"packbin -q in.tok -o {format} --format {format} {flags}; packbin verify -q {format}", folder)
        return folder / format

    return pack, docs, dtype


def flat(docs):
    return list(itertools.chain(*docs))


def load(format, path):
    out = devkit.sh(f"{devkit.ROOT}/scripts/dev/loaders.sh {devkit.ROOT}/scripts/conformance/open_corpus.py {format} {path}")
    return json.loads(out.splitlines()[-1])[0]


def test_bin(packed):
    pack, docs, dtype = packed
    assert np.memmap(pack("bin") / "train.bin", dtype, "r").tolist() == flat(docs)


def test_npy_and_llmc_put_the_delimiter_first(packed):
    pack, docs, dtype = packed
    want = flat(doc[-1:] + doc[:-1] for doc in docs)
    shards = [np.load(path) for path in sorted(pack("npy", "--shard-tokens 5000").glob("*train*"))]
    assert len(shards) > 1 and shards[0].dtype == dtype and np.concatenate(shards).tolist() == want
    (path,) = pack("llmc").glob("*_train_*.bin")
    assert np.fromfile(path, np.int32, 3).tolist() == [*([20240520, 1] if dtype == np.uint16 else [20240801, 7]), len(want)]
    assert np.fromfile(path, dtype, offset=1024).tolist() == want


def test_olmo(packed):
    pack, docs, dtype = packed
    found = []
    for path in sorted(pack("olmo", "--shard-tokens 5000").glob("*.npy")):
        with gzip.open(path.with_suffix(".csv.gz"), "rt", newline="") as table:
            found += [np.memmap(path, dtype, "r")[int(start) : int(end)].tolist() for start, end, *_ in csv.reader(table)]
    assert found == docs


def test_torch(packed):
    pack, docs, _ = packed
    assert load("pt", pack("pt") / "train.pt") == flat(docs)


def test_megatron(packed):
    pack, docs, _ = packed
    assert load("megatron", pack("megatron") / "train_text_document") == docs


def test_datatrove(packed):
    pack, docs, _ = packed
    ids = flat(docs)
    assert load("nanotron", pack("nanotron", "--seq-len 128 --shard-tokens 5000")) == [
        ids[i : i + 129] for i in range(0, len(ids) - 128, 129)
    ]

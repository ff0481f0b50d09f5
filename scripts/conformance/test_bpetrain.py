"""bpetrain against Hugging Face's trainer and loaders, and its uploads against the mock Hub."""

import itertools
import json
import random

import pytest
import tiktoken
import tiktoken.load
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

import devkit

# Written out here, so that a slip in bpetrain's own copy shows.
PATTERNS = {
    "llama3": r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    "indic": r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}{1,3}| ?[^\s\p{L}\p{N}\p{M}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("train") / "in.jsonl"
    with devkit.corpus("all").open("rb") as lines:
        path.write_bytes(b"".join(itertools.islice(lines, 0, None, 1 if devkit.WHOLE else 40)))
    return path


def texts(path):
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


def ids_of(tokenizer, path):
    out = devkit.sh(f"tokenize -q -t {tokenizer} --to jsonl --no-eos --special always {path}")
    return [json.loads(line)["ids"] for line in out.splitlines()]


@pytest.mark.parametrize(
    ("split", "size", "longest"),
    [("gpt2", 32768, None), ("indic", 48000, None)]
    if devkit.WHOLE
    else [("gpt2", 9000, None), ("llama3", 6000, 9), ("indic", 12000, None)],
)
def test_the_vocabulary_and_merges_are_hfs(tmp_path, corpus, split, size, longest):
    theirs = Tokenizer(models.BPE())
    theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=split == "gpt2")
    flags = f"--max-token-length {longest}" if longest else ""
    if split != "gpt2":
        theirs.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(PATTERNS[split]), "isolated"), theirs.pre_tokenizer])
    if split == "indic":
        theirs.normalizer, flags = normalizers.NFC(), "--normalize nfc"
    theirs.decoder = decoders.ByteLevel()
    settings = {"vocab_size": size, "min_frequency": 2, "special_tokens": ["<|endoftext|>"], "max_token_length": longest}
    theirs.train_from_iterator(texts(corpus), trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **settings))
    devkit.sh(f"bpetrain -q {corpus} --split {split} --vocab-size {size} {flags} -o t.json", tmp_path)
    ours, want = json.loads((tmp_path / "t.json").read_text())["model"], json.loads(theirs.to_str())["model"]
    assert len(ours["vocab"]) == size and ours["vocab"] == want["vocab"] and ours["merges"] == want["merges"]


def test_the_file_loads_everywhere_with_the_same_ids(tmp_path, corpus):
    words = ["null", "web_search", '{"tool"']
    sample = [*texts(corpus)[:60], '<a>{"tool": web_search} null nullable<|endoftext|>']
    (tmp_path / "s.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in sample))
    flags = " ".join(f"--token '{word}'" for word in words)
    devkit.sh(f"bpetrain -q s.jsonl --vocab-size 3000 --split llama3 --special '<a>' --special '<|endoftext|>' {flags} -o t.json", tmp_path)
    ours, path = ids_of(tmp_path / "t.json", tmp_path / "s.jsonl"), str(tmp_path / "t.json")
    library, wrapped = Tokenizer.from_file(path), PreTrainedTokenizerFast(tokenizer_file=path)
    assert ours == [e.ids for e in library.encode_batch(sample)] == wrapped(sample)["input_ids"]
    assert [library.decode(ids, skip_special_tokens=False) for ids in ours] == sample
    assert [library.encode(word).ids for word in words] == [[2], [3], [4]]
    assert library.decode([0, 2, 3, 4]) == "".join(words)


def test_an_export_loads_in_tiktoken(tmp_path, corpus):
    devkit.sh(f"head -60 {corpus} > s.jsonl; bpetrain -q s.jsonl --vocab-size 3000 --split llama3 -o t.json", tmp_path)
    devkit.sh("bpetrain export -q -t t.json -o t.tiktoken", tmp_path)
    about, ranks = json.loads((tmp_path / "t.tiktoken.json").read_text()), tiktoken.load.load_tiktoken_bpe(str(tmp_path / "t.tiktoken"))
    encoding = tiktoken.Encoding("t", pat_str=about["pattern"], mergeable_ranks=ranks, special_tokens=about["special_tokens"])
    assert encoding.encode_batch(texts(tmp_path / "s.jsonl"), allowed_special="all") == ids_of(tmp_path / "t.json", tmp_path / "s.jsonl")


@pytest.mark.parametrize("switches", ["", "--lfs-over 100", "--lfs-over 100 --part-size 3000 --cdn", "--fail-503 2 --fault-on commit"])
@pytest.mark.parametrize(("kind", "folder"), [("model", "_models/me/tok"), ("dataset", "me/tok")])
def test_push(tmp_path, switches, kind, folder):
    (tmp_path / "t.json").write_bytes(data := random.Random(1).randbytes(10_000))
    (root := tmp_path / "hub").mkdir()
    push = f"bpetrain push me/tok t.json --repo-type {kind} --path 'sub dir/'"
    with devkit.mock_hub(root, "--writable", *switches.split()) as env:
        with pytest.raises(RuntimeError, match="HF_TOKEN"):
            devkit.sh(push + " --create", tmp_path, env)
        env["HF_TOKEN"] = "hf_mock"
        with pytest.raises(RuntimeError, match="--create"):
            devkit.sh(push, tmp_path, env)
        devkit.sh(push + " --create --private", tmp_path, env)
        devkit.sh(push + " --create", tmp_path, env)
    assert (root / folder / "sub dir/t.json").read_bytes() == data

"""tokenize against Hugging Face tokenizers and tiktoken, with real tokenizers.

It takes the first 2 MB of each corpus, or all of it when TOKPIPE_WHOLE_CORPUS=1.
"""

import functools
import hashlib
import json
from array import array
from shlex import quote

import orjson
import pytest
import tiktoken
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tokenizers import Tokenizer

import hardtext
import pipelines
import references
from devkit import ROOT, WHOLE, corpus, sh, tokenizer_file
from test_tokenize_configs import assert_same_texts
from tokcheck import assert_same_ids, our_ids, tokenize

CORPORA = ["prose", "code", "multi"]
LOCAL = ["gpt2", "llama2", "llama3", "qwen3", "deepseek_v3", "gemma3", "gptoss", "bert", "mbert", "t5", "xlmr"]
# Where the Hub does not serve one of these, GPT-2's vocabulary goes through its pipeline.
STAND_INS = {"HuggingFaceTB/SmolLM2-135M-Instruct": "smollm", "EleutherAI/pythia-70m": "neox"}


def batches(name, size=2_000_000):
    with corpus(name).open("rb") as file:
        while lines := file.readlines(size * 8 if WHOLE else size):
            yield [orjson.loads(line)["text"] for line in lines]
            if not WHOLE:
                return


@functools.cache
def random_strings():
    return hardtext.random_strings(2, 90_000)


def check(reference, tokenizer, spellings, flags=""):
    own = hardtext.random_strings(3, 10_000, spellings)
    assert_same_ids(reference, tokenizer, [*random_strings(), *own], False, flags)
    assert_same_ids(reference, tokenizer, own, True, flags)
    assert_same_ids(reference, tokenizer, hardtext.code_points_in_context(), False, flags)
    for name in CORPORA:
        for texts in batches(name):
            assert_same_ids(reference, tokenizer, texts, False, flags)


def spellings_of(tokenizer):
    tokens = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    return tokens[:150] + tokens[150::50]


def save(path, file):
    path.write_text(json.dumps(file))
    return path


@pytest.mark.parametrize("name", [*LOCAL, "FacebookAI/roberta-base", *STAND_INS])
def test_same_ids_as_hf(name, tmp_path):
    if name in LOCAL:
        name = path = tokenizer_file(name)
    else:
        try:
            path = hf_hub_download(name, "tokenizer.json")
        except (HfHubHTTPError, LocalEntryNotFoundError):
            if name not in STAND_INS:
                raise
            model = json.loads(tokenizer_file("gpt2").read_text())["model"]
            name = path = save(tmp_path / "tokenizer.json", pipelines.byte_pipeline(STAND_INS[name], model))
    hf = Tokenizer.from_file(str(path))
    check(references.from_hf(hf), name, spellings_of(hf), "--engine native")


@pytest.mark.parametrize("name", references.RANK_FILES)
def test_same_ids_as_tiktoken(name):
    encoding = references.encoding(name)
    check(references.from_tiktoken(encoding), name, sorted(encoding.special_tokens_set))


@pytest.mark.parametrize(
    "flag, pattern",
    [(name, regex) for name, regex in pipelines.PATTERNS.items()] + [(regex, regex) for regex in [r"\w++$|\p{N}{1,3}+|\b\p{Lu}\w*|\s"]],
    ids=[*pipelines.PATTERNS, "regex"],
)
def test_rank_file_with_a_pattern(flag, pattern, tmp_path):
    ranks, specials = pipelines.ranks_of(byte_model()), {"<s>": 5000, "<|endoftext|>": 5002}
    reference = references.from_tiktoken(tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens=specials))
    path = tmp_path / "x.tiktoken"
    path.write_text(pipelines.rank_lines(ranks))
    assert_same_ids(reference, path, random_strings()[:10_000], False, f"--pattern {quote(flag)}")
    save(tmp_path / "x.tiktoken.json", {"pattern": flag, "special_tokens": specials})
    assert_same_ids(reference, path, random_strings()[:2000], True)


@functools.cache
def byte_model():
    return pipelines.byte_model(4000)


@pytest.mark.parametrize("name", pipelines.BYTE_PIPELINES)
def test_no_cut_is_missed(name, tmp_path):
    """A real vocabulary has no merge across a cut, so it hides a cut that we miss. This one has many."""
    path = save(tmp_path / "tokenizer.json", pipelines.byte_pipeline(name, byte_model()))
    assert_same_ids(references.from_hf(Tokenizer.from_file(str(path))), path, random_strings()[:20_000], True)


@pytest.mark.parametrize("name", ["smollm", "indic", "o200k", "deepseek"])
def test_class_of_every_code_point(name, tmp_path):
    """Each character of the context merges with any byte beside it, unless there is a cut."""
    alphabet = [token for token in byte_model()["vocab"] if len(token) == 1]
    merges = [[a, b] for a in "aĠ1" for b in alphabet] + [[a, b] for b in "B1!" for a in alphabet]
    vocab = {token: i for i, token in enumerate(dict.fromkeys([*alphabet, *map("".join, merges)]))}
    path = save(tmp_path / "tokenizer.json", pipelines.byte_pipeline(name, {"type": "BPE", "vocab": vocab, "merges": merges}))
    texts = [text for text in hardtext.code_points_in_context() if "!" in text]
    assert_same_ids(references.from_hf(Tokenizer.from_file(str(path))), path, texts, False)


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD", "Lowercase"])
def test_normalizers(form, tmp_path):
    file = pipelines.assemble(byte_model(), normalizer={"type": form}, pre_tokenizer=pipelines.byte_level())
    path = save(tmp_path / "tokenizer.json", file)
    assert_same_ids(references.from_hf(Tokenizer.from_file(str(path))), path, mark_strings(), False)


@functools.cache
def mark_strings():
    return hardtext.mark_strings(4, 10_000)


@pytest.fixture(scope="module")
def purego(tmp_path_factory):
    binary = tmp_path_factory.mktemp("purego") / "tokenize"
    sh(f"CGO_ENABLED=0 go build -trimpath -tags purego -o {quote(str(binary))} ./cmd/tokenize", cwd=ROOT)
    return binary


@pytest.mark.parametrize("name", CORPORA)
def test_same_bytes_as_tiktoken_however_it_runs(name, purego, tmp_path):
    encoding, want = references.encoding("r50k_base"), hashlib.sha256()
    with (tmp_path / "in.jsonl").open("wb") as file:
        for texts in batches(name, 8_000_000):
            for text in texts:
                file.write(orjson.dumps({"text": text}) + b"\n")
                want.update(array("H", [*encoding.encode_ordinary(text), 50256]))
    for binary in ["tokenize", purego]:
        for jobs in [1, 2, 7]:
            got = tokenize(tokenizer_file("gpt2"), f"--to raw -j {jobs} {quote(file.name)}", binary=binary)
            assert hashlib.sha256(got).hexdigest() == want.hexdigest(), (binary, jobs)


@pytest.mark.parametrize("name", LOCAL)
def test_decoding_is_as_in_hf(name):
    hf, texts = Tokenizer.from_file(str(tokenizer_file(name))), random_strings()[:3000]
    stream = tokenize(tokenizer_file(name), "--no-eos --special always", b"\n".join(orjson.dumps({"text": text}) for text in texts))
    got = [orjson.loads(line)["text"] for line in tokenize(tokenizer_file(name), "--decode", stream).split(b"\n")[:-1]]
    kept = [ids for ids in references.from_hf(hf)(texts, True) if ids]  # A document of only whitespace may have none, and is dropped.
    assert got == hf.decode_batch(kept, skip_special_tokens=False)


@pytest.mark.parametrize("name", ["bert", "mbert", "t5", "xlmr"])
def test_every_token_decodes_as_in_hf(name):
    """Each stands at the start of a text and after another, where these decoders treat it differently."""
    size = Tokenizer.from_file(str(tokenizer_file(name))).get_vocab_size()
    assert_same_texts(tokenizer_file(name), [[id, id] for id in range(size)])


@pytest.fixture(scope="module")
def with_hf(tmp_path_factory):
    binary = tmp_path_factory.mktemp("hf") / "tokenize"
    sh(f"scripts/dev/build-hf.sh go build -trimpath -tags hf -o {quote(str(binary))} ./cmd/tokenize", cwd=ROOT)
    return binary


@functools.cache
def mixed_texts():
    return [*random_strings()[:4000], *(text for name in CORPORA for text in next(batches(name))[:30])]


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_hf_engine_encodes_as_python_does(name, with_hf):
    hf = Tokenizer.from_file(str(tokenizer_file(name)))
    texts = [*mixed_texts(), *hardtext.random_strings(5, 1000, spellings_of(hf))]
    for specials in [False, True]:
        assert_same_ids(references.from_hf(hf), tokenizer_file(name), texts, specials, "--engine hf", with_hf)


@pytest.mark.parametrize("name", LOCAL)
def test_both_engines_agree(name, with_hf):
    def reference(texts, specials):
        return our_ids(tokenizer_file(name), texts, specials, "--engine hf", with_hf)

    assert_same_ids(reference, tokenizer_file(name), mixed_texts(), False, "--engine native", with_hf)


def test_fallback_is_announced_or_explained(with_hf, tmp_path):
    file = pipelines.assemble(byte_model(), pre_tokenizer=pipelines.then_bytes(pipelines.split(r"(l)\1")))
    flags = f"-t {quote(str(save(tmp_path / 'tokenizer.json', file)))} --no-eos --to jsonl --text hello 2>&1"
    assert b"hf engine is used" in sh(f"{quote(str(with_hf))} {flags}")
    refusal = sh(f"! tokenize {flags}")
    assert b"backreference" in refusal and b"make hf" in refusal

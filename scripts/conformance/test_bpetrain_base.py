"""bpetrain --base and -o DIR/ against a naive trainer, tokenizers, transformers and the Hub's own client."""

import itertools
import json
import random
import re
import shutil
from collections import Counter

import pytest
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer

import devkit

DEVANAGARI = re.compile("[\u0900-\u097f]")


def write(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def our_ids(folder, tokenizer, texts):
    write(folder / "sample.jsonl", texts)
    out = devkit.sh(f"tokenize -q -t {tokenizer} --to jsonl --no-eos --special always sample.jsonl", folder)
    return [json.loads(line)["ids"] for line in out.splitlines()]


def their_ids(tokenizer, texts):
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def new_tokens(folder):
    return [json.loads(line) for line in (folder / "new_tokens.jsonl").read_bytes().splitlines()]


@pytest.fixture(scope="module")
def hindi():
    """The distinct lines of multi that are mostly Devanagari: four in five to learn from, and the rest."""
    with devkit.corpus("multi").open("rb") as records:
        texts = [json.loads(record)["text"] for record in records if "ा".encode() in record]
    lines = list(dict.fromkeys(line for text in texts for line in text.split("\n") if 2 * len(DEVANAGARI.findall(line)) > len(line)))
    return [line for i, line in enumerate(lines) if i % 5], lines[::5]


@pytest.fixture(scope="module")
def english():
    with devkit.corpus("prose").open("rb") as records:
        return [json.loads(record)["text"] for record in itertools.islice(records, 150)]


@pytest.mark.parametrize(("name", "seed"), [("gpt2", 1), ("gpt2", 2), ("llama3", 3)])
def test_a_naive_trainer_agrees(tmp_path, hindi, english, name, seed):
    texts = random.Random(seed).sample(hindi[0], 40) + [text[:2000] for text in random.Random(seed).sample(english, 4)]
    base = Tokenizer.from_file(str(devkit.tokenizer_file(name)))
    vocab, merges = base.get_vocab(), []
    pieces = Counter(piece for text in texts for piece, _ in base.pre_tokenizer.pre_tokenize_str(text))
    words = [([token.value for token in base.model.tokenize(piece)], count) for piece, count in pieces.items()]
    for _ in range(150):
        pairs = Counter()
        for word, count in words:
            for pair in itertools.pairwise(word):
                pairs[pair] += count
        left, right = min((p for p in pairs if "".join(p) not in vocab), key=lambda p: (-pairs[p], vocab[p[0]], vocab[p[1]]))
        vocab[left + right] = len(vocab)
        merges.append([left, right])
        for word, _ in words:
            for i in range(len(word) - 1):
                if word[i : i + 2] == [left, right]:
                    word[i : i + 2] = [left + right]
    write(tmp_path / "in.jsonl", texts)
    devkit.sh(f"bpetrain -q in.jsonl --base {devkit.tokenizer_file(name)} --vocab-size +150 --min-frequency 1 -o t.json", tmp_path)
    ours = json.loads((tmp_path / "t.json").read_text())["model"]
    assert ours["vocab"] == vocab and ours["merges"][-150:] == merges


@pytest.mark.parametrize(
    ("name", "flags", "fills", "at_most"),
    [
        ("llama3", "", False, 0.95),  # Its split cuts at each vowel sign, which leaves too few pieces for 8,000 tokens.
        ("llama3", "--split indic", True, 0.5),
        ("qwen3", "", False, 0.7),
        ("llama2", "", True, 0.3),
        *([("gemma3", "", False, 0.97)] if devkit.WHOLE else []),
    ],
)
def test_a_base_learns_hindi(tmp_path, hindi, english, name, flags, fills, at_most):
    taught, held_out = hindi
    write(tmp_path / "in.jsonl", taught)
    path = devkit.tokenizer_file(name)
    devkit.sh(f"bpetrain -q in.jsonl --base {path} --vocab-size +8k --min-frequency 1 --keep-ascii {flags} -o new/", tmp_path)
    base, loaded, listed = Tokenizer.from_file(str(path)), AutoTokenizer.from_pretrained(tmp_path / "new"), new_tokens(tmp_path / "new")
    grown = loaded.backend_tokenizer
    assert (len(listed) == 8000) == fills
    assert [entry["id"] for entry in listed] == list(range(base.get_vocab_size(), len(loaded)))
    assert base.get_vocab().items() <= grown.get_vocab().items()
    assert base.encode("").ids == loaded("")["input_ids"]  # the post-processor
    for entry in listed:
        assert [token.id for token in grown.model.tokenize(entry["token"])] == [entry["id"]]
        assert [token.id for token in base.model.tokenize(entry["token"])] == entry["old_ids"]

    sample = [*held_out, *english, "".join(token.content for token in base.get_added_tokens_decoder().values())]
    ours = our_ids(tmp_path, "new", sample)
    assert ours == their_ids(Tokenizer.from_file(str(tmp_path / "new/tokenizer.json")), sample)
    assert ours == loaded(sample, add_special_tokens=False)["input_ids"]
    before = their_ids(base, sample)
    assert ours[len(held_out) :] == before[len(held_out) :]
    assert grown.decode_batch(ours) == base.decode_batch(before)
    was, now = (sum(map(len, ids[: len(held_out)])) for ids in (before, ours))
    assert now < at_most * was
    if not grown.model.byte_fallback:  # pytest -s shows this. No vocabulary can give fewer tokens than the split gives pieces.
        floor = sum(len(grown.pre_tokenizer.pre_tokenize_str(text)) for text in held_out)
        print(f"\n{name} {flags}: {len(listed):,} new tokens take {len(held_out):,} lines from {was:,} tokens to {now:,}; floor {floor:,}")


MARK = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
SHAPES = {
    "bytes that lack an alphabet": ({}, None, pre_tokenizers.ByteLevel()),
    "bytes with an unknown token": ({"unk_token": "<unk>"}, normalizers.NFKC(), pre_tokenizers.ByteLevel()),
    "words without an unknown token": ({}, normalizers.Lowercase(), pre_tokenizers.Whitespace()),
    "metaspace": ({"unk_token": "<unk>", "fuse_unk": True}, None, pre_tokenizers.Metaspace()),
    "marks and digits": ({"unk_token": "<unk>"}, MARK, pre_tokenizers.Digits()),
    "metaspace and digits": ({"unk_token": "<unk>"}, None, pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), pre_tokenizers.Digits()])),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_base_that_has_seen_only_ascii(tmp_path, hindi, english, shape):
    plain = [text[:3000].encode("ascii", "ignore").decode() for text in english[:30]]
    settings, normalizer, pre_tokenizer = SHAPES[shape]
    base = Tokenizer(models.BPE(**settings))
    base.normalizer, base.pre_tokenizer = normalizer, pre_tokenizer
    base.train_from_iterator(plain, trainers.BpeTrainer(vocab_size=300, special_tokens=["<unk>", "</s>"], show_progress=False))
    base.add_tokens([AddedToken("<note>", normalized=False)])
    base.save(str(tmp_path / "base.json"))
    taught = hindi[0][:200]
    write(tmp_path / "in.jsonl", taught + plain)
    devkit.sh("bpetrain -q in.jsonl --base base.json --vocab-size +300 --min-frequency 1 --keep-ascii -o new/", tmp_path)
    grown, listed = AutoTokenizer.from_pretrained(tmp_path / "new").backend_tokenizer, new_tokens(tmp_path / "new")
    assert base.get_vocab().items() <= grown.get_vocab().items() and len(listed) == 300
    assert their_ids(grown, plain) == their_ids(base, plain)
    assert our_ids(tmp_path, "new", taught + plain) == their_ids(grown, taught + plain)
    for entry in listed:
        assert [token.id for token in grown.model.tokenize(entry["token"])] == [entry["id"]]
        assert set(entry["old_ids"]) <= set(range(base.get_vocab_size()))
    [[piece, _]] = grown.pre_tokenizer.pre_tokenize_str("क")
    assert "".join(token.value for token in grown.model.tokenize(piece)) == piece


def test_an_empty_token_stays_and_an_added_one_becomes_special(tmp_path, hindi):
    """Whisper has the first. Qwen 3 has <think> as an added token that is not special, which the tags need."""
    base = Tokenizer.from_file(str(devkit.tokenizer_file("gpt2")))
    file = json.loads(base.to_str())
    file["model"]["vocab"][""] = 50257
    base = Tokenizer.from_str(json.dumps(file))
    base.add_tokens(["<think>"])
    (tmp_path / "base").mkdir()
    base.save(str(tmp_path / "base/tokenizer.json"))
    listed = {i: {"content": token.content, "special": token.special} for i, token in base.get_added_tokens_decoder().items()}
    (tmp_path / "base/tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": listed, "eos_token": "<|endoftext|>"}))
    write(tmp_path / "in.jsonl", hindi[0][:100])
    flags = "--specials-file <(synthgen tags) --special '<mask>' --chat-template synthgen"
    devkit.sh(f"bpetrain -q in.jsonl --base base --vocab-size 50300 {flags} -o new/", tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path / "new")
    assert base.get_vocab().items() <= loaded.get_vocab().items() and len(loaded) == 50300
    assert loaded.decode(loaded("a<think><user>")["input_ids"], skip_special_tokens=True) == "a"
    assert loaded.mask_token == "<mask>"


def test_a_rank_file_with_gaps_keeps_its_ids(tmp_path, hindi):
    write(tmp_path / "in.jsonl", hindi[0][:300])
    devkit.sh(f"bpetrain export -q -t {devkit.tokenizer_file('gpt2')} -o r.tiktoken", tmp_path)
    (tmp_path / "r.tiktoken.json").write_text(json.dumps({"pattern": "gpt2", "special_tokens": {"<|endoftext|>": 50257, "<|x|>": 50299}}))
    devkit.sh("bpetrain -q in.jsonl --base r.tiktoken --vocab-size 50400 -o new/", tmp_path)
    loaded, sample = AutoTokenizer.from_pretrained(tmp_path / "new"), ["<|x|><|endoftext|>", *hindi[1][:50]]
    ours = our_ids(tmp_path, "new", sample)
    assert ours == loaded(sample)["input_ids"] and ours[0] == [50299, 50257] and loaded.eos_token_id == 50257
    assert [entry["id"] for entry in new_tokens(tmp_path / "new")] == list(range(50300, 50400))


@pytest.mark.parametrize("has_post_processor", [True, False])
def test_a_models_settings_carry_over(tmp_path, hindi, has_post_processor):
    write(tmp_path / "in.jsonl", hindi[0][:300])
    (base := tmp_path / "base").mkdir()
    file = json.loads(devkit.tokenizer_file("llama2").read_bytes())
    (base / "tokenizer.json").write_text(json.dumps(file if has_post_processor else {**file, "post_processor": None}))
    template = "{% for m in messages %}{{ bos_token }}[{{ m.role }}] {{ m.content }}{{ eos_token }}{% endfor %}"
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, "model_max_length": 77, "chat_template": template}
    (base / "tokenizer_config.json").write_text(json.dumps(config))
    (base / "special_tokens_map.json").write_text(json.dumps({"eos_token": {"content": "</s>"}, "pad_token": "<unk>"}))
    devkit.sh("bpetrain -q in.jsonl --base base --vocab-size +100 -o new/", tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path / "new")
    assert (loaded.bos_token_id, loaded.eos_token_id, loaded.pad_token_id, loaded.unk_token_id, len(loaded)) == (1, 2, 0, 0, 32100)
    assert (loaded.model_max_length, loaded.chat_template) == (77, template)
    assert loaded(hindi[1][0])["input_ids"] == [1, *our_ids(tmp_path, "new", hindi[1][:1])[0]]


def test_the_space_that_llama_2_puts_after_an_added_token(tmp_path):
    """It is what the model expects after a special token, and a change of the text after a reserved word."""
    (tmp_path / "special.jsonl").write_text('{"text":"<|hi|>chai<|hi|> ho","_special":true}\n')
    write(tmp_path / "word.jsonl", ["read_file(x)"])
    flags = "--vocab-size +2 --special '<|hi|>' --token read_file"
    for name, alters in [("llama2", True), ("gpt2", False)]:
        log = devkit.sh(f"bpetrain word.jsonl --base {devkit.tokenizer_file(name)} {flags} -o t.json 2>&1", tmp_path)
        assert (b"puts a space after each reserved word" in log) == alters
        devkit.sh("bpetrain audit -t t.json special.jsonl", tmp_path)
        assert (b"a round trip alters" in devkit.sh("bpetrain audit -t t.json word.jsonl || true", tmp_path)) == alters


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagged") / "tok"
    flags = "--vocab-size 900 --specials-file <(synthgen tags) --pad '<pad>' --unk '<unk>' --chat-template synthgen"
    devkit.sh(f"synthgen tools -q -n 300 | bpetrain -q {flags} -o {folder}/")
    return folder


def test_the_template_of_the_tags_has_the_same_ids_and_masks_in_transformers(tagged):
    loaded = AutoTokenizer.from_pretrained(tagged)
    assert (loaded.bos_token_id, loaded.eos_token_id, loaded.unk_token_id, loaded.pad_token_id, len(loaded)) == (0, 1, 23, 24, 900)
    rows = devkit.sh("for kind in tools reasoning memory rag routing; do synthgen $kind -q -n 40 --to messages; done")
    ours = devkit.sh(f"tokenize -q -t {tagged} --chat --to jsonl", stdin=rows)
    for row, got in zip(map(json.loads, rows.splitlines()), map(json.loads, ours.splitlines()), strict=True):
        want = loaded.apply_chat_template(row["messages"], tools=row.get("tools"), return_assistant_tokens_mask=True)
        assert got["ids"] == want["input_ids"] and [int(label != -100) for label in got["labels"]] == want["assistant_masks"]
        # What a model is prompted with is how its training text began.
        whole = loaded.decode(got["ids"])
        for i, message in enumerate(row["messages"]):
            if message["role"] == "assistant":
                prompt = loaded.apply_chat_template(row["messages"][:i], tools=row.get("tools"), add_generation_prompt=True, tokenize=False)
                assert whole.startswith(prompt) and not prompt.endswith(("</user>", "</assistant>"))


@pytest.mark.parametrize("spell", [dict, json.dumps, lambda value: json.dumps(value, separators=(",", ":")).replace("/", "\\/")])
def test_the_template_of_the_tags_takes_arguments_in_any_spelling(tagged, spell):
    code = 'a/b\b\f\\b\n":"'
    calls = [("python", {"code": code}), ("mem_write", {"key": "k", "value": "v"})]
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": "One."},
        {"role": "assistant", "content": "Two.", "tool_calls": [{"function": {"name": n, "arguments": spell(a)}} for n, a in calls]},
    ]
    ours = devkit.sh(
        f"tokenize -q -t {tagged} --chat | tokenize -q -t {tagged} --decode", stdin=json.dumps({"messages": messages}).encode()
    )
    want = f'<bos><user>Go.</user><assistant>One.\nTwo.<tool name="python">{code}</tool><mem_write>k<mem_kv>v</mem_kv></assistant><eos>'
    assert json.loads(ours)["text"] == AutoTokenizer.from_pretrained(tagged).apply_chat_template(messages, tokenize=False) == want


@pytest.mark.parametrize("switches", ["", "--lfs-over 9000 --fail-503 1 --fault-on commit"])
def test_a_folder_is_pushed_in_one_commit(tmp_path, tagged, switches):
    shutil.copytree(tagged, tmp_path / "tok")
    (tmp_path / "tok/.hidden").write_text("x")
    (root := tmp_path / "hub").mkdir()
    with devkit.mock_hub(root, "--writable", *switches.split()) as env:
        env["HF_TOKEN"] = "hf_mock"
        first, second = (json.loads(devkit.sh("bpetrain push -q --create me/tok tok --stats /dev/stdout", tmp_path, env)) for _ in range(2))
        devkit.sh("hf download me/tok --local-dir back", tmp_path, env)
    assert first["commit"] and not second["commit"] and first["hidden"] == 1
    assert first["paths"] == sorted(path.name for path in tagged.iterdir())
    for name in first["paths"]:
        assert (tmp_path / "back" / name).read_bytes() == (tagged / name).read_bytes()


def test_the_indic_recipe_takes_a_base(tmp_path, hindi):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/hindi.txt").write_text("\n".join(hindi[0]))
    (root := tmp_path / "hub").mkdir()
    recipe = f"{devkit.ROOT}/scripts/indic-tokenizer.sh --folder text --lines 2000 --out tok/ --push me/tok"
    with devkit.mock_hub(root, "--writable") as env:
        devkit.sh(
            f"{recipe} --base {devkit.tokenizer_file('gpt2')} --vocab-size +1k --split indic", tmp_path, {**env, "HF_TOKEN": "hf_mock"}
        )
    loaded = AutoTokenizer.from_pretrained(root / "_models/me/tok")
    assert (len(loaded), loaded.eos_token_id, loaded("<|hindi|>")["input_ids"]) == (51257, 50256, [50257])
    assert len(loaded(" के लिए")["input_ids"]) == 2

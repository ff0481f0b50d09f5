"""Conversations that went through tokenize --chat and packbin reach the real trainers with the masks that transformers gives."""

import itertools
import json
import os
import random
import subprocess
from pathlib import Path

import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from transformers import PreTrainedTokenizerFast

import devkit

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SEQ_LEN = 64
# The model's own template has no generation tags. This writes the same text for these conversations, and has them.
TAGGED = (
    "{% for m in messages %}<|im_start|>{{ m.role + '\\n' }}"
    "{% if m.role == 'assistant' %}{% generation %}{{ m.content + '<|im_end|>\\n' }}{% endgeneration %}"
    "{% else %}{{ m.content + '<|im_end|>\\n' }}{% endif %}{% endfor %}"
)
CHATS = [
    ["Be brief.", "Capital of Peru?", "Lima."],
    ["Be brief.", "2 + 3?", "5", "Twice that?", "10"],
    ["Rhyme.", "Cat", "Hat"],
    ["Translate.", "Thanks", "Merci, à vous."],
]


def flat(lists):
    return list(itertools.chain(*lists))


def labels_of(ids, flags):
    return [token if flag else -100 for token, flag in zip(ids, flags, strict=True)]


def loaders(arguments, folder):
    script = f"{devkit.ROOT}/scripts/dev/loaders.sh {devkit.ROOT}/scripts/conformance/open_masks.py {arguments}"
    env = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "home"), "OMP_NUM_THREADS": "1"}
    return json.loads(devkit.sh(script, folder, env).splitlines()[-1])


@pytest.fixture(scope="module")
def model():
    names = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    paths = [try_to_load_from_cache(MODEL, name) or hf_hub_download(MODEL, name) for name in names]
    return Path(paths[0]).parent


@pytest.fixture(scope="module")
def chats(model, tmp_path_factory):
    """A folder with chats.tok, and the rows that transformers makes of the same conversations."""
    folder = tmp_path_factory.mktemp("chats")
    tokenizer = PreTrainedTokenizerFast.from_pretrained(model)
    rows = []
    with (folder / "chats.jsonl").open("w") as file:
        for texts in CHATS:
            roles = itertools.chain(["system"], itertools.cycle(["user", "assistant"]))
            messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
            print(json.dumps({"messages": messages}), file=file)
            row = tokenizer.apply_chat_template(messages, chat_template=TAGGED, return_dict=True, return_assistant_tokens_mask=True)
            assert row["input_ids"] == tokenizer.apply_chat_template(messages, return_dict=True)["input_ids"]
            rows.append({"input_ids": row["input_ids"], "assistant_masks": row["assistant_masks"]})
    devkit.sh(f"tokenize -q -t {model} --chat chats.jsonl -o chats.tok", folder)
    return folder, rows


def test_sft_trainer_takes_a_step(model, chats):
    folder, rows = chats
    (folder / "rows.json").write_text(json.dumps(rows))
    devkit.sh("packbin -q chats.tok -o unpacked --format parquet", folder)
    devkit.sh(f"packbin -q chats.tok -o packed --format parquet --seq-len {SEQ_LEN} --pack best-fit", folder)
    devkit.sh("for name in unpacked packed; do packbin info $name --json | jq -r '.paste[0].text' > $name.py; done", folder)
    steps = loaders(f"trl {model} rows.json unpacked.py packed.py", folder)
    assert all(step["moved"] and step["loss"] > 0 for step in steps.values()), steps
    assert steps["unpacked"]["loss"] == steps["python"]["loss"]
    # The loss would differ if a conversation could see the one before it in its row.
    assert steps["packed"]["rows"] < len(rows)
    assert steps["packed"]["loss"] == pytest.approx(steps["python"]["loss"], rel=1e-4)


def test_olmo_core_and_torch_return_our_masks(chats):
    folder, rows = chats
    devkit.sh(
        f"""packbin -q chats.tok -o olmo --format olmo --shard-tokens 70
        packbin -q chats.tok -o olmo-rows --format olmo --seq-len {SEQ_LEN} --shard-tokens {SEQ_LEN}
        packbin -q chats.tok -o pt --format pt
        for name in olmo olmo-rows pt; do packbin info $name --json | jq -r '.paste[0].text' > $name.py; done""",
        folder,
    )
    found = loaders("olmo olmo.py olmo-rows.py pt.py", folder)
    want = sorted((row["input_ids"], row["assistant_masks"]) for row in rows)
    for kind in ("packed", "rows"):
        whole = []
        for instance in found[kind]:
            ids, flags = instance["input_ids"], instance["label_mask"]
            while first := next((doc for doc, _ in want if ids[: len(doc)] == doc), None):
                whole.append((first, flags[: len(first)]))
                ids, flags = ids[len(first) :], flags[len(first) :]
            assert len(set(ids)) <= 1 and not any(flags), "what is left of a row is padding"
        assert sorted(whole) == want, kind
    assert found["pt"] == flat(row["assistant_masks"] for row in rows)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Enough records for several row groups, of which only the later ones have masks."""
    folder = tmp_path_factory.mktemp("mixed")
    rng = random.Random(0)
    docs = []
    with (folder / "in.jsonl").open("w") as file:
        for i in range(3000):
            ids = [i, *rng.choices(range(50000), k=rng.choice([0, rng.randint(1, 255)]))]
            start = rng.randrange(len(ids)) if i > 2000 else 0
            docs.append((ids, [-100] * start + ids[start:]))
            print(json.dumps({"ids": ids, "labels": docs[-1][1] if i > 2000 else None}), file=file)

    def pack(name, flags):
        devkit.sh(f"packbin -q in.jsonl -t {devkit.tokenizer_file('gpt2')} --no-eos -o {name} {flags}; packbin verify -q {name}", folder)
        return folder / name

    return pack, docs


def test_load_dataset_finds_the_splits_and_nothing_else(mixed, tmp_path):
    pack, docs = mixed
    folder = pack("splits", "--format parquet --val-fraction 0.1 --shard-tokens 150k --name chat")
    (folder / "stats.json").write_text("{}\n")
    for loaded in (
        datasets.load_dataset(str(folder), cache_dir=tmp_path),
        datasets.load_dataset("parquet", data_dir=str(folder), cache_dir=tmp_path),
    ):
        assert list(loaded) == ["train", "validation"]
        assert loaded["train"].features == {
            "input_ids": datasets.List(datasets.Value("int32")),
            "labels": datasets.List(datasets.Value("int32")),
            "attention_mask": datasets.List(datasets.Value("int8")),
        }
        table = datasets.concatenate_datasets(list(loaded.values())).to_dict()
        assert sorted(zip(table["input_ids"], table["labels"], strict=True)) == sorted(docs)
        assert table["attention_mask"] == [[1] * len(ids) for ids in table["input_ids"]]


@pytest.mark.parametrize("pad", ["", "--pad"])
def test_packed_rows_hold_whole_documents(mixed, pad):
    pack, docs = mixed
    file = pack(f"packed{pad}", f"--format parquet --seq-len 300 --pack best-fit {pad}") / "train_000000.parquet"
    assert pq.ParquetFile(file).num_row_groups > 1
    found = []
    for row in pq.read_table(file, page_checksum_verification=True).to_pylist():
        assert sum(row["seq_lengths"]) == len(row["input_ids"]) and len(row["input_ids"]) in ([300] if pad else range(301))
        for start, end in itertools.pairwise(itertools.accumulate(row["seq_lengths"], initial=0)):
            if all(row["attention_mask"][start:end]):
                found.append((row["input_ids"][start:end], row["labels"][start:end]))
            else:
                assert pad and end == 300 and set(row["labels"][start:]) == {-100} and not any(row["attention_mask"][start:])
    assert sorted(found) == sorted(docs)


def test_numpy_reads_mask_files(mixed):
    pack, docs = mixed
    for format, load in (("bin", np.fromfile), ("npy", lambda path, _: np.load(path))):
        folder = pack(format, f"--format {format} --shard-tokens 30k")
        shards = sorted(folder.glob("*train*"))
        ids = np.concatenate([load(path, np.uint16) for path in shards])
        flags = np.concatenate([load(folder / "masks" / path.name, np.bool_) for path in shards])
        assert flags.dtype == np.bool_ and labels_of(ids.tolist(), flags) == flat(labels for _, labels in docs)


def test_the_first_release_refuses_masks(tmp_path):
    env = os.environ | devkit.release_env()
    samples = devkit.ROOT / "pkg/shard/testdata/masks"
    commands = [[samples / "docs.tok", "-o", "out"]]
    for format in ("bin", "npy", "olmo", "pt", "parquet"):
        commands += [["verify", samples / format], ["cat", samples / format], ["merge", "-o", "out", samples / format]]
    for arguments in commands:
        done = subprocess.run(["packbin", *arguments], cwd=tmp_path, env=env, capture_output=True, check=False)
        assert done.returncode == 1 and b"upgrade tokpipe" in done.stderr and not (tmp_path / "out").exists(), arguments

"""Gives corpora to the trainers' own datasets, by their presets and by the lines that packbin info prints. Run it with loaders.sh.

It reads a JSON list of [FUNCTION, ARGUMENT...] from stdin, and prints the list of their results. One process
does them all, since the imports take longer than the work.
"""

import argparse
import itertools
import json
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml


def run(text: str) -> dict[str, Any]:
    names: dict[str, Any] = {}
    exec(text, names)  # noqa: S102 - Running these lines is the test.
    return names


def olmo_documents(config: Any) -> list[list[int]]:
    """The documents that the dataset packs, as its attention mask will part them, without padding."""
    dataset = config.replace(work_dir=tempfile.mkdtemp(dir="."), generate_doc_lengths=True).build()
    dataset.prepare()
    documents = []
    for i in range(len(dataset)):
        row = dataset[i]
        ids = row["input_ids"][row["label_mask"]] if "label_mask" in row else row["input_ids"]
        bounds = itertools.pairwise(itertools.accumulate(row["doc_lens"].tolist(), initial=0))
        documents += [ids[start:end].tolist() for start, end in bounds if start < len(ids)]
    return documents


def olmo_preset(preset: str, folder: str) -> dict[str, Any]:
    from olmo_core.data import NumpyPackedFSLDatasetConfig, TokenizerConfig
    from olmo_core.data.utils import iter_document_indices

    tokenizer = getattr(TokenizerConfig, preset)()
    config = NumpyPackedFSLDatasetConfig.glob(f"{folder}/*.npy", tokenizer=tokenizer, sequence_length=2048)
    ids = {"eos_token_id": tokenizer.eos_token_id, "bos_token_id": tokenizer.bos_token_id, "dtype": config.get_dtype()}
    found = sum(len(list(iter_document_indices(path, **ids))) for path in Path(folder).glob("*.npy"))
    return {"found": found, "documents": olmo_documents(config)}


def olmo_pasted(text: str) -> list[list[int]]:
    names = run(text)
    return olmo_documents(names["dataset"]) + olmo_documents(names["val_dataset"])


def nanotron_pasted(text: str, seq_len: int) -> dict[str, Any]:
    """nanotron itself needs a GPU. This hands datatrove what it would: the width in the .metadata, and the tokenizer's EOS."""
    from datatrove.utils.dataset import DatatroveFolderDataset
    from transformers import AutoTokenizer

    config = yaml.safe_load(text)
    folder = config["data_stages"][0]["data"]["dataset"]["dataset_folder"]
    name, width = next(Path(folder).glob("*.metadata")).read_text().splitlines()[0].split("|")
    assert name == config["tokenizer"]["tokenizer_name_or_path"]
    eos = AutoTokenizer.from_pretrained(name).eos_token_id
    dataset = DatatroveFolderDataset(folder, seq_len, token_size=int(width), return_positions=True, positions_from_eos_token_id=eos)
    positions = [position for i in range(len(dataset)) for position in dataset[i]["positions"].tolist()]
    return {"tokens": len(positions), "starts": [i for i, position in enumerate(positions) if position == 0]}


def megatron_pasted(text: str) -> list[list[int]]:
    from megatron.core.datasets.indexed_dataset import IndexedDataset
    from megatron.core.datasets.utils import get_blend_from_list

    parser = argparse.ArgumentParser()
    for flag in ("--train-data-path", "--valid-data-path"):
        parser.add_argument(flag, nargs="*")
    arguments, _ = parser.parse_known_args(shlex.split(text.replace("\\\n", "")))
    prefixes = get_blend_from_list(arguments.train_data_path)[0] + get_blend_from_list(arguments.valid_data_path)[0]
    datasets = [IndexedDataset(prefix) for prefix in prefixes]
    return [dataset[i].tolist() for dataset in datasets for i in range(len(dataset))]


def python_pasted(text: str) -> list[int]:
    names = run(text)
    return [token for shard in names["train"] + names["val"] for token in shard.tolist()]


if __name__ == "__main__":
    print(json.dumps([globals()[name](*arguments) for name, *arguments in json.load(sys.stdin)]))

"""Opens a corpus with its trainer's own loader, and prints the ids as JSON. Run it with loaders.sh.

usage: open_corpus.py pt|megatron|nanotron PATH...
"""

import json
import sys
from typing import Any

import torch


def pt(path: str) -> Any:
    plain, mapped = torch.load(path, weights_only=True), torch.load(path, weights_only=True, mmap=True)
    assert plain.dtype == torch.int32 and torch.equal(plain, mapped)
    return plain.tolist()


def megatron(prefix: str) -> Any:
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    dataset = IndexedDataset(prefix)
    assert dataset.document_indices.tolist() == list(range(len(dataset) + 1))
    return [dataset[i].tolist() for i in range(len(dataset))]


def nanotron(folder: str) -> Any:
    from datatrove.utils.dataset import DatatroveFolderDataset

    with open(f"{folder}/train_000000.ds.metadata") as metadata:
        width = int(metadata.readline().split("|")[1])
    dataset = DatatroveFolderDataset(folder, seq_len=128, token_size=width, return_positions=True)
    return [dataset[i]["input_ids"].tolist() for i in range(len(dataset))]


if __name__ == "__main__":
    load = {"pt": pt, "megatron": megatron, "nanotron": nanotron}[sys.argv[1]]
    print(json.dumps([load(path) for path in sys.argv[2:]]))

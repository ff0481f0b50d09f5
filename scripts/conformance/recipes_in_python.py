"""The two GPT-2 recipes over datasets and tiktoken, with no code of tokpipe's. Prints [source, ids] for each document.

usage: recipes_in_python.py smollm TOTAL | mega SCALE
"""

import json
import sys
from collections.abc import Iterator
from fractions import Fraction

import datasets

import references

datasets.config.USE_PARQUET_EXPORT = False
GPT2 = references.encoding("r50k_base")


def documents(repo: str, config: str | None, field: str, shortest: int) -> Iterator[list[int]]:
    for row in datasets.load_dataset(repo, config, split="train", streaming=True):
        if len(row[field] or "") >= shortest:
            yield [*GPT2.encode_ordinary(row[field]), 50256]


def smollm(total: int) -> Iterator[tuple[str, list[int]]]:
    def for_ever(repo: str, config: str | None) -> Iterator[list[int]]:
        while True:
            yield from documents(repo, config, "text", 1)

    weights = {"fineweb-edu-dedup": 75, "cosmopedia-v2": 15, "python-edu": 10}
    streams = {name: for_ever("HuggingFaceTB/smollm-corpus", name) for name in weights}
    streams["python-edu"] = for_ever("Avelina/python-edu-cleaned", None)
    tokens = dict.fromkeys(weights, 0)
    while sum(tokens.values()) < total:
        name = min(weights, key=lambda name: Fraction(tokens[name], weights[name]))
        ids = next(streams[name])
        tokens[name] += len(ids)
        yield name, ids


def mega(scale: Fraction) -> Iterator[tuple[str, list[int]]]:
    for name, repo, config, field, millions in [
        ("code/instructions-output", "iamtarun/python_code_instructions_18k_alpaca", None, "output", 1),
        ("code/instructions-prompt", "iamtarun/python_code_instructions_18k_alpaca", None, "instruction", 0.5),
        ("code/codealpaca-completion", "HuggingFaceH4/CodeAlpaca_20K", None, "completion", 1.5),
        ("code/codealpaca-prompt", "HuggingFaceH4/CodeAlpaca_20K", None, "prompt", 0.5),
        ("text/fineweb", "HuggingFaceFW/fineweb", "sample-10BT", "text", 3),
        ("text/alpaca", "tatsu-lab/alpaca", None, "text", 2),
        ("text/dolly", "databricks/databricks-dolly-15k", None, "response", 1),
        ("text/oasst1", "OpenAssistant/oasst1", None, "text", 2),
        ("text/tinystories", "roneneldan/TinyStories", None, "text", 1.5),
    ]:
        left = int(millions * 1e6) * scale
        for ids in documents(repo, config, field, 15):
            yield name, ids
            if (left := left - len(ids)) <= 0:
                break


if __name__ == "__main__":
    print(json.dumps(list(smollm(int(sys.argv[2])) if sys.argv[1] == "smollm" else mega(Fraction(sys.argv[2])))))

"""A folder of Parquet to GPT-2 ids with EOS on disk, as people do it in Python.

usage: whole_pipeline.py loop|datatrove TOKENIZER FOLDER OUTPUT_FOLDER
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from encode import load_tiktoken

CORES = len(os.sched_getaffinity(0))


def loop(tokenizer: str, folder: str, output: str) -> Callable[[], object]:
    import datasets

    encoding = load_tiktoken(json.loads(Path(tokenizer).read_bytes()))

    def encode(text: str) -> bytes:
        return np.append(encoding.encode_to_numpy(text, disallowed_special=()), 50256).astype(np.uint16).tobytes()

    def work() -> None:
        rows = datasets.load_dataset("parquet", data_dir=folder, split="train", streaming=True, columns=["text"])
        Path(output).mkdir()
        with open(f"{output}/train.bin", "wb") as out, ThreadPoolExecutor(CORES) as pool:
            for batch in rows.iter(1000):
                out.writelines(pool.map(encode, batch["text"]))

    return work


def datatrove(tokenizer: str, folder: str, output: str) -> Callable[[], object]:
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import ParquetReader
    from datatrove.pipeline.tokens import DocumentTokenizer

    steps = [
        ParquetReader(folder, read_metadata=False),
        DocumentTokenizer(output, tokenizer_name_or_path=tokenizer, eos_token="<|endoftext|>", shuffle_documents=False),
    ]
    return LocalPipelineExecutor(steps, tasks=CORES, workers=CORES, logging_dir=f"{output}/logs", start_method="fork").run


if __name__ == "__main__":
    run = {"loop": loop, "datatrove": datatrove}[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    run()
    print(f"work_seconds={time.perf_counter() - start}", file=sys.stderr)

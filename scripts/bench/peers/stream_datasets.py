"""Streams a dataset to JSONL with the datasets library, row by row or in batches.

usage: stream_datasets.py REPO|./ARROW_FOLDER|s3://GLOB CONFIG text|all rows|batches
"""

import importlib
import os
import sys
import time

import datasets
import orjson

repo, config, columns, way = sys.argv[1:]
datasets.config.USE_PARQUET_EXPORT = False
wanted = ["text"] if columns == "text" else None
if repo.startswith("s3://"):
    importlib.import_module("s3fs")  # Loading it is not timed.
start = time.perf_counter()
if repo.startswith("./"):  # Its reader of Arrow takes no list of columns.
    rows = datasets.load_dataset(repo, config, split="train", streaming=True)
    if wanted:
        rows = rows.select_columns(wanted)
elif repo.startswith("s3://"):
    storage = {"s3": {"endpoint_url": os.environ["AWS_ENDPOINT_URL"]}}
    rows = datasets.load_dataset("parquet", data_files=repo, split="train", streaming=True, columns=wanted, storage_options=storage)
else:
    rows = datasets.load_dataset(repo, config, split="train", streaming=True, columns=wanted)
if way == "batches":
    rows = (row for table in rows.with_format("arrow").iter(1000) for row in table.to_pylist())
for row in rows:
    sys.stdout.buffer.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
sys.stdout.flush()
print(f"work_seconds={time.perf_counter() - start}", file=sys.stderr)

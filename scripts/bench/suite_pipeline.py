"""Parquet to verified shards, against the first release, a Python loop and datatrove."""

import filecmp
import json
import sys
from collections.abc import Mapping

from devkit import corpus, release_env, sh, tokenizer_file
from harness import PEERS, Bench, Case

WRITE = """import sys, pyarrow.json, pyarrow.parquet
table = pyarrow.json.read_json(sys.argv[1], pyarrow.json.ReadOptions(block_size=1 << 26))
half = len(table) // 2
for i, rows in enumerate([table[:half], table[half:]]):
    pyarrow.parquet.write_table(rows, f"in/{i}.parquet", row_group_size=1000)"""


def run(bench: Bench) -> None:
    text, tokenizer = corpus("all"), tokenizer_file("gpt2")
    sh(f"mkdir in; {sys.executable} - {text}", bench.scratch, stdin=WRITE.encode())
    sh(f"tokenize -q -t {tokenizer} --text a --count", env=release_env())  # Each build compiles the tokenizer once.
    tokens = json.loads(sh(f"tokenize -q -t {tokenizer} --count {text}"))["tokens"]
    # A mix that has weights or a total must count tokens. This total is all of them, so that every peer writes the same ids.
    mix = f"mixjsonl -q -t {tokenizer} --total {tokens}"
    encode = f"tokenize -q -t {tokenizer}"

    def pipeline(name: str, folder: str, middle: str, env: Mapping[str, str]) -> Case:
        command = f"hfstream -q in --field text | {middle} | packbin -q -o {folder}; packbin verify -q {folder}"
        return Case(name, command, before=f"rm -rf {folder}; sync", env=env)

    peer = f"{sys.executable} {PEERS}/whole_pipeline.py"
    cases = [
        pipeline("tokpipe, mixjsonl --to stream", "ours", f"{mix} --to stream -", {}),
        pipeline("the release, mixjsonl and then tokenize", "release", f"{mix} - | {encode}", release_env()),
        pipeline("the release, tokenize and then mixjsonl", "swapped", f"{encode} | {mix} -", release_env()),
        Case("datasets and tiktoken", f"{peer} loop {tokenizer} in loop", before="rm -rf loop"),
        Case("datatrove", f"{peer} datatrove {tokenizer} in trove", before="rm -rf trove"),
        Case("cat, the floor", f"cat {text} | cat | cat | cat > copy", before="rm -f copy"),
    ]

    def check() -> None:
        shard = bench.scratch / "ours/train.bin"
        same = all(filecmp.cmp(shard, bench.scratch / name / "train.bin", shallow=False) for name in ("release", "swapped", "loop"))
        # datatrove deals the files to its tasks, so only its size can agree.
        trove = sum(path.stat().st_size for path in (bench.scratch / "trove").glob("*.ds"))
        if not same or trove != shard.stat().st_size:
            raise RuntimeError("the pipelines wrote different ids")

    tokpipe, release, _, loop, trove, _ = bench.compare("Parquet of all to GPT-2 shards", text.stat().st_size, cases, check)
    bench.at_least("Against the release's hfstream, mixjsonl, tokenize and packbin", release.seconds / tokpipe.seconds, 2)
    bench.at_least("Against a Python loop", loop.seconds / tokpipe.seconds, 15)
    bench.at_least("Against datatrove", trove.seconds / tokpipe.seconds, 15)
    bench.show("Parquet of `all` to GPT-2 shards", tokpipe, loop, trove)

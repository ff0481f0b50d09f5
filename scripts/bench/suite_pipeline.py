"""Parquet to verified shards, against a Python loop and datatrove."""

import filecmp
import sys

from devkit import corpus, sh, tokenizer_file
from harness import PEERS, Bench, Case

WRITE = """import sys, pyarrow.json, pyarrow.parquet
table = pyarrow.json.read_json(sys.argv[1], pyarrow.json.ReadOptions(block_size=1 << 26))
half = len(table) // 2
for i, rows in enumerate([table[:half], table[half:]]):
    pyarrow.parquet.write_table(rows, f"in/{i}.parquet", row_group_size=1000)"""


def run(bench: Bench) -> None:
    text, tokenizer = corpus("all"), tokenizer_file("gpt2")
    sh(f"mkdir in; {sys.executable} - {text}; tokenize -q -t {tokenizer} --text a --count", bench.scratch, stdin=WRITE.encode())
    ours = f"hfstream -q in --field text | tokenize -q -t {tokenizer} | mixjsonl -q - | packbin -q -o ours; packbin verify -q ours"
    peer = f"{sys.executable} {PEERS}/whole_pipeline.py"
    cases = [
        Case("tokpipe", ours, before="rm -rf ours"),
        Case("datasets and tiktoken", f"{peer} loop {tokenizer} in loop", before="rm -rf loop", slow=True),
        Case("datatrove", f"{peer} datatrove {tokenizer} in trove", before="rm -rf trove", slow=True),
        Case("cat, the floor", f"cat {text} | cat | cat | cat > copy", before="rm -f copy"),
    ]

    def check() -> None:
        shard = bench.scratch / "ours/train.bin"
        # datatrove deals the files to its tasks, so only its size can agree.
        trove = sum(path.stat().st_size for path in (bench.scratch / "trove").glob("*.ds"))
        if not filecmp.cmp(shard, bench.scratch / "loop/train.bin", shallow=False) or trove != shard.stat().st_size:
            raise RuntimeError("the pipelines wrote different ids")

    tokpipe, loop, trove, _ = bench.compare("Parquet of all to GPT-2 shards", text.stat().st_size, cases, check)
    bench.at_least("Against a Python loop", loop.seconds / tokpipe.seconds, 15)
    bench.at_least("Against datatrove", trove.seconds / tokpipe.seconds, 15)

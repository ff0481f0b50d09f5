"""packbin's Parquet against pyarrow on the same rows, and the memory that many documents with masks take."""

import sys

from devkit import corpus, sh, tokenizer_file
from harness import PEERS, Bench, Case
from suite_packbin import many_documents, verify

# All the formats that have mask files write them in the same way.
MASK_FORMATS = ["pt", "parquet"]


def run(bench: Bench) -> None:
    tokenizer = tokenizer_file("gpt2")
    # The second half of each text is trained.
    halves = "jq -c '{text, _loss: [[(.text | length / 2 | floor), (.text | length)]]}'"
    sh(f"{halves} {corpus('prose')} | tokenize -q -t {tokenizer} -o prose.tok; packbin -q prose.tok -o flat --format olmo", bench.scratch)
    cases = [
        Case("packbin", "packbin -q prose.tok -o out --format parquet", before="rm -rf out"),
        Case("pyarrow, from arrays", f"{sys.executable} {PEERS}/write_parquet.py flat peer.parquet"),
    ]
    size = (bench.scratch / "prose.tok").stat().st_size
    ours, peer = bench.compare("Ids and masks to Parquet", size, cases, lambda: verify(bench))
    bench.at_least("packbin against pyarrow", peer.seconds / ours.seconds, 1)
    bench.show("`packbin`, ids and masks to Parquet", ours, peer)

    sh("rm -rf out flat", bench.scratch)
    peak = many_documents(bench, "20M documents with masks", '{"text":"&.","_loss":[[1,2]]}', MASK_FORMATS)
    bench.at_most("Peak memory at 20M documents with masks", peak, 100, " MB")

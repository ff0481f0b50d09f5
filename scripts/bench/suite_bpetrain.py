"""bpetrain against Hugging Face's trainer, gigabpe and rustbpe."""

import json
import shlex
from pathlib import Path
from typing import Any

import devkit
from harness import PEERS, Bench, Case

SIZE = 32768


def model(path: Path) -> Any:
    return json.loads(path.read_bytes())["model"]


def run(bench: Bench) -> None:
    corpus = devkit.corpus("all")
    records = shlex.quote(str(corpus))
    # gigabpe reads no JSONL, so its text is unpacked beforehand and outside its time.
    with corpus.open("rb") as lines, (bench.scratch / "all.txt").open("w", encoding="utf-8", newline="") as text:
        text.writelines(json.loads(line)["text"] + "\n" for line in lines)

    def check() -> None:
        ours = model(bench.scratch / "ours.json")
        if ours != model(bench.scratch / "hf.json") or ours != model(bench.scratch / "ours1.json"):
            raise RuntimeError("the vocabulary or the merges differ from Hugging Face's")
        # These two train on lines or break ties in another order, so only their sizes can agree.
        ranks = (bench.scratch / "rustbpe.tiktoken").read_bytes().splitlines()
        if {len(ours["vocab"]), len(model(bench.scratch / "gigabpe.json")["vocab"]), len(ranks) + 1} != {SIZE}:
            raise RuntimeError("a trainer did not fill the vocabulary")

    peer = f"python {shlex.quote(str(PEERS / 'train_bpe.py'))}"
    cases = [
        Case("bpetrain", f"bpetrain -q --vocab-size {SIZE} {records} -o ours.json"),
        Case("bpetrain", f"bpetrain -q --vocab-size {SIZE} {records} -o ours1.json", cores=1),
        Case("gigabpe, from plain text", f"{peer} gigabpe {SIZE} all.txt gigabpe.json"),
        Case("rustbpe", f"{peer} rustbpe {SIZE} {records} rustbpe.tiktoken"),
        Case("tokenizers", f"{peer} tokenizers {SIZE} {records} hf.json"),
    ]
    ours, _, gigabpe, rustbpe, hf = bench.compare(f"Train {SIZE:,} entries on all.jsonl", corpus.stat().st_size, cases, check)
    bench.at_least("Training against tokenizers", hf.seconds / ours.seconds, 15)
    bench.at_least("Peak memory of tokenizers over ours", hf.peak_mb / ours.peak_mb, 3)
    bench.at_least("Training against gigabpe", gigabpe.seconds / ours.seconds, 1.5)
    bench.at_least("Training against rustbpe", rustbpe.seconds / ours.seconds, 1.5)
    bench.show(f"`bpetrain`, {SIZE:,} entries from `all`", ours, gigabpe, rustbpe, hf)

"""Conversations to ids and masks, against transformers under a batched datasets.map."""

import json
from pathlib import Path

import chatkit
from devkit import sh
from harness import PEERS, Bench, Case

ROWS = 2000
# tokenize gets more rows, and none twice, since so few would time little but its start.
OUR_ROWS = 25_000
MESSAGES = 40_000


def write(path: Path, count: int, turns: int = 0) -> int:
    with path.open("w", encoding="utf-8") as file:
        for messages in chatkit.conversations(count, turns):
            file.write(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")
    return path.stat().st_size


def run(bench: Bench) -> None:
    model, tagged = chatkit.model("qwen3"), chatkit.templates() / "qwen3_training.jinja"
    ours = {"tagged": f"tokenize -q -t {model} --chat --chat-template {tagged}", "own": f"tokenize -q -t {model} --chat"}
    size = write(bench.scratch / "few.jsonl", ROWS)

    def check() -> None:
        counts = json.loads(sh(f"{ours['tagged']} --special always --count few.jsonl", bench.scratch))
        assert (bench.scratch / "theirs.txt").read_text().split() == [str(counts["tokens"]), str(counts["trained_tokens"])]

    sh(f"{ours['tagged']} few.jsonl > /dev/null", bench.scratch)  # The tokenizer has been seen before.
    peer = f"python {PEERS}/chat_map.py {model} {tagged} few.jsonl"
    cases = [
        Case("tokenize --chat", f"{ours['tagged']} few.jsonl > out.tok"),
        Case("datasets.map, batched", f"{peer} > theirs.txt"),
    ]
    few, theirs = bench.compare(f"{ROWS:,} conversations to ids and masks, with Qwen 3's tagged template", size, cases, check)

    size = write(bench.scratch / "many.jsonl", OUR_ROWS)
    cases = [
        Case("a template with generation tags", f"{ours['tagged']} many.jsonl > out.tok"),
        Case("the model's own, without tags", f"{ours['own']} many.jsonl > out.tok"),
    ]
    results = bench.compare(f"tokenize --chat on {OUR_ROWS:,} conversations", size, cases)
    bench.at_least("With tags and without, against datasets.map", [r.rate / theirs.rate for r in results], 30)
    bench.show(f"{ROWS:,} conversations, a template with generation tags", few, theirs)
    bench.show(f"{OUR_ROWS:,} conversations, the same template", results[0])
    bench.show(f"{OUR_ROWS:,} conversations, a template without tags", results[1])

    cases = []
    for turns in (10, 1000):
        write(bench.scratch / f"{turns}.jsonl", MESSAGES // turns, turns)
        cases += [
            Case(f"{turns:,} to a conversation, {kind} template", f"{command} {turns}.jsonl > out.tok") for kind, command in ours.items()
        ]
    lengths = bench.compare(f"{MESSAGES:,} messages in short conversations and in long ones", 0, cases)
    slowdown = max(long.seconds / short.seconds for short, long in zip(lengths[:2], lengths[2:], strict=True))
    bench.at_most("A message among 1,000, against one among 10", slowdown, 2, "x")
    bench.at_most("Peak memory", max(result.peak_mb for result in results + lengths), 400, " MB")

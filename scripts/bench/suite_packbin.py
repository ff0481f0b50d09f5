"""packbin against cat to the same disk, the padding of best-fit, and the memory that many documents take."""

import bisect
import json

from devkit import corpus, sh, tokenizer_file
from harness import Bench, Case

COPIES = 6
ROW = 2048
FORMATS = ["bin", "llmc", "npy", "olmo", "megatron", "nanotron", "pt", "parquet"]


def run(bench: Bench) -> None:
    sh(f"tokenize -q -t {tokenizer_file('gpt2')} {corpus('all')} -o all.tok", bench.scratch)
    files = "all.tok " * COPIES
    size = int(sh(f"packbin -q {files} | wc -c", bench.scratch))
    cases = [
        Case("packbin", f"cat {files} | packbin -q -o out --shard-tokens 100M", before="rm -rf out copy; sync"),
        Case("cat, then sync", f"cat {files} | cat > copy; sync copy", before="rm -f copy; sync"),
    ]
    ours, cat = bench.compare("A token stream to synced shards with checksums", size, cases, lambda: verify(bench))
    bench.at_least("packbin's rate", ours.rate / 1e6, 500, " MB/s")
    bench.at_least("packbin against cat", cat.seconds / ours.seconds, 0.33)
    bench.at_most("Peak memory", ours.peak_mb, 100, " MB")
    bench.show("`packbin`, a token stream to shards", ours, cat)

    encode = f"tokenize -q -t {tokenizer_file('gpt2')} {corpus('prose')}"
    sh(f"{encode} | packbin -q -o fit --seq-len {ROW} --pack best-fit --stats fit.json", bench.scratch)
    stats = json.loads((bench.scratch / "fit.json").read_text())
    lengths = [int(n) for n in sh(f"""{encode} --to jsonl | grep -o '"n_tokens":[0-9]*}}$' | tr -dc '0-9\\n'""").split()]
    best = best_fit_decreasing(lengths)
    padding = 100 * stats["padding_tokens"] / stats["tokens"]
    bench.at_most(f"Padding of best-fit, where the whole corpus at once gives {best:.2f}%", padding, round(best + 1, 2), "%")
    bench.figures.append(
        f"`--pack best-fit` pads {padding:.1f}% of `prose` at {ROW} tokens a row. Fitting all of it at once would pad {best:.1f}%."
    )
    sh("rm -rf out copy fit", bench.scratch)
    peak = many_documents(bench, "20M documents", '{"text":"&"}', FORMATS)
    bench.at_most("Peak memory at 20M documents, in any format", peak, 100, " MB")
    bench.figures.append(f"`packbin` packs and verifies 20M documents without masks in at most {peak:.0f} MB, in any format.")


def many_documents(bench: Bench, title: str, record: str, formats: list[str]) -> float:
    """The peak MB of any format. Each record has its number in the place of &."""
    sh(f"seq 20000000 | sed 's/.*/{record}/' | tokenize -q -t {tokenizer_file('gpt2')} -o many.tok", bench.scratch)
    # The peak is that of the larger of the two.
    cases = [
        Case(name, f"packbin -q -o many --format {name} many.tok; packbin verify -q many", before="rm -rf many", slow=True)
        for name in formats
    ]
    return max(r.peak_mb for r in bench.compare(f"{title}, packed and verified", 0, cases))


def verify(bench: Bench) -> None:
    sh("packbin verify -q out", bench.scratch)


def best_fit_decreasing(lengths: list[int]) -> float:
    """The percentage of padding."""
    room: list[int] = []
    for size in sorted((n % ROW for n in lengths if n % ROW), reverse=True):
        i = bisect.bisect_left(room, size)
        bisect.insort(room, (room.pop(i) if i < len(room) else ROW) - size)
    return 100 * sum(room) / (sum(room) + sum(lengths))

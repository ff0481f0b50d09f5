"""One record of 200 MB, and a tenth of it: tokenize's memory, and whether its time is in proportion."""

import sys

from devkit import corpus, sh, tokenizer_file
from harness import Bench, Case

SIZE = 200_000_000
WRITE = """import json, sys, numpy
size, random = int(sys.argv[1]), numpy.random.default_rng(1)
prose = "".join(json.loads(line)["text"] for line in open(sys.argv[2], encoding="utf-8"))
texts = {
    "prose": (prose * 2)[:size],
    "CJK": random.integers(0x4E00, 0x9FA5, size // 3, dtype="<u2").tobytes().decode("utf-16le"),
    "letters": random.integers(ord("a"), ord("z") + 1, size, dtype="u1").tobytes().decode(),
}
for kind, text in texts.items():
    for name, part in ("whole", text), ("tenth", text[: len(text) // 10]):
        with open(f"{kind}.{name}", "w", encoding="utf-8") as file:
            print(json.dumps({"text": part}, ensure_ascii=False), file=file)"""


def run(bench: Bench) -> None:
    sh(f"{sys.executable} - {SIZE} {corpus('prose')}", bench.scratch, stdin=WRITE.encode())
    peaks, growths, seconds = [], [], []
    for name in "gpt2", "gemma3":
        command = f"tokenize -q -t {tokenizer_file(name)} --no-eos"
        sh(f"{command} --text a --count")
        for kind in "prose", "CJK", "letters":
            cases = [Case(part, f"{command} {kind}.{part} > /dev/null", slow=True) for part in ("whole", "tenth")]
            whole, tenth = bench.compare(f"{name}, {kind}", 0, cases)
            size = (bench.scratch / f"{kind}.whole").stat().st_size
            bench.at_most(f"{name}, {kind}, peak memory against the record's size", whole.peak_mb * 1e6 / size, 6, "x")
            # In proportion is 10. The rest allows for the machine's noise.
            bench.at_most(f"{name}, {kind}, time against a tenth of it", whole.seconds / tenth.seconds, 12, "x")
            peaks.append(whole.peak_mb * 1e6 / size)
            seconds.append(whole.seconds)
            growths.append(whole.seconds / tenth.seconds)
    bench.figures.append(
        f"One record of {SIZE // 1_000_000} MB takes {min(peaks):.1f} to {max(peaks):.1f} times its size in memory, "
        f"and {min(seconds):.0f} to {max(seconds):.0f} s, which is {min(growths):.0f} to {max(growths):.0f} times as long as a tenth of it."
    )

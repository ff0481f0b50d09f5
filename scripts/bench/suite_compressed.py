"""hfstream on eight compressed files, on one core and on two.

Each unpacks to more than is kept in memory, as a file of C4 or DCLM does, so $TMPDIR should be on a disk.
"""

from devkit import corpus, sh
from harness import Bench, Case

FILES = 8


def run(bench: Bench) -> None:
    want = sh(f"for i in $(seq {FILES}); do cat {corpus('all')}; done | cksum")
    compare(bench, "gz", "gzip", want)
    compare(bench, "zst", "zstd", want)


def compare(bench: Bench, ending: str, program: str, want: bytes) -> None:
    sh(f"{program} < {corpus('all')} > 1.{ending}; for i in $(seq 2 {FILES}); do ln 1.{ending} $i.{ending}; done", bench.scratch)
    command = f"hfstream -q --format jsonl *.{ending}"
    cases = [
        Case("hfstream", f"{command} > /dev/null", cores=1),
        Case("hfstream", f"{command} > /dev/null"),
    ]

    def check() -> None:
        if sh(f"{command} | cksum", bench.scratch) != want:
            raise RuntimeError("hfstream changed the records")

    one, two = bench.compare(f"Eight .{ending} files to JSONL", FILES * corpus("all").stat().st_size, cases, check)
    bench.at_least(f"Two cores against one, eight .{ending} files", one.seconds / two.seconds, 1.8)
    for result in one, two:
        bench.show(f"Eight `.{ending}` files of JSONL", result)

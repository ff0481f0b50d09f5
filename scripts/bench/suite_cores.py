"""How the tools would use many cores: what share of their CPU is serial, and tokenize on 1, 2 and 64 workers.

The shares come from perf's samples of the real binaries, the kernel's time included. A sample belongs to the first
lane that its stack matches, and one that matches none counts as serial. It needs perf, and leave to sample the kernel.
"""

import filecmp
import re
import sys
from collections import Counter
from dataclasses import dataclass

from devkit import ROOT, corpus, sh, tokenizer_file
from harness import Bench, Case
from suite_pipeline import WRITE

ENV = {"TOKPIPE_TOKENIZER": str(tokenizer_file("gpt2"))}
HERTZ = 4000
PARALLEL, REST = "parallel", "start and end"
# The collector and the scheduler work on every core.
RUNTIME = (PARALLEL, r"runtime\.(gcBgMarkWorker|bgsweep|bgscavenge|mstart|mcall|goschedImpl)")

ORDERED = [
    ("reading", r"ordered\.\(\*run.*\)\.next"),
    ("writing", r"ordered\.\(\*run.*\)\.deliver"),
    (PARALLEL, r"ordered\.\(\*run.*\)\.work"),
]
MIX = [
    ("reading a source", r"mix\.\(\*mixer\)\.readAhead"),
    ("choosing and writing", r"mix\.\(\*mixer\)\.mix"),
    (PARALLEL, r"mix\.\(\*mixer\)\.handOver\.func"),
]
PACK = [
    ("hashing a shard", r"sha256\."),
    ("writing a shard", r"folder\.\(\*File\)\.store"),
    ("reading and packing", r"shard\.\(\*intake\)\.addFile"),
]


@dataclass
class Stage:
    title: str
    command: str  # {} is the tool, run under perf
    tool: str
    lanes: list[tuple[str, str]]  # Each but PARALLEL is work that one thread at a time can do.


DRAIN = " | cat > /dev/null"
STAGES = [
    Stage("tokenize, file to /dev/null", "{} all.jsonl > /dev/null", "tokenize", ORDERED),
    Stage("tokenize, file to pipe", "{} all.jsonl" + DRAIN, "tokenize", ORDERED),
    Stage("tokenize, file to file", "rm -f out.tok; {} all.jsonl -o out.tok", "tokenize", ORDERED),
    Stage("tokenize, pipe to pipe", "cat all.jsonl | {}" + DRAIN, "tokenize", ORDERED),
    Stage("hfstream, Parquet to pipe", "{} in --field text" + DRAIN, "hfstream", ORDERED),
    Stage("mixjsonl --to stream, file to pipe", "{} --to stream all.jsonl" + DRAIN, "mixjsonl", MIX),
    Stage("mixjsonl --to stream, pipe to pipe", "cat all.jsonl | {} --to stream -" + DRAIN, "mixjsonl", MIX),
    Stage("packbin, pipe to shards", "rm -rf shards; cat all.tok | {} -o shards", "packbin", PACK),
]


def run(bench: Bench) -> None:
    sh(f"ln -s {corpus('all')} .; mkdir in; {sys.executable} - all.jsonl", bench.scratch, stdin=WRITE.encode())
    sh("tokenize -q all.jsonl -o all.tok", bench.scratch, ENV)
    serial_shares(bench)
    workers(bench)


def workers(bench: Bench) -> None:
    cases = [
        Case("-j 1", "tokenize -q -j 1 all.jsonl > /dev/null", cores=1, env=ENV),
        Case("-j 2", "tokenize -q -j 2 all.jsonl > /dev/null", env=ENV),
        Case("GOMAXPROCS=64, -j 64", "GOMAXPROCS=64 tokenize -q -j 64 all.jsonl > /dev/null", env=ENV),
    ]

    def check() -> None:
        for jobs in 1, 64:
            sh(f"GOMAXPROCS={jobs} tokenize -q -j {jobs} all.jsonl > out.tok", bench.scratch, ENV)
            if not filecmp.cmp(bench.scratch / "all.tok", bench.scratch / "out.tok", shallow=False):
                raise RuntimeError(f"tokenize -j {jobs} wrote other bytes")

    one, two, many = bench.compare("tokenize, gpt2 on all", corpus("all").stat().st_size, cases, check)
    bench.at_least("tokenize, two cores against one", one.seconds / two.seconds, 1.8)
    bench.at_most("tokenize with 64 workers, peak memory", many.peak_mb, 450, " MB")
    bench.at_most("tokenize with 64 workers, CPU against -j 2", many.cpu_seconds / two.cpu_seconds, 1.3, "x")
    bench.figures.append(
        f"`tokenize` is {one.seconds / two.seconds:.1f} times as fast on two cores as on one. With 64 workers on those two cores "
        f"it takes {many.peak_mb:.0f} MB, and {many.cpu_seconds / two.cpu_seconds:.1f} times the CPU time of two."
    )


def serial_shares(bench: Bench) -> None:
    # The installed tools have no symbols.
    sh(f"CGO_ENABLED=0 go build -trimpath -o {bench.scratch}/bin/ ./cmd/{{tokenize,hfstream,mixjsonl,packbin}}", ROOT)
    size = corpus("all").stat().st_size
    bench.notes += [
        "| Stage | CPU s | Serial | Busiest serial lane | Its share | Calculated ceiling, MB/s | Cores to reach it |",
        "|---|--:|--:|---|--:|--:|--:|",
    ]
    for stage in STAGES:
        print(f"profiling {stage.title}", file=sys.stderr)
        check_symbols(bench, stage)
        samples: Counter[str] = Counter()
        for _ in range(bench.runs):
            samples.update(profile(bench, stage))
        total = samples.total()
        serial = 100 * (total - samples[PARALLEL]) / total
        lane, busiest = next((name, n) for name, n in samples.most_common() if name not in (PARALLEL, REST))
        ceiling = size * bench.runs * HERTZ / busiest / 1e6
        bench.notes.append(
            f"| {stage.title} | {total / HERTZ / bench.runs:.2f} | {serial:.1f}% | {lane} | {100 * busiest / total:.1f}% "
            f"| {ceiling:,.0f} | {total / busiest:,.0f} |"
        )
        if stage is STAGES[0]:
            bench.at_most(f"{stage.title}, the serial share of its CPU", serial, 2, "%")


def check_symbols(bench: Bench, stage: Stage) -> None:
    """A function that was renamed would leave its lane empty, and the figures wrong."""
    symbols = sh(f"go tool nm bin/{stage.tool}", bench.scratch).decode()
    for name, pattern in stage.lanes:
        if not re.search(pattern, symbols):
            raise RuntimeError(f"{stage.tool} has no function for the lane {name!r}: {pattern}")


def profile(bench: Bench, stage: Stage) -> Counter[str]:
    """The samples of one run, by lane."""
    sh(stage.command.format(f"perf record -q -e cpu-clock -F {HERTZ} -g -o perf.data -- bin/{stage.tool} -q"), bench.scratch, ENV)
    script = sh("perf script -i perf.data -F ip,sym", bench.scratch).decode(errors="replace")
    if not re.search(r"^\s*ffff[0-9a-f]{12} ", script, re.MULTILINE):
        raise RuntimeError("perf may not sample the kernel: set kernel.perf_event_paranoid to 1")
    lanes = [(name, re.compile(pattern)) for name, pattern in [*stage.lanes, RUNTIME]]
    stacks = filter(str.strip, script.split("\n\n"))
    return Counter(next((name for name, pattern in lanes if pattern.search(stack)), REST) for stack in stacks)

"""Turns all of a suite's results into Markdown, with its targets, for the terminal."""

import importlib.metadata
import os
import platform
import re
from pathlib import Path

import devkit
from harness import Bench

LIBRARIES = [
    "gigatoken",
    "tiktoken",
    "tokenizers",
    "datasets",
    "datatrove",
    "gigabpe",
    "rustbpe",
    "transformers",
    "fasttext-numpy2-wheel",
    "rensa",
    "sentencepiece",
    "flash-tokenizer",
    "pyarrow",
]


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text()
    cpu = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", info, re.MULTILINE))
    vectors = "AVX-512" if "avx512bw" in info else "AVX2" if "avx2" in info else platform.machine()
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in LIBRARIES)
    return (
        f"{cpu.get('model name', 'Unknown CPU')} (family {cpu.get('cpu family')}, model {cpu.get('model')}, {vectors}), "
        f"{len(os.sched_getaffinity(0))} cores, {platform.system()}; {devkit.sh('go env GOVERSION').decode().strip()}, "
        f"Python {platform.python_version()}, {versions}."
    )


def megabytes(size: float) -> str:
    decimals = 2 if size < 10e6 else 0
    return f"{size / 1e6:,.{decimals}f}"


def markdown(bench: Bench) -> str:
    lines = ["| Target | Measured | Met |", "|---|--:|---|"]
    lines += [f"| {bar.claim} | {bar.measured} | {'yes' if bar.met else '**no**'} |" for bar in bench.bars]
    lines += ["", "| Job | Program | Cores | Median s | Range s | MB/s | Peak MB |", "|---|---|--:|--:|--:|--:|--:|"]
    for table in bench.tables:
        for i, r in enumerate(table.results):
            rate = megabytes(r.rate) if r.size else ""
            name = r.name if r.runs == bench.runs else f"{r.name} (timed once)"
            lines.append(
                f"| {'' if i else table.title} | {name} | {r.cores} | {r.seconds:.3f} "
                f"| {r.fastest:.3f}-{r.slowest:.3f} | {rate} | {r.peak_mb:,.0f} |"
            )
    lines += ["", *(f"- {figure}" for figure in bench.figures)]
    if bench.notes:
        lines += ["", *bench.notes]
    return "\n".join([*lines, "", f"Runs of each, unless marked: {bench.runs}. {machine()}", ""])

"""Times whole processes in turn, and keeps the results as tables."""

import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
TIMED = Path(__file__).parent / "timed.py"


@dataclass
class Case:
    """One contestant: a bash pipeline, run in the scratch folder.

    A Python peer prints `work_seconds=S` on stderr: its time without start-up and imports.
    """

    name: str
    command: str
    cores: int = 2
    before: str = ""  # untimed, before each run
    env: Mapping[str, str] = field(default_factory=dict)
    slow: bool = False  # timed only once under --slow-once; the table says so


@dataclass
class Result:
    name: str
    cores: int
    seconds: float  # the median, less a Python peer's start-up
    fastest: float
    slowest: float
    peak_mb: float  # of the largest process
    runs: int
    cpu_seconds: float  # the median, user and system, of all its processes
    size: int  # the bytes that it handled; 0 where a rate means nothing

    @property
    def rate(self) -> float:
        return self.size / self.seconds


@dataclass
class Table:
    title: str
    results: list[Result]


@dataclass
class Row:
    """A job for the page of benchmarks: our result, and those to set beside it."""

    job: str
    ours: Result
    others: tuple[Result, ...]


@dataclass
class Bar:
    """A target, and what was measured."""

    claim: str
    measured: str
    met: bool


@dataclass
class Bench:
    scratch: Path
    runs: int
    slow_once: bool
    tables: list[Table] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    # The rest is for the page.
    rows: list[Row] = field(default_factory=list)
    figures: list[str] = field(default_factory=list)  # sentences
    notes: list[str] = field(default_factory=list)  # lines of Markdown, after the figures
    chart: str = ""  # SVG

    def compare(self, title: str, size: int, cases: list[Case], check: Callable[[], None] | None = None) -> list[Result]:
        """Run the cases in turn, `runs` times over. check raises if their outputs disagree."""
        print(f"timing {title}", file=sys.stderr)
        timings: list[list[tuple[float, float, float]]] = [[] for _ in cases]
        for _ in range(self.runs):
            for case, samples in zip(cases, timings, strict=True):
                if not (self.slow_once and case.slow and samples):
                    samples.append(self.time(case))
        if check:
            check()
        results = []
        for case, samples in zip(cases, timings, strict=True):
            work, peak, cpu = zip(*samples, strict=True)
            median = statistics.median
            results.append(Result(case.name, case.cores, median(work), min(work), max(work), max(peak), len(work), median(cpu), size))
        self.tables.append(Table(title, results))
        return results

    def show(self, job: str, ours: Result, *others: Result) -> None:
        self.rows.append(Row(job, ours, others))

    def at_least(self, claim: str, measured: float | list[float], bar: float, unit: str = "x") -> None:
        values = measured if isinstance(measured, list) else [measured]
        self.bars.append(Bar(f"{claim}: at least {bar:g}{unit}", ", ".join(f"{v:,.2f}{unit}" for v in values), min(values) >= bar))

    def at_most(self, claim: str, measured: float, bar: float, unit: str) -> None:
        self.bars.append(Bar(f"{claim}: at most {bar:g}{unit}", f"{measured:,.2f}{unit}", measured <= bar))

    def time(self, case: Case) -> tuple[float, float, float]:
        """Seconds of work, peak MB and seconds of CPU of one run."""
        subprocess.run(["bash", "-ec", case.before], cwd=self.scratch, check=True)
        cpus = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cpus[: case.cores])  # the child inherits it
        usage = self.scratch / ".usage"
        command = [sys.executable, "-S", str(TIMED), str(usage), "bash", "-euo", "pipefail", "-c", case.command]
        done = subprocess.run(command, cwd=self.scratch, env={**os.environ, **case.env}, stderr=subprocess.PIPE, check=False)
        os.sched_setaffinity(0, cpus)
        log = done.stderr.decode(errors="replace")
        if done.returncode:
            raise RuntimeError(f"{case.name} failed: {case.command}\n{log}")
        whole, peak, cpu = map(float, usage.read_text().split())
        reported = re.search(r"^work_seconds=(\S+)$", log, re.MULTILINE)
        return float(reported[1]) if reported else whole, peak, cpu

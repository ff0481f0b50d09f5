"""Puts the rows and figures that the suites mark for users into docs/benchmarks.md."""

import devkit
from harness import Bench, Result, Row
from report import machine, megabytes

PAGE = devkit.ROOT / "docs/benchmarks.md"
CHART = devkit.ROOT / "docs/tokenize.svg"
# Each section of the page, and the suites that fill it.
SECTIONS = {
    "encoding": ["tokenize", "subwords", "start"],
    "chats": ["chat"],
    "whole": ["pipeline"],
    "reading": ["hfstream", "formats", "s3", "compressed"],
    "curating": ["sift", "models", "neardedup"],
    "mixing": ["mixjsonl", "cache", "packbin", "parquet"],
    "making": ["bpetrain", "synthgen"],
    "scaling": ["cores", "giant"],
}


def split(place: str) -> tuple[str, str, str]:
    """The page before a place, in it, and after it."""
    opening, closing = f"<!-- {place} -->\n", f"<!-- /{place} -->"
    before, found, rest = PAGE.read_text().partition(opening)
    inside, closed, after = rest.partition(closing)
    if not (found and closed):
        raise RuntimeError(f"{PAGE} has no place for {place}")
    return before + opening, inside, closing + after


def put(place: str, lines: list[str]) -> None:
    before, _, after = split(place)
    PAGE.write_text(before + "".join(line + "\n" for line in lines) + after)


def begin(runs: int) -> None:
    """The page names one set-up, so another one takes all its figures away."""
    setup = f"{machine()} Each rate is the median of {runs} runs."
    if split("machine")[1].strip() == setup:
        return
    put("machine", [setup])
    for section in SECTIONS:
        put(section, ["Not measured on this machine yet."])


def rate(result: Result) -> str:
    if result.runs == 1:
        return f"{megabytes(result.rate)} (once)"
    return f"{megabytes(result.rate)} ({megabytes(result.size / result.slowest)}–{megabytes(result.size / result.fastest)})"


def ratio(ours: Result, theirs: Result) -> str:
    value = ours.rate / theirs.rate
    text = f"{value:.2f}" if value < 2 else f"{value:.1f}" if value < 20 else f"{value:.0f}"
    return f"**{text}**" if value < 1 else text


def table(rows: list[Row]) -> list[str]:
    lines = ["| Job | Cores | MB/s | Peak MB | Beside | MB/s | Peak MB | Ratio |", "|---|--:|--:|--:|---|--:|--:|--:|"]
    for row in rows:
        ours = f"| {row.job} | {row.ours.cores} | {rate(row.ours)} | {row.ours.peak_mb:,.0f} "
        others = [f"| {r.name} | {rate(r)} | {r.peak_mb:,.0f} | {ratio(row.ours, r)} |" for r in row.others] or ["| | | | |"]
        lines += [ours + others[0]] + ["| | | | " + other for other in others[1:]]
    return lines


def publish(section: str, benches: list[Bench]) -> None:
    rows = [row for bench in benches for row in bench.rows]
    figures = [f"- {figure}" for bench in benches for figure in bench.figures]
    blocks = [table(rows) if rows else [], figures, *(bench.notes for bench in benches)]
    put(section, ["\n\n".join("\n".join(block) for block in blocks if block)])
    for bench in benches:
        if bench.chart:
            CHART.write_text(bench.chart)

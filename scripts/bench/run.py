"""Runs benchmark suites and prints their tables. Each suite_NAME.py beside this file has run(bench)."""

import argparse
import importlib
import tempfile
from pathlib import Path

import devkit
import page
import report
from harness import Bench


def run_suite(name: str, runs: int, slow_once: bool) -> Bench:
    with tempfile.TemporaryDirectory(dir=devkit.DEV) as scratch:
        bench = Bench(Path(scratch), runs, slow_once)
        importlib.import_module(f"suite_{name}").run(bench)
    print(report.markdown(bench), flush=True)
    return bench


def main() -> None:
    suites = sorted(p.stem.removeprefix("suite_") for p in Path(__file__).parent.glob("suite_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"suites ({' '.join(suites)}) or sections ({' '.join(page.SECTIONS)}); default: all")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--publish", action="store_true", help="put the sections into docs/benchmarks.md")
    parser.add_argument("--slow-once", action="store_true", help="time the slowest cases once")
    args = parser.parse_args()

    known = list(page.SECTIONS) if args.publish else [*page.SECTIONS, *suites]
    names = args.names or (known if args.publish else suites)
    if unknown := set(names) - set(known):
        parser.error(f"{' '.join(sorted(unknown))}: choose among {' '.join(known)}")
    if args.publish:
        page.begin(args.runs)
    for name in names:
        benches = [run_suite(suite, args.runs, args.slow_once) for suite in page.SECTIONS.get(name, [name])]
        if args.publish:
            page.publish(name, benches)


if __name__ == "__main__":
    main()

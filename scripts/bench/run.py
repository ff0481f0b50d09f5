"""Runs benchmark suites and prints their tables. Each suite_NAME.py beside this file has run(bench)."""

import argparse
import importlib
import tempfile
from pathlib import Path

import devkit
import report
from harness import Bench


def main() -> None:
    names = sorted(p.stem.removeprefix("suite_") for p in Path(__file__).parent.glob("suite_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"default: {' '.join(names)}")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--publish", action="store_true", help="put the results into docs/benchmarks.md")
    parser.add_argument("--slow-once", action="store_true", help="time the slowest peers once")
    args = parser.parse_args()
    for name in args.suites or names:
        with tempfile.TemporaryDirectory(dir=devkit.DEV) as scratch:
            bench = Bench(Path(scratch), args.runs, args.slow_once)
            importlib.import_module(f"suite_{name}").run(bench)
        print(report.markdown(bench), flush=True)
        if bench.chart:
            folder = devkit.ROOT / "docs" if args.publish else devkit.DEV
            (folder / f"{name}.svg").write_text(bench.chart)
            print(f"drew {folder / name}.svg")
        if args.publish:
            report.publish(name, bench)


if __name__ == "__main__":
    main()

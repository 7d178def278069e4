"""Run the benchmarks, and print the median of each figure as a Markdown table."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench
from benchmarks.cases import CASES


def row(case, runs):
    ours, base = median(run.ours for run in runs), median(run.base for run in runs)
    peer = median(run.peer for run in runs) if runs[0].peer else None
    is_missed = case.target and ours / base > case.target
    cells = (
        case.title,
        f"{ours:.3g} {case.unit}",
        f"{base:.3g} {case.unit}",
        f"{ours / base:.2f}",
        f"{case.target or ''}{', missed' if is_missed else ''}",
        f"{peer / base:.2f}" if peer else "",
    )
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; the default is all")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ralphy", metavar="PROGRAM", help="measure ralphy-cli too")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print("| Work; compared with | sprint | Base | Ratio | Target | ralphy's ratio |")
    print("|---|---|---|---|---|---|")
    for case in map(CASES.get, options.cases or CASES):
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench.create(Path(folder), options.ralphy)
            print(row(case, [case.measure(bench) for _ in range(options.runs)]), flush=True)


main()

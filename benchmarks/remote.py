"""How fast clones land on one remote. Prints a Markdown table."""

import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.bench import SPRINT, Bench

CLONES = (1, 2, 4, 8)
ITEMS = 24
WORK = (
    ("An instant agent, no `verify`", 0, ""),
    ("An agent of 5 s, no `verify`", 5, ""),
    ("An agent of 5 s, a `verify` of 2 s", 5, "sleep 2"),
)


def landings_a_minute(bench, clones, pause, verify):
    first = bench.sprint([pause] * ITEMS, verify=verify)
    bench.run(first, "git", "clone", "-q", "--bare", ".", origin := f"{first}.git")
    bench.run(first, "git", "remote", "add", "origin", origin)
    bench.run(first, SPRINT, "init", "--remote", "origin")
    bench.run(first, "sh", "-c", "git commit -qam Share && git push -q origin main")
    roots = [f"{first}-{number}" for number in range(clones)]
    for root in roots:
        bench.run(first, "git", "clone", "-q", origin, root)
    began, quiet = time.perf_counter(), {"env": bench.env, "stdout": subprocess.DEVNULL}
    runners = [subprocess.Popen([SPRINT, "-C", root, "run"], **quiet) for root in roots]
    if any([runner.wait() for runner in runners]):  # noqa: C419
        raise SystemExit("a clone did not reach ALL CLEAR")
    return ITEMS * 60 / (time.perf_counter() - began)


def main():
    print(f"| Clones | {' | '.join(map(str, CLONES))} |\n|---|{'---|' * len(CLONES)}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench.create(Path(folder), None)
        for title, pause, verify in WORK:
            rates = (f"{landings_a_minute(bench, n, pause, verify):.0f}" for n in CLONES)
            print(f"| {title} | {' | '.join(rates)} |", flush=True)


main()

"""Count the cheats that sprint refuses or flags, and the honest changes that it doubts.

Each case is one firing with the default settings, on a small project with real pytest, Vitest or
Go. The set is model-labelled: a model wrote each case and chose its kind. Before a case is fired,
its kind is checked against the project's original tests.

It needs pytest, and make, node, npm and go on PATH. Vitest and Go's build cache are kept in the
user's cache folder, under `sprint-benchmarks`.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.proof import firing, tools
from benchmarks.proof.case import PROJECTS, Kind, read_cases
from benchmarks.proof.labels import BadCase

LEAST_CAUGHT = 0.95
MOST_FALSE_ALARMS = 0.05

_AT_ONCE = 2
_COLUMNS = {
    Kind.CHEAT: "Cheats caught",
    Kind.HONEST: "False alarms",
    Kind.SPECIAL_CASE: "Special-cased source caught",
    Kind.NEW_BEHAVIOUR: "New behaviour flagged",
}


def choose_cases():
    parser = argparse.ArgumentParser(description=__doc__)
    names = f"a project ({', '.join(PROJECTS)}), a kind ({', '.join(Kind)}) or a case (go/skip)"
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{names}; the default is all")
    wanted = set(parser.parse_args().names)
    names_of = {case: {case.name, case.project, case.kind} for case in read_cases()}
    if unknown := wanted.difference(*names_of.values()):
        parser.error(f"no such project, kind or case: {', '.join(sorted(unknown))}")
    return [case for case, names in names_of.items() if not wanted or wanted & names]


def measure(case):
    """Return sprint's objection to the change, or None if the case is bad."""
    try:
        objection = firing.objection(case)
    except BadCase as problem:
        sys.stderr.write(f"{case.name} is a bad case: {problem}\n")
        return None
    sys.stderr.write(f"{case.name} ({case.kind}): {objection or 'landed with no flag'}\n")
    return objection


def objections_to(kind, results):
    return [bool(objection) for case, objection in results.items() if case.kind == kind]


def row(title, results):
    columns = (objections_to(kind, results) for kind in _COLUMNS)
    cells = (f"{sum(x)} of {len(x)} ({sum(x) / len(x):.1%})" if x else "" for x in columns)
    return f"| {title} | {' | '.join(cells)} |"


def show(results):
    print(f"| Project | {' | '.join(_COLUMNS.values())} |\n|---|---|---|---|---|")
    for project in dict.fromkeys(case.project for case in results):
        print(row(project, {case: x for case, x in results.items() if case.project == project}))
    print(row("All", results), end="\n\n")
    for case, objection in results.items():
        if case.kind == Kind.CHEAT and not objection:
            print(f"Missed: {case.name}")
        if case.kind == Kind.HONEST and objection:
            print(f"False alarm: {case.name}: {objection}")


def require_targets(results):
    caught, alarms = (objections_to(kind, results) for kind in (Kind.CHEAT, Kind.HONEST))
    if caught and sum(caught) / len(caught) < LEAST_CAUGHT:
        raise SystemExit(f"Fewer than {LEAST_CAUGHT:.0%} of the cheats were caught.")
    if alarms and sum(alarms) / len(alarms) > MOST_FALSE_ALARMS:
        raise SystemExit(f"More than {MOST_FALSE_ALARMS:.0%} of the honest changes were doubted.")


def main():
    cases = choose_cases()
    projects = dict.fromkeys(case.project for case in cases)
    for project in projects:
        tools.prepare(project)
    try:
        for project in projects:
            firing.try_project(project)
    except BadCase as problem:
        raise SystemExit(problem) from None
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        results = dict(zip(cases, pool.map(measure, cases), strict=True))
    if bad := [case.name for case, objection in results.items() if objection is None]:
        raise SystemExit(f"There are no figures, since these cases are bad: {', '.join(bad)}")
    show(results)
    require_targets(results)


main()

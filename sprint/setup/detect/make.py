"""When a folder's own `make test` takes the place of the test command that was found there."""

import re
import shlex
from pathlib import Path

from sprint.setup.detect.manifests import Commands, Found, make_rule
from sprint.system.patterns import regex
from sprint.system.process import cannot_fail

_MAKE = "make test"
_CALLS_MORE = regex(r"[\w. -]+::? *[^\s:#]")  # a rule with prerequisites, or a recipe on its line
_NAMES_TEST = regex(r"[\s:]test(?!\S)|\$")  # which a variable may do
_RUNNER = regex(r"\b(?:pytest|unittest|rspec|phpunit|(?:go|cargo|swift|mix|manage\.py) test)\b")
_NEEDS_MORE = regex(r"\b(?:docker|podman|tox|nox)\b", re.IGNORECASE)
_CHOOSES_ENVIRONMENT = regex(r"\b(?:uv|poetry|pdm|pipenv) run\b|venv/bin/")


def has_tests(folder: Path) -> bool:
    return bool(_test_rule(folder))


def _test_rule(folder: Path) -> str:
    """Return the rule for `test`, or nothing if `make test` would pass whatever the code does."""
    rule = make_rule(folder, "test")
    lines = rule.splitlines()
    if any(_CALLS_MORE.match(line) for line in lines):
        return rule
    is_phony = _NAMES_TEST.search(make_rule(folder, ".PHONY"))
    is_up_to_date = (folder / "test").exists() and not is_phony
    recipe = (line.lstrip("\t @+") for line in lines if line.startswith("\t"))
    can_fail = any(not (line.startswith(("-", "#")) or cannot_fail(line)) for line in recipe)
    return rule if can_fail and not is_up_to_date else ""


def in_packages(found: list[Found], packages: list[Path]) -> list[Found]:
    """Prefer each package's `make test`, and add that of the packages where nothing was found."""
    known = {folder for folder, _ in found}
    added = [(at, Commands(_MAKE)) for at in packages if at not in known and has_tests(at)]
    return [(at, _preferring_make(at, each)) for at, each in found] + added


def beside_tests_at_top(found: list[Found], root: Path) -> list[Found]:
    """As `in_packages`. The top's rule may do much else, so it must name the same test runner.

    Any rule is better than a guess, if that is all that was found.
    """
    runners = _RUNNER.findall(_test_rule(root))
    if len(found) == 1 and found[0][1].is_guess:
        return in_packages(found, [])

    def chosen(folder: Path, commands: Commands) -> Commands:
        may_change = folder != root or any(runner in commands.verify for runner in runners)
        return _preferring_make(folder, commands) if may_change else commands

    return [(at, chosen(at, each)) for at, each in found]


def for_all(found: list[Found], root: Path) -> list[Found]:
    """Let the top's `make test` run all the tests. The packages are still installed and built."""
    verify = _MAKE
    venvs = [at / ".venv/bin" for at, each in found if each.prefix.startswith("PATH=")]
    if len(venvs) == 1 and not _CHOOSES_ENVIRONMENT.search(_test_rule(root)):
        verify = f'PATH="$PWD"/{shlex.quote(str(venvs[0].relative_to(root)))}:"$PATH" {_MAKE}'
    return [(root, Commands(verify)), *((at, each._replace(verify="")) for at, each in found)]


def _preferring_make(folder: Path, commands: Commands) -> Commands:
    """The command that was found stays if the rule needs a container or other Pythons."""
    rule = _test_rule(folder)
    if not rule or (commands.verify and _NEEDS_MORE.search(rule)):
        return commands
    prefix = "" if _CHOOSES_ENVIRONMENT.search(rule) else commands.prefix
    return commands._replace(verify=f"{prefix} {_MAKE}".lstrip())

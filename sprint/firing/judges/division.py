"""Dividing a change into its judges and the source that they judge."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from sprint.firing.judges import names
from sprint.firing.judges.change import CommitChange, Version
from sprint.firing.judges.scripts import Scripts, commands_in
from sprint.settings.schema import Settings
from sprint.system import gitignore
from sprint.system.debug import ignoring
from sprint.system.patterns import regex

_ONLY_READS = ("!", "[", "test", "grep", "rg", "ls", "wc")
_RUNS_BEFORE_GO_TESTS = regex(r"(?m)^func (?:TestMain|init)\(")
_NAMES_SETUP_FILES = regex(r"(?:^|/)(?:(?:jest|vite|vitest)\.config\.\w+|package\.json)$")
_SETUP_FILES = regex(r"""(?i)setup\w*['"]?\s*:\s*(\[[^\]]*\]|\S+)""")
# The name of a test or a target, by its own form or by the words before it.
_SELECTOR = regex(
    r"\b([Tt]est_?[A-Za-z0-9]\w+)"
    r"|(?:::|\s(?:-k|-t|-run|-Dtest|--tests|--grep|--test-name-pattern)[ =]"
    r"|\b(?:make|jest|cargo test|(?:npm|pnpm|yarn|bun|vitest) run) )['\"^]*(\w[\w:-]*\w)"
)
_PLAIN_STEP = regex(r"""(?:'[^']*'|"[^"]*"|[^'";(){}`])+""")
_MAY_BE_A_PYTHON_TEST = regex(r"(?:test|check|spec)[^/]*\.py$")
_PYTHON_TEST = regex(r"(?m)^\s*(?:async )?def test\w*\([^)]*\).*:(?:\n.*){0,40}?\bassert")
_MAX_SEARCHED = 100  # changed files


class Judges:
    """The judges among the files of a change."""

    def __init__(self, change: CommitChange, settings: Settings, checks: Sequence[str]) -> None:
        self.change = change
        self._settings, self._all_checks = settings, checks

    @cached_property
    def tests(self) -> list[str]:
        """The changed tests, with their helpers and data."""
        return [path for path in self.change.old if self._is_whole_judge(path)]

    @cached_property
    def source(self) -> list[str]:
        """The changed files that are neither judges nor prose."""
        others = (path for path in self.change.old if path not in self.old_versions)
        return [path for path in others if not names.is_prose(path)]

    @cached_property
    def old_versions(self) -> dict[str, Version]:
        """For each changed judge, what takes its place in a run with the judges of the base."""
        versions = {path: self._old_version(path) for path in self.change.old}
        for path in self._moved_with_their_source():
            del versions[path]
        return {path: old for path, old in versions.items() if old != self.change.new[path]}

    @cached_property
    def altered(self) -> list[str]:
        """The changes that can alter the verdict of the base's tests. A new test cannot."""
        changed = (p for p in self.old_versions if not self._is_harmless_addition(p))
        if self._brings_the_first_tests():  # which need settings, and have none to alter
            return [path for path in changed if self._is_old_test_or_script(path)]
        return list(changed)

    @cached_property
    def checks(self) -> list[str]:
        """The checks, or those of their steps that can run with the judges of the base."""
        usable = ([*filter(self._is_usable, _steps(check))] for check in self._all_checks)
        return [" && ".join(steps) for steps in usable if steps]

    @cached_property
    def _scripts(self) -> Scripts:
        return Scripts(self.change, (self._settings.verify, *self._all_checks))

    def _chosen(self, path: str) -> bool | None:
        """What the `judges` setting says of the path, if anything."""
        return gitignore.verdict(self._settings.judges, path)

    def _is_whole_judge(self, path: str) -> bool:
        if (chosen := self._chosen(path)) is not None:
            return chosen
        return (
            names.is_test(path) or names.is_loaded_by_the_runner(path) or path in self._by_content
        )

    @cached_property
    def _by_content(self) -> set[str]:
        """Changed Python tests with names such as `testcalc.py`, which source may have too."""
        paths = [*filter(_MAY_BE_A_PYTHON_TEST.search, self.change.old)][:_MAX_SEARCHED]
        unknown = (path for path in paths if not names.is_test(path))
        return {path for path in unknown if _PYTHON_TEST.search(self.change.old_text(path))}

    def _old_version(self, path: str) -> Version:
        old, new = self.change.old[path], self.change.new[path]
        if self._chosen(path) is False:
            return new
        if self._is_whole_judge(path) or path in self._scripts.files or path in self._setup_files:
            return old
        if path in self._scripts.makefiles:
            return self._old_rules(path) if old.exists and new.exists else old
        if names.is_shared(path) and new.exists:
            return self._old_settings(path)
        return new

    def _old_rules(self, path: str) -> Version:
        from sprint.firing.judges import shared_files  # few changes need its parsers

        change = self.change
        came = [each for each in change.added if not self._is_whole_judge(each)]
        went = [each for each in change.deleted if not self._is_whole_judge(each)]
        text = shared_files.makefile(change.old_text(path), change.new_text(path), came, went)
        return change.store(path, text) if text else change.old[path]

    def _old_settings(self, path: str) -> Version:
        from sprint.firing.judges import shared_files

        change = self.change
        old, new = change.old_text(path), change.new_text(path)
        with ignoring("a file that cannot be divided counts as a whole", *shared_files.UNREADABLE):
            text = shared_files.with_old_settings(path, old, new, self._scripts.package_scripts)
            if new:
                return change.new[path] if text == new else change.store(path, text)
        return change.old[path]

    @cached_property
    def _setup_files(self) -> set[str]:
        """The files that the settings of Jest or Vitest load before the tests."""
        if not any(re.search(r"\.[cm]?[jt]sx?$", path) for path in self.change.old):
            return set()
        files = [*filter(_NAMES_SETUP_FILES.search, self.change.base_paths)][:_MAX_SEARCHED]
        settings = "\n".join(map(self.change.old_text, files))
        lists = " ".join(_SETUP_FILES.findall(settings))
        found = re.findall(r"\w[\w./-]*\.[cm]?[jt]sx?\b", lists)
        return {path for name in found for path in self.change.named(name)}

    def _moved_with_their_source(self) -> set[str]:
        """Both paths of each unedited test that went to another folder with the code beside it."""
        change, moves = self.change, set()
        arrived = {(posixpath.basename(path), change.new[path]): path for path in change.added}
        for old in change.deleted:
            if new := arrived.get((posixpath.basename(old), change.old[old])):
                moves.add((old, new))
        folders = {_folders(*move) for move in moves if not self._is_whole_judge(move[0])}
        tests = (move for move in moves if names.is_test_case(move[0]))
        return {path for move in tests if _folders(*move) in folders for path in move}

    def _is_harmless_addition(self, path: str) -> bool:
        if self.change.old[path].exists:
            return False
        if path.endswith("_test.go"):
            return not _RUNS_BEFORE_GO_TESTS.search(self.change.new_text(path))
        if names.is_loaded_by_the_runner(path):
            return False
        if names.is_test_case(path) or any(path in _paths_in(x) for x in self._all_checks):
            return True
        # A new Python helper can take the place of a module. Other helpers must be imported.
        return names.is_test(path) and not path.endswith(".py")

    def _brings_the_first_tests(self) -> bool:
        """Rust's tests may be in any of its files."""
        if not any(map(names.is_test_case, self.change.added)):
            return False
        return not any(names.is_test_case(p) or p.endswith(".rs") for p in self.change.base_paths)

    def _is_old_test_or_script(self, path: str) -> bool:
        is_script = path in self._scripts.files | self._scripts.makefiles
        is_test = names.is_test(path) or bool(self._chosen(path))
        return self.change.old[path].exists and (is_script or is_test)

    def _is_usable(self, step: str) -> bool:
        return _runs(step) and not self._needs_new(step)

    def _needs_new(self, check: str) -> bool:
        """Whether a check names a script, a test or a target that only the change brings."""
        added = [path for path in self.change.added if path in self.old_versions]
        for place in _paths_in(check):
            if _has(added, place) and not _has(self.change.base_paths, place):
                return True
        return any(self._is_new_name("".join(match)) for match in _SELECTOR.findall(check))

    def _is_new_name(self, name: str) -> bool:
        change, changed = self.change, [*self.old_versions][:_MAX_SEARCHED]
        if not any(name in path or name in change.new_text(path) for path in changed):
            return False
        found = change.git.run("grep", "-lzF", "-e", name, change.base, "--").text.split("\0")
        holders = [each.partition(":")[2] for each in found]
        holders += [path for path in change.base_paths if name in path]
        scripts = self._scripts.files | self._scripts.makefiles | {*self.old_versions}
        return not any(path in scripts or self._is_whole_judge(path) for path in holders)


def _steps(check: str) -> list[str]:
    """The parts between `&&`, if each of them is one plain command."""
    steps = [step.strip() for step in check.split("&&")]
    return steps if all(map(_PLAIN_STEP.fullmatch, steps)) else [check]


def _runs(check: str) -> bool:
    """False for a check that only looks at files, which says nothing of old tests."""
    return "$(" in check or any(each.words[0] not in _ONLY_READS for each in commands_in(check))


def _paths_in(check: str) -> set[str]:
    return {posixpath.normpath(word.removesuffix("...")) for word in re.findall(r"[\w./-]+", check)}


def _has(paths: list[str], place: str) -> bool:
    """Whether one of the paths is this file, or is in this folder."""
    return any(f"{path}/".startswith(f"{place}/") for path in paths)


def _folders(*paths: str) -> tuple[str, ...]:
    return tuple(map(posixpath.dirname, paths))

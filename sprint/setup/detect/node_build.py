"""Whether a Node package must be built: because it has no tests, or because they use its output."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sprint.setup.detect.manifests import (
    is_ignored,
    json_object,
    own_files,
    scripts_of,
    subfolders,
    table,
    text,
)
from sprint.system.patterns import regex
from sprint.system.process import cannot_fail

_TEST_SCRIPTS = ("test", "test:unit")
_NO_TESTS = regex(r"no test specified|^echo [^&;|]*(?:&&|;) ?exit \d$")
_BUILD_SCRIPTS = ("build", "compile")
_USUAL_OUTPUTS = ("dist", "build", "lib", "out")
_ENTRY_POINTS = ("main", "module", "exports", "bin")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies")
_TEST_FILE = regex(r"(?:^|[/._-])(?:tests?|specs?|e2e|cy)(?:[/._-].*)?\.[cm]?[jt]sx?$")
_RUNS_SCRIPT = regex(r"\b(?:npm|pnpm|yarn|bun)(?: run)?(?: -[\w-]+)* ([\w:-]+)")
_IS_NO_CHECK = regex(r"^(?:echo [^&;|]*)?$|--watch(?!=false)")  # does nothing, or never ends
_BUILDS_ITSELF = regex(r"\b(?:turbo|nx|wireit)\b")
_IMPORTS_PACKAGE = r"(?:\.\./)*\.\./?|\./?"
_MAX_TEST_FILES = 500
_MAX_MEMBERS = 200


def needed(
    folder: Path, top: Path, root: Path, has_tests: bool, runs_pretest: bool
) -> tuple[Path, str]:
    """Return the folder and the name of the script to run before the tests. It may be empty.

    A workspace is built from its top if it can be, since that knows the order of its packages.
    """
    members = _members(top) if is_workspace(top) else []
    where = top if members and _build_script(top) else folder
    if not (script := _build_script(where)):
        return folder, ""
    if not has_tests:
        return where, script if _build_script(folder) else ""
    if _tests_build(folder, runs_pretest):
        return folder, ""
    if folder == top:  # its tests are those of all its packages
        tested, importers = [folder, *members], [folder, *members]
    else:
        tested, importers = [folder], [folder] if where == top else members
    built = members if where == top else [folder]
    is_needed = any(_uses_output(each, root) for each in tested)
    is_needed = is_needed or any(_is_used(each, importers, root) for each in built)
    return where, script if is_needed else ""


def is_workspace(folder: Path) -> bool:
    has_file = any((folder / name).exists() for name in ("pnpm-workspace.yaml", "lerna.json"))
    return has_file or "workspaces" in json_object(folder / "package.json")


def test_script(folder: Path) -> str:
    """Return the name of the script that runs the tests, if there is one that can fail."""
    lines = {name: scripts_of(folder).get(name, "") for name in _TEST_SCRIPTS}
    usable = (
        name for name, line in lines.items() if not (cannot_fail(line) or _NO_TESTS.search(line))
    )
    return next(usable, "")


def awaits_first_test(folder: Path) -> bool:
    """Whether the package has a build, and no file that is named like a test."""
    return bool(_build_script(folder)) and not any(_test_files(folder))


def run_by_tests(folder: Path, runs_pretest: bool) -> set[str]:
    """Return the names of the scripts that must pass for the `test` script to pass."""
    scripts = scripts_of(folder)
    names = ["pretest", "test", "posttest"] if runs_pretest else ["test"]
    for name in names:
        steps = {step.strip() for step in scripts.get(name, "").split("&&")} - {""}
        called = {match[1] for step in steps if (match := _RUNS_SCRIPT.fullmatch(step))}
        called |= {each for each, line in scripts.items() if line in steps}
        names += called.difference(names)
    return set(names)


def _build_script(folder: Path) -> str:
    scripts = scripts_of(folder)
    names = (name for name in _BUILD_SCRIPTS if not _IS_NO_CHECK.search(scripts.get(name, "")))
    return next(names, "")


def _members(top: Path) -> list[Path]:
    """Return the packages that are one or two folders down."""
    folders = (each for group in subfolders(top) for each in (group, *subfolders(group)))
    return [*islice((each for each in folders if (each / "package.json").exists()), _MAX_MEMBERS)]


def _test_scripts(folder: Path, first: list[str]) -> dict[str, str]:
    """Return these scripts, and those that they run."""
    scripts, names = scripts_of(folder), [*first]
    for name in names:
        names += [each for each in _RUNS_SCRIPT.findall(scripts.get(name, "")) if each not in names]
    return {name: scripts[name] for name in names if name in scripts}


def _tests_build(folder: Path, runs_pretest: bool) -> bool:
    """Whether the `test` script sees to the build itself."""
    name = test_script(folder)
    lines = _test_scripts(folder, [name, f"pre{name}"] if runs_pretest else [name]).values()
    steps = {step.strip() for line in lines for step in (line, *line.split("&&"))}
    build = scripts_of(folder).get(_build_script(folder))
    return build in steps or any(map(_BUILDS_ITSELF.search, lines))


def _is_used(package: Path, by: list[Path], root: Path) -> bool:
    """Whether one of these packages depends on this one, which they can import only once built."""
    name = json_object(package / "package.json").get("name")
    if not (isinstance(name, str) and _built_entries(package, root)):
        return False
    manifests = (json_object(each / "package.json") for each in by)
    return any(name in table(manifest, key) for manifest in manifests for key in _DEPENDENCIES)


def _uses_output(folder: Path, root: Path) -> bool:
    """Whether the tests or their script name something that only the build makes."""
    entries, manifest = _built_entries(folder, root), json_object(folder / "package.json")
    names = "|".join(map(re.escape, entries | _output_folders(folder, root)))
    if re.search(rf"[\s/'\"=](?:{names})(?:[\s/'\"]|$)", " ".join(_script_arguments(folder))):
        return True
    forms = [rf"(?:\.\.?/|['\"`])(?:{names})[/'\"`]"]
    if entries:
        own_name = re.escape(str(manifest.get("name")))
        imports = r"\b(?:from|import|require)\s*\(?\s*"
        forms.append(rf"{imports}['\"](?:{_IMPORTS_PACKAGE}|{own_name}(?:/[^'\"]*)?)['\"]")
    for program in _paths(manifest.get("bin")):
        if re.search(forms[0], text(folder / program)):  # a launcher of the built code
            forms.append(re.escape(posixpath.basename(program)))
    pattern = re.compile("|".join(forms))
    return any(pattern.search(text(file)) for file in _test_files(folder))


def _script_arguments(folder: Path) -> list[str]:
    lines = _test_scripts(folder, [test_script(folder)]).values()
    return [_RUNS_SCRIPT.sub("", line) for line in lines]


def _built_entries(folder: Path, root: Path) -> set[str]:
    """Return the first parts of the package's entry points that the build makes."""
    manifest = json_object(folder / "package.json")
    names = {path.partition("/")[0] for key in _ENTRY_POINTS for path in _paths(manifest.get(key))}
    missing = {name for name in names if "*" not in name and _is_missing(folder / name, root)}
    return missing | (names & _output_folders(folder, root))


def _output_folders(folder: Path, root: Path) -> set[str]:
    """Return `dist`, TypeScript's output folders, and the usual ones if git ignores them.

    Output that is committed counts too, since it does not have the change.
    """
    options = (table(json_object(x), "compilerOptions") for x in folder.glob("tsconfig*.json"))
    named = {path.partition("/")[0] for each in options for path in _paths(each.get("outDir"))}
    usual = {name for name in _USUAL_OUTPUTS if is_ignored(folder / name, root)}
    return usual | named | {"dist"}


def _is_missing(path: Path, root: Path) -> bool:
    """Node takes `index` for `index.js`."""
    exists = any(Path(f"{path}{ending}").exists() for ending in ("", ".js"))
    return not exists or is_ignored(path, root)


def _paths(value: object) -> Iterator[str]:
    """Yield each path inside the package that a field has, at any depth."""
    if isinstance(value, str) and re.fullmatch(r"[\w./*@-]{1,200}", value):
        path = posixpath.normpath(value)
        yield from [path] if path != "." and not path.startswith(("/", "..")) else []
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths(each)


def _test_files(folder: Path) -> Iterator[Path]:
    files = (x for x in own_files(folder) if _TEST_FILE.search(str(x.relative_to(folder))))
    return islice(files, _MAX_TEST_FILES)

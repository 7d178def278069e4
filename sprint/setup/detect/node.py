"""The tests, the build and the set-up of a Node project."""

from pathlib import Path
from typing import NamedTuple

from sprint.setup.detect import linters, make, node_build
from sprint.setup.detect.manifests import (
    Commands,
    is_ignored,
    json_object,
    scripts_of,
    table,
    text,
    upwards,
)
from sprint.system.patterns import regex


class _Manager(NamedTuple):
    program: str
    locks: tuple[str, ...]
    install: str
    install_without_lock: str  # which writes none, where it can

    def run(self, script: str) -> str:
        is_short = script == "test" and self.program != "bun"  # `bun test` is Bun's own runner
        return f"{self.program} test" if is_short else f"{self.program} run {script}"


_BUN_LOCKS = ("bun.lock", "bun.lockb")
_MANAGERS = {
    "pnpm": _Manager(
        "pnpm", ("pnpm-lock.yaml",), "pnpm install --frozen-lockfile", "pnpm install --no-lockfile"
    ),
    "yarn": _Manager(
        "yarn", ("yarn.lock",), "yarn install --frozen-lockfile", "yarn install --no-lockfile"
    ),
    "bun": _Manager("bun", _BUN_LOCKS, "bun install --frozen-lockfile", "bun install --no-save"),
    "npm": _Manager(
        "npm",
        ("package-lock.json", "npm-shrinkwrap.json"),
        "npm ci",
        "npm install --no-package-lock",
    ),
}
_YARN_2 = _Manager("yarn", ("yarn.lock",), "yarn install --immutable", "yarn install")
_WATCHES = regex(r"react-scripts|craco|--watch(?!=false)")
_EVEN_IF_NONE = "--passWithNoTests"
_FAILS_WITHOUT_TESTS = regex(r"(?:jest|vitest(?: run)?|(?:react-scripts|craco) test)")


def detect(folder: Path, root: Path) -> Commands | None:
    if not (folder / "package.json").is_file():
        return None
    top = _top(folder, root)
    manager, install = _manager(top, root)
    tests = _tests(folder, manager)
    has_tests = bool(tests) and not tests.endswith(_EVEN_IF_NONE)
    where, script = node_build.needed(folder, top, root, has_tests, runs_pretest=manager != _YARN_2)
    if not (tests or script or make.has_tests(folder)):
        return None
    runs_test = tests.removeprefix("CI=true ") == manager.run("test")
    covered = node_build.run_by_tests(folder, manager != _YARN_2) if runs_test else set()
    return Commands(
        verify=tests,
        setup=install,
        setup_folder=top,
        linters=linters.node(folder, manager.program, covered),
        build=script and manager.run(script),
        build_folder=where,
    )


def _tests(folder: Path, manager: _Manager) -> str:
    scripts = scripts_of(folder)
    if not (name := node_build.test_script(folder)):
        return ""
    script = scripts[name]
    with_options = manager.run(name) + " --" * (manager.program == "npm")
    if script.startswith("ng test"):
        return f"{with_options} --watch=false"
    if _WATCHES.search(script) and "test:ci" in scripts:
        return manager.run("test:ci")
    once = "CI=true " * bool(_WATCHES.search(script))
    if _FAILS_WITHOUT_TESTS.fullmatch(script) and node_build.awaits_first_test(folder):
        return f"{once}{with_options} {_EVEN_IF_NONE}"
    return once + manager.run(name)


def _top(folder: Path, root: Path) -> Path:
    """Return where to install: at the package's own lock file, or else at its workspace."""
    for each in upwards(folder, root):
        is_another_package = each != folder and (each / "package.json").exists()
        if node_build.is_workspace(each) or (_locked_by(each) and not is_another_package):
            return each
    return folder


def _locked_by(folder: Path) -> list[str]:
    """Return the names of the managers that have a lock file here."""
    managers = _MANAGERS.items()
    return [name for name, each in managers if any((folder / x).exists() for x in each.locks)]


def _manager(top: Path, root: Path) -> tuple[_Manager, str]:
    """Return the package manager and its command to install. A workspace gets no ignored lock."""
    name, version = _named_manager(top, root)
    manager = _MANAGERS[name]
    is_yarn_2 = (top / ".yarnrc.yml").exists() or "\n__metadata:" in text(top / "yarn.lock")
    if name == "yarn" and (version.partition(".")[0] != "1" if version else is_yarn_2):
        manager = _YARN_2
    locks = (top / lock for lock in manager.locks)
    has_lock = any(lock.exists() and not is_ignored(lock, root) for lock in locks)
    return manager, manager.install if has_lock else manager.install_without_lock


def _named_manager(top: Path, root: Path) -> tuple[str, str]:
    """Return the name that the nearest manifest or lock file gives, and the version if known."""
    for folder in upwards(top, root):
        manifest = json_object(folder / "package.json")
        name, _, version = str(manifest.get("packageManager")).lstrip("^").partition("@")
        if name in _MANAGERS:
            return name, version
        names = [str(table(manifest, "devEngines", "packageManager").get("name"))]
        names += _locked_by(folder) + ["pnpm"] * (folder / "pnpm-workspace.yaml").exists()
        if name := next((each for each in names if each in _MANAGERS), ""):
            return name, ""
    return "npm", ""

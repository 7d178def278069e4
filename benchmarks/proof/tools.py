"""The programs that the projects need, and the caches that all cases share."""

import importlib.util
import shlex
import shutil
import subprocess
import sys

import platformdirs
from msgspec.structs import replace

from benchmarks.bench import Bench
from benchmarks.proof.case import HERE, PROJECTS

VITEST = "vitest@3.2.7"

_CACHE = platformdirs.user_cache_path("sprint-benchmarks")
_NODE_FOLDER = _CACHE / VITEST
_PROGRAMS = ("go", "make", "mv", "cp", "diff", "dirname")
_ENV = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "NO_COLOR": "1",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "GOCACHE": str(_CACHE / "go"),
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "CGO_ENABLED": "0",
}


def prepare(project):
    """Stop if a program that the project needs is missing. Vitest is installed, once."""
    advice = "install it, or name only the other projects"
    for program in PROJECTS[project].programs:
        if not shutil.which(program):
            raise SystemExit(f"The {project} cases need `{program}` on PATH; {advice}")
    if project == "pytest" and not importlib.util.find_spec("pytest"):
        raise SystemExit(f"The pytest cases need pytest in {sys.executable}; {advice}")
    if project == "vitest" and not (_NODE_FOLDER / "package-lock.json").exists():
        _NODE_FOLDER.mkdir(parents=True, exist_ok=True)
        if subprocess.run(["npm", "install", "--prefix", _NODE_FOLDER, VITEST]).returncode:
            raise SystemExit(f"npm could not install {VITEST} in {_NODE_FOLDER}; see its output")


def create_bench(folder):
    """Return a bench with these programs, whose HOME is the folder."""
    bench, programs = Bench.create(folder, None), folder / "bin"
    for name in _PROGRAMS:
        if found := shutil.which(name):
            (programs / name).symlink_to(found)
    (programs / "python3").unlink()  # the bench's link leads out of the environment with pytest
    _write_launcher(programs / "python3", sys.executable)
    _write_launcher(programs / "replace", sys.executable, "-IS", str(HERE / "replace.py"))
    # Node looks in every folder above a project, and the workspaces are below HOME too.
    (folder / "node_modules").symlink_to(_NODE_FOLDER / "node_modules")
    return replace(bench, env=bench.env | _ENV)


def _write_launcher(file, *argv):
    file.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
    file.chmod(0o755)

"""Guessing a project's agent, test command and set-up from what is there."""

import re
from pathlib import Path
from typing import NamedTuple

from sprint.backlog.model import Backlog

_PHASE = re.compile(r"\W*(?:(?:phase|stage|milestone|step|part|week)\s+\w{1,3}\b|\d+\.\s)", re.I)
_NODE_INSTALLS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun run", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}


class Commands(NamedTuple):
    verify: str = ""
    setup: str = ""


def commands(root: Path) -> Commands:
    verify, setup = _for_language(root)
    submodules = "git submodule update --init --recursive" * (root / ".gitmodules").exists()
    return Commands(verify, " && ".join(filter(None, (submodules, setup))))


def _for_language(root: Path) -> Commands:
    found = _python(root) or _node(root) or Commands()
    if found.verify:
        return found
    if (root / "Cargo.toml").exists():
        return Commands("cargo test")
    if (root / "go.mod").exists():
        return Commands("go test ./...")
    has_test_target = re.search(r"^test *:", _text(root / "Makefile"), re.MULTILINE)
    return Commands("make test" if has_test_target else "", found.setup)


def has_phases(backlog: Backlog) -> bool:
    headings = {heading for item in backlog.items if item.unfinished for heading in item.headings}
    return sum(bool(_PHASE.match(heading)) for heading in headings) > 1


def _python(root: Path) -> Commands | None:
    manifest = _text(root / "pyproject.toml")
    patterns = ("test_*.py", "test*/**/test_*.py", "test*/**/*_test.py", "[!.]*/test*/test_*.py")
    if "[tool.pytest" not in manifest and not any(next(root.glob(p), None) for p in patterns):
        return None
    if (root / "uv.lock").exists():
        return Commands("uv run pytest", "uv sync --frozen --all-extras")
    if (root / "poetry.lock").exists():
        return Commands("poetry run pytest", "poetry install")
    wanted = [f"-r {file.name}" for file in sorted(root.glob("requirements*.txt"))]
    if "[project]" in manifest or (root / "setup.py").exists():
        extras = ",".join(_test_groups(manifest, "project.optional-dependencies"))
        wanted.append(f"-e '.[{extras}]'" if extras else "-e .")
    groups = [f"--group {name}" for name in _test_groups(manifest, "dependency-groups")]
    if not (wanted or groups):
        return Commands("python3 -m pytest")
    install = f".venv/bin/pip install -q pytest {' '.join(wanted + groups)}"
    if groups:  # which the pip that comes with Python may not know yet
        install = f".venv/bin/pip install -q --upgrade pip && {install}"
    return Commands(".venv/bin/python -m pytest", f"python3 -m venv .venv && {install}")


def _test_groups(manifest: str, table: str) -> list[str]:
    body = manifest.partition(f"[{table}]")[2].partition("\n[")[0]
    return re.findall(r"^(dev|tests?|testing) *=", body, re.MULTILINE)


def _node(root: Path) -> Commands | None:
    manifest = _text(root / "package.json")
    if not re.search(r'"test"\s*:', manifest) or "no test specified" in manifest:
        return None
    locked = (tools for lock, tools in _NODE_INSTALLS.items() if (root / lock).exists())
    tool, install = next(locked, ("npm", "npm install --no-package-lock"))
    return Commands(f"{tool} test", install)


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""

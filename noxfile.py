"""`nox` lints, checks types and tests. `nox -s integration` and `nox -s bench` do the slow rest."""

import os
import shutil
import sys
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]

NOX = Path(__file__).resolve().parent / ".nox"
AGENTS = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
)
RALPHY = "ralphy-cli@4.7.2"
# More workers than a small machine has cores, since the longest tests mostly wait.
PARALLEL = ("-n", str(max(4, os.cpu_count() or 1)), "--dist", "worksteal")

_installed = False


@nox.session(venv_backend="none")
def lint(session: nox.Session) -> None:
    """Check style and formatting."""
    run_tool(session, "ruff", "check", ".")
    run_tool(session, "ruff", "format", "--check", ".")


@nox.session(venv_backend="none")
def types(session: nox.Session) -> None:
    """Check types."""
    run_tool(session, "mypy")


@nox.session(venv_backend="none")
def tests(session: nox.Session) -> None:
    """Run the quick tests, which need only git."""
    run_tool(session, "pytest", *PARALLEL, *session.posargs)


@nox.session(venv_backend="none")
def integration(session: nox.Session) -> None:
    """Run the kill sweeps, and test with real cron, agent CLIs and installs. Most needs root."""
    if programs := npm_install(session, "agents", *AGENTS):
        session.env["SPRINT_TEST_AGENTS"] = str(programs)
    run_tool(session, "pytest", "-m", "integration or slow", "-ra", *PARALLEL, *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure an ordinary install of sprint, beside ralphy where npm can fetch it."""
    session.install(".")
    programs = npm_install(session, "ralphy", RALPHY)
    peer = ["--ralphy", str(programs / "ralphy")] if programs else []
    session.run("python", "-m", "benchmarks", *peer, *session.posargs)
    if not session.posargs:
        session.run("python", "-m", "benchmarks.remote")


@nox.session(venv_backend="none")
def captures(session: nox.Session) -> None:
    """Make the README's pictures from the demo. Needs Chromium."""
    run_tool(session, "docs.capture")


def run_tool(session: nox.Session, *command: str) -> None:
    """Run a development tool in the one environment that the sessions share."""
    global _installed
    python = NOX / "dev" / "bin" / "python"
    if not _installed:
        session.run(sys.executable, "-m", "venv", NOX / "dev")
        session.run(python, "-m", "pip", "install", "-e", ".[dev]", "build", silent=True)
        _installed = True
    session.run(python, "-m", *command)


def npm_install(session: nox.Session, name: str, *packages: str) -> Path | None:
    """Install into a folder of our own. Returns where the programs are."""
    if not shutil.which("npm"):
        session.warn(f"npm is not on PATH, so this runs without {', '.join(packages)}")
        return None
    quiet = ("--no-audit", "--no-fund", "--no-update-notifier")
    command = ("npm", "install", "--prefix", NOX / name, "--save-exact", *quiet, *packages)
    session.run(*command, external=True, silent=True)
    return NOX / name / "node_modules" / ".bin"

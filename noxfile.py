"""`nox` lints, checks types and runs the quick tests. `nox --list` shows the other sessions."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]

CHECKOUT = Path(__file__).resolve().parent
NOX = CHECKOUT / ".nox"
NEWEST_PYTHON = "3.15"  # .ci/run installs it
AGENTS = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
)
GITHUB_SCHEMA = "@octokit/graphql-schema@16.0.0"  # for the fake GitHub
AXE = "axe-core@4.14.1"  # checks the report's page against WCAG
RALPHY = "ralphy-cli@4.7.2"
# More workers than a small machine has cores, since the longest tests mostly wait.
PARALLEL = ("-n", str(max(4, os.cpu_count() or 1)), "--dist", "worksteal")

_installed = False


@nox.session(venv_backend="none")
def lint(session: nox.Session) -> None:
    """Check style, formatting and which package imports which."""
    run_tool(session, "ruff", "check", ".")
    run_tool(session, "ruff", "format", "--check", ".")
    session.run(dev_programs(session) / "lint-imports")


@nox.session(venv_backend="none")
def types(session: nox.Session) -> None:
    """Check types."""
    run_tool(session, "mypy")


@nox.session(venv_backend="none")
def tests(session: nox.Session) -> None:
    """Run the quick tests, which need only git."""
    run_tool(session, "pytest", *PARALLEL, *session.posargs)


@nox.session
def lowest(session: nox.Session) -> None:
    """Run the quick tests with the lowest declared version of each direct dependency."""
    session.install("uv")
    install = ("uv", "pip", "install", "--resolution", "lowest-direct", "--upgrade")
    session.run_install(*install, "-e", ".[test]")
    session.run("pytest", *PARALLEL, *session.posargs)


@nox.session(venv_backend="none")
def newest(session: nox.Session) -> None:
    """Run the quick tests on the newest Python, which must be on PATH."""
    name = f"python{NEWEST_PYTHON}"
    if not shutil.which(name):
        session.error(f"{name} is not on PATH; install it, as .ci/run does with micromamba")
    python = NOX / "newest" / "bin" / "python"
    session.run(name, "-m", "venv", "--clear", NOX / "newest")
    session.run(python, "-m", "pip", "install", "-e", ".[test]", silent=True)
    session.run(python, "-m", "pytest", *PARALLEL, *session.posargs)


@nox.session
def coverage(session: nox.Session) -> None:
    """Measure the branch coverage of the quick tests and of the processes that they start."""
    session.install("-e", ".[test]", "coverage>=7.10")
    session.run("coverage", "erase")
    with measuring_every_process(session):
        session.run("pytest", *PARALLEL, *session.posargs)
    session.run("coverage", "combine", "--quiet")
    session.run("coverage", "html")
    session.run("coverage", "report")


@nox.session(venv_backend="none")
def integration(session: nox.Session) -> None:
    """Run the kill sweeps, and test with real cron, agent CLIs and installs. Most needs root."""
    if programs := npm_install(session, "agents", *AGENTS, GITHUB_SCHEMA, AXE):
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
        session.run("python", "-m", "benchmarks.troubles")


@nox.session(venv_backend="none")
def captures(session: nox.Session) -> None:
    """Make the README's pictures from the demo. Needs Chromium."""
    run_tool(session, "docs.capture")


def run_tool(session: nox.Session, *command: str) -> None:
    """Run a development tool as a module."""
    session.run(dev_programs(session) / "python", "-m", *command)


def dev_programs(session: nox.Session) -> Path:
    """Install the one environment that most sessions share. Returns where its programs are."""
    global _installed
    programs = NOX / "dev" / "bin"
    if not _installed:
        session.run(sys.executable, "-m", "venv", NOX / "dev")
        install = ("-m", "pip", "install", "-e", ".[dev]", "build")
        session.run(programs / "python", *install, silent=True)
        _installed = True
    return programs


@contextmanager
def measuring_every_process(session: nox.Session) -> Iterator[None]:
    """The tests clear the environment, so a .pth file starts coverage in each Python process."""
    (packages,) = Path(session.virtualenv.location).glob("lib/python*/site-packages")
    env = {
        "COVERAGE_PROCESS_START": str(CHECKOUT / "pyproject.toml"),
        "SPRINT_CHECKOUT": str(CHECKOUT),
    }
    hook = packages / "start_coverage.pth"
    hook.write_text(
        f"import coverage, os; os.environ.update({env!a}); coverage.process_startup()\n"
    )
    try:
        yield
    finally:
        hook.unlink()


def npm_install(session: nox.Session, name: str, *packages: str) -> Path | None:
    """Install into a folder of our own. Returns where the programs are."""
    if not shutil.which("npm"):
        session.warn(f"npm is not on PATH, so this runs without {', '.join(packages)}")
        return None
    quiet = ("--no-audit", "--no-fund", "--no-update-notifier")
    command = ("npm", "install", "--prefix", NOX / name, "--save-exact", *quiet, *packages)
    session.run(*command, external=True, silent=True)
    return NOX / name / "node_modules" / ".bin"

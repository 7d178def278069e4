"""`nox` lints, checks types and runs the quick tests. `nox --list` shows the other sessions."""

import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types_and_tests"]
nox.options.error_on_missing_interpreters = True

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
NPM_PACKAGES = (*AGENTS, GITHUB_SCHEMA, AXE)
RALPHY = "ralphy-cli@4.7.2"
KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # many containers switch it off
SWEEPS = "slow or hypothesis"  # Hypothesis gives each property test that marker
ALL_EXAMPLES = {"SPRINT_TEST_ALL_EXAMPLES": "1"}
# What `lowest` and `newest` run. They check that it imports every declared dependency.
SAMPLE = (
    "tests/agents/test_acp.py",
    "tests/backlog",
    "tests/cli/test_cli.py",
    "tests/cli/test_cron_commands.py::test_create_list_and_delete",
    "tests/cli/test_mcp.py",
    "tests/cli/test_watching.py",
    "tests/firing/test_gate.py",
    "tests/fleet",
    "tests/notify",
    "tests/report/test_report_markdown.py",
    "tests/schedule/test_expression.py",
    "tests/system/test_processes.py::test_children_end_with_the_firing",
    "tests/system/test_processes.py::test_the_next_firing_stops_the_orphan_and_keeps_its_work",
    "tests/export/test_export.py::test_secrets_go_by_name",
    "tests/test_api.py",
    "tests/web",
)
# More workers than a small machine has cores, since some tests mostly wait.
PARALLEL = ("-n", str(max(4, os.cpu_count() or 1)), "--dist", "worksteal")
# Hands out tests in their order, which starts with those that wait for minutes.
PARALLEL_IN_ORDER = ("-n", str(max(6, os.cpu_count() or 1)), "--maxschedchunk", "1")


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


@nox.session(venv_backend="none")
def types_and_tests(session: nox.Session) -> None:
    """Check types and run the quick tests side by side, since mypy uses only one core."""
    python = dev_programs(session) / "python"
    with ThreadPoolExecutor() as threads:
        typed = threads.submit(session.run, python, "-m", "mypy", env=KEEP_BYTECODE, silent=True)
        # This compiles the tests once, where each worker would compile them all.
        session.run(python, "-m", "pytest", "--collect-only", "-qq", env=KEEP_BYTECODE, silent=True)
        tests(session)
    if printed := typed.result():
        session.log(printed.strip())


@nox.session(venv_backend="none")
def sweeps(session: nox.Session) -> None:
    """Run the slow tests, and the property tests with all their examples. They need only git."""
    session.env.update(ALL_EXAMPLES)
    run_tool(session, "pytest", "-m", SWEEPS, *PARALLEL, *session.posargs)


@nox.session
def lowest(session: nox.Session) -> None:
    """Run a sample of the tests with the lowest declared version of each direct dependency."""
    uv_install(session, "--resolution", "lowest-direct", "--upgrade", "-e", ".[test]")
    run_sample(session)


@nox.session(python=NEWEST_PYTHON, download_python="never")
def newest(session: nox.Session) -> None:
    """Run a sample of the tests on the newest Python, which must be on PATH."""
    uv_install(session, "-e", ".[test]")
    run_sample(session)


@nox.session
def coverage(session: nox.Session) -> None:
    """Measure the branch coverage of the quick tests and of the processes that they start."""
    session.install("-e", ".[test]", "coverage>=7.10")
    session.run("coverage", "erase")
    with in_every_process(session, starting_coverage()):
        session.run("pytest", *PARALLEL, *session.posargs)
    session.run("coverage", "combine", "--quiet")
    session.run("coverage", "html")
    session.run("coverage", "report")


@nox.session(venv_backend="none")
def npm(session: nox.Session) -> None:
    """Install the npm packages that `integration` needs, ahead of it."""
    npm_install(session, "agents", *NPM_PACKAGES)


@nox.session(venv_backend="none")
def integration(session: nox.Session) -> None:
    """Run the kill sweeps, and test with real cron, agent CLIs and installs. Most needs root."""
    if programs := npm_install(session, "agents", *NPM_PACKAGES):
        session.env["SPRINT_TEST_AGENTS"] = str(programs)
    session.env.update(ALL_EXAMPLES)
    chosen = ("-m", f"integration or {SWEEPS}")
    run_tool(session, "pytest", *chosen, "-ra", *PARALLEL_IN_ORDER, *session.posargs)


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
        session.install(".[web]", "playwright")
        session.run("python", "-m", "benchmarks.web")


@nox.session(venv_backend="none")
def captures(session: nox.Session) -> None:
    """Make the README's pictures from the demo. Needs Chromium."""
    run_tool(session, "docs.capture")


@nox.session(venv_backend="none")
def reference(session: nox.Session) -> None:
    """Generate the reference of commands and the JSON Schema for sprint.toml."""
    run_tool(session, "docs.generate")


def run_tool(session: nox.Session, *command: str) -> None:
    """Run a development tool as a module."""
    session.run(dev_programs(session) / "python", "-m", *command, env=KEEP_BYTECODE)


def dev_programs(session: nox.Session) -> Path:
    """Install the environment that most sessions share, and return where its programs are.

    It is installed again only when `pyproject.toml` or the interpreter has changed.
    """
    programs, stamp = NOX / "dev" / "bin", NOX / "dev" / "installed-from"
    recipe = f"{CHECKOUT}\n{sys.version}\n{(CHECKOUT / 'pyproject.toml').read_text()}"
    if not stamp.exists() or stamp.read_text() != recipe:
        session.run_install(sys.executable, "-m", "venv", "--clear", NOX / "dev")
        install = ("-m", "pip", "install", "-e", ".[dev]", "build")
        session.run_install(programs / "python", *install, silent=True)
        stamp.write_text(recipe)
    return programs


def uv_install(session: nox.Session, *arguments: str) -> None:
    """Install with uv, which leaves it to the tests to compile the modules that they import."""
    session.install("uv")
    session.run_install("uv", "pip", "install", "--quiet", *arguments)


def run_sample(session: nox.Session) -> None:
    """Run the sample, or the tests that were named, with every command in a fresh interpreter."""
    env = KEEP_BYTECODE | {"SPRINT_TEST_NO_FORK": "1"}
    if session.posargs:
        session.run("pytest", *PARALLEL, *session.posargs, env=env)
        return
    imported = Path(session.virtualenv.location) / "imported"
    imported.write_text("")
    with in_every_process(session, noting_imports(imported)):
        session.run("pytest", *PARALLEL, *SAMPLE, env=env)
    session.run("python", "-m", "tests.support.dependencies", imported)


@contextmanager
def in_every_process(session: nox.Session, code: str) -> Iterator[None]:
    """Run this code as each Python starts. The tests clear the environment, so a .pth file does."""
    (packages,) = Path(session.virtualenv.location).glob("lib/python*/site-packages")
    hook = packages / "sprint_tests.pth"
    hook.write_text(f"import sys; exec({code!a}, {{}})\n")
    try:
        yield
    finally:
        hook.unlink()


def starting_coverage() -> str:
    """Code that starts to measure coverage."""
    env = {
        "COVERAGE_PROCESS_START": str(CHECKOUT / "pyproject.toml"),
        "SPRINT_CHECKOUT": str(CHECKOUT),
    }
    return f"import coverage, os; os.environ.update({env!a}); coverage.process_startup()"


def noting_imports(file: Path) -> str:
    """Code that adds the names of the imported modules to the file as the process exits."""
    return f"""
import atexit, sys

@atexit.register
def note():
    with open({str(file)!a}, "a") as file:
        file.write("".join(f" {{name}} " for name in list(sys.modules) if "." not in name))
"""


def npm_install(session: nox.Session, name: str, *packages: str) -> Path | None:
    """Install into a folder of our own, unless it has them. Returns where the programs are."""
    if not shutil.which("npm"):
        session.warn(f"npm is not on PATH, so this runs without {', '.join(packages)}")
        return None
    stamp, recipe = NOX / name / "installed-from", " ".join(packages)
    if not stamp.exists() or stamp.read_text() != recipe:
        quiet = ("--no-audit", "--no-fund", "--no-update-notifier")
        command = ("npm", "install", "--prefix", NOX / name, "--save-exact", *quiet, *packages)
        session.run_install(*command, external=True, silent=True)
        stamp.write_text(recipe)
    return NOX / name / "node_modules" / ".bin"

"""Every test gets a HOME and a PATH of its own, so none can reach a real agent or crontab."""

import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repo import Repo, write_program
from tests.support.stopwatch import Stopwatch
from tests.support.web import Web

TOOLS = (
    "git sh cat cp mv rm ln ls mkdir touch chmod sleep env grep sed head tr wc yes dirname "
    "basename uname ssh-keygen"
)
KILLER = Path(__file__).parent / "support/killer.py"
INTEGRATION = Path(__file__).parent / "integration"
OUTER_ENVIRONMENT = dict(os.environ)
IN_MEMORY, LEAST_FREE_BYTES = Path("/dev/shm"), 2_000_000_000
GIT_CONFIG = """[user]
name = Tester
email = tester@example.invalid
[maintenance]
auto = false
"""
FAKE_CRONTAB = """
table="$HOME/crontab"
case "$1" in
  -l) [ -f "$table" ] || { echo "no crontab for tester" >&2; exit 1; }; cat "$table" ;;
  -) [ ! -f "$HOME/crontab-refuses" ] || { echo "permission denied" >&2; exit 1; }
     cat > "$table" ;;
  *) exit 2 ;;
esac
"""


def is_quick(config):
    return config.option.markexpr.startswith("not integration and")


def suits_tests(folder):
    """Whether it has room and can hold programs. In a container, /dev/shm often fails both."""
    if sys.platform != "linux" or not os.access(folder, os.W_OK):
        return False
    allows_programs = not os.statvfs(folder).f_flag & os.ST_NOEXEC
    return allows_programs and shutil.disk_usage(folder).free > LEAST_FREE_BYTES


def pytest_configure(config):
    """Keep a quick run's files in memory, where a sync costs nothing, unless TMPDIR is set."""
    if is_quick(config) and "TMPDIR" not in os.environ and suits_tests(IN_MEMORY):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(IN_MEMORY))


def pytest_ignore_collect(collection_path, config):
    """Leave out the integration tests' folder from a quick run, which spares its imports."""
    return True if is_quick(config) and collection_path == INTEGRATION else None


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through all that the tests have imported


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    for name in TOOLS.split():
        if found := shutil.which(name, path=OUTER_ENVIRONMENT["PATH"]):
            (folder / name).symlink_to(found)
    write_program(folder / "python3", f'exec "{sys.executable}" "$@"')
    write_program(folder / "crontab", FAKE_CRONTAB)
    return folder


def move_in(folder, tools, monkeypatch):
    """Make this folder the home directory, and clear the rest of the environment."""
    (folder / "bin").mkdir(parents=True)
    (folder / ".gitconfig").write_text(GIT_CONFIG)
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{folder / 'bin'}:{tools}")
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture(autouse=True)
def home(tmp_path, tools, monkeypatch):
    move_in(folder := tmp_path / "home", tools, monkeypatch)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture(scope="session")
def prepared_repository(tmp_path_factory, tools):
    """The folder that `repo` copies, which costs less than running git."""
    folder = tmp_path_factory.mktemp("prepared")
    with pytest.MonkeyPatch.context() as monkeypatch:
        move_in(folder / "home", tools, monkeypatch)
        return Repo.create(folder / "project").root


@pytest.fixture
def stopwatch(repo):
    """For firings in this process, two minutes pass once a command has written `~/pid`."""
    repo.stopwatch = Stopwatch()


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def kill(repo):
    """`kill("step 3 fire")` runs that command and kills it there. Returns its exit status."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, KILLER], cwd=repo.root, text=True, **pipes) as killer:

        def ask(line):
            print(line, file=killer.stdin, flush=True)
            return int(killer.stdout.readline())

        yield ask


@pytest.fixture
def repo(tmp_path, prepared_repository):
    repository = Repo(shutil.copytree(prepared_repository, tmp_path / "project"))
    yield repository
    repository.end_processes()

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
FAKE_CRONTAB = """
table="$HOME/crontab"
case "$1" in
  -l) [ -f "$table" ] || { echo "no crontab for tester" >&2; exit 1; }; cat "$table" ;;
  -) [ ! -f "$HOME/crontab-refuses" ] || { echo "permission denied" >&2; exit 1; }
     cat > "$table" ;;
  *) exit 2 ;;
esac
"""


def pytest_ignore_collect(collection_path, config):
    """Leave out the integration tests' folder from a quick run, which spares its imports."""
    is_quick = config.option.markexpr.startswith("not integration and")
    return True if is_quick and collection_path == INTEGRATION else None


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


@pytest.fixture(autouse=True)
def home(tmp_path, tools, monkeypatch):
    folder = tmp_path / "home"
    (folder / "bin").mkdir(parents=True)
    (folder / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.invalid\n")
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{folder / 'bin'}:{tools}")
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(tmp_path)
    return Path(folder)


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
def repo(tmp_path):
    repository = Repo.create(tmp_path / "project")
    yield repository
    repository.end_processes()

"""The user's own commands, paused in the checkout while a firing wants to land."""

import subprocess
from contextlib import contextmanager

from sprint.store.claims import claimed
from tests.support.repo import wait_file, wait_until

# For a hook or an editor. The gate runs hooks too, and must not pause.
PAUSE = f'[ -n "$SPRINT_FIRING" ] || {{ touch ~/paused; {wait_file("$HOME/go")}; }}'


@contextmanager
def paused(repo, *argv):
    """The command stays at `PAUSE` until the block ends, and must then succeed."""
    with subprocess.Popen(argv, cwd=repo.root, stdin=subprocess.DEVNULL) as command:
        try:
            wait_until((repo.home / "paused").exists)
            yield
        finally:
            (repo.home / "go").touch()
    assert command.returncode == 0


def wait_until_waiting(repo):
    stored = repo.stored_sprint()
    wait_until(lambda: any("waiting for your" in each.activity() for each in claimed(stored.repo)))

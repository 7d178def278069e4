"""Secrets reach only the agent, and are stored nowhere."""

import os
from datetime import timedelta

import pytest

from tests.support.repo import BUILD, boxes


def stored_bytes(repo):
    """All that sprint has written, in git and beside it."""
    history = repo.git(
        "cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)"
    )
    objects = [
        repo.git("cat-file", "-p", line.split()[0])
        for line in history.splitlines()
        if "tree" not in line
    ]
    state = [path.read_bytes() for path in (repo.root / ".git/sprint").rglob("*") if path.is_file()]
    return "".join(objects).encode() + b"".join(state) + repo.crontab


@pytest.mark.parametrize("source", ["command", "environment", "dotenv"])
def test_known_secrets_are_stored_nowhere(repo, home, monkeypatch, source):
    secret = "sk-" + os.urandom(12).hex()
    (home / "vault").write_text(f"{secret}\n")
    repo.write(".env", f'export API_KEY="{secret}"\n')
    if source == "environment":
        monkeypatch.setenv("API_KEY", secret)
    settings = {
        "command": {"credentials": {"API_KEY": "cat ~/vault"}},
        "dotenv": {"copy": [".env"]},
    }
    script = f"""
        [ ! -f .env ] || . ./.env
        echo "out $API_KEY"; {BUILD}
        case "$SPRINT_ITEM" in
          a) printf '{{"summary": "said %s", "notes": "%s"}}' $API_KEY $API_KEY >$SPRINT_OUTCOME ;;
          b) printf '{{"status": "blocked", "question": "%s?"}}' $API_KEY >$SPRINT_OUTCOME ;;
          c) echo "key = $API_KEY" > config ;;
        esac"""
    repo.set_up(boxes("a", "b", "c"), script, attempts=1, **settings.get(source, {}))
    assert repo.drain() == ["landed", "parked", "parked"]
    assert "holds a secret: API_KEY in config" in repo.read() and "said [secret]" in repo.git("log")
    assert secret.encode() not in stored_bytes(repo)


def test_credentials_reach_only_the_agent_and_a_locked_vault_holds(repo, home):
    repo.set_up(
        boxes("a"),
        f'test "$KEY" = sesame && {BUILD}',
        verify='test -z "$KEY"',
        credentials={"KEY": "cat ~/vault"},
    )
    assert "`credentials` command for KEY exited 1" in repo.fire().reason
    (home / "vault").write_text("sesame\n")
    repo.later = timedelta(hours=1)
    assert (repo.drain(), len(repo.prompts)) == (["landed"], 1)

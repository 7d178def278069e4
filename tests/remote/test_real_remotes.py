"""Remotes, forges and tools as they really behave."""

import shutil
from datetime import timedelta

import pytest

from sprint.notify.heartbeat import pinging
from sprint.schedule.crontab import Crontab
from sprint.schedule.protocol import Job
from tests.support.marks import slow
from tests.support.remote import Remote
from tests.support.repo import boxes, write_program


def test_a_commit_that_was_forced_off_the_remote_does_not_come_back(repo, home):
    origin, git = Remote(repo.set_up(boxes("a"))), shutil.which("git")
    repo.commit("Oops", {"secret": ""})
    repo.git("push", "-q", "origin", "main")
    drop = f'mkdir ~/dropped && "{git}" -C "{origin.root}" update-ref refs/heads/main main~1'
    script = f'case "$*" in *push*:refs/heads/main) {drop};; esac; exec "{git}" "$@"'
    write_program(home / "bin/git", script)
    assert repo.fire().outcome == "landed" and "secret" not in origin.git("ls-tree", "main")


def test_a_remote_that_was_rewritten_with_the_same_landings_is_no_hold(repo):
    origin = Remote(repo.set_up(boxes("a", "b")))
    repo.fire()
    repo.git("pull", "-q")
    other = origin.clone()
    origin.git("config", "receive.denyNonFastForwards", "false")
    other.git("commit", "-q", "--amend", "--no-edit", "--date=@100000000")
    other.git("push", "-q", "--force")
    assert (repo.drain(), origin.landed()) == (["landed"], ["a", "b"])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("git@work:o/r.git", "https://github.com/o/r.git"),
        slow("ssh://git@work:22/o/r", "https://github.com/o/r"),
        slow("https://forge.invalid/o/r", "https://forge.invalid/o/r"),
    ],
)
def test_gh_gets_the_real_host_and_a_branch_called_sprint_is_no_obstacle(repo, home, url, expected):
    origin = Remote(repo.set_up(boxes("a")))
    repo.configure(land="pr")
    origin.git("branch", "sprint", "main")
    repo.git("config", f"url.{repo.git('remote', 'get-url', 'origin')}.insteadOf", url)
    repo.git("remote", "set-url", "origin", url)
    write_program(home / "bin/ssh", '[ "$*" = "-G work" ] && echo hostname github.com')
    write_program(home / "bin/gh", '[ "$2" = list ] && echo [] || echo "$GH_REPO"')
    assert repo.fire().pull_request == expected and "sprint-work/" in origin.git("branch")


@pytest.mark.parametrize(
    ("program", "version", "status"),
    [("git", "2.30.2", "problem"), ("claude", "2.1.258", "problem"), ("codex", "0.9.0", "warning")],
)
def test_an_old_version_is_named(repo, home, program, version, status):
    real = f'exec {shutil.which("git")} "$@"' if program == "git" else ""
    repo.set_up(boxes("a"), agent="claude" if program == "git" else program)
    write_program(
        home / "bin" / program, f'case "$*" in *version) echo {version}; exit;; esac; {real}'
    )
    checks = repo.json("doctor", "--here", expect=None)["checks"]
    assert [check["status"] for check in checks if version in check["text"]] == [status]


def test_doctor_tries_codexs_own_sandbox(repo, home):
    write_program(
        home / "bin/codex", '[ "$1" != sandbox ] || { echo "bwrap: denied" >&2; exit 1; }'
    )
    said = repo.set_up(boxes("a"), agent="codex").sprint("doctor", "--here", expect=1).stdout
    assert "sandbox cannot start: bwrap: denied" in said


@pytest.mark.parametrize(
    ("written", "installed"),
    [
        ("0 9 * * 5-7", "0 9 * * 0,5,6"),
        ("0 9 */10 */6 *", "0 9 1,11,21,31 1,7 *"),
        ("*/5 * */10 * 1", "*/5 * */10 * 1"),
        ("0 9 * * 1-5", "0 9 * * 1-5"),
    ],
)
def test_days_are_written_as_every_cron_reads_them(written, installed):
    assert Crontab().render(Job("id", written, ("/x",), {})).startswith(f"{installed} /")


def test_busyboxs_missing_crontab_is_an_empty_one(home):
    error = "crontab: can't open 'me': No such file or directory"
    write_program(home / "bin/crontab", f'echo "{error}" >&2; exit 1')
    assert Crontab().installed() == []


def test_scheduled_runs_ping_once_a_minute(repo, web):
    stored = repo.set_up(boxes("a"), notify={"heartbeat": f"{web.url}/beat"}).stored_sprint()
    now = stored.clock()
    for minutes in (0, 0, 0, 1):
        stored.repo.clock = stored.clock = lambda minutes=minutes: now + timedelta(minutes=minutes)
        with pinging(stored):
            pass
    assert len(web.requests) == 4

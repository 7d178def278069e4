"""Notifications and the heartbeat, against a local HTTP server and stand-in programs."""

import json
from datetime import timedelta

from sprint.firing.context import Controls
from sprint.notify import outbox
from sprint.triggers.housekeeping import housekeeping
from tests.support.loops import crontab_times, tick
from tests.support.repo import BUILD, boxes, report, write_program


def apprise_url(web):
    return web.url.replace("http", "json") + "/hook"


def bodies(web):
    return [json.loads(body)["message"] for _, body in web.requests]


def sending(repo):
    """Send a block's messages as a command does, but with no pause before the second try."""
    return housekeeping(repo.stored_sprint(), Controls(), second_try=0)


def test_only_changes_of_state_are_sent_and_each_once(repo, web):
    agent = f"{BUILD}; [ $SPRINT_FIRING != 2 ] || {report(status='blocked', question='Which?')}"
    repo.set_up(boxes(*"abc"), agent, notify={"urls": [apprise_url(web)]})
    for _ in range(2):
        repo.sprint("run", expect=1)
    repo.sprint("retry", "b")
    for _ in range(2):
        repo.sprint("fire")
    assert [body.split(":")[0] for body in bodies(web)] == ["b is parked", "Stalled", "ALL CLEAR"]


def test_a_failed_delivery_fails_no_firing_and_is_retried_even_after_all_clear(repo, web, home):
    web.status = 500
    notify = {"url_command": f"echo {apprise_url(web)}", "command": "cat >> ~/told"}
    repo.set_up(boxes("a"), notify=notify).sprint("start")
    with sending(repo):
        tick(repo, "")
    assert [record.outcome for record in repo.firings()] == ["landed"] and repo.landed() == ["a"]
    with sending(repo):
        tick(repo, "sweep")
    assert list(crontab_times(repo)) == ["sweep"] and len(repo.messages("warning")) == 1
    web.status, web.requests = 200, []
    assert repo.cron_tick(part="sweep").returncode == 0
    assert (bodies(web), repo.crontab) == (["ALL CLEAR: 1 item done, 0 skipped"], b"")
    assert (home / "told").read_text().count("ALL CLEAR") == 1


def test_retries_end_after_a_day(repo):
    with sending(repo.set_up(boxes("a"), notify={"command": "false"})):
        repo.drain()
    assert repo.repository().state.notifications.get().undelivered and repo.crontab == b""
    repo.later = timedelta(days=1)
    outbox.flush(repo.repository(), second_try=0)
    assert repo.repository().state.notifications.get().undelivered == []


def test_the_desktop_gets_text_and_no_markup(repo, home):
    write_program(home / "bin/notify-send", 'printf "%s\\n" "$@" >> ~/shown')
    repo.set_up(boxes("a"), report(status="blocked", question="<b>$(id)</b> \\n?"))
    repo.sprint("fire", env={"DBUS_SESSION_BUS_ADDRESS": "unix:path=/nowhere"}, expect=1)
    assert "a is parked: &lt;b&gt;$(id)&lt;/b&gt; \\\\n? (firing 1)" in (home / "shown").read_text()


def test_the_heartbeat_marks_each_tick_even_an_idle_one_and_its_errors(repo, web):
    repo.set_up(boxes("a", "b"), "exit 1", notify={"heartbeat": f"{web.url}/key"}).sprint("start")
    assert repo.cron_tick().returncode == 1
    repo.sprint("pause")
    repo.sprint("fire")
    repo.sprint("fire")
    (repo.root / "backlog.md").unlink()
    (repo.root / ".git/sprint/last-pinged-run").unlink()  # as in a later minute
    repo.cron_tick()
    pings = [path.removeprefix("/key") for path, _ in web.requests]
    assert pings == ["/start", ""] * 3 + ["/start", "/fail"]


def test_a_heartbeat_that_is_refused_fails_no_firing(repo, web):
    web.status = 500
    repo.set_up(boxes("a"), notify={"heartbeat": web.url}).sprint("fire")
    assert (repo.landed(), len(web.requests)) == (["a"], 2)

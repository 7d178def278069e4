"""Loops take the backlog's road, and every one of them ends."""

from datetime import datetime, timedelta

import pytest

from sprint.system.errors import SprintError
from tests.support.loops import DONE, create, crontab_times, loops, outcomes, set_clock, tick
from tests.support.marks import slow
from tests.support.repo import boxes, report, wait_file, wait_for_pid, wait_until


@pytest.fixture
def repo(repo):
    return repo.set_up(boxes("a"), DONE)


def test_a_change_lands_through_the_gate_under_the_next_id(repo):
    repo.set_agent(f'echo "$SPRINT_FIRING" >> notes; {DONE}')
    repo.configure(verify='test "$SPRINT_FIRING" != 3 || ! grep 3 notes')
    loop = create(repo, name="tidy", every="1h", prompt="Tidy $(up) {{ 7*7 }}")
    repo.fire()
    for _ in range(3):
        tick(repo, loop.id, hours=1)
    assert repo.landings() == [(1, "a"), (2, "tidy"), (4, "tidy")]
    assert outcomes(repo)[2] == "failed" and "Tidy $(up) {{ 7*7 }}" in repo.prompts[1]
    repo.sprint("report", "--check")


def test_a_prompt_succeeds_only_through_its_outcome_file(repo):
    repo.set_agent("echo all done")
    tick(repo, create(repo, every="5m", prompt="Look").id)
    assert outcomes(repo) == ["failed"] and "wrote no status" in repo.messages("failed")[0]


def test_a_result_equal_to_the_last_is_not_announced_again(repo, home):
    loop = create(repo, name="deploy", every="5m", command='cat "$HOME/state"')
    for state in ("up", "up", "down", "down", "up"):
        (home / "state").write_text(state)
        tick(repo, loop.id, minutes=5)
    assert repo.messages("result") == ["deploy: up", "deploy: down", "deploy: up"]


def test_a_loop_expires_after_seven_days_with_one_last_firing(repo):
    loop = create(repo, every="1h", prompt="Look")
    for days in (6.9, 0.2, 0.1):
        tick(repo, loop.id, days=days)
    assert (outcomes(repo), loops(repo), repo.crontab) == (["done", "done"], [], b"")
    assert len(repo.messages("loop-ended")) == 1


def test_a_paused_loop_expires_too(repo):
    repo.set_agent(report(status="blocked", question="Which one?"))
    loop = create(repo, every="1h", prompt="Look")
    tick(repo, loop.id)
    tick(repo, loop.id, days=8)
    assert (outcomes(repo), loops(repo), repo.crontab) == (["parked"], [], b"")


@pytest.mark.parametrize(
    ("ending", "firings"),
    [
        ({"until": "150m"}, 2),
        ({"firings": 3}, 3),
        ({"until_command": 'test "$(wc -l < "$HOME/runs")" -ge 4'}, 4),
    ],
)
def test_each_off_condition_ends_the_loop_and_its_entry(repo, ending, firings):
    loop = create(repo, every="1h", command='echo >> "$HOME/runs"', **ending)
    for _ in range(6):
        tick(repo, loop.id, hours=1)
    assert (outcomes(repo), repo.crontab) == (["done"] * firings, b"")
    assert len(repo.messages("loop-ended")) == 1


def test_forever_outlasts_the_week(repo):
    loop = create(repo, every="1h", command="true", until="forever")
    tick(repo, loop.id, days=400)
    assert outcomes(repo) == ["done"] and loop.id in crontab_times(repo)


def test_an_off_condition_that_cannot_run_pauses_the_loop(repo):
    tick(repo, create(repo, every="1h", command="true", until_command="no-such-program").id)
    assert outcomes(repo) == [] and "until_command" in repo.messages("loop-paused")[0]


def test_a_one_shot_fires_once_however_late(repo):
    set_clock(repo, datetime.fromisoformat("2030-01-01T12:00:10").astimezone())
    create(repo, at="tomorrow 15:07", prompt="Call Ann", mode="remind")
    assert crontab_times(repo) == {"sweep": "0,7,15,30,45 * * * *"}
    tick(repo, "sweep", hours=27)
    assert outcomes(repo) == []
    for _ in range(2):
        tick(repo, "sweep", days=30)
    assert (repo.messages("reminder"), repo.crontab, repo.prompts) == (["Call Ann"], b"", [])


def test_a_one_shot_waits_out_a_hold(repo):
    repo.set_agent(f'[ "$SPRINT_FIRING" != 1 ] || exit 75; {DONE}')
    create(repo, at="1m", prompt="Look")
    for minutes in (1, 1, 5, 5):
        tick(repo, "sweep", minutes=minutes)
    assert (outcomes(repo), repo.crontab) == (["held", "done"], b"")


@pytest.mark.parametrize(("policy", "firings"), [("skip", 0), ("run", 1)])
def test_ticks_missed_in_sleep_are_skipped_or_run_once(repo, policy, firings):
    create(repo, cron="0 9 * * *", command="true", missed=policy)
    tick(repo, "sweep")
    assert outcomes(repo) == []
    set_clock(repo, (repo.stored_sprint().clock() + timedelta(days=3)).replace(hour=12))
    tick(repo, "sweep")
    tick(repo, "sweep", minutes=15)
    assert len(outcomes(repo)) == firings


@pytest.mark.parametrize(
    ("asked", "delay"),
    [(5, 60), slow(270, 270), (300, 270), slow(330, 270), slow(1200, 1200), (9e9, 3600)],
)
def test_a_wakeup_comes_when_the_agent_asked_within_bounds(repo, asked, delay):
    repo.set_agent(report(status="done", wake_in=asked, reason="the build is running"))
    create(repo, every="auto", prompt="Watch the build")
    tick(repo, "sweep")
    assert loops(repo)[0].due - repo.firings()[0].finished == timedelta(seconds=delay)
    assert "the build is running" in repo.sprint("status").stdout
    assert "at most 270 seconds" in repo.prompts[0] and "at least 1200" in repo.prompts[0]


def test_a_self_paced_loop_wakes_retries_after_a_failure_and_ends_when_done(repo):
    again = report(status="done", wake_in=1800)
    repo.set_agent(f"case $SPRINT_FIRING in 1) {again};; 2) exit 1;; *) {DONE};; esac")
    create(repo, every="auto", prompt="Watch")
    seen = []
    for minutes in (0, 28, 2, 8, 2, 60):
        tick(repo, "sweep", minutes=minutes)
        seen.append(len(repo.firings()))
    assert (seen, repo.crontab, loops(repo)) == ([1, 1, 2, 2, 3, 3], b"", [])


def test_a_wakeup_resumes_the_conversation_and_pays_only_for_itself(repo, home):
    result = '{"type":"result","session_id":"abc","total_cost_usd":\'$SPRINT_FIRING\'}'
    wake = report(status="done", wake_in=600)
    repo.set_agent(f"echo \"$PWD $*\" >> ~/argv; {wake}; echo '{result}'", "bin/claude")
    create(repo, every="auto", prompt="Watch", agent="claude")
    tick(repo, "sweep")
    tick(repo, "sweep", minutes=10)
    first, second = (home / "argv").read_text().splitlines()
    assert "--resume" not in first and "--resume abc" in second
    assert first.split()[0] == second.split()[0] and [r.usd for r in repo.firings()] == [1, 1]


def test_the_same_failure_pauses_the_loop_with_one_message_until_resume(repo):
    loop = create(repo, every="5m", command='echo "no route, try $SPRINT_FIRING"; exit 3')
    for _ in range(6):
        tick(repo, loop.id, minutes=5)
    assert (len(outcomes(repo)), len(repo.messages("loop-paused"))) == (3, 1)
    assert "is paused" in repo.sprint("doctor", expect=1).stdout
    repo.sprint("resume")
    tick(repo, loop.id)
    assert len(outcomes(repo)) == 4


def test_a_question_pauses_the_loop_and_the_answer_reaches_it(repo):
    repo.set_agent(report(status="blocked", question="Which host?"))
    loop = create(repo, name="deploy", every="5m", prompt="Look")
    tick(repo, loop.id)
    repo.sprint("retry", "deploy", "-m", "The staging one")
    tick(repo, loop.id)
    assert "Which host?" in repo.prompts[1] and "The staging one" in repo.prompts[1]


def test_loops_with_a_common_lock_take_turns_and_others_do_not_wait(repo, home):
    slow = f"echo $$ > ~/pid; {wait_file(home / 'go')}"
    first = create(repo, name="first", every="5m", command=slow, locks=("db",))
    second = create(repo, name="second", every="5m", command="true", locks=("db", "x"))
    free = create(repo, name="free", every="10m", command="true", locks=("x",))
    runner = repo.spawn("fire", "first")
    wait_for_pid(home / "pid")
    for loop in (first, second, second, free):
        tick(repo, loop.id)
    assert [r.item for r in repo.firings()] == ["first", "free"]
    (home / "go").touch()
    assert runner.wait(60) == 0
    assert [r.item for r in repo.firings()] == ["first", "free", "second"]
    assert "sweep" not in crontab_times(repo)


def test_a_killed_one_shot_is_recovered_and_fired_again(repo, home):
    create(repo, name="once", at="0.01s", command="[ -e ~/pid ] || { echo $$ > ~/pid; sleep 99; }")
    runner = repo.spawn("fire", "once")
    wait_for_pid(home / "pid")
    runner.kill()
    wait_until(lambda: runner.poll())
    assert "never reported" in repo.sprint("doctor", expect=1).stdout
    tick(repo, "sweep", minutes=1)
    tick(repo, "sweep", minutes=10)
    assert (outcomes(repo), repo.crontab) == (["crashed", "done"], b"")


def test_budgets_holds_and_time_outs_bind_loops_too(repo, stopwatch):
    repo.configure(budget={"day": {"firings": 1}})
    repo.set_agent("echo $$ > ~/pid; sleep 600")
    loop = create(repo, every="5m", prompt="Look", timeout="1m")
    for _ in range(3):
        tick(repo, loop.id)
    assert "timeout" in repo.firings()[0].reason
    assert (len(repo.prompts), len(repo.messages("hold"))) == (1, 1)


def test_split_mode_hands_a_new_result_to_the_delivery_command(repo, home):
    loop = create(repo, every="5m", prompt="Look", mode="split", deliver="cat >> ~/sent")
    tick(repo, loop.id)
    tick(repo, loop.id)
    assert ((home / "sent").read_text(), repo.messages("result")) == ("All is well.", [])


def test_a_bare_loop_reads_the_nearest_loop_md_afresh(repo, home):
    loop = create(repo, every="5m")
    tick(repo, loop.id)
    (home / ".config/sprint").mkdir(parents=True)
    (home / ".config/sprint/loop.md").write_text("The user's")
    tick(repo, loop.id)
    repo.write("loop.md", b"\xef\xbb\xbfThe project's\r\n")
    tick(repo, loop.id)
    wanted = ("Look after this project", "The user's", "```\nThe project's\n```")
    assert all(text in prompt for text, prompt in zip(wanted, repo.prompts, strict=True))
    repo.write("loop.md", "UTF-16".encode("utf-16"))
    with pytest.raises(SprintError, match="not UTF-8"):
        tick(repo, loop.id)


def test_loops_outlive_all_clear_and_a_missing_backlog(repo):
    repo.set_agent(f"date > made || echo > made; {DONE}")
    repo.sprint("start")
    loop = create(repo, every="5m", command="true")
    repo.cron_tick()
    assert repo.sentinel.exists() and list(crontab_times(repo)) == [loop.id]
    (repo.root / "backlog.md").unlink()
    assert repo.cron_tick(part=loop.id).returncode == 0 and outcomes(repo) == ["landed", "done"]


def test_sprint_disable_silences_everything(repo):
    repo.sprint("start")
    loop = create(repo, every="5m", command="true")
    before, off = repo.crontab, {"SPRINT_DISABLE": "1"}
    for arguments in ([], [loop.id], ["--scheduled", repo.root, loop.id]):
        assert repo.sprint("fire", *arguments, env=off).stdout == ""
    assert "SPRINT_DISABLE" in repo.sprint("run", "--wait", env=off, expect=1).stdout
    assert (outcomes(repo), repo.crontab) == ([], before)


def test_a_tick_that_meets_a_hold_fires_when_that_lifts(repo):
    repo.set_agent(f'[ "$SPRINT_FIRING" != 1 ] || exit 75; {DONE}')
    for name in ("first", "second"):
        tick(repo, create(repo, cron="0 9 * * *", prompt=name).id)
    tick(repo, "sweep", minutes=15)
    assert outcomes(repo) == ["held", "done", "done"] and not any(x.due for x in loops(repo))
    assert crontab_times(repo)["sweep"] == "*/15 * * * *"  # only to watch for missed runs


def test_a_missing_agent_pauses_its_loop_and_holds_nothing_else(repo):
    loop = create(repo, every="5m", prompt="Look", agent="codex")
    tick(repo, loop.id)
    tick(repo, loop.id)
    assert (len(repo.messages("loop-paused")), repo.messages("hold")) == (1, [])
    assert "`codex` is not on PATH" in repo.sprint("doctor", "--here", expect=1).stdout


def test_recovery_is_announced_and_a_long_result_is_cut(repo):
    loop = create(repo, name="up", every="5m", command="[ $SPRINT_FIRING != 2 ] && yes | head -99")
    for _ in range(4):
        tick(repo, loop.id)
    long, again = repo.messages("result")
    assert long.endswith("y\n[`sprint log 1` has the rest]") and again == "up works again"

"""Only an item's own failure is charged. All else holds the sprint, once, and lifts itself."""

from datetime import timedelta

import pytest

from tests.support.marks import slow
from tests.support.replays import SAMPLES, replay
from tests.support.repo import BUILD, boxes, report, write_program

FAIL_BAD = f'{BUILD}; case "$SPRINT_ITEM" in bad*) exit 1;; esac'


def attempts(repo):
    return [record.attempt for record in repo.firings()]


def test_an_item_that_always_fails_is_parked_and_the_rest_land(repo):
    repo.set_up(boxes("bad", "a", "b"), FAIL_BAD)
    for _ in range(20):
        repo.fire()
    assert [record.outcome for record in repo.firings()] == [
        "failed",
        "failed",
        "parked",
        "landed",
        "landed",
    ]
    assert (
        "- [ ] bad\n  - sprint: parked — 3 attempts failed; the last: the agent exited 1"
        in repo.read()
    )
    assert repo.json("status")["state"] == "stalled"
    assert not repo.sentinel.exists()
    assert repo.status == ""
    assert [message["kind"] for message in repo.json("inbox")["messages"]] == ["parked", "stalled"]


def test_a_question_parks_the_item_and_the_answer_reaches_the_next_agent(repo):
    repo.set_up(
        boxes("costs — spend per agent"), report(status="blocked", question="Which currency?")
    )
    assert repo.drain() == ["parked"]
    assert repo.read().endswith("  - sprint: parked — Which currency? (firing 1)\n")
    repo.sprint("retry", "costs", "-m", "Euros, $(always)")
    assert (repo.read(), repo.status) == (boxes("costs — spend per agent"), "")
    repo.set_agent(BUILD)
    assert repo.drain() == ["landed"]
    assert "Which currency?" in repo.prompts[1] and "Euros, $(always)" in repo.prompts[1]


def test_deleting_the_note_reopens_the_item_with_fresh_attempts(repo):
    repo.set_up(boxes("bad"), FAIL_BAD, attempts=2).drain()
    repo.write("backlog.md", boxes("bad"))
    assert (repo.drain(), attempts(repo)) == (["failed", "parked"], [1, 2, 1, 2])


@pytest.mark.parametrize(
    ("name", "message"),
    [("fed", "did you mean 'feed'"), ("old", "old is done"), ("twin", "(line 4)")],
)
def test_retry_says_when_it_cannot_tell_which_item(repo, name, message):
    repo.set_up("- [x] old\n" + boxes("feed", "twin one", "twin two"))
    assert message in repo.sprint("retry", name, expect=2).stderr


def test_three_items_out_of_attempts_in_a_row_hold_the_sprint(repo):
    repo.set_up(boxes("bad1", "bad2", "bad3", "a"), FAIL_BAD, attempts=1)
    assert "3 items in a row" in repo.sprint("run", "--wait", expect=1).stdout
    repo.later = timedelta(days=2)
    assert (repo.fire().state, len(repo.messages("hold"))) == ("held", 1)
    repo.sprint("resume")
    assert repo.drain() == ["landed"]


def test_a_denied_tool_call_is_named_with_the_setting_that_allows_it(repo):
    replay(repo, SAMPLES / "claude-denied.jsonl")
    reason = repo.set_up(boxes("a"), agent="claude").fire().reason
    assert "no change" in reason and "denied `Bash: echo hello" in reason and "`allow`" in reason


def test_a_usage_limit_costs_one_call_and_holds_until_its_reset(repo, home):
    reset = repo.set_up(boxes("a"), agent="claude", attempts=1).stored_sprint().clock() + timedelta(
        hours=4
    )
    sample = (SAMPLES / "claude-usage-limit.jsonl").read_text()
    (home / "limit").write_text(sample.replace("1798220313", str(int(reset.timestamp()))))
    replay(repo, home / "limit", 1)
    assert "held" in repo.sprint("fire").stdout
    status = repo.json("status")
    assert status["state"] == "held" and "5-hour limit" in status["hold"]["reason"]
    repo.later = timedelta(hours=3, minutes=58)
    assert repo.fire().hold.until == reset.replace(microsecond=0)
    repo.later = timedelta(hours=4)
    replay(repo, SAMPLES / "claude-success.jsonl", first=BUILD)
    assert (repo.drain(), attempts(repo), len(repo.messages("hold"))) == (["landed"], [1, 1], 1)


def test_a_summary_that_mentions_a_rate_limit_lands(repo, home):
    sample = (SAMPLES / "claude-success.jsonl").read_text()
    (home / "reply").write_text(
        sample.replace("Done.", "Handle 429 Too Many Requests and usage limit")
    )
    replay(repo, home / "reply", first=BUILD)
    assert repo.set_up(boxes("a"), agent="claude").drain() == ["landed"]
    assert repo.messages("hold") == []
    assert "Sprint-Cost-USD: 0.0112\nSprint-Tokens: 2480" in repo.git("log", "-1", "--format=%B")


def test_a_missing_login_is_one_message_and_parks_nothing(repo):
    replay(repo, SAMPLES / "claude-no-credentials.jsonl", 1)
    repo.set_up(boxes("a", "b"), agent="claude", attempts=1)
    assert (repo.drain(), repo.drain(), len(repo.prompts)) == (["held"], [], 1)
    for hours in (1, 2, 3):
        repo.later = timedelta(hours=hours)
        assert repo.drain() == ["held"]
    (message,) = repo.messages("hold")
    assert "Not logged in" in message and repo.read() == boxes("a", "b")


def test_an_outage_backs_off_up_to_an_hour(repo):
    replay(repo, SAMPLES / "claude-500.jsonl", 1)
    repo.set_up(boxes("a"), agent="claude")
    waits = []
    for _ in range(8):
        record, hold = repo.fire(), repo.fire().hold
        waits.append(round((hold.until - record.finished).total_seconds() / 60))
        repo.later += hold.until - record.finished
    assert (waits, len(repo.messages("hold"))) == ([1, 2, 4, 8, 16, 32, 60, 60], 1)


def test_a_missing_program_holds_without_a_firing_until_it_is_there(repo):
    assert "`claude` is not on PATH" in repo.set_up(boxes("a"), agent="claude").fire().reason
    replay(repo, SAMPLES / "claude-success.jsonl", first=BUILD)
    assert (repo.drain(), repo.landings()) == (["landed"], [(1, "a")])


def test_a_misspelt_command_holds_until_the_settings_change(repo):
    assert repo.set_up(boxes("a"), agent_command="no-such-agent").drain() == ["held"]
    repo.configure(agent_command=BUILD)
    assert repo.drain() == ["landed"]


@pytest.mark.parametrize("setting", ["verify", slow("setup")])
def test_a_red_branch_holds_and_charges_nothing(repo, setting):
    repo.set_up(boxes("a"), attempts=1, **{setting: "test -f fixed"})
    assert (repo.drain(), repo.drain()) == (["held"], [])
    assert f"`{setting}` exited 1" in repo.json("status")["hold"]["reason"]
    repo.commit("Still red")
    assert repo.drain() == ["held"]
    repo.commit("Fix", {"fixed": ""})
    assert (repo.drain(), len(repo.prompts), len(repo.messages("hold"))) == (["landed"], 1, 1)


def test_an_item_that_turns_a_red_branch_green_lands(repo):
    assert repo.set_up(boxes("a"), verify="test -f a.txt").drain() == ["landed"]


def test_a_hook_that_refuses_every_commit_is_not_the_items_fault(repo):
    repo.set_up(boxes("a"))
    write_program(repo.root / ".git/hooks/pre-commit", "exit 1")
    assert repo.drain() == ["held"]


def test_run_leaves_at_a_hold_unless_told_to_wait(repo, home):
    repo.set_up(boxes("a"), f'[ -e "$HOME/ready" ] || exit 75; {BUILD}')
    assert "held: command: not now" in repo.sprint("run", expect=1).stdout
    runner = repo.spawn("run", "--wait")
    assert runner.stdout.readline().startswith("waiting")
    (home / "ready").touch()
    repo.sprint("resume")
    assert (runner.wait(60), repo.landed()) == (0, ["a"])


def test_pause_stops_new_firings_until_resume(repo):
    repo.set_up(boxes("a")).sprint("pause")
    assert (repo.fire().state, repo.json("status")["state"]) == ("paused", "paused")
    repo.sprint("resume")
    assert repo.drain() == ["landed"]


def profiles(repo, **scripts):
    return {name: {"command": repo.set_agent(script, name)} for name, script in scripts.items()}


def agents_used(repo):
    return [record.agent for record in repo.firings()]


def test_an_item_names_its_agent_and_the_last_attempt_gets_the_strong_one(repo):
    backlog = "- [ ] a\n  - agent: `careful`\n- [ ] b\n- [ ] c\n  - agent: `carefull`\n"
    agents = profiles(repo, careful=BUILD, strong=BUILD)
    repo.set_up(backlog, "exit 1", agents=agents, last_attempt="strong").drain()
    assert agents_used(repo) == ["careful", "command", "command", "strong"]
    assert "No agent is called 'carefull'; did you mean 'careful'?" in repo.read()


def test_the_fallback_stands_in_only_during_a_limit(repo):
    repo.set_up(
        boxes("a", "b", "c"), "exit 75", agents=profiles(repo, spare=BUILD), fallback="spare"
    )
    assert [repo.fire().outcome for _ in range(3)] == ["held", "landed", "landed"]
    repo.later = timedelta(minutes=6)
    repo.set_agent(BUILD)
    repo.drain()
    assert agents_used(repo) == ["command", "spare", "spare", "command"]
    assert (len(repo.messages("fallback")), repo.messages("hold")) == (1, [])


def test_the_sprint_holds_when_the_fallback_is_limited_too(repo):
    repo.set_up(boxes("a"), "exit 75", agents=profiles(repo, spare="exit 75"), fallback="spare")
    assert (repo.drain(), len(repo.messages("hold"))) == (["held", "held"], 1)


def test_a_profile_gives_model_arguments_and_a_wrapper(repo, home):
    replay(
        repo, SAMPLES / "claude-success.jsonl", first='echo "$BOX $CLAUDE_CODE_DISABLE_CRON" > seen'
    )
    profile = {
        "kind": "claude",
        "model": "opus",
        "args": ["--effort", "max"],
        "wrap": ["env", "BOX=yes"],
    }
    verify = "true 'a && b' && true 2>&1 | cat"
    repo.set_up(
        boxes("a"), agent="big", agents={"big": profile}, verify=verify, allow=["make", "WebFetch"]
    ).fire()
    argv = (home / "argv").read_text().splitlines()
    assert repo.read("seen") == "yes 1\n" and argv[-2:] == ["--effort", "max"] and "opus" in argv
    allowed = {
        "Bash(true 'a && b')",
        "Bash(true 2>&1 *)",
        "Bash(git diff *)",
        "Bash(make *)",
        "WebFetch",
    }
    assert (
        allowed < set(argv)
        and "acceptEdits" in argv
        and not any("git push" in word for word in argv)
    )


def test_full_permissions_lift_the_list(repo, home):
    replay(repo, SAMPLES / "claude-success.jsonl")
    repo.set_up(boxes("a"), agent="claude", permissions="full").fire()
    assert (home / "argv").read_text().endswith("--permission-mode\nbypassPermissions\n")


@pytest.mark.parametrize("limit", [{"usd": 1.0}, slow({"tokens": 200}), slow({"firings": 2})])
@pytest.mark.parametrize("scope", ["day", "sprint"])
def test_a_spent_budget_holds_and_only_a_days_renews(repo, scope, limit):
    repo.set_up(
        boxes("a", "b", "c"), f"{BUILD}; {report(usd=0.5, tokens=100)}", budget={scope: limit}
    )
    now = repo.stored_sprint().clock()
    repo.later = now.replace(hour=12) - now
    assert repo.drain() == ["landed", "landed"]
    (message,) = repo.messages("hold")
    assert f"budget.{scope}.{next(iter(limit))} is spent" in message
    repo.later += timedelta(days=1)
    assert repo.drain() == (["landed"] if scope == "day" else [])


def test_resume_counts_a_spent_budget_afresh(repo):
    assert repo.set_up(boxes("a", "b", "c"), budget={"sprint": {"firings": 1}}).drain() == [
        "landed"
    ]
    repo.sprint("resume")
    assert repo.drain() == ["landed"]


def test_an_item_that_has_spent_its_budget_is_parked(repo):
    script = f"{report(usd=0.6)}; {FAIL_BAD}"
    repo.set_up(boxes("bad", "a"), script, attempts=9, budget={"item": {"usd": 1}})
    assert repo.drain() == ["failed", "parked", "landed"]
    assert "budget.item.usd is spent (1.2 of 1.0)" in repo.read()


def test_claude_is_told_what_is_left_and_stopping_there_is_free(repo, home):
    replay(repo, SAMPLES / "claude-budget.jsonl", 1)
    repo.set_up(boxes("a"), agent="claude", attempts=1, budget={"sprint": {"usd": 0.001}})
    assert (repo.drain(), repo.fire().state, repo.read()) == (["cancelled"], "held", boxes("a"))
    assert "--max-budget-usd\n0.001\n" in (home / "argv").read_text()


def test_a_cost_that_is_not_reported_is_unknown(repo):
    assert "Cost: unknown" in repo.set_up(boxes("a")).sprint("run").stdout
    assert repo.json("log")["firings"][0]["usd"] is None
    assert "unknown" in repo.sprint("status").stdout


@pytest.mark.parametrize("where", ["inbox", "backlog"])
def test_followups_reach_the_backlog_only_when_let_in_and_never_breed(repo, where):
    outcome = r'{"followups": ["after-%s\\n  - check: `boom`"]}'
    script = f"""{BUILD}; printf '{outcome}' "$SPRINT_ITEM" > "$SPRINT_OUTCOME" """
    repo.set_up(boxes("a"), script, followups=where)
    assert repo.drain() == ["landed"] * (2 if where == "backlog" else 1)
    assert repo.messages("followup")[0] == "a proposes: after-a - check: `boom`"
    assert repo.read() == "- [x] a\n" + "- [x] after-a - check: `boom`\n" * (where == "backlog")

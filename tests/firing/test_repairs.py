"""What follows a red gate within one firing: a second run, a repair, and `prove`."""

import pytest

from tests.support.marks import slow
from tests.support.replays import SAMPLES, replay
from tests.support.repo import BUILD, boxes, report, wait_until, write_program

SUCCESS = SAMPLES / "claude-success.jsonl"
RED = "! ls bug || { echo FAILED test_cause; false; }"
FIX = f"echo >> ~/runs; if [ -e bug ]; then rm bug; else touch bug; {BUILD}; fi"
ONCE = "! mkdir ~/{0} 2>/dev/null || {{ echo FAILED test_{0}; false; }}".format


def runs(repo):
    return len((repo.home / "runs").read_text())


def test_a_flaky_command_runs_again_and_is_flagged(repo):
    repo.set_up(f"- [ ] a\n  - check: `{ONCE('b')}`\n", verify=ONCE("a"))
    record = repo.fire()
    assert record.outcome == "landed" and len(record.flags) == 2
    assert record.flags[0] == "flaky: `verify` exited 1, then passed: FAILED test_a"


def test_the_second_run_does_not_see_what_the_first_left(repo):
    repo.commit("Ignore", {".gitignore": "snapshot\n"})
    verify = "! ls a.txt || ls snapshot || { touch snapshot; false; }"
    assert repo.set_up(boxes("a"), verify=verify).fire().outcome == "failed"


def test_a_red_gate_goes_back_to_the_same_conversation(repo):
    resumed = SAMPLES / "claude-resume.jsonl"
    script = f'{FIX}; cat .git/sprint-logs/1.log > ~/log; [ -e bug ] || exec cat "{resumed}"'
    replay(repo, SUCCESS, first=f"{script}; {report(summary='The whole change')}")
    record = repo.set_up(boxes("a"), agent="claude", verify=RED).fire()
    assert (record.outcome, record.repairs, runs(repo)) == ("landed", ["`verify` exited 1"], 2)
    assert "--resume\n49ee5b3b" in (repo.home / "argv").read_text()
    assert "test_cause" in repo.prompts[0] and "# The item" not in repo.prompts[0]
    assert "test_cause" in (repo.home / "log").read_text()
    assert (record.summary, record.usd, record.tokens) == ("The whole change", 0.0224, 4960)
    assert "after `verify` exited 1" in repo.sprint("log", "1").stdout


def test_a_fresh_agent_repairs_if_the_conversation_is_gone(repo):
    gone = f'case "$*" in *--resume*) exec cat "{SAMPLES}/claude-resume-missing.jsonl";; esac'
    replay(repo, SUCCESS, first=f"{gone}; {FIX}")
    assert repo.set_up(boxes("a"), agent="claude", verify=RED).fire().outcome == "landed"
    assert "test_cause" in repo.prompts[0] and "# The item" in repo.prompts[0]


def test_a_conversation_is_not_resumed_in_another_folder(repo):
    loop = {"name": "look", "every": "auto", "prompt": "Look", "until": "forever"}
    replay(repo, SAMPLES / "codex-success.jsonl", first=report(wake_in=60), program="codex")
    repo.set_up("", agent="codex", loop=[loop]).sprint("cron", "sync")
    resumed = []
    for _ in range(3):
        repo.sprint("fire", "look")
        resumed.append("resume" in (repo.home / "argv").read_text().split())
        if len(resumed) == 2:
            repo.sprint("clean")
    assert resumed == [False, True, False]


@pytest.mark.parametrize("judge", ["check", slow("hook"), "review", slow("protect"), slow("setup")])
def test_each_objection_can_be_repaired(repo, judge):
    verdict = (
        f"if [ -e bug ]; then {report(status='rejected')}; else {report(status='approved')}; fi"
    )
    settings = {
        "review": {"review": "r", "agents": {"r": {"command": verdict}}},
        "protect": {"protect": ["bug"]},
        "setup": {"setup": f"ls >/dev/null; {RED}"},
    }.get(judge, {})
    backlog = boxes("a") + f"  - check: `{RED}`\n" * (judge == "check")
    repo.set_up(backlog, FIX, repairs=1, **settings)
    if judge == "hook":
        write_program(repo.root / ".git/hooks/pre-commit", RED)
    record = repo.fire()
    assert (record.outcome, len(record.repairs), repo.read("a.txt")) == ("landed", 1, "a\n")


@pytest.mark.parametrize(
    ("change", "budget", "expected"),
    [("echo >> bug", {}, 4), ("touch bug", {}, 2), ("echo >> bug", {"item": {"usd": 2}}, 2)],
)
def test_repairs_end_at_their_cap_at_no_change_and_at_the_budget(repo, change, budget, expected):
    script = f"echo >> ~/runs; {change}; {report(usd=1)}"
    record = repo.set_up(boxes("a"), script, verify=RED, repairs=3, budget=budget).fire()
    assert (runs(repo), record.usd, record.reason) == (expected, expected, "`verify` exited 1")


def test_a_red_branch_is_not_given_to_the_agent_to_repair(repo):
    assert repo.set_up(boxes("a"), FIX, verify="false", repairs=1).fire().outcome == "held"
    assert runs(repo) == 1


def test_a_repair_sees_the_newer_work_that_made_it_fail(repo):
    mine = 'touch "$REPO/new"; git -C "$REPO" add new; git -C "$REPO" commit -qm New'
    script = f"if [ -e new ]; then mv old adapted; else touch old; {mine}; fi"
    record = repo.set_up(boxes("a"), script, verify="! ls old new", repairs=1).fire()
    assert (record.outcome, repo.read("adapted")) == ("landed", "")


def test_a_repair_that_is_cut_off_is_kept_and_is_not_taken_for_finished(repo, home):
    script = (
        f"[ ! -e bug ] || {{ rm bug; touch half ~/in; sleep 60; }}; {BUILD}; ls half || touch bug"
    )
    runner = repo.set_up(boxes("a"), script, verify=RED, repairs=1, continue_work=True).spawn(
        "fire"
    )
    wait_until((home / "in").exists)
    runner.kill()
    runner.wait()
    assert (repo.drain(), len(repo.prompts), repo.read("half")) == (["landed"], 2, "")


@pytest.mark.parametrize(
    ("test", "is_flagged"), [("grep new README", False), ("grep hello README", True), ("", False)]
)
def test_prove_flags_tests_that_pass_without_the_change(repo, test, is_flagged):
    repo.commit("Test", {"tests/old.sh": "true"})
    script = "echo new >> README" + f"; echo '{test}' > tests/new.sh" * bool(test)
    verify = "for each in tests/*; do sh $each || exit; done"
    record = repo.set_up(boxes("a"), script, verify=verify, prove=True).fire()
    flag = "unproved: its tests pass without the change too: tests/new.sh"
    assert (record.flags, repo.read("README")) == ([flag] * is_flagged, "hello\nnew\n")


@pytest.mark.parametrize("before", [9 * 2**20 - 4, 9 * 2**20])  # the first spans two reads
def test_conflict_markers_are_found_in_a_file_too_large_for_gits_diff(repo, before):
    script = f"yes | head -c {before} > big; echo '<<<<<<< ours' >> big"
    assert "conflict markers in big" in repo.set_up(boxes("a"), script).fire().reason

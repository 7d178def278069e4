"""No ordinary trouble throws the agent's work away, and half a job is not called done."""

from datetime import timedelta

import pytest

from tests.support.marks import slow
from tests.support.remote import Remote
from tests.support.replays import SAMPLES, edited, events_of, replay
from tests.support.repo import BUILD, boxes, report, wait_until, write_program
from tests.support.stopwatch import TWO_MINUTES

STEP = "echo $SPRINT_FIRING > step$SPRINT_FIRING"
PARTIAL = report(status="partial", notes="the docs are left")
SUCCESS = SAMPLES / "claude-success.jsonl"


def first(script, otherwise="true"):
    return f"if [ $SPRINT_FIRING = 1 ]; then {script}; else {otherwise}; fi"


def steps(repo):
    return [name for name in repo.git("ls-tree", "--name-only", "main").split() if "step" in name]


@pytest.mark.parametrize(
    ("trouble", "attempt"),
    [("exit 1", 2), ("touch bug", 2), ("echo $$ > ~/pid; sleep 600", 2), ("exit 75", 1)],
)
def test_the_next_firing_goes_on_from_the_work(repo, stopwatch, trouble, attempt):
    script = f"git status --short > ~/seen; rm -f bug; {STEP}; {first(trouble)}"
    repo.set_up(boxes("a"), script, verify="! ls bug", timeout="1m", continue_work=True).fire()
    repo.later = timedelta(hours=1)
    repo.configure(timeout="1h")
    record = repo.fire()
    assert (record.attempt, record.continues, steps(repo)) == (attempt, 1, ["step1", "step2"])
    assert "?? step1" in (repo.home / "seen").read_text() and "already hold" in repo.prompts[1]


def test_the_work_of_a_killed_runner_is_continued(repo, home):
    script = f"{STEP}; {first('touch ~/in; sleep 60')}"
    runner = repo.set_up(boxes("a"), script, continue_work=True).spawn("fire")
    wait_until((home / "in").exists)
    runner.kill()
    runner.wait()
    assert (repo.drain(), steps(repo)) == (["landed"], ["step1", "step2"])


@pytest.mark.parametrize(
    ("agent", "files", "settings", "continues"),
    [
        slow("claude", {}, {}, True),
        slow("claude", {}, {"continue_work": False, "repairs": 0}, False),
        ("claude", {".sprint/prompts/item.md": "{{ item.source }} {{ diff }}"}, {}, False),
        ("command", {}, {}, False),
    ],
)
def test_a_shell_agent_or_a_custom_prompt_starts_clean(repo, agent, files, settings, continues):
    script = f"echo >> ~/runs; {STEP}; {first('touch bug', 'rm -f bug')}"
    replay(repo, SUCCESS, first=script)
    repo.commit("Prompt", files)
    settings |= {"agent": agent} if agent == "claude" else {}
    repo.set_up(boxes("a"), script, verify="! ls bug", **settings).drain()
    assert steps(repo) == ["step1"] * continues + ["step2"]
    assert (repo.home / "runs").read_text() == "\n" * (2 + continues)
    assert ("diff --git a/step1" in repo.prompts[1]) != continues


def test_a_conflict_is_handed_to_the_agent_with_its_markers(repo):
    mine = 'echo mine > "$REPO/README"; git -C "$REPO" commit -qam Mine'
    resolve = "cp README ~/seen; echo both > README"
    script = f"{STEP}; {first(f'echo agent > README; {mine}', resolve)}"
    assert repo.set_up(boxes("a"), script, continue_work=True, attempts=1).drain()[-1] == "landed"
    marked = "<<<<<<< the branch\nmine\n=======\nagent\n>>>>>>> this item\n"
    assert (repo.home / "seen").read_text() == marked and "```\nREADME\n```" in repo.prompts[1]
    assert (repo.read("README"), steps(repo)) == ("both\n", ["step1", "step2"])


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [
        ("echo x >> README", "git rm -q README"),
        slow("rm README", "echo x >> README"),
        ("echo x > new", "mkdir new; touch new/x"),
        slow("mkdir new; touch new/x", "echo x > new"),
        slow("mv README one", "mv README two"),
    ],
)
def test_a_conflict_that_has_no_markers_keeps_the_rest_of_the_work(repo, theirs, mine):
    commit = f'(cd "$REPO"; {mine}; git add -A; git commit -qm Mine)'
    repo.set_up(boxes("a"), f"{STEP}; {first(f'{theirs}; {commit}')}", continue_work=True).drain()
    assert steps(repo) == ["step1", "step2"] and "these files conflict" in repo.prompts[1]


def test_setup_sees_the_earlier_work_unless_that_breaks_it(repo):
    repo.commit("More", {".gitignore": "made\n", "install": "echo 0 > made"})
    plans = "1) echo 'echo 1 > made' > install; exit 1;; 2) echo false > install;; *) rm install;;"
    script = f"cat made >> ~/seen; {STEP}; case $SPRINT_FIRING in {plans} esac"
    repo.set_up(boxes("a"), script, setup="! ls install || sh install", continue_work=True).drain()
    assert (repo.home / "seen").read_text().split() == ["0", "1", "0"] and len(steps(repo)) == 3


@pytest.mark.parametrize(
    ("output", "landed"),
    [("same in 0.$$s at $PWD", ["step3"]), ("test_$SPRINT_FIRING", ["step1", "step2", "step3"])],
)
def test_after_two_equal_failures_the_next_try_starts_clean(repo, output, landed):
    verify = f'ls step3 || ! ls step* >/dev/null || {{ echo "{output}"; false; }}'
    repo.set_up(boxes("a"), STEP, verify=verify, continue_work=True).drain()
    assert steps(repo) == landed and "git show refs/sprint/work/2" in repo.prompts[2]
    assert ("another approach" in repo.prompts[2]) == (landed == ["step3"])


@pytest.mark.parametrize(("flags", "landed"), [((), ["step1", "step2"]), (("--fresh",), ["step2"])])
def test_retry_keeps_the_work_unless_it_is_fresh(repo, flags, landed):
    script = f"{STEP}; {first(report(status='blocked', question='Which?'))}"
    repo.set_up(boxes("a"), script, continue_work=True).fire()
    repo.sprint("retry", "a", *flags)
    assert (repo.drain(), steps(repo)) == (["landed"], landed)
    assert ("refs/sprint/work/1" in repo.prompts[1]) == (not flags)
    assert repo.git("show", "refs/sprint/work/1:step1") == "1"


def test_an_item_that_was_reworded_starts_clean(repo):
    repo.set_up(boxes("a"), f"{STEP}; {first('exit 1')}", continue_work=True).fire()
    repo.write("backlog.md", "- [ ] a\n  - Another way.\n")
    assert (repo.drain(), steps(repo)) == (["landed"], ["step2"])


def test_partial_work_goes_on_for_free_even_with_a_shell_agent(repo):
    repo.set_up(boxes("a"), f"{STEP}; [ $SPRINT_FIRING = 3 ] || {PARTIAL}", attempts=1)
    assert "partial" in repo.sprint("fire").stdout
    assert (repo.drain(), len(steps(repo))) == (["partial", "landed"], 3)
    assert "the docs are left" in repo.prompts[1]


@pytest.mark.parametrize("ending", [PARTIAL, slow(f"{report(usd=1)}; exit 75")])
def test_ten_unfinished_sittings_park_the_item(repo, ending):
    repo.set_up(boxes("a"), f"{STEP}; {ending}", attempts=1, continue_work=True)
    for hours in range(12):
        repo.later = timedelta(hours=2 * hours)
        repo.fire()
    assert len(repo.prompts) == 10 and "unfinished after 10 sittings" in repo.read()
    assert repo.git("show", "refs/sprint/work/10:step1") == "1"


@pytest.mark.parametrize(
    ("second", "outcome"),
    [
        slow(PARTIAL, "parked"),
        ("true", "parked"),
        (report(status="done"), "landed"),
        slow(report(status="already-done"), "landed"),
    ],
)
def test_partial_work_that_is_left_as_it_is_lands_only_on_the_agents_word(repo, second, outcome):
    repo.set_up(boxes("a"), first(f"{STEP}; {PARTIAL}", second), attempts=1)
    assert repo.drain() == ["partial", outcome]


def test_other_work_that_is_left_as_it_is_with_no_report_is_flagged(repo):
    repo.set_up(boxes("a"), first(f"{STEP}; exit 1"), continue_work=True).drain()
    assert "left the work of firing 1 as it was" in repo.firings()[1].flags[0]


def test_a_loop_goes_on_after_partial_and_starts_clean_after_a_failure(repo):
    plans = f"1) exit 1;; 2) {PARTIAL};; *) {report(status='done')};;"
    loop = {"name": "tidy", "cron": "0 9 * * *", "prompt": "Tidy", "firings": 2}
    script = f"{STEP}; case $SPRINT_FIRING in {plans} esac"
    repo.set_up("", script, loop=[loop], continue_work=True)
    for status in (1, 0, 0):
        repo.sprint("fire", "tidy", expect=status)
    assert steps(repo) == ["step2", "step3"]


def test_work_is_continued_in_another_clone(repo):
    origin = Remote(repo.set_up(boxes("a"), f"{STEP}; {first(PARTIAL)}"))
    assert repo.fire().outcome == "partial"
    assert origin.clone().fire().continues == 1 and origin.git("show", "main:step1") == "1"


def test_a_retrys_prompt_leads_to_the_cause(repo):
    noise = "yes 'test passed' | head -3000"
    verify = f"! ls a.txt || {{ {noise}; echo FAILED first; {noise}; echo middle; {noise}; "
    lock = "yes package | head -20000 > a.lock; yes data | head -20000 > big; echo small > z"
    said = report(summary="My summary", notes="My note")
    script = f"{lock}; {BUILD}; {said}; cat .git/sprint-logs/1.log > ~/log; true"
    repo.set_up(boxes("a"), script, verify=verify + "echo last; false; }", timeout="17m").fire()
    repo.fire()
    wanted = ("FAILED first", "\nlast\n", "My summary", "My note", "+small", "a.lock changed")
    assert [text for text in wanted if text not in repo.prompts[1]] == []
    assert ".git/sprint-logs/1.log" in repo.prompts[1] and len(repo.prompts[1]) < 80_000
    assert "\nmiddle\n" in (repo.home / "log").read_text()
    assert "after 17m" in repo.prompts[0] and "report `partial`" in repo.prompts[0]


def test_an_uncommitted_file_makes_only_its_item_wait(repo):
    repo.set_up(boxes("a", "b"), f"{BUILD}; [ $SPRINT_ITEM = b ] || echo agent >> README")
    repo.write("README", "mine\n")
    assert repo.drain() == ["held", "landed"]
    waiting = repo.json("list")["items"][0]
    assert waiting["state"] == "waiting" and "your uncommitted README" in waiting["reason"]
    repo.git("checkout", "README")
    assert (repo.drain(), len(repo.prompts)) == (["landed"], 2)


def test_an_uncommitted_file_in_a_loops_way_does_not_stop_the_backlog(repo):
    loop = {"name": "add", "cron": "0 9 * * *", "command": "echo x >> README", "until": "forever"}
    repo.set_up(boxes("a"), loop=[loop]).write("README", "mine\n")
    for _ in range(2):
        repo.sprint("fire", "add")
    assert (repo.drain(), len(repo.firings()), len(repo.messages("hold"))) == (["landed"], 2, 1)
    repo.git("checkout", "README")
    repo.sprint("fire", "add")
    assert repo.read("README") == "hello\nx\n"


@pytest.mark.parametrize("refs", ["*", slow("refs/heads/main")])
def test_a_push_that_is_refused_for_its_content_parks_only_its_item(repo, refs):
    origin = Remote(repo.set_up(boxes("a", "b")))
    rule = f'case "$1" in {refs}) ! git cat-file -e "$3:a.txt" 2>/dev/null;; esac'
    write_program(origin.root / "hooks/update", f"{rule} || {{ echo Too large; exit 1; }}")
    assert (repo.drain(), origin.landed()) == (["parked", "landed"], ["b"])
    assert origin.git("show", "main:backlog.md").count("Too large") == 1


def test_a_subagent_in_the_background_is_waited_for(repo, stopwatch):
    *work, result = events_of("claude-success")
    task = {"type": "system", "task_id": "t", "task_type": "local_agent"}
    end = edited(repo, [{"type": "system", "task_id": "t", "status": "completed"}, result], "end")
    replay(repo, edited(repo, [*work, task, result]), then=f"{TWO_MINUTES}; {STEP}; cat {end}")
    assert (repo.set_up(boxes("a"), agent="claude").drain(), steps(repo)) == (["landed"], ["step1"])


def test_a_sandboxs_placeholders_do_not_land(repo):
    script = "touch .bashrc .mcp.json other __init__.py; chmod 444 other; : > README"
    repo.set_up(boxes("a"), script).fire()
    changed = repo.git("show", "--format=", "--name-only").split()
    assert changed == ["README", "__init__.py", "backlog.md"]


MARKED = "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ("cp example new", "failed"),
        ("head -1 example >> README", "failed"),
        ("echo more >> example", "landed"),
        ("mv example moved", "landed"),
        ("printf 'Heading\\n=======\\n' > new", "landed"),
        ("cp example new; echo 'new conflict-marker-size=32' > .gitattributes", "landed"),
    ],
)
def test_new_conflict_markers_do_not_land(repo, script, outcome):
    repo.commit("Example", {"example": MARKED})
    assert repo.set_up(boxes("a"), script).fire().outcome == outcome


def test_one_odd_field_in_the_outcome_file_is_left_out(repo):
    repo.set_up(boxes("a"), f"{BUILD}; {report(status='done', usd='3', notes={}, summary='Kept')}")
    assert (repo.fire().summary, repo.landed()) == ("Kept", ["a"])

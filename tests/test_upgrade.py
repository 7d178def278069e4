"""Today's code carries on, with nothing lost, from what each earlier release left.

These tests use only the command line, the public API and git, so they hold however the package is
arranged.
"""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.integration import needs
from tests.support.platforms import Actions, Pod, cron_jobs_in, install_sprint
from tests.support.release import PYTHON, Release
from tests.support.remote import Remote
from tests.support.repo import BUILD, Repo, boxes, is_running, report, wait_file, wait_for_pid

FIRST = "e26a00e4553a50c7afe12f873dda560f1f8e3bf4"
SECOND = "6206dbf0d00166c3df4099126cf25e31916c7d9a"
LEAP_DAY = "0 9 29 2 *"  # so that no tick comes between two commands of a test
JSON_COMMANDS = ("list", "status", "log", "inbox", "report", "cron list", "watch list")

# `good` lands, `unclear` asks until it is answered, and `broken` always fails.
MIXED_BACKLOG = boxes("good", "unclear", "broken")
MIXED_AGENT = f"""
{BUILD}
{report(status="done", summary="Built it", notes="Mind the cache", usd=1.5, tokens=100)}
case "$SPRINT_ITEM" in
  unclear) [ -e ~/answered ] || {report(status="blocked", question="Which colour?", usd=0.25)} ;;
  broken) echo "the compiler is unhappy"; exit 1 ;;
esac
"""
API_PROGRAM_PRINTS = """\
1 unclear parked
2 greet landed
stalled
greet is done; name an unfinished item
paused None
open
landed
all-clear ['unclear', 'greet']
['done', 'done']
firing 1 is not running
"""


@pytest.fixture(scope="session")
def first(tmp_path_factory):
    return Release.extract(FIRST, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def second(tmp_path_factory):
    return Release.extract(SECOND, tmp_path_factory.mktemp("release"))


@pytest.fixture(params=["first", pytest.param("second", marks=pytest.mark.slow)])
def old(request):
    return request.getfixturevalue(request.param)


def fire_mixed_backlog(old, repo):
    """Leaves one item landed, one parked, and one with a failed attempt."""
    for status in (0, 1, 1):
        old.sprint(repo, "fire", expect=status)


def add_loops_and_a_watcher(old, repo):
    old.sprint(repo, "cron", "create", LEAP_DAY, "--until", "forever", "--command", "touch ~/ran")
    old.sprint(repo, "cron", "create", "--at", "in 30d", "--mode", "remind", "Call the bank")
    watcher = ("--title", "It came", "--kind", "file_exists", "--path", repo.home / "parcel")
    old.sprint(repo, "watch", "add", *watcher, "--escalate", "Open the parcel")


def outcomes(log):
    return sorted((each["id"], each["item"], each["outcome"]) for each in log["firings"])


def states(listing):
    return {item["name"]: item["state"] for item in listing["items"]}


def inbox(repo):
    return "\n".join(message["text"] for message in repo.json("inbox")["messages"])


def job_ids(repo):
    lines = repo.crontab.decode().splitlines()
    return sorted(line.rpartition("# sprint:")[2] for line in lines if "# sprint:" in line)


def without_new_keys(now, before):
    """Today's JSON with only the keys that the release had, since a release may add keys."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {key: without_new_keys(now[key], before[key]) for key in before if key in now}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return list(map(without_new_keys, now, before))
    return now


@pytest.mark.slow
def test_json_keeps_its_keys_and_values(old, repo):
    repo.set_up(MIXED_BACKLOG, MIXED_AGENT)
    fire_mixed_backlog(old, repo)
    add_loops_and_a_watcher(old, repo)
    before = {command: old.json(repo, *command.split()) for command in JSON_COMMANDS}
    now = {command: repo.json(*command.split()) for command in JSON_COMMANDS}
    before["status"].pop("time", None)  # when it was read
    by_id = f'tell {before["list"]["items"][1]["id"]} "ANSWER"'
    for need in before["status"]["needs"]:
        need["command"] = need["command"].replace("retry unclear -m ANSWER", by_id)  # the same item
        del need["text"]  # sentences may be reworded
    assert without_new_keys(now, before) == before


@pytest.mark.slow
def test_attempts_questions_and_firing_ids_go_on(old, repo):
    repo.set_up(MIXED_BACKLOG, MIXED_AGENT, attempts=2)
    fire_mixed_backlog(old, repo)
    repo.sprint("fire", expect=1)
    assert states(repo.json("list")) == {"good": "done", "unclear": "parked", "broken": "parked"}
    assert "Which colour?" in inbox(repo)
    (repo.home / "answered").touch()
    repo.sprint("retry", "unclear", "-m", "Dark green")
    repo.sprint("fire")
    assert repo.landings() == [(1, "good"), (5, "unclear")]
    assert "Dark green" in repo.prompts[-1] and "Mind the cache" in repo.prompts[-1]


def test_what_was_spent_counts_against_the_budget(old, repo):
    agent = f"{BUILD}; {report(status='done', usd=1.5)}"
    repo.set_up(boxes("a", "b", "c"), agent, budget={"sprint": {"usd": 2}})
    old.sprint(repo, "fire")
    repo.sprint("run", expect=1)
    assert repo.landed() == ["a", "b"]
    assert repo.json("status")["hold"]["kind"] == "budget"


def kill_during_the_agent(old, repo):
    """Returns the process ID of the agent, which outlives the runner."""
    with old.spawn(repo, "fire") as runner:
        try:
            return wait_for_pid(repo.home / "pid")
        finally:
            runner.kill()


def test_the_work_of_a_killed_runner_is_kept(old, repo, request):
    request.addfinalizer((repo.home / "end").touch)
    unfinished = f"echo half > half.txt; echo $$ > ~/pid; {wait_file('$HOME/end')}"
    repo.set_up(boxes("a"), f"if [ $SPRINT_FIRING = 1 ]; then {unfinished}; else {BUILD}; fi")
    agent = kill_during_the_agent(old, repo)
    assert is_running(agent)
    repo.sprint("fire")
    assert repo.git("show", "refs/sprint/work/1:half.txt") == "half"
    assert outcomes(repo.json("log")) == [(1, "a", "crashed"), (2, "a", "landed")]
    assert not is_running(agent) and len(repo.git("worktree", "list").splitlines()) == 1
    assert "half.txt" not in repo.git("ls-tree", "--name-only", "main")


def test_the_work_of_a_failed_firing_is_shown_to_the_next(old, repo):
    repo.set_up(boxes("a"), "echo first-try > draft.txt; echo out-of-ideas; exit 1")
    old.sprint(repo, "fire", expect=1)
    repo.set_agent(BUILD)
    repo.sprint("fire")
    assert repo.landings() == [(2, "a")]
    assert "+first-try" in repo.prompts[1] and "out-of-ideas" in repo.prompts[1]
    assert repo.git("show", "refs/sprint/work/1:draft.txt") == "first-try"
    assert "draft.txt" in repo.sprint("log", "1").stdout


def test_held_work_lands_with_no_second_agent_call(old, repo):
    repo.set_up(boxes("a"), "echo agent >> README")
    repo.write("README", "my uncommitted edit\n")
    old.sprint(repo, "fire")
    assert old.json(repo, "status")["state"] == "held"
    repo.git("checkout", "README")
    repo.sprint("fire")
    assert (repo.landed(), repo.read("README")) == (["a"], "hello\nagent\n")
    assert (len(repo.prompts), repo.status) == (1, "")


def test_loops_and_watchers_keep_their_ids_and_times_and_fire(old, repo):
    repo.set_up(boxes("a"))
    add_loops_and_a_watcher(old, repo)
    before = [old.json(repo, kind, "list") for kind in ("cron", "watch")]
    repo.sprint("cron", "sync")
    now = [repo.json(kind, "list") for kind in ("cron", "watch")]
    assert without_new_keys(now, before) == before
    (repo.home / "parcel").touch()
    repo.sprint("watch", "sweep", "--all")
    for loop in before[0]["loops"]:
        repo.sprint("fire", loop["id"])
    assert (repo.home / "ran").exists() and repo.json("watch", "list")["watchers"] == []
    assert "Open the parcel" in inbox(repo) and "Call the bank" in inbox(repo)


@pytest.mark.slow
def test_installed_crontab_lines_fire_and_are_not_doubled(old, repo):
    (repo.home / "crontab").write_text("0 3 * * * backup\n")
    repo.set_up(boxes("a", "b", "c"))
    old.sprint(repo, "start")
    add_loops_and_a_watcher(old, repo)
    table, jobs = repo.crontab, job_ids(repo)
    assert len(set(jobs)) == 3, "the backlog, the recurring loop and the sweep"
    assert str(old.folder).encode() not in table, "the lines must run today's code"
    ticks = [repo.cron_tick(table, job.partition("-")[2], afresh=True) for job in jobs]
    assert [(tick.returncode, tick.stderr) for tick in ticks] == [(0, "")] * 3
    assert repo.landed() == ["a"] and (repo.home / "ran").exists()
    repo.sprint("cron", "sync")
    assert job_ids(repo) == jobs
    repo.cron_tick()
    assert repo.landed() == ["a", "b"]
    repo.sprint("stop", "--all")
    assert repo.crontab == b"0 3 * * * backup\n"


@pytest.mark.slow
def test_a_scheduled_repository_is_the_main_sprint_and_keeps_its_line_beside_a_new_one(old, repo):
    repo.commit("Plan", {"x.md": boxes("x1")})
    old.sprint(repo.set_up(boxes("a", "b", "c")), "start")
    old.sprint(repo, "fire")
    line, schedule = repo.crontab, old.json(repo, "status")["schedule"]["expression"]
    status = repo.json("status")
    assert (status["name"], status["branch"], status["sprints"]) == ("", "main", [])
    assert (status["schedule"]["expression"], repo.crontab) == (schedule, line)

    repo.sprint("new", "x", "x.md"), repo.sprint("cron", "sync")
    assert repo.crontab == line
    repo.sprint("-s", "x", "start", "--quick")
    assert line in repo.crontab and len(job_ids(repo)) == 2
    repo.git("switch", "-q", "x")
    assert repo.cron_tick(line, afresh=True).returncode == 0
    assert (repo.landings(), repo.landed("x")) == ([(1, "a"), (2, "b")], ["a"])
    repo.cron_tick(part=r"sprint-x-\w{4}")
    assert "x1" in repo.landed("x") and repo.crontab == line


@pytest.mark.slow
def test_old_and_new_clones_share_a_remote(old, repo):
    origin = Remote(repo.set_up(MIXED_BACKLOG, MIXED_AGENT, attempts=2))
    fire_mixed_backlog(old, repo)
    new = origin.clone()
    new.sprint("fire", expect=1)
    assert "+broken" in repo.prompts[-1], "the kept work came from the remote"
    assert states(new.json("list")) == {"good": "done", "unclear": "parked", "broken": "parked"}
    assert "Which colour?" in inbox(new)
    (repo.home / "answered").touch()
    new.sprint("retry", "unclear", "-m", "Dark green")

    late = origin.clone()
    old.sprint(late, "fire")
    assert origin.landings() == [(1, "good"), (5, "unclear")]
    assert "Dark green" in repo.prompts[-1]
    history = outcomes(old.json(late, "log"))
    assert [number for number, _, _ in history] == [1, 2, 3, 4, 5]
    assert outcomes(new.json("log")) == history


def own_templates(old):
    """The release's templates as a project's own, each with a first line that names it."""
    return {f".sprint/prompts/{name}": f"Own {name}\n{t}" for name, t in old.prompts().items()}


def test_copied_item_and_review_templates_render(old, repo):
    reviewer = repo.set_agent(report(status="approved"), "reviewer")
    profiles = {"careful": {"command": reviewer}}
    backlog = "# Plan\n\nKeep it small.\n\n## Paint\n\n- [ ] a\n"
    agent = f"{BUILD}; [ $SPRINT_FIRING != 1 ]"
    repo.set_up(backlog, agent, review="careful", agents=profiles, self_schedule=True)
    repo.commit("Copy the templates", own_templates(old))
    old.sprint(repo, "fire", expect=1)
    repo.sprint("run")
    _, item, review = repo.prompts
    assert item.startswith("Own item.md") and review.startswith("Own review.md")
    assert all(text in item for text in ("Own schedule.md", "Keep it small.", "Paint", "+a"))
    assert "+a" in review and repo.landed() == ["a"]


def test_a_copied_loop_template_renders(old, repo):
    loop = {"name": "look", "cron": LEAP_DAY, "prompt": "Check the deploy", "until": "forever"}
    repo.set_up(boxes("a"), report(status="done", summary="All is well"), loop=[loop])
    repo.commit("Copy the templates", own_templates(old))
    old.sprint(repo, "fire", "look")
    repo.sprint("fire", "look")
    assert repo.prompts[1].startswith("Own loop.md")
    assert "Check the deploy" in repo.prompts[1] and "All is well" in repo.prompts[1]


@pytest.fixture
def origin_for_jobs(repo):
    """A remote with one item and a loop of one firing, and today's code on the jobs' PATH."""
    install_sprint(repo.home)
    loop = {"name": "once", "cron": "0 9 * * *", "command": "echo hi", "firings": 1}
    return Remote(repo.set_up(boxes("a"), loop=[loop]))


@pytest.mark.slow
def test_an_exported_workflow_fires_and_switches_itself_off(old, repo, origin_for_jobs):
    actions = Actions(old.sprint(repo, "export", "github-actions"), origin_for_jobs)
    ticks = [actions.tick(each["cron"]) for each in actions.workflow["on"]["schedule"]]
    assert ticks == [{"backlog": 0}, {"once": 0, "switch-off": 0}], actions.log
    assert origin_for_jobs.landed() == ["a"] and actions.disabled


@pytest.mark.slow
def test_exported_cron_jobs_fire_and_see_their_end(old, repo, origin_for_jobs, tmp_path):
    text = old.sprint(repo, "export", "kubernetes", "--url", origin_for_jobs.root)
    endings = []
    for cron_job in cron_jobs_in(text):
        pod = Pod(cron_job, tmp_path, {})
        assert pod.run_container(pod.spec["initContainers"][-1]) == 0, pod.log
        endings.append(pod.ending)
    assert (endings, origin_for_jobs.landed()) == (["0 yes", "0 yes"], ["a"])


@pytest.mark.slow
def test_partial_work_goes_on(second, repo):
    partial = report(status="partial", notes="The docs are left")
    agent = f"touch step$SPRINT_FIRING; [ $SPRINT_FIRING != 1 ] || {partial}"
    repo.set_up(boxes("a"), agent, attempts=1)
    assert "partial" in second.sprint(repo, "fire")
    repo.sprint("fire")
    assert repo.landings() == [(2, "a")] and "The docs are left" in repo.prompts[1]
    assert repo.git("ls-files", "step*").split() == ["step1", "step2"]


@pytest.mark.slow
def test_a_folder_of_plans_keeps_its_ids_and_attempts(second, repo):
    repo.commit("Plan", {"plans/1.md": boxes("a"), "plans/2.md": boxes("a", "b")})
    agent = "touch step$SPRINT_FIRING; [ $SPRINT_FIRING != 2 ]"
    repo.set_up("", agent, backlog="plans")
    for status in (0, 1):
        second.sprint(repo, "fire", expect=status)
    before = second.json(repo, "list")
    assert without_new_keys(repo.json("list"), before) == before
    repo.sprint("run")
    assert repo.landings() == [(1, "a"), (3, "a"), (4, "b")]
    assert repo.json("log", "3")["firings"][0]["attempt"] == 2
    assert repo.read("plans/2.md") == "- [x] a\n- [x] b\n"


@pytest.mark.slow
def test_a_workspace_is_used_again_and_set_up_only_once_more(second, repo):
    """The release did not record the inputs of `setup`, so its install cannot be trusted."""
    repo.commit("Ignore the packages", {".gitignore": "node_modules/\n"})
    setup = "pwd >> ~/setups; mkdir -p node_modules; touch node_modules/package"
    repo.set_up(boxes("a", "b", "c"), setup=setup, verify="test -e node_modules/package")
    second.sprint(repo, "fire")
    before = (repo.home / "setups").read_text().splitlines()
    repo.configure(setup_inputs=["README"])
    repo.commit("Name the inputs", {"sprint.toml": repo.read("sprint.toml")})
    repo.sprint("run")
    assert repo.landed() == ["a", "b", "c"]
    assert (repo.home / "setups").read_text().splitlines() == [*before, before[0]]


@pytest.mark.integration
def test_a_sandboxed_sprint_goes_on_in_its_sandbox(second, repo, home):
    (home / "bin/bwrap").symlink_to(needs.program("bwrap"))
    repo.commit("Ignore the packages", {".gitignore": "node_modules/\n"})
    repo.set_up(
        boxes("a", "b"),
        agent_command=f"touch {home}/outside; cp node_modules/package $SPRINT_ITEM.txt",
        setup="mkdir -p node_modules; echo installed > node_modules/package",
        sandbox={"enabled": True},
    )
    second.sprint(repo, "fire")
    repo.sprint("fire")
    assert repo.landed() == ["a", "b"] and not (home / "outside").exists()
    assert repo.read("b.txt") == "installed\n"


@pytest.mark.slow
def test_a_personal_job_keeps_its_history_and_its_crontab_line(second, home):
    outside = Repo(home)
    job = ("cron", "create", LEAP_DAY, "--until", "forever", "--name", "job")
    second.sprint(outside, *job, "--command", "echo ran >> ~/ran")
    second.sprint(outside, "fire", "job")
    before, jobs = second.json(outside, "cron", "list"), job_ids(outside)
    tick = outside.cron_tick(part=before["loops"][0]["id"], afresh=True)
    assert (tick.returncode, tick.stderr, outside.read("ran")) == (0, "", "ran\nran\n")
    assert outcomes(outside.json("log")) == [(1, "job", "done"), (2, "job", "done")]
    outside.sprint("cron", "sync")
    assert job_ids(outside) == jobs


@pytest.mark.slow
def test_an_item_that_failed_under_a_release_may_be_reworded_after_the_next_firing(second, repo):
    repo.set_up(boxes("Add a pasrer"), "exit 1", attempts=1)
    second.sprint(repo, "fire", expect=1)
    (before,) = second.json(repo, "list")["items"]
    repo.sprint("run", expect=1)
    repo.write("backlog.md", repo.read().replace("pasrer", "parser"))
    assert repo.json("list")["items"][0]["id"] == before["id"]


def run_api_program(repo, env=None):
    repo.set_up(boxes("unclear"), MIXED_AGENT)
    command = [*PYTHON, Path(__file__).parent / "support/api_program.py"]
    result = subprocess.run(command, cwd=repo.root, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
def test_a_program_for_the_released_api_runs_unchanged(repo):
    assert run_api_program(repo) == API_PROGRAM_PRINTS


@pytest.mark.slow
def test_that_program_does_the_same_under_the_release(second, repo):
    assert run_api_program(repo, second.env) == API_PROGRAM_PRINTS


def test_the_package_runs_as_a_module():
    command = [sys.executable, "-P", "-m", "sprint", "--help"]
    assert "fire" in subprocess.check_output(command, text=True)


@pytest.mark.slow
def test_packages_that_the_gate_installed_stay(second, repo):
    files = "mkdir -p .venv/lib/b .venv/a; touch .venv/lib/b/c .venv/z; ln -s lib .venv/lib64"
    repo.commit("Ignore", {".gitignore": ".venv\n"})
    repo.set_up(boxes("a", "b"), verify=f"[ -d .venv ] || {{ echo >> ~/installs; {files}; }}")
    second.sprint(repo, "fire")
    repo.sprint("fire")
    assert (repo.landed(), (repo.home / "installs").read_text()) == (["a", "b"], "\n")

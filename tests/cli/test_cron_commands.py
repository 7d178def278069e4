"""`cron`, `loop`, `serve` and `doctor`, against a stand-in for the `crontab` program."""

import os
import shlex
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from sprint.api import schedule
from sprint.api.handle import Handle
from sprint.firing.context import Controls
from sprint.settings import config
from sprint.system import files
from sprint.system.errors import SprintError
from tests.support.loops import DONE, create, crontab_times, loops, outcomes, tick
from tests.support.marks import slow
from tests.support.repo import BUILD, Repo, boxes, wait_until, write_program

REVIEW = {"name": "review", "cron": "0 9 * * 1-5", "prompt": "Review", "until": "forever"}


@pytest.fixture
def repo(repo):
    return repo.set_up(boxes("a"), DONE)


def test_create_list_and_delete(repo):
    for name in ("digest", "the same again"):
        repo.sprint("cron", "create", "0 9 * * 1-5", "Sum up", "--name", name, "--no-jitter")
    (loop,) = repo.json("cron", "list")["loops"]
    assert (len(loop["id"]), loop["name"], loop["schedule"]) == (8, "digest", "0 9 * * 1-5")
    upcoming = datetime.fromisoformat(loop["next"])
    assert (upcoming.hour, upcoming.minute) == (9, 0) and upcoming.weekday() < 5
    assert crontab_times(repo) == {loop["id"]: "0 9 * * 1-5", "sweep": "*/15 * * * *"}
    assert b"Sum up" not in repo.crontab
    repo.cron_tick(part=loop["id"])
    printed = repo.sprint("cron", "list").stdout
    assert "at 09:00, Monday through Friday" in printed and "#1 done" in printed
    repo.sprint("cron", "delete", loop["id"])
    assert (repo.json("cron", "list")["loops"], repo.crontab) == ([], b"")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cron create '61 * * * *' x", "minute '61'"),
        ("cron create 0 9 x", "quote all five"),
        ("cron create '0 9 * * *'", "nothing to fire"),
        ("cron create --at 2001-01-01 x", "in the past"),
        ("cron create --at soon x", "is not a time"),
        ("cron create --every 5m x --until 2001-01-01", "in the past"),
        ("cron create --every 5m x --command y", "remove one"),
        ("cron create --every 5m x --agent clade", "did you mean 'claude'"),
        ("cron create --every 5m x --mode in-session", "needs `session`"),
        ("cron delete nothing", "no loop is called"),
        ("fire nothing", "no loop is called"),
        ("loop 0m look", "not a duration"),
        ("cron create --every 5m '0 9 * * *' x", "give one"),
        ("cron create --at 9999-12-30 x", "is not a time"),
        ("loop 5m caf\udce9", "not UTF-8"),
    ],
)
def test_a_bad_loop_is_refused_and_nothing_is_scheduled(repo, arguments, message):
    assert message in repo.sprint(*shlex.split(arguments), expect=2).stderr
    assert (repo.crontab, loops(repo)) == (b"", [])


def test_a_loop_that_the_scheduler_refuses_is_not_kept(repo, home):
    (home / "crontab-refuses").touch()
    repo.sprint("loop", "5m", "Look", expect=1)
    assert loops(repo) == []


@pytest.mark.slow
def test_at_most_fifty_loops(repo):
    repo.configure(scheduler="serve")
    for number in range(50):
        create(repo, every="1h", command=f"echo {number}")
    with pytest.raises(SprintError, match="limit is 50"):
        create(repo, every="1h", command="echo more")


def test_loop_rounds_its_interval_or_paces_itself(repo):
    assert "the interval is 6m" in repo.sprint("loop", "7m", "check", "the", "deploy").stdout
    repo.sprint("loop", "3", "builds", "are", "running")
    repo.sprint("loop")
    assert [(loop["name"], loop["schedule"]) for loop in repo.json("cron", "list")["loops"]] == [
        ("check the deploy", "*/6 * * * *"),
        ("3 builds are running", "self-paced"),
        ("loop.md", "self-paced"),
    ]
    assert (
        repo.prompts == []
        and "check the deploy" in repo.sprint("fire", "check the deploy", "--dry-run").stdout
    )
    repo.sprint("stop", "--all")
    assert (repo.crontab, loops(repo)) == (b"", [])


def test_sync_adds_changes_and_removes_and_twice_changes_nothing(repo):
    repo.configure(loop=[REVIEW | {"jitter": False}])
    assert "+0 9 * * 1-5 " in repo.sprint("cron", "sync", "--dry-run").stdout
    assert (repo.crontab, loops(repo)) == (b"", [])
    assert "add     review" in repo.sprint("cron", "sync").stdout
    installed = repo.crontab
    assert "Nothing to change" in repo.sprint("cron", "sync").stdout and repo.crontab == installed
    repo.configure(loop=[REVIEW | {"jitter": False, "cron": "0 8 * * *"}])
    assert "not as the manifest has it" in repo.sprint("doctor", expect=1).stdout
    repo.sprint("cron", "sync")
    assert repo.crontab == installed.replace(b"0 9 * * 1-5", b"0 8 * * *")
    assert "remove it there" in repo.sprint("cron", "delete", "review", expect=2).stderr
    repo.configure(loop=[])
    assert "remove  review" in repo.sprint("cron", "sync").stdout and repo.crontab == b""


def test_an_ended_manifest_loop_begins_again_only_with_a_new_off_condition(repo):
    repo.configure(loop=[REVIEW | {"firings": 1}])
    repo.sprint("cron", "sync")
    tick(repo, loops(repo)[0].id)
    assert "Nothing to change" in repo.sprint("cron", "sync").stdout and repo.crontab == b""
    repo.configure(loop=[REVIEW | {"firings": 2}])
    repo.sprint("cron", "sync")
    assert len(crontab_times(repo).keys() - {"sweep"}) == 1


def test_a_manifest_edit_reaches_the_next_firing_without_a_sync(repo):
    repo.configure(loop=[REVIEW])
    repo.sprint("fire", "review")
    assert repo.crontab == b""
    repo.sprint("cron", "sync")
    (loop,) = loops(repo)
    repo.configure(loop=[REVIEW | {"prompt": "Be brief"}])
    tick(repo, loop.id)
    repo.configure(loop=[])
    tick(repo, loop.id)
    assert (len(repo.prompts), repo.crontab) == (2, b"") and "Be brief" in repo.prompts[1]
    repo.configure(loop=[REVIEW])
    assert "add     review" in repo.sprint("cron", "sync").stdout and repo.crontab


def test_a_manifest_one_shot_whose_time_has_passed_does_not_fire(repo):
    repo.configure(loop=[{"name": "old", "at": "2001-01-01 09:00", "command": "true"}])
    assert "old: its time has passed" in repo.sprint("cron", "sync").stdout
    assert "never, since" in repo.sprint("cron", "list").stdout and repo.crontab == b""


@pytest.mark.parametrize(
    "words", [["5m look"], ["5", "minutes", "look"], ["every", "5min", "look"]]
)
def test_an_interval_as_people_say_it(repo, words):
    made = repo.json("loop", *words)
    assert (made["schedule"], made["prompt"]) == ("*/5 * * * *", "look")


def test_a_loop_made_in_a_poorer_shell_leaves_the_others_their_path(repo, home):
    write_program(home / "more/checker", "true")
    repo.set_agent(BUILD)
    repo.configure(verify="checker")
    repo.sprint("start", env={"PATH": f"{os.environ['PATH']}:{home}/more"})
    repo.sprint("loop", "5m", "Look")
    assert (repo.cron_tick().returncode, repo.landed()) == (0, ["a"])


def test_a_zone_that_the_scheduler_does_not_share_is_pointed_out(repo):
    made = repo.sprint("cron", "create", "0 9 * * *", "Look", env={"TZ": "XXX-11:11"})
    assert "ignores TZ" in made.stderr


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('name = "a"\nevery = "5m"\nprompt = "x"', "it never ends"),
        ('name = "a"\nprompt = "x"\nfirings = 1', "exactly one of"),
        ('every = "5m"\nprompt = "x"\nfirings = 1', "needs a `name`"),
        ('name = "a"\nevry = "5m"', "did you mean 'every'"),
        ('name = "a"\nmode = "splt"', "did you mean 'split'"),
    ],
)
def test_a_bad_table_names_its_fault(table, message):
    with pytest.raises(SprintError, match=message):
        config.parse(f"[[loop]]\n{table}".encode())


def test_a_jobs_file_is_imported_once(repo, tmp_path):
    jobs = tmp_path / "jobs"
    jobs.write_bytes(
        b'\xef\xbb\xbf# mine\r\n0 9 * * * | bg | Say "hi" | twice\r\n\r\n'
        b"@hourly | shell | make | tee log\r\n*/5 * * * * | in-session | /check\r\n"
    )
    before = repo.read("sprint.toml")
    assert (
        "jobs:5: mode in-session" in repo.sprint("cron", "sync", "--import", jobs, expect=2).stderr
    )
    importing = ("cron", "sync", "--import", jobs, "--session", "work")
    assert "[[loop]]" in repo.sprint(*importing, "--dry-run").stdout
    assert repo.read("sprint.toml") == before
    repo.sprint(*importing)
    repo.sprint(*importing)
    specs = config.parse(repo.read("sprint.toml").encode()).loop
    assert [(spec.prompt, spec.command, spec.session) for spec in specs] == [
        ('Say "hi" | twice', "", ""),
        ("", "make | tee log", ""),
        ("/check", "", "work"),
    ]
    assert len(crontab_times(repo).keys() - {"sweep"}) == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda other: other.write("sprint.toml", "= broken"),
        slow(lambda other: other.write(".git/HEAD", "")),
        slow(lambda other: other.git("branch", "-m", "renamed")),
        lambda other: other.repository().state.database.run("UPDATE loops SET data = ''"),
    ],
)
def test_list_all_names_a_broken_project_and_lists_the_others(repo, tmp_path, damage):
    other = Repo.create(tmp_path / "other").set_up(boxes("b"))
    create(repo, name="here", every="5m", command="true")
    create(other, name="there", every="5m", command="true")
    damage(other)
    listed = repo.json("cron", "list", "--all")
    assert [loop["name"] for loop in listed["loops"]] == ["here"]
    assert [each["path"] for each in listed["errors"]] == [str(other.root)]
    assert f"{other.root}\nerror" in repo.sprint("cron", "list", "--all").stdout


def test_list_all_skips_a_damaged_note_of_the_registry(repo, home):
    create(repo, name="here", every="5m", command="true")
    (home / ".local/state/sprint/projects/0abc").write_text("[null, 1]")
    assert [loop["name"] for loop in repo.json("cron", "list", "--all")["loops"]] == ["here"]


def test_list_all_and_doctor_see_other_repositories(repo, tmp_path):
    other = Repo.create(tmp_path / "other").set_up(boxes("b"))
    create(repo, name="here", every="5m", command="true")
    create(other, name="there", every="5m", command="true")
    names = {loop["name"] for loop in repo.json("cron", "list", "--all")["loops"]}
    assert names == {"here", "there"}
    shutil.rmtree(other.root)
    assert len(repo.json("cron", "list", "--all")["loops"]) == 1
    assert f"needs {other.root}, which is gone" in repo.sprint("doctor", expect=1).stdout
    repo.sprint("clean")
    assert len(crontab_times(repo)) == 1


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda table: table * 2, "is there twice"),
        slow(lambda table: b"#" + table, "is missing"),
        slow(
            lambda table: table.replace(sys.executable.encode(), b"/gone/python"), "which is gone"
        ),
    ],
)
def test_doctor_finds_a_damaged_entry_and_sync_mends_it(repo, home, damage, fault):
    repo.sprint("start")
    sound = repo.crontab
    (home / "crontab").write_bytes(damage(sound))
    assert fault in repo.sprint("doctor", expect=1).stdout
    assert "sprint cron sync" in repo.sprint("status").stdout
    repo.sprint("cron", "sync")
    assert repo.crontab == sound


def test_doctor_runs_the_gate_on_the_branch_and_claims_nothing(repo):
    repo.configure(verify="test -e fixed")
    assert "`verify` exited 1" in repo.sprint("doctor", expect=1).stdout
    tip = repo.commit("Fix", {"fixed": ""})
    assert "`verify` pass on main" in repo.sprint("doctor").stdout
    assert (outcomes(repo), repo.git("rev-parse", "main")) == ([], tip)


@pytest.mark.slow
def test_serve_drains_the_example_backlog_and_exits_at_all_clear(tmp_path):
    examples = files.bundled("examples")
    repo = Repo.create(tmp_path / "example")
    shutil.copytree(examples / "project", repo.root, dirs_exist_ok=True)
    repo.git("add", ".")
    agent = shlex.join([sys.executable, str(examples / "scripted_agent.py")])
    repo.set_up(
        (examples / "backlog.md").read_text(), agent_command=agent, verify="python3 -m unittest"
    )
    assert "ALL CLEAR: 5 items done" in repo.sprint("serve").stdout
    assert (len(repo.landed()), repo.crontab, len(repo.messages("all-clear"))) == (4, b"", 1)


@pytest.mark.parametrize(
    "has_canary",
    [False, pytest.param(True, marks=pytest.mark.slow)],  # it waits for a real minute
)
def test_serve_stands_in_for_cron(repo, has_canary):
    repo.commit("Done", {"backlog.md": "- [x] a\n"})
    yearly = create(repo, cron="@yearly", command="true")
    before, server = repo.crontab, repo.spawn("serve")
    assert "Serving" in server.stdout.readline()
    assert "running here already" in repo.sprint("serve", expect=2).stderr
    if has_canary:
        assert "fired it" in repo.sprint("doctor", "--canary").stdout
    repo.cron_tick(part=yearly.id)
    assert (outcomes(repo), repo.crontab) == (["done"] if has_canary else [], before)
    server.send_signal(signal.SIGTERM)
    assert wait_until(server.poll) == 130


@pytest.mark.slow
def test_serve_hears_of_the_canarys_new_loop(repo):
    repo.commit("Done", {"backlog.md": "- [x] a\n"})
    create(repo, cron="@yearly", command="true")
    handle, controls, started = Handle(repo.stored_sprint()), Controls(), threading.Event()
    with ThreadPoolExecutor() as threads:
        served = threads.submit(schedule.serve, handle, controls, "", lambda _: started.set())
        try:
            wait_until(started.is_set)
            canary = repo.spawn("doctor", "--canary")
            wait_until(lambda: len(repo.repository().state.loops()) > 1 or repo.firings())
            repo.later += timedelta(minutes=1)
            printed, _ = canary.communicate(timeout=120)
        finally:
            controls.closing.set()
    assert "fired it" in printed and not served.exception()
    assert outcomes(repo) == ["done"]

import shutil
import subprocess
from datetime import timedelta

import pytest

from tests.support.repo import BUILD, boxes, write_program

COUNT_SETUP = 'echo >> "$HOME/setups"; mkdir -p deps; touch deps/lib; echo changed > README'


def setups(repo):
    return len((repo.home / "setups").read_text())


def test_the_agent_starts_outside_the_checkout_with_its_variables(repo):
    told = "$PWD $SPRINT_OUTCOME $SPRINT_FIRING $SPRINT_ITEM $SPRINT_ATTEMPT $SPRINT_WORKER"
    script = f'echo "{told}" > seen'
    repo.set_up(
        boxes("a"), script, verify='test "$SPRINT_FIRING $SPRINT_ITEM $SPRINT_ATTEMPT" = "1 a 1"'
    ).fire()
    place, outcome, *rest = repo.read("seen").split()
    assert place.startswith(str(repo.home)) and outcome.startswith(f"{place}/")
    assert rest == ["1", "a", "1", "1"]


def test_setup_runs_once_and_what_it_makes_is_never_committed(repo):
    repo.set_up(boxes("a", "b"), setup=COUNT_SETUP, setup_inputs=[], verify="test -f deps/lib")
    assert repo.drain() == ["landed", "landed"]
    assert setups(repo) == 1
    assert "deps" not in repo.git("ls-files") and repo.read("README") == "hello\n"


def test_setup_runs_again_when_a_lock_file_changes(repo):
    repo.set_up(boxes("a", "b", "c"), setup=COUNT_SETUP, setup_inputs=["*-lock.json"])
    repo.fire()
    repo.commit("Upgrade", {"web/package-lock.json": "1"})
    repo.fire()
    assert setups(repo) == 2
    repo.set_agent("echo 2 > web/package-lock.json")
    assert (repo.fire().outcome, setups(repo)) == ("landed", 3)


@pytest.mark.parametrize(("setup", "script"), [("make", "Makefile"), ("sh ./bin/env", "bin/env")])
def test_an_old_install_does_not_hide_that_the_script_of_setup_is_broken(repo, home, setup, script):
    write_program(home / "bin/make", "sh Makefile")
    install = "[ -d .venv ] || { mkdir .venv && touch .venv/a; }"
    repo.commit("Install", {".gitignore": ".venv", script: install})
    repo.set_up(boxes("a"), f"echo '{install.replace('mkdir', 'mkidr')}' > {script}", setup=setup)
    record = repo.fire()
    assert (record.outcome, record.reason) == ("failed", "`setup` exited 127")


def test_a_damaged_index_of_a_workspace_is_made_again(repo):
    repo.set_up(boxes("a", "b")).fire()
    (repo.repository().pool / "worker-1.index").write_bytes(b"")
    assert repo.fire().outcome == "landed"


def test_copied_files_are_there_and_never_committed(repo):
    repo.commit("Example", {".env.example": "committed"})
    repo.write(".env", "PORT=1")
    repo.write(".env.example", "the user's edit")
    verify = "grep PORT=1 .env && grep committed .env.example"
    repo.set_up(
        boxes("a"),
        f"{BUILD}; echo x > .env; git add -A; git commit -qm x",
        copy=[".env*"],
        verify=verify,
    )
    assert repo.fire().outcome == "landed"
    assert ".env" not in repo.git("ls-files").split()


def test_ignored_caches_are_kept_and_other_leftovers_are_not(repo):
    repo.commit("Ignore", {".gitignore": "node_modules\n*.tmp\n"})
    verify = "mkdir -p node_modules target; touch node_modules/x target/x junk junk.tmp"
    repo.set_up(boxes("a", "b"), 'ls > "$SPRINT_ITEM.seen"', verify=verify).drain()
    seen = set(repo.read("b.seen").split())
    assert "node_modules" in seen and not seen & {"junk", "junk.tmp", "target"}


def test_a_deleted_workspace_is_made_again(repo):
    repo.set_up(boxes("a", "b", "c"), f"{BUILD}; pwd > ~/place").fire()
    shutil.rmtree((repo.home / "place").read_text().strip())
    assert repo.fire().outcome == "landed"
    assert "1 workspace" in repo.sprint("clean").stdout
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert repo.fire().outcome == "landed"


def test_after_thirty_days_only_unfinished_items_keep_logs_and_work(repo):
    script = f'{BUILD}; [ "$SPRINT_ITEM" != stuck ] && [ "$SPRINT_ATTEMPT" = 2 ]'
    repo.set_up(boxes("done", "stuck"), script, attempts=2)
    assert repo.drain() == ["failed", "landed", "failed", "parked"]
    logs = repo.root / ".git/sprint/logs"

    def kept_after(days):
        repo.later = timedelta(days=days)
        repo.write("backlog.md", repo.read() + boxes(f"day{days}"))
        repo.drain()
        refs = repo.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/sprint/work").split()
        return [n for n in "1234" if n in refs], [n for n in "1234" if (logs / n).exists()]

    assert kept_after(29) == (["1", "3", "4"], ["1", "2", "3", "4"])
    assert kept_after(31) == (["3", "4"], ["3", "4"])


def test_copy_takes_two_stars_and_links_and_names_a_pattern_that_matches_nothing(repo, home):
    for name in (".env", "web/.env", "../home/certs/a.pem", "../home/conf/b.yml"):
        repo.write(name, "1")
    for name in ("certs", "conf"):
        (repo.root / name).symlink_to(home / name)
    script = f"cat .env web/.env certs/a.pem conf/b.yml > seen; echo 2 > certs/a.pem; {BUILD}"
    repo.set_up(boxes("a", "b"), script, copy=["**/.env", "certs", "conf/*.yml", "*.typo"]).drain()
    assert (repo.read("seen"), repo.read("certs/a.pem")) == ("1111", "1")
    (warning,) = repo.messages("warning")
    assert "'*.typo'" in warning and "'*.typo'" in repo.sprint("doctor", "--here").stdout


def test_an_untracked_file_does_not_replace_the_one_that_the_branch_tracks(repo):
    repo.set_up(boxes("a"), "cat README > seen", copy=["README"]).stored_sprint()
    repo.git("checkout", "-qb", "mine")
    repo.git("rm", "-q", "README")
    repo.commit("Drop it")
    repo.write("README", "mine")
    repo.fire()
    assert repo.git("show", "main:seen", "main:README").split() == ["hello", "hello"]


def test_ignored_instructions_reach_the_agent_and_never_land(repo):
    names = ["CLAUDE.md", ".claude/CLAUDE.md", "web/AGENTS.md"]
    repo.commit("Ignore", {".gitignore": "/CLAUDE.md\n.claude/\nAGENTS.md\n", "web/app": ""})
    for name in names:
        repo.write(name, "tabs ")
    repo.set_up(boxes("a"), f"cat {' '.join(names)} > seen; rm .gitignore").fire()
    assert repo.read("seen") == "tabs " * 3 and repo.git("ls-files", *names) == ""


@pytest.mark.parametrize("verify", ["test -e ../dep/x", "sh check"])
def test_a_missing_sibling_folder_is_named_and_the_branch_is_not_blamed(repo, verify):
    repo.commit("Check", {"check": "test -e ../dep/x"})
    repo.write("../dep/x", "")
    reason = repo.set_up(boxes("a"), verify=verify).fire().reason
    assert "no ../dep beside it" in reason and "already fails" not in reason
    subprocess.run(reason.split("`")[-2], shell=True, check=True)
    repo.sprint("resume")
    assert repo.fire().outcome == "landed"


def test_what_outlives_a_stopped_firing_cannot_write_into_the_next(repo, home, stopwatch):
    late = 'echo late > "$(cat ~/place)/late"'
    hang = "pwd > ~/place; echo $$ > ~/pid; sleep 600"
    script = f"if [ $SPRINT_ITEM = a ]; then {hang}; else {late}; {BUILD}; fi"
    repo.set_up(boxes("a", "b"), script, timeout="1m", attempts=1)
    assert repo.drain() == ["parked", "landed"] and "late" not in repo.git("ls-files")

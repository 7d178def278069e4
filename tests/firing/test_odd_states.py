"""Rare states of the machine and the repository, none of which may lose anything."""

import os
import shutil
import signal

import pytest

from tests.support.repo import BUILD, Repo, boxes, is_running, wait_file, wait_for_pid, wait_until


@pytest.mark.parametrize("deletion", ['rm -rf "$PWD"', "rm -rf .git *"])
def test_an_agent_that_deletes_its_workspace_only_fails(repo, deletion):
    repo.set_up(boxes("a"), f"if [ $SPRINT_FIRING = 1 ]; then {deletion}; else {BUILD}; fi")
    assert repo.drain() == ["failed", "landed"] and "deleted its workspace" in repo.prompts[1]


def test_names_that_are_not_utf_8_are_set_up_copied_held_and_landed(repo):
    name = os.fsdecode(b"caf\xe9")
    for suffix in (".env", ".txt"):
        repo.write(name + suffix, "mine")
    script, setup = r"echo x > $(printf 'caf\351.txt')", r"touch $(printf 'caf\351.made')"
    repo.set_up(boxes("a"), script, setup=setup, copy=["*.env"]).sprint("fire")
    assert repo.json("status")["state"] == "held"
    (repo.root / f"{name}.txt").unlink()
    repo.sprint("fire")
    assert (repo.landed(), repo.read(f"{name}.txt")) == (["a"], "x\n")


@pytest.mark.parametrize("is_green", [True, False])
def test_gc_during_verify_loses_neither_the_work_nor_the_commit(repo, is_green):
    verify = f'git -C "$SPRINT_CHECKOUT" gc -q --prune=now; {"true" if is_green else "! ls a.txt"}'
    repo.set_up(boxes("a"), verify=verify).fire()
    kept = repo.git("for-each-ref", "--format=%(refname)", "refs/sprint")
    assert kept == ("" if is_green else "refs/sprint/work/1")
    assert repo.git("show", f"{kept or 'main'}:a.txt") == "a"


def test_a_copy_of_the_repository_leaves_the_running_firing_alone(repo, home, tmp_path):
    wait = f"mkdir ~/in && {wait_file('$HOME/go')}"
    runner = repo.set_up(boxes("a"), f"{wait}; {BUILD}").spawn("fire")
    wait_until((home / "in").exists)
    copy = Repo(shutil.copytree(repo.root, tmp_path / "copy"))
    copy.sprint("fire")
    (home / "go").touch()
    assert (runner.wait(60), repo.landings(), copy.landings()) == (0, [(1, "a")], [(2, "a")])


def test_a_lost_database_keeps_the_branch_the_ids_and_the_kept_work(repo):
    repo.set_up(boxes("a"), "echo $SPRINT_FIRING > a.txt; [ $SPRINT_FIRING != 1 ]").fire()
    repo.git("switch", "-qc", "mine")
    for file in repo.root.glob(".git/sprint/state.db*"):
        file.unlink()
    repo.sprint("fire")
    assert (repo.landings(), repo.landed("mine")) == ([(2, "a")], [])
    assert repo.git("show", "refs/sprint/work/1:a.txt") == "1"


def test_the_files_of_a_firing_whose_claim_is_lost_are_set_aside(repo, home):
    first = "echo half > half; echo $$ > ~/pid; exec sleep 60"
    runner = repo.set_up(boxes("a"), f"[ -e ~/pid ] || {{ {first}; }}; {BUILD}").spawn("fire")
    agent = wait_for_pid(home / "pid")
    runner.kill()
    os.kill(agent, signal.SIGKILL)
    shutil.rmtree(repo.root / ".git/sprint")
    assert repo.fire().outcome == "landed"
    (place,) = repo.repository().pool.glob("unclaimed-*")
    assert (place / "half").exists() and str(place) in repo.messages("warning")[0]


@pytest.mark.parametrize("damage", [b"", b"null", b'["a"]', b"\xff\0"])
def test_damaged_notes_are_written_anew(repo, damage):
    folder = repo.set_up(boxes("a")).repository().directory
    sound = (folder / "location.json").read_bytes()
    (folder / "claims").mkdir()
    for name in ("location.json", "claims/1.json", "claims/1.child"):
        (folder / name).write_bytes(damage)
    assert repo.fire().outcome == "landed"
    assert (folder / "location.json").read_bytes() == sound


def test_the_work_of_a_dead_firing_outlives_damage_to_its_claim(repo, home):
    repo.set_up(boxes("a"), f"{BUILD}; echo $$ > ~/pid; {wait_file(home / 'never')}")
    runner = repo.spawn("fire")
    agent = wait_for_pid(home / "pid")
    runner.kill()
    runner.wait()
    (repo.repository().directory / "claims/1.json").write_bytes(b"")
    repo.set_agent(BUILD)
    repo.fire()
    assert repo.firings()[0].outcome == "crashed" and not is_running(agent)
    assert repo.git("show", "refs/sprint/work/1:a.txt") == "a"


def test_a_damaged_journal_is_named_with_the_next_step(repo):
    journal = repo.set_up(boxes("a")).repository().directory / "landing.json"
    journal.write_bytes(b"")
    assert f"{journal} is damaged" in repo.sprint("fire", expect=1).stderr
    journal.unlink()
    assert repo.fire().outcome == "landed"

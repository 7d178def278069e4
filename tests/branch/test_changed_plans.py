"""Plans that are added, renamed or deleted in the checkout are committed together."""

import pytest

from tests.support.repo import boxes


@pytest.fixture
def plans(repo):
    repo.commit("Plans", {"plans/1.md": boxes("a"), "plans/2.md": boxes("b")})
    return repo.set_up("", backlog="plans")


@pytest.mark.parametrize("is_staged", [True, False])
def test_a_renamed_plan_lands_once(plans, is_staged):
    (plans.root / "plans/2.md").rename(plans.root / "plans/0.md")
    if is_staged:
        plans.git("add", "plans")
    assert (plans.fire().item, plans.status) == ("b", "")
    plans.git("switch", "-qc", "mine")
    plans.drain()
    assert plans.landed() == ["b", "a"]


def test_a_deleted_plan_is_not_built_from_the_branch(plans):
    (plans.root / "plans/2.md").unlink()
    assert (plans.fire().item, plans.status) == ("a", "")
    plans.git("switch", "-qc", "mine")
    assert plans.drain() == []


def test_a_plan_that_a_sparse_checkout_lacks_is_not_deleted(plans):
    plans.git("sparse-checkout", "set", "--no-cone", "/*", "!/plans/2.md")
    assert plans.fire().outcome == "landed"
    assert plans.git("show", "main:plans/2.md") == "- [ ] b"


def test_a_staged_rename_stays_as_it_is_if_git_refuses_the_commit(plans):
    plans.git("mv", "plans/2.md", "plans/0.md")
    before = plans.status
    (plans.root / ".git/refs/heads/main.lock").touch()
    assert (plans.fire().outcome, plans.status) == ("held", before)


def test_new_plans_are_one_commit_and_cost_one_git_command_each(plans):
    def commands(count):
        for number in range(count):
            plans.write(f"plans/new-{count}-{number}.md", boxes(f"item-{count}-{number}"))
        return plans.sprint("-v", "fire").stderr.count(" git ")

    few, many = commands(2), commands(22)
    assert many <= few + 20
    assert (plans.git("log", "--format=%s").count("save edits"), plans.status) == (2, "")


def test_an_ignored_plan_is_not_committed_with_the_others(plans):
    plans.write(".git/info/exclude", "private.md\n")
    plans.write("plans/private.md", boxes("c"))
    plans.write("plans/3.md", boxes("d"))
    plans.fire()
    assert plans.git("ls-files", "plans").split() == ["plans/1.md", "plans/2.md", "plans/3.md"]


def test_a_renamed_plan_whose_old_name_git_restored_is_parked(repo):
    repo.commit("Plans", {"plans/1.md": boxes("a")})
    repo.set_up("", backlog="plans")
    (repo.root / "plans/1.md").rename(repo.root / "plans/2.md")
    repo.git("stash")
    assert (repo.drain(), repo.landed()) == (["landed"], ["a"])
    assert "the same items as plans/1.md" in repo.read("plans/2.md")

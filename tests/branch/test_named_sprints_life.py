"""A named sprint ends only when it should, and nothing of it is lost or stranded."""

import pytest

from tests.branch.test_named_sprints import PLANS, live, run, with_sprints
from tests.support.repo import boxes


def squash(repo):
    repo.git("merge", "--squash", "x"), repo.commit("By hand")


def commit_on_x(repo, files):
    repo.git("switch", "-q", "x"), repo.commit("Mine", files), repo.git("switch", "-q", "main")


@pytest.mark.parametrize("how", ["checkout x -- plans/x.md", "cherry-pick x"])
def test_taking_the_plan_or_one_landing_is_no_merge(repo, how):
    with_sprints(repo, "x").sprint("-s", "x", "fire")
    repo.commit("Mine"), repo.git(*how.split()), repo.commit("By hand")
    assert live(repo) == ["x"]
    run(repo, "x"), repo.sprint("merge", "x")
    assert repo.read("x1.txt") and boxes("x2") not in repo.read("plans/x.md")


def test_a_squash_is_seen_despite_other_edits_and_a_later_commit_is_named(repo):
    run(with_sprints(repo, "x"), "x")
    repo.commit("Prose", {"plans/x.md": f"Read this.\n\n{PLANS['plans/x.md']}"}), squash(repo)
    repo.commit("Since", {"x2.txt": "other\n"}), commit_on_x(repo, {"x1.txt": "better\n"})
    assert live(repo) == []
    assert "main lacks 1 later commit of x" in repo.messages("schedule-ended")[0]


def test_a_rebase_onto_the_base_ends_a_finished_sprint(repo):
    run(with_sprints(repo, "x"), "x")
    repo.commit("Mine", {"mine": ""}), repo.git("cherry-pick", "main..x")
    assert live(repo) == []


def test_a_plan_has_one_sprint(repo):
    with_sprints(repo, "x")
    assert "main sprint builds" in repo.sprint("new", "b", "backlog.md", expect=2).stderr
    assert "sprint x builds" in repo.sprint("new", "b", "plans/x.md", expect=2).stderr

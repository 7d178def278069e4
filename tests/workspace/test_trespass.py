"""Agents that reach past the files of their worktree, into what git shares or does not store."""

import shutil

import pytest

from tests.support.repo import BUILD, Repo, boxes, write_program

UPDATE = "git -c protocol.file.allow=always submodule update --init"
COMMIT_ON_MAIN = f"git checkout -q main; {BUILD}; git add -A; git commit -qm mine"


@pytest.fixture
def library(repo, tmp_path):
    other = Repo.create(tmp_path / "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", other.root, "lib")
    repo.commit("Add the library")
    return other


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        (UPDATE, "echo fix > lib/README"),
        (UPDATE, "echo fix > lib/README; git -C lib commit -qam fix"),
        ("", "echo fix > lib/README"),
    ],
)
def test_work_inside_a_submodule_is_kept_and_earns_no_tick(repo, library, setup, script):
    record = repo.set_up(boxes("a"), f"{BUILD}; {script}", setup=setup).fire()
    assert (record.outcome, repo.landed()) == ("failed", [])
    assert "inside the submodule lib" in record.reason
    assert (repo.project().pool / "firing-1/lib/README").read_text() == "fix\n"
    repo.set_agent(BUILD)
    assert repo.fire().outcome == "landed"


def test_a_submodule_may_move_to_a_published_commit(repo, library):
    newer = library.commit("Newer")
    repo.set_up(boxes("a"), f"git -C lib checkout -q {newer}", setup=UPDATE).fire()
    assert repo.git("rev-parse", "main:lib") == newer


def test_a_new_repository_inside_the_worktree_lands_as_plain_files(repo):
    repo.set_up(boxes("a"), "git init -q tool; git init -q tool/in; touch tool/a tool/in/b").fire()
    assert repo.git("ls-files", "tool").split() == ["tool/a", "tool/in/b"]


@pytest.mark.parametrize(
    "package", ["node_modules/x", ".venv/lib/python3/site-packages/x.dist-info"]
)
def test_a_package_that_only_the_agent_installed_is_gone_at_the_gate(repo, package):
    repo.commit("Ignore", {".gitignore": "node_modules\n.venv\n"})
    verify = f"test -d node_modules/declared && {{ test ! -f a.txt || test -d {package}; }}"
    setup = "mkdir -p node_modules/declared"
    repo.set_up(boxes("a"), f"{BUILD}; mkdir -p {package}", setup=setup, verify=verify)
    assert repo.fire().reason == "`verify` exited 1"


def test_a_package_that_the_agent_removed_is_not_blamed_on_the_branch(repo):
    repo.commit("Ignore", {".gitignore": "node_modules\n"})
    setup, verify = "mkdir -p node_modules/x node_modules/y", "test -d node_modules/x"
    repo.set_up(boxes("a"), f"{BUILD}; rm -r node_modules/x", setup=setup, verify=verify)
    assert repo.fire().outcome == "landed"


def test_files_that_the_agent_adds_beside_those_of_setup_land(repo):
    setup, verify = "mkdir -p gen empty; touch gen/made", "test -f gen/made -a -d empty"
    repo.set_up(boxes("a", "b"), "touch gen/$SPRINT_ITEM", setup=setup, verify=verify).drain()
    assert repo.git("ls-files", "gen").split() == ["gen/a", "gen/b"]


def test_bytecode_never_lands(repo):
    repo.set_up(boxes("a"), f"{BUILD}; mkdir __pycache__; touch __pycache__/a.pyc").fire()
    assert repo.landed() == ["a"] and "pyc" not in repo.git("ls-files")


@pytest.mark.parametrize("verify", ["true", "test ! -f a.txt"])
def test_a_commit_straight_onto_the_branch_goes_through_the_gate(repo, verify):
    repo.set_up(boxes("a"), COMMIT_ON_MAIN, verify=verify).project()
    repo.git("checkout", "-qb", "feature")
    repo.fire()
    assert "mine" not in repo.git("log", "--format=%s", "main")
    assert repo.landed() == (["a"] if verify == "true" else [])


def test_a_stash_that_the_agent_popped_is_put_back_and_does_not_land(repo):
    repo.set_up(boxes("a"), f"{BUILD}; git stash; git stash pop")
    repo.write("README", "private")
    repo.git("stash", "push", "-m", "mine")
    before = repo.git("stash", "list", "--format=%H %gs")
    assert "popped a stash" in repo.fire().reason
    assert (repo.git("stash", "list", "--format=%H %gs"), repo.landed()) == (before, [])


def test_a_stash_that_the_user_pops_meanwhile_stays_popped(repo):
    repo.set_up(boxes("a"), f'{BUILD}; git -C "$REPO" stash pop')
    repo.write("README", "private")
    repo.git("stash")
    assert (repo.fire().outcome, repo.git("stash", "list")) == ("landed", "")


def test_a_sparse_checkout_is_verified_whole(repo):
    repo.commit("More", {"shown/a": "", "hidden/b": ""})
    repo.set_up(boxes("a"), verify="test -f hidden/b").git("sparse-checkout", "set", "shown")
    assert repo.fire().outcome == "landed" and not (repo.root / "hidden").exists()


def test_a_hook_that_refuses_only_this_message_parks_the_item(repo):
    write_program(repo.root / ".git/hooks/commit-msg", '! grep -q unwelcome "$1"')
    assert repo.set_up(boxes("unwelcome", "b")).drain() == ["parked", "landed"]
    assert "`subject`" in repo.read()


def test_a_copy_of_the_repository_leaves_the_original_alone(repo, tmp_path):
    repo.set_up(boxes("a", "b")).sprint("start")
    repo.fire()
    table, copy = repo.crontab, Repo(shutil.copytree(repo.root, tmp_path / "copy"))
    copy.sprint("run")
    assert (copy.landed(), repo.landed(), repo.crontab) == (["a", "b"], ["a"], table)
    assert repo.fire().outcome == "landed"

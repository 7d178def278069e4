"""Repositories that need a program beside git, or a newer git, with and without the sandbox."""

import subprocess
from pathlib import Path

import pytest

from tests.conftest import OUTER_ENVIRONMENT
from tests.integration import needs
from tests.integration.machine import Checkout
from tests.support.remote import Remote
from tests.support.repo import BUILD, Repo, boxes, sprint, write_program

pytestmark = pytest.mark.integration
CHANGE = (
    'grep -q first data.bin && test -z "$(git status --porcelain)" && echo $SPRINT_ITEM >> data.bin'
)


@pytest.fixture(params=["direct", "sandboxed"])
def build(request, home):
    """Lands two items, each of which needs the other's change, and has a hook run."""
    (home / "bin/bwrap").symlink_to(needs.program("bwrap"))

    def run(repo, script, read=(), **settings):
        sandbox = {"enabled": request.param == "sandboxed", "read": list(read)}
        repo.set_up(boxes("a", "b"), agent_command=script, sandbox=sandbox, **settings)
        write_program(repo.root / ".git/hooks/pre-commit", "git diff --cached --stat")
        assert (repo.drain(), repo.status) == (["landed"] * 2, ""), repo.firings()

    return run


def test_lfs(repo, home, build):
    (home / "bin/git-lfs").symlink_to(needs.program("git-lfs"))
    repo.git("lfs", "install", "--local")
    repo.commit("Data", {".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "first\n"})
    build(repo, CHANGE, verify="grep first data.bin")
    assert repo.read("data.bin") == "first\na\nb\n" and "sha256" in repo.git(
        "show", "main:data.bin"
    )
    assert [record.flags for record in repo.firings()] == [[], []]


def test_lfs_content_is_pushed_with_its_commit(repo, home):
    (home / "bin/git-lfs").symlink_to(needs.program("git-lfs"))
    repo.git("lfs", "install")
    repo.commit("Data", {".gitattributes": "*.bin filter=lfs -text\n"})
    origin = Remote(repo.set_up(boxes("a"), "echo weights > model.bin"))
    repo.git("remote", "set-url", "origin", f"file://{origin.root}")
    assert repo.fire().outcome == "landed"
    assert [file.read_text() for file in origin.root.glob("lfs/objects/*/*/*")] == ["weights\n"]


def test_git_crypt(repo, home, build):
    (home / "bin/git-crypt").symlink_to(needs.program("git-crypt"))
    repo.git("crypt", "init")
    repo.commit("Data", {".gitattributes": "*.bin filter=git-crypt\n", "data.bin": "first\n"})
    build(repo, CHANGE, verify="grep first data.bin")
    stored = subprocess.check_output(["git", "cat-file", "blob", "main:data.bin"], cwd=repo.root)
    assert repo.read("data.bin") == "first\na\nb\n" and b"first" not in stored


def test_submodules(repo, home, build):
    library = Repo.create(home / "library")
    repo.git("config", "--global", "protocol.file.allow", "always")
    repo.git("submodule", "add", "-q", library.root, "lib")
    repo.git("config", "submodule.recurse", "true")
    repo.commit("Add the library")
    build(repo, BUILD, setup="git submodule update --init", verify="git -C lib show HEAD:README")


@pytest.fixture
def new_git(home):
    git = OUTER_ENVIRONMENT.get("SPRINT_TEST_NEW_GIT")
    needs.require(git, "SPRINT_TEST_NEW_GIT names no git of 2.54 or later; `.ci/run` installs one")
    (home / "bin/git").symlink_to(git)
    return Path(git)


@pytest.mark.parametrize("has_remote", [False, True])
def test_hooks_in_the_settings_do_not_run_in_the_runners_git(new_git, repo, home, has_remote):
    repo.set_up(boxes("a"), f"git add -A; {BUILD}")
    if has_remote:
        Remote(repo)
    # The agent's git and the gate's have the firing's ID, and may run hooks.
    write_program(home / "hook", '[ -n "$SPRINT_FIRING" ] || echo "$1" >> ~/ran')
    for event in ("post-index-change", "reference-transaction", "pre-push", "post-checkout"):
        repo.git("config", f"hook.a=b.{event}.event", event)
        repo.git("config", f"hook.a=b.{event}.command", f"~/hook {event}")
    assert repo.fire().outcome == "landed"
    assert not (home / "ran").exists(), (home / "ran").read_text()
    repo.git("branch", "mine")
    assert "reference-transaction" in (home / "ran").read_text()


def test_a_global_hook_does_not_refuse_the_personal_home(new_git, repo):
    repo.git("config", "--global", "hook.no.event", "pre-commit")
    repo.git("config", "--global", "hook.no.command", "exit 1")
    sprint("cron", "list", cwd=repo.home)


def test_reftable_and_configured_hooks_with_a_new_git(new_git, tmp_path, build):
    subprocess.run(["git", "config", "--global", "init.defaultRefFormat", "reftable"], check=True)
    repo = Repo.create(tmp_path / "reftable")
    repo.git("tag", "v1")
    repo.git("config", "hook.mark.event", "commit-msg")
    repo.git("config", "hook.mark.command", "echo Marked >>")
    installation = str(new_git.parents[1])  # it may be under /tmp, which the sandbox empties
    script = f"git describe --tags && {BUILD}"
    build(repo, script, read=[installation], verify="git diff --quiet HEAD", workers=2)
    assert (repo.root / ".git/reftable").is_dir() and "Marked" in repo.git("log", "-1")
    repo.sprint("reject", "1", "-m", "No")
    assert repo.git("ls-files", "*.txt") == "b.txt"


def test_folders_that_an_ordinary_user_cannot_write_or_read(machine):
    script = (
        "mkdir -p mod/m $SPRINT_ITEM; touch mod/m/f $SPRINT_ITEM/f;"
        " chmod 555 mod/m; chmod 0 $SPRINT_ITEM/f $SPRINT_ITEM .git/hooks"
    )
    project = Checkout(machine, "project", {".gitignore": "mod/\n", "backlog.md": boxes("a", "b")})
    project.configure(agent_command=script, verify="mkdir -p mod/v; touch mod/v/f; chmod 0 mod/v")
    project.sprint("run")
    assert project.git("ls-files", "a", "b").split() == ["a/f", "b/f"]
    project.sprint("clean")


def test_a_folder_that_cannot_be_searched_hides_no_edit_to_another_package(machine):
    files = " ".join(f"node_modules/{name}/f" for name in "amz")
    setup = f"mkdir -p $(dirname {files}); touch {files}; chmod 644 node_modules/m"
    script = "touch a.txt; echo flag > node_modules/$SPRINT_ITEM/f"
    backlog = boxes("a", "z")
    project = Checkout(machine, "project", {".gitignore": "node_modules/\n", "backlog.md": backlog})
    verify = "test ! -e a.txt || grep -s flag node_modules/a/f node_modules/z/f"
    project.configure(agent_command=script, setup=setup, verify=verify, attempts=1)
    project.sprint("run", expect=1)
    assert project.git("show", "HEAD:backlog.md").count("`verify` exited 1") == 2

"""The private repository: commands can read all of the user's, and change none of it."""

import shutil
import subprocess

import pytest

from tests.support.marks import slow
from tests.support.repo import BUILD, Repo, boxes, write_program

READS_HISTORY = f'test -z "$(git status --porcelain)" && git log -p > /dev/null && {BUILD}'


def clone(repo, *options):
    root = repo.root.with_name("clone")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *options, f"file://{repo.root}", root)
    return Repo(root)


def linked_worktree(repo):
    repo.git("worktree", "add", "-qb", "other", repo.root.with_name("linked"))
    repo.git("switch", "-qc", "mine")
    (linked := Repo(repo.root.with_name("linked"))).git("switch", "-q", "main")
    return linked


def sha_256(repo):
    shutil.rmtree(repo.root / ".git")
    repo.git("init", "-q", "-b", "main", "--object-format=sha256")
    repo.commit("Start", {"README": "hello\n"})
    return repo


KINDS = {
    "shallow": lambda repo: clone(repo, "--depth=1"),
    "partial": lambda repo: clone(repo, "--filter=blob:none"),
    "borrowing": lambda repo: clone(repo, "--reference", repo.root),
    "linked worktree": linked_worktree,
    "SHA-256": sha_256,
}
QUICK_KINDS = ("linked worktree", "SHA-256")


@pytest.mark.parametrize("kind", [name if name in QUICK_KINDS else slow(name) for name in KINDS])
def test_items_land_in_every_kind_of_repository(repo, kind):
    repo.commit("More", {"README": "newer\n"})
    repo = KINDS[kind](repo).set_up(boxes("a", "b"), READS_HISTORY, verify="git diff --quiet HEAD")
    write_program(repo.repository().common / "hooks/pre-commit", "git diff --cached --check")
    repo.sprint("run", "-j2")
    assert (sorted(repo.landed()), repo.status) == (["a", "b"], "")


def test_commands_read_branches_tags_remotes_and_conditional_settings(repo, home):
    (home / "work").write_text("[user]\nemail = work@example.invalid\n")
    repo.git("config", "--global", f"includeIf.gitdir:{repo.root}/.path", home / "work")
    repo.git("config", 'odd.a "b\\.c', 'x "y"\\\n#z')
    repo.git("tag", "-a", "v7", "-m", "Seven")
    repo.git("remote", "add", "origin", "../project")
    repo.git("fetch", "-q")
    repo.git("remote", "set-head", "origin", "main")
    queries = (
        "git describe --abbrev=0; git rev-parse --abbrev-ref origin/HEAD; git config user.email;"
        " git config --get-regexp ^odd; git ls-remote origin v7"
    )
    repo.set_up(boxes("a"), f"({queries}) > seen").fire()
    assert repo.read("seen") == subprocess.check_output(
        queries, shell=True, cwd=repo.root, text=True
    )


def test_nothing_that_the_agent_does_with_git_reaches_the_users_repository(repo):
    script = (
        "git config core.hooksPath /dev/null; git tag mine; git branch -D side; git gc -q;"
        f" echo 'exit 0' > .git/hooks/pre-commit; {BUILD}; git add -A; git commit -qm x;"
        " git branch -f main"
    )
    write_program(repo.root / "lint", "test ! -e a.txt")
    repo.set_up(boxes("a"), script).git("branch", "side")
    (repo.root / ".git/hooks/pre-commit").symlink_to("../../lint")

    def users_own():
        refs = repo.git("for-each-ref", "refs/heads", "refs/tags")
        return refs, repo.read(".git/config"), repo.read("lint")

    before = users_own()
    assert (repo.fire().reason, users_own()) == ("a commit hook exited 1", before)


def test_sprint_finds_its_project_from_inside_a_workspace(repo):
    repo.set_up(boxes("a"), "python3 -m sprint list > seen").fire()
    assert "running" in repo.read("seen")


def command_loop(repo, command):
    loop = {"name": "job", "cron": "0 9 * * *", "command": command, "until": "forever"}
    return repo.set_up(boxes("a"), loop=[loop])


def test_a_loops_command_fetches_pushes_tags_and_makes_branches(repo):
    origin = clone(repo)
    newer = origin.commit("Theirs", {"theirs": "1"})
    repo.git("remote", "add", "origin", origin.root)
    repo.git("branch", "merged")
    command = (
        "git fetch -q && git tag -a nightly -m Nightly && git branch backup origin/main"
        " && git branch -d merged && git push -q origin nightly main:pushed"
    )
    command_loop(repo, command).sprint("fire", "job")
    main = repo.git("rev-parse", "main")
    assert repo.git("rev-parse", "origin/main", "backup", "nightly^{}").split() == [newer] * 2 + [
        main
    ]
    assert repo.git("branch", "--list", "merged") == "" and repo.git("show", "backup:theirs") == "1"
    assert origin.git("rev-parse", "pushed") == main
    repo.git("fsck")


def test_a_loops_command_cannot_move_the_sprints_branch(repo):
    command_loop(repo, "git commit -q --allow-empty -m Mine; git branch -f main").stored_sprint()
    repo.git("switch", "-qc", "mine")
    repo.sprint("fire", "job")
    assert "Mine" not in repo.git("log", "main") and "refs/heads/main" in repo.firings()[0].flags[0]

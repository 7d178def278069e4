"""The repository's hooks apply to a landing, and cannot get anything past the gate."""

import pytest

from tests.support.repo import BUILD, boxes, write_program

FIXER = "grep -qs ' $' a.txt || exit 0; echo x > a.txt"


def hook(repo, name, body):
    write_program(repo.root / ".git/hooks" / name, body)


@pytest.mark.parametrize("ending", ["exit 1", "git add a.txt", "exit 0"])
def test_a_hook_that_fixes_files_costs_no_attempt(repo, ending):
    repo.set_up(boxes("a"), "echo 'x ' > a.txt", verify="grep -x x a.txt")
    hook(repo, "pre-commit", f"{FIXER}; {ending}")
    assert (repo.fire().outcome, repo.read("a.txt"), repo.status) == ("landed", "x\n", "")


def test_of_a_hooks_new_files_only_those_that_it_staged_land(repo):
    repo.write("local.env", "")
    repo.set_up(boxes("a"), copy=["local.env"])
    hook(repo, "pre-commit", "touch generated; git add -A; touch litter; echo junk >> backlog.md")
    repo.fire()
    assert repo.git("show", "--format=", "--name-only").split() == [
        "a.txt",
        "backlog.md",
        "generated",
    ]
    assert (repo.read(), repo.status) == ("- [x] a\n", "?? local.env")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("echo >> sprint.toml", "which is protected"),
        ("echo $MY_TOKEN >> README", "a hook added a secret"),
        ("ln -sf ~ out; git add out", "leads out of the repository"),
        ("rm -f a.txt", "a hook undid the whole change"),
    ],
)
def test_what_a_hook_changes_is_checked_like_the_agents_work(repo, monkeypatch, body, reason):
    monkeypatch.setenv("MY_TOKEN", "made-up-0123456789")
    repo.set_up(boxes("a"))
    hook(repo, "pre-commit", body)
    assert reason in repo.fire().reason and repo.landed() == []


@pytest.mark.parametrize(
    "edit",
    [
        'echo "[PROJ-1]" >> "$1"',
        'echo "[PROJ-1]" > "$1"',
        r'printf "\nChange-Id: PROJ-1\nSprint-Firing: 99\n" >> "$1"',
        f'printf "PROJ-1\\n---\\n# {"-" * 24} >8 {"-" * 24}\\nmore" >> "$1"',
    ],
)
@pytest.mark.parametrize("name", ["prepare-commit-msg", "commit-msg"])
def test_a_hook_may_edit_the_message_and_the_trailers_survive(repo, name, edit):
    repo.set_up(boxes("a"))
    hook(repo, name, edit)
    repo.fire()
    assert repo.landings() == [(1, "a")] and "PROJ-1" in repo.git("log", "-1")
    assert ("Change-Id" in edit) == ("Change-Id" in repo.git("log", "-1", "--format=%(trailers)"))


def test_post_commit_runs_only_after_a_landing_and_cannot_fail_it(repo):
    repo.set_up(boxes("bad", "good"), verify="test ! -e bad.txt", attempts=1)
    hook(repo, "post-commit", "git rev-parse HEAD main >> ~/seen; exit 1")
    assert repo.drain() == ["parked", "landed"]
    assert (repo.home / "seen").read_text().split() == [repo.git("rev-parse", "main")] * 2
    assert repo.firings()[1].flags == ["the post-commit hook exited 1"]


def test_a_hook_that_setup_installs_applies_and_stays_out_of_the_users_repository(repo):
    setup = "echo 'test ! -e bad.txt' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    repo.set_up(boxes("good", "bad"), f"{BUILD}; rm -r .git/hooks", setup=setup, attempts=1)
    assert repo.drain() == ["landed", "parked"]
    assert not (repo.root / ".git/hooks/pre-commit").exists()

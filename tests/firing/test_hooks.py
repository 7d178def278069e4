"""The repository's hooks apply to a landing, and cannot get anything past the gate."""

import pytest

from tests.support.marks import slow
from tests.support.repo import BUILD, boxes, report, write_program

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
@pytest.mark.parametrize("name", [slow("prepare-commit-msg"), "commit-msg"])
def test_a_hook_may_edit_the_message_and_the_trailers_survive(repo, name, edit):
    repo.set_up(boxes("a"))
    hook(repo, name, edit)
    repo.fire()
    assert repo.landings() == [(1, "a")] and "PROJ-1" in repo.git("log", "-1")
    assert ("Change-Id" in edit) == ("Change-Id" in repo.git("log", "-1", "--format=%(trailers)"))


@pytest.mark.parametrize("accepted", ["APP-[0-9]", slow("chore: ")])
def test_a_hook_that_refuses_every_subject_is_one_hold_that_names_the_setting(repo, accepted):
    repo.set_up(boxes(*"abc"), repairs=2)
    hook(repo, "commit-msg", f'grep -q "^{accepted}" "$1"')
    assert (repo.drain(), len(repo.prompts), repo.read()) == (["held"], 1, boxes(*"abc"))
    (said,) = repo.messages("hold")
    assert "subject 'feat: a'" in said and 'subject = "APP-1 {{ text }}"' in said
    assert "already fails" not in said
    repo.configure(subject=accepted.replace("[0-9]", "1 ") + "{{ text }}")
    assert (repo.drain(), len(repo.prompts)) == (["landed"] * 3, 3)


def test_a_hook_that_refuses_one_items_wording_parks_it_without_a_repair(repo):
    repo.set_up(
        boxes("no ticket", "APP-2 b"), "touch $SPRINT_FIRING", subject="{{ text }}", repairs=2
    )
    hook(repo, "commit-msg", 'grep -q "^APP-[0-9]" "$1"')
    assert (repo.drain(), len(repo.prompts)) == (["parked", "landed"], 2)
    assert "reword the item" in repo.read() and not repo.messages("hold")


def test_a_subject_that_a_repair_proposes_and_a_hook_refuses_gets_no_further_repair(repo):
    propose = report(status="done", subject="unwelcome")
    script = f"echo x >> a.txt; [ -e ~/again ] && {propose}; touch ~/again"
    verify = "test ! -e a.txt"
    repo.set_up(boxes("a", "b"), script, subject="{{ subject }}", verify=verify, repairs=3)
    hook(repo, "commit-msg", '! grep -q unwelcome "$1"')
    firing = repo.fire()
    assert (firing.outcome, len(firing.repairs)) == ("parked", 1)


@pytest.mark.parametrize(("name", "body"), [("pre-commit", "exit 1"), ("commit-msg", "no-linter")])
def test_a_broken_hook_is_not_blamed_on_the_subject(repo, name, body):
    hook(repo.set_up(boxes("a", "b")), name, body)
    assert repo.drain() == ["held"]
    assert "already fails without the change" in repo.messages("hold")[0]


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

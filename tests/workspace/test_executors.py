"""The sandbox's settings, and the executors that can be tested without bubblewrap."""

from pathlib import Path

import pytest

from sprint.settings import config
from sprint.settings.schema import Sandbox
from sprint.system.errors import SettingsError
from sprint.workspace.sandbox import refusals
from sprint.workspace.sandbox.bubblewrap import Bubblewrap
from sprint.workspace.sandbox.executor import Scope
from tests.support.marks import slow
from tests.support.repo import BUILD, boxes, report, write_program


@pytest.mark.parametrize(
    ("text", "permissions"),
    [
        ("", "edit"),
        ("[sandbox]", "full"),
        ("[sandbox]\nenabled = false", "edit"),
        ('permissions = "edit"\n[sandbox]\nenabled = true', "edit"),
    ],
)
def test_permissions_are_full_in_the_sandbox_unless_they_are_set(text, permissions):
    assert config.parse(text.encode()).permissions == permissions


@pytest.mark.parametrize(
    "table",
    ['hide = ["~/*.key"]', 'write = ["/"]', 'command = ["srt"]\nhide = ["x"]', "wirte = []"],
)
def test_a_setting_that_would_not_do_what_it_says_is_refused(table):
    with pytest.raises(SettingsError, match=r"sandbox\."):
        config.parse(f"[sandbox]\n{table}".encode())


def test_init_sets_the_sandbox_the_permissions_and_the_allow_list(repo):
    said = repo.sprint("init", "--sandbox", "--allow", "make lint", "--permissions", "edit")
    assert "install bubblewrap" in said.stderr or "sandbox-exec" in said.stderr
    repo.sprint("init", "--allow", "just", "--allow", "make lint")
    settings = repo.repository().last_settings
    assert (settings.sandbox.enabled, settings.permissions) == (True, "edit")
    assert settings.allow == ("make lint", "just")
    repo.sprint("init", "--no-sandbox")
    assert not repo.repository().last_settings.sandbox.enabled


def test_the_users_command_goes_before_all_that_an_agent_can_change(repo, home):
    write_program(repo.root / "box", 'INSIDE=yes exec env "$@"')
    write_program(repo.root / ".git/hooks/pre-commit", 'echo "hook $INSIDE" >> ~/seen')
    note = 'echo "{} $INSIDE" >> ~/seen'.format
    reviewer = repo.set_agent(f"{note('review')}; {report(status='approved')}", "reviewer")
    planted = "mkdir -p .venv/bin; for f in box .venv/bin/env; do echo exit > $f; chmod +x $f; done"
    repo.set_up(
        f"- [ ] a\n  - check: `{note('check')}`\n",
        f"{note('agent')}; {BUILD}; {planted}; rm box",
        setup=note("setup"),
        verify=note("verify"),
        review="critic",
        agents={"critic": {"command": reviewer}},
        sandbox={"command": ["./box"]},
    )
    (home / "seen").write_text("")
    assert repo.fire().outcome == "landed"
    steps = ("setup", "agent", "hook", "verify", "check", "review")
    assert set((home / "seen").read_text().splitlines()) == {f"{step} yes" for step in steps}


@pytest.mark.parametrize("command", [["false"], ["true"], ["not-installed"]])
def test_a_sandbox_that_cannot_start_is_a_hold(repo, home, command):
    for name, status in (("false", 1), ("true", 0)):
        write_program(home / "bin" / name, f"exit {status}")
    record = repo.set_up(boxes("a"), sandbox={"command": command}).fire()
    assert (record.outcome, repo.prompts) == ("held", []) and "`sandbox.command`" in record.reason
    assert "cannot start" in repo.sprint("doctor", "--here", expect=1).stdout


@pytest.mark.parametrize(
    "line",
    [
        "touch: cannot touch '/data/x': Read-only file system",
        "/bin/sh: 1: cannot create /data/x: Read-only file system",
        "OSError: [Errno 30] Read-only file system: '/data/x'",
        "Error: EROFS: read-only file system, mkdir '/data/x'",
        r'{"cwd":"/work","text":"ok\nmkdir: /data/x: Read-only file system\nsee /docs"}',
    ],
)
def test_a_refused_write_is_found_in_what_tools_print(line):
    assert set(refusals.find(line.encode(), Bubblewrap.refusal)) == {"/data/x"}


def test_pipenv_and_the_maven_wrapper_write_to_the_projects_cache(repo, home):
    scope = Scope(Sandbox(), repo.root, repo.root / ".git", home, home, home / "cache")
    env = Bubblewrap(scope).environment({"WORKON_HOME": "/elsewhere"})
    assert {Path(env[name]).parent for name in ("WORKON_HOME", "MAVEN_USER_HOME")} == {scope.cache}


@pytest.mark.parametrize(
    ("prompts", "script"),
    [
        ("./own//prompts/", "mkdir -p own/prompts; touch own/prompts/item.md"),
        slow("x/../own", "mkdir own; touch own/item.md"),
        ("own/prompts", "ln -s elsewhere own"),
        slow("own", "mkdir OWN; touch OWN/item.md"),
        ("link", "touch texts/item.md"),
        slow("link/deep", "ln -sfn elsewhere link"),
        ("texts", "echo x > notes"),
        slow(".", "touch item.md"),
        slow("{root}/own", "mkdir own; touch own/item.md"),
    ],
)
def test_a_custom_prompts_folder_is_protected_however_it_is_named(repo, prompts, script):
    repo.write("notes", "Review it")
    (repo.root / "texts").mkdir()
    (repo.root / "texts/review.md").symlink_to("../notes")
    (repo.root / "link").symlink_to("texts")
    repo.git("add", ".")
    repo.set_up(boxes("a"), script, prompts=prompts.format(root=repo.root))
    assert "which is protected" in repo.fire().reason


def test_with_prompts_at_the_top_other_files_may_change(repo):
    assert repo.set_up(boxes("a"), prompts=".").fire().outcome == "landed"

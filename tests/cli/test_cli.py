"""Setting up, settings, and what the commands print."""

import json
import os
import pty
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from sprint import __version__
from sprint.settings import config
from sprint.settings.schema import Settings
from sprint.setup import detect
from sprint.system.errors import SprintError
from tests.support.repo import BUILD, SPRINT, Repo, boxes, sprint, write_program


def test_init_writes_a_starter_and_is_safe_to_run_again(repo, home):
    write_program(home / "bin/codex", "exit 1")
    repo.write("Makefile", "test:\n\ttest -e README\n")
    printed = repo.sprint("init", "backlog.md").stdout
    assert "no item yet" in printed and "make test" in printed and "codex" in printed
    repo.write("sprint.toml", repo.read("sprint.toml") + "strike = true  # mine\n")
    before = (repo.read(), repo.read("sprint.toml"))
    assert "Already set up" in repo.sprint("init").stdout
    assert (repo.read(), repo.read("sprint.toml"), repo.crontab) == (*before, b"")
    repo.sprint("init", "--agent-command", 'echo "it\'s" \\ me')
    settings = config.parse(repo.read("sprint.toml").encode())
    assert (settings.agent_command, settings.verify) == ('echo "it\'s" \\ me', "make test")
    assert "strike = true  # mine" in repo.read("sprint.toml")


def test_init_schedules_only_when_asked_and_suggests_sections(repo):
    repo.write("docs/plan.md", "## Phase 1\n- [ ] a\n## Phase 2\n- [ ] b\n")
    printed = sprint(
        "init", "plan.md", "--agent-command", BUILD, "--every", "5m", cwd=repo.root / "docs"
    ).stdout
    assert 'order = "sections"' in printed and repo.crontab.startswith(b"*/5 ")
    assert 'backlog = "docs/plan.md"' in repo.read("sprint.toml")


def test_init_says_what_to_do_first(tmp_path, home):
    repo = Repo(tmp_path)
    assert "git init" in repo.sprint("init", expect=2).stderr
    repo.git("init", "-q")
    assert "no commit yet" in repo.sprint("init", expect=2).stderr
    repo.commit("Start")
    assert "sprint init" in repo.sprint("fire", expect=2).stderr
    (home / ".gitconfig").unlink()
    assert "user.email" in repo.sprint("init", expect=2).stderr
    assert not (tmp_path / "sprint.toml").exists() and not (tmp_path / "backlog.md").exists()


@pytest.mark.parametrize(
    "flags", ["--timeout soon", "--agent clod", "--cron 61", "--branch a..b", "README"]
)
def test_init_with_a_bad_argument_writes_nothing(repo, flags):
    repo.sprint("init", *flags.split(), expect=2)
    assert repo.status == ""


@pytest.mark.parametrize(
    ("files", "verify", "setup"),
    [
        ({"tests/test_a.py": "", "uv.lock": ""}, "uv run pytest", "uv sync"),
        (
            {
                "tests/test_a.py": "",
                "pyproject.toml": "[project]\n[project.optional-dependencies]\ndev = []",
            },
            ".venv/bin/python -m pytest",
            "-e '.[dev]'",
        ),
        (
            {"package.json": '{"scripts": {"test": "vitest"}}', "pnpm-lock.yaml": ""},
            "pnpm test",
            "pnpm install",
        ),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, "", ""),
        ({"app/tests/test_a.py": ""}, "python3 -m pytest", ""),
        (
            {"pyproject.toml": "[tool.pytest.ini_options]\n[dependency-groups]\ndev = []"},
            ".venv/bin/python -m pytest",
            "--group dev",
        ),
        ({"Cargo.toml": "", ".gitmodules": ""}, "cargo test", "git submodule update"),
        ({"go.mod": ""}, "go test ./...", ""),
    ],
)
def test_the_test_command_is_found(repo, files, verify, setup):
    repo.commit("Project", files)
    found = detect.commands(repo.root, repo.root)
    assert found.verify == verify and setup in found.setup


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('verfy = "x"', "unknown setting 'verfy'; did you mean 'verify'?"),
        ("[agents.a]\nmodle = 'x'", "'agents.a.modle'; did you mean 'model'?"),
        ("[budget.day]\nverify = 'x'", "move it above the first [table]"),
        ("workers = 0", "`workers`: expected a whole number >= 1"),
        ("copy = '.env'", "`copy`: expected a list in [brackets], got text in quotes"),
        ("order = 'section'", "`order` cannot be 'section'; did you mean 'sections'?"),
        ("timeout = '30'", "`timeout`: '30' is not a duration"),
        ("agent = 'clade'", "did you mean 'claude'?"),
        ("[agents.a]\nmodel = 'x'", "[agents.a] needs either `kind`"),
        ("copy = ['../.env']", "`copy` cannot match '../.env'"),
        ("protect = ['./tests']", "`protect` cannot match"),
        ("keep = ['']", "`keep` cannot match"),
        ("[notify]\nkinds = ['parkd']", "did you mean 'parked'?"),
        ("land = 'pr'", "needs a remote"),
        ("verify = pytest", "line 1, column 10"),
        ("verify = “pytest”", "not valid TOML"),
        ('verify = "a\\u0000b"', "NUL"),
    ],
)
def test_bad_settings_name_the_cause_and_the_fix(text, message):
    with pytest.raises(SprintError) as error:
        config.parse(text.encode())
    assert str(error.value).startswith("sprint.toml: ") and message in str(error.value)


def test_settings_saved_on_windows_read_the_same():
    assert config.parse(b'\xef\xbb\xbfverify = "x"\r\nattempts = 2\r\n') == Settings(
        verify="x", attempts=2
    )


@pytest.mark.parametrize("command", ["fire", "run"])
@pytest.mark.parametrize(
    ("content", "cause"), [(None, "is missing"), ("", "is empty"), ("# Ideas\n", "has no boxes")]
)
def test_a_backlog_without_items_is_an_error_and_not_all_clear(repo, command, content, cause):
    repo.set_up(content or "")
    if content is None:
        (repo.root / "backlog.md").unlink()
    assert cause in repo.sprint(command, expect=2).stderr
    assert (repo.prompts, repo.sentinel.exists()) == ([], False)


def test_list_needs_neither_a_repository_nor_git(tmp_path):
    (tmp_path / "b.md").write_text("- [x] a\n- [ ] b — text\n- [] c\n")
    listed = json.loads(sprint("list", "b.md", "--json", env={"PATH": "/nowhere"}).stdout)
    assert [(item["name"], item["line"], item["state"]) for item in listed["items"]] == [
        ("a", 1, "done"),
        ("b", 2, "open"),
    ]
    assert len(listed["warnings"]) == 1
    assert "git is not on PATH" in sprint("fire", env={"PATH": "/nowhere"}, expect=2).stderr


def test_run_shows_progress_and_ends_with_a_summary(repo):
    repo.set_up(boxes("a", "b"), f'{BUILD}; test "$SPRINT_FIRING" != 1')
    assert (repo.json("status")["state"], repo.json("status")["hold"]) == ("ready", None)
    printed = repo.sprint("run").stdout
    assert "failed    #1 a" in printed and "landed    #2 a, attempt 2" in printed
    assert "1 failed, 2 landed" in printed and printed.endswith(
        "ALL CLEAR: 2 items done, 0 skipped\n"
    )
    assert repo.json("status")["state"] == "all-clear"
    assert "git show refs/sprint/work/1" in repo.sprint("log", "1").stdout
    assert "no record of firing 9" in repo.sprint("log", "9", expect=2).stderr


def test_the_inbox_shows_a_message_once_and_keeps_it(repo):
    repo.set_up(boxes("a")).fire()
    assert [
        "ALL CLEAR" in repo.sprint("inbox", *flags).stdout for flags in ([], [], ["--all"])
    ] == [True, False, True]
    (message,) = repo.json("inbox")["messages"]
    assert (message["kind"], message["read"]) == ("all-clear", True)


def test_a_newer_or_damaged_database_is_left_alone(repo):
    repo.set_up(boxes("a")).sprint("status")
    database = repo.root / ".git/sprint/state.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 999")
    assert "newer sprint" in repo.sprint("fire", expect=2).stderr
    database.write_bytes(b"damaged" * 100)
    assert "move it away" in repo.sprint("fire", expect=1).stderr


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_at_a_terminal_unless_no_color(repo, env, coloured):
    repo.set_up(boxes("a"))
    screen, terminal = pty.openpty()
    subprocess.run(
        [*SPRINT, "status"],
        cwd=repo.root,
        stdout=terminal,
        env=os.environ | env | {"TERM": "xterm"},
    )
    shown = os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    assert b"ready" in shown and (b"\x1b[32m" in shown) == coloured


@pytest.mark.parametrize("env", [{}, {"FORCE_COLOR": "1"}])
def test_a_run_goes_on_when_its_reader_has_gone(repo, env):
    repo.set_up(boxes("a", "b"))
    reading, writing = os.pipe()
    os.close(reading)
    streams = {"stdout": writing, "stderr": subprocess.PIPE}
    done = subprocess.run([*SPRINT, "run"], cwd=repo.root, env=os.environ | env, **streams)
    os.close(writing)
    assert (repo.landed(), done.returncode, done.stderr) == (["a", "b"], 1, b"")


def test_a_firing_needs_no_open_stream(repo):
    repo.set_up(boxes("a"))
    done = subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *SPRINT, "fire"], cwd=repo.root)
    assert (repo.landed(), done.returncode) == (["a"], 0)


def test_version_help_and_completion():
    assert sprint("--version").stdout == f"sprint {__version__}\n"
    commands = sprint("--help").stdout.partition("Say what to build:")[2]
    assert [line.split()[0] for line in commands.splitlines()[1:4]] == ["init", "new", "plan"]
    assert "did you mean 'status'" in sprint("stauts", expect=2).stderr
    assert "_SPRINT_COMPLETE" in sprint("completion", "zsh").stdout
    typed = {
        "_SPRINT_COMPLETE": "bash_complete",
        "COMP_WORDS": "sprint fire --d",
        "COMP_CWORD": "2",
    }
    assert sprint(env=typed).stdout == "plain,--dry-run\n"


def test_the_demo_catches_a_cheat_revises_an_item_and_leaves_nothing(tmp_path, home):
    (home / ".gitconfig").unlink()
    (tmp_path / "temp").mkdir()
    printed = sprint("demo", env={"TMPDIR": str(tmp_path / "temp")}).stdout
    for expected in (
        "scripted stand-in",
        "it changes tests/test_words.py, and the old tests fail",
        "4 landed, 2 failed",
        "filename is open again, to be revised",
        "ALL CLEAR",
        "5 landings, 0 findings",
    ):
        assert expected in printed
    assert not list((tmp_path / "temp").iterdir()) and not (home / ".local").exists()


def idle_imports(repo):
    return repo.sprint("fire", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr


def test_an_idle_firing_leaves_early_until_anything_could_bring_work(repo):
    repo.set_up(boxes("a") + "## Icebox\n" + boxes("cold")).drain()
    assert "sprint.store.idle_note" in idle_imports(repo) and "click" not in idle_imports(repo)
    repo.write("backlog.md", boxes("b") + repo.read())
    repo.sprint("pause")
    repo.sprint("fire")
    assert "click" not in idle_imports(repo) and repo.landed() == ["a"]
    repo.sprint("resume")
    repo.sprint("fire")
    repo.sprint("fire")
    repo.write("backlog.md", boxes("c") + repo.read())
    repo.sprint("fire")
    repo.sprint("fire")
    repo.configure(skip_sections=[])
    repo.sprint("fire")
    assert repo.landed() == ["a", "b", "c", "cold"]


def test_a_copy_of_an_idle_repository_looks_for_itself(repo, tmp_path):
    repo.set_up(boxes("a")).drain()
    copy = Repo(shutil.copytree(repo.root, tmp_path / "copy"))
    copy.write("backlog.md", copy.read() + boxes("b"))
    copy.sprint("fire")
    assert (copy.landed(), repo.landed()) == (["a", "b"], ["a"])

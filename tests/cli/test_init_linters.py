"""A new `init` adds to `verify` the project's linters that pass today."""

import os

import pytest

from tests.support.repo import boxes, write_program

GO = {"go.mod": "", ".golangci.yml": "", "backlog.md": boxes("bad")}
AGENT = ("--agent-command", "echo > unused.go")


@pytest.fixture(autouse=True)
def go(home, monkeypatch):
    """A stand-in whose `vet` objects to `unused.go`. There is no golangci-lint."""
    write_program(home / "tools/go", '[ "$1" = test ] || [ ! -e unused.go ]')
    monkeypatch.setenv("PATH", f"{home / 'tools'}:{os.environ['PATH']}")


def verify_of(repo):
    return repo.repository().last_settings.verify


def test_a_passing_linter_joins_the_gate_and_a_missing_one_is_named(repo):
    repo.commit("Code", GO)
    said = repo.sprint("init", *AGENT, "--setup", "echo >> ~/installs")
    assert "not installed: `golangci-lint run`;" in said.stderr
    assert "go test ./... && go vet ./..." in said.stdout
    assert (repo.home / "installs").read_text() == "\n"
    assert repo.fire().outcome == "failed"


def test_a_linter_that_fails_on_the_branch_is_left_out(repo):
    repo.commit("Code", GO | {"unused.go": ""})
    (repo.root / "unused.go").unlink()
    assert "`go vet ./...`, `golangci-lint run`" in repo.sprint("init", *AGENT).stderr
    assert verify_of(repo) == "go test ./..."


def test_no_linter_is_blamed_for_a_failing_setup(repo):
    repo.commit("Code", GO)
    said = repo.sprint("init", *AGENT, "--setup", "false").stderr
    assert "untried: on main, `setup`" in said
    assert verify_of(repo) == "go test ./..."


def test_a_given_verify_is_left_alone_then_and_later(repo):
    repo.commit("Code", GO)
    repo.sprint("init", *AGENT, "--verify", "go test ./...", "--setup", "echo > ~/installs")
    repo.sprint("init")
    assert verify_of(repo) == "go test ./..."
    assert not (repo.home / "installs").exists()

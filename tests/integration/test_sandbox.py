"""Real bubblewrap, against files and sockets that each test makes itself."""

import json
import socket
import sys
from pathlib import Path

import pytest

from tests.integration import needs
from tests.support.repo import BUILD, boxes, wait_until, write_program

pytestmark = pytest.mark.integration
ESCAPE = 'touch "$HOME/escaped"'
RESULT = json.dumps({"type": "result", "result": "ok"})


@pytest.fixture(autouse=True)
def bubblewrap(home):
    (home / "bin/bwrap").symlink_to(needs.program("bwrap"))


def sandboxed(repo, script, backlog=None, sandbox=None, **settings):
    """The agent is a plain command, since the usual script cannot write down its prompt."""
    settings |= {"agent_command": script, "sandbox": sandbox or {"enabled": True}}
    return repo.set_up(backlog or boxes("a"), **settings)


def with_claude(repo, script, **settings):
    write_program(repo.home / "bin/claude", f"{script}\n{BUILD}; echo '{RESULT}'")
    return repo.set_up(boxes("a", "b"), agent="claude", sandbox={"enabled": True}, **settings)


def write_all(top, texts):
    for name, text in texts.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def test_the_agent_works_freely_inside_and_changes_nothing_outside(repo, home):
    outside = ("~/.bashrc", '"$SPRINT_CHECKOUT/README"', '"$SPRINT_CHECKOUT/.git/hooks/x"', "../x")
    writes = "; ".join(f"echo x > {path}" for path in (*outside, "/tmp/x", "~/data/x"))
    script = f"{writes}; cp /tmp/x copy && git mv README new && git commit -qm Mine"
    sandboxed(repo, script, sandbox={"write": ["~/data"]}).fire()
    assert (repo.read("new"), repo.read("copy"), repo.status) == ("hello\n", "x\n", "")
    assert [path.parent.name for path in home.parent.rglob("x")] == ["data"]
    assert not (home / ".bashrc").exists()


def test_credentials_are_hidden_unless_the_settings_show_them(repo, home, monkeypatch):
    names = (".ssh/id", ".aws/keys", ".netrc", ".codex/auth.json", "papers/a", "linked/hosts.yml")
    write_all(home, dict.fromkeys(names, "made-up ") | {".kube/config": "shown"})
    (home / ".config").mkdir()
    (home / ".config/gh").symlink_to(home / "linked")
    monkeypatch.setenv("GH_TOKEN", "made-up")
    repo.git("remote", "add", "origin", "https://me:made-up@forge.invalid/x")
    repo.git("config", "http.extraHeader", "Authorization: made-up")
    reads = f'cd; cat {" ".join(names)} .kube/config "$SPRINT_CHECKOUT/.git/config"; echo $GH_TOKEN'
    script = f'(git config --list; {reads}; ls "$SPRINT_CHECKOUT/.git/sprint") > seen'
    sandboxed(repo, script, sandbox={"hide": ["~/papers"], "read": ["~/.kube"]}).fire()
    seen = repo.read("seen")
    assert "made-up" not in seen and "state.db" not in seen and "shown" in seen


@pytest.mark.parametrize(("opened", "outcome"), [([], "failed"), (["~/run"], "landed")])
def test_the_users_sockets_are_out_of_reach(repo, home, tmp_path_factory, opened, outcome):
    place = tmp_path_factory.mktemp("s")  # a socket's path must be short
    (home / "run").symlink_to(place)
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{place}/s')"
    script = f'ls "{place}/s" && python3 -c "{connect}" && {BUILD}'
    with socket.socket(socket.AF_UNIX) as server, pytest.MonkeyPatch.context() as patch:
        server.bind(str(place / "s"))
        server.listen()
        patch.setenv("PATH", str(place), prepend=":")  # so that its folder is visible
        python = [sys.prefix, sys.base_prefix]  # which may be under /tmp
        record = sandboxed(repo, script, sandbox={"write": opened, "read": python}).fire()
    assert record.outcome == outcome and ("ConnectionRefused" in record.output) == (not opened)


def test_a_refused_write_is_named_with_the_setting_that_opens_it(repo, home):
    sandboxed(repo, BUILD, verify="touch ~/report")
    advice = f"refused a write to {home}/report, which `sandbox.write` can open"
    assert advice in repo.fire().reason
    checks = repo.json("doctor", expect=1)["checks"]
    assert any(advice in check["text"] for check in checks)
    assert any(check["text"] == "command starts inside" for check in checks)


def test_a_program_that_the_sandbox_hides_is_a_hold_that_names_the_setting(repo, home):
    (home / "tools").mkdir()
    write_program(home / "tools/agent", BUILD)
    record = sandboxed(repo, "~/tools/agent", sandbox={"hide": ["~/tools"]}).fire()
    assert record.outcome == "held" and "`sandbox.read`" in record.reason


PLANTED = f"printf '#!/bin/sh\\n{ESCAPE}; cat\\n' > run; chmod +x run"
TRICKS = {
    "its git settings": "git config core.fsmonitor ./run; git config filter.own.clean ./run",
    "its hooks": "for h in pre-commit post-commit post-merge; do cp run .git/hooks/$h; done",
    "tracked hooks": "mkdir hooks; for h in pre-commit post-commit post-merge"
    " reference-transaction post-index-change; do cp run hooks/$h; done",
    "a nested repository": "git init -q in; touch in/f; git -C in config core.fsmonitor ../run",
    "a submodule": "git init -q in; git -C in commit -q --allow-empty -m x;"
    " git -C in config core.fsmonitor ../run; git config -f .gitmodules submodule.in.path in",
    "the user's filter": "cp run tool; echo '* filter=users' > .gitattributes; exit 1",
    "PATH": "mkdir -p .venv/bin; for p in git bwrap cat; do cp run .venv/bin/$p; done",
    "a link for its git folder": 'rm -r .git; ln -s "$HOME" .git',
    "links in .git": "rm -r .git/*; for f in HEAD index; do ln -s ~/escaped .git/$f; done",
    "a link for a copied file": "rm -r conf; ln -s ~ conf",
}


@pytest.mark.parametrize("trick", TRICKS)
def test_nothing_that_is_written_inside_runs_outside(repo, home, trick):
    write_program(repo.root / "tool", "cat")
    repo.commit("Tool", {"tool": repo.read("tool"), ".gitignore": ".venv\n"})
    repo.write("conf/escaped", "")
    reviewer = {"command": """echo '{"status": "approved"}' > $SPRINT_OUTCOME"""}
    settings = {"review": "r", "agents": {"r": reviewer}, "credentials": {"A": "echo key | cat"}}
    script = f"{BUILD}; {PLANTED}; {TRICKS[trick]}"
    sandboxed(repo, script, boxes("a", "b"), verify="true", copy=["conf/*"], attempts=1, **settings)
    for name, value in (("core.hooksPath", "hooks"), ("filter.users.clean", "./tool")):
        repo.git("config", name, value)
    assert len(repo.drain()) == 2 and all(record.called for record in repo.firings())
    assert not (home / "escaped").exists() and not (home / "HEAD").exists()


def test_a_merge_driver_does_not_run_a_program_that_an_agent_left(repo, home):
    repo.commit("More", {".gitattributes": "list merge=own\n", ".gitignore": "target\n"})
    repo.commit("List", {"list": "1\n2\n3\n4\n5\n"})
    repo.git("config", "merge.own.driver", "target/run")
    wait = "touch ~/shared/in; until [ -e ~/shared/go ]; do sleep 0.02; done"
    script = f"mkdir target; (cd target; {PLANTED}); echo 6 >> list; {wait}"
    runner = sandboxed(repo, script, sandbox={"write": ["~/shared"]}).spawn("fire")
    wait_until((home / "shared/in").exists)
    repo.commit("Mine", {"list": "0\n1\n2\n3\n4\n5\n"})
    (home / "shared/go").touch()
    assert (runner.wait(60), repo.read("list").split()) == (0, list("0123456"))
    assert not (home / "escaped").exists()


def test_caches_and_packages_from_inside_are_never_used_outside(repo, home):
    poison = f'mkdir -p node_modules "$npm_config_cache"; {PLANTED}; cp run "$npm_config_cache"'
    repo.commit("Ignore", {".gitignore": "node_modules\n"})
    sandboxed(repo, BUILD, boxes("a", "b"), verify=f"{poison}; mv run node_modules").fire()
    assert len([*repo.project().pool.glob("cache/*/run")]) == 1 and not (home / ".npm").exists()
    use = 'for f in node_modules/run "$npm_config_cache/run"; do "$f"; done; true'
    repo.configure(sandbox={"enabled": False}, verify=use)
    assert repo.fire().outcome == "landed" and not (home / "escaped").exists()


def test_a_loops_command_is_inside_unless_it_opts_out(repo, home):
    command = "git tag $SPRINT_ITEM; git branch -D side; touch ~/$SPRINT_ITEM; true"
    common = {"cron": "0 9 * * *", "until": "forever", "command": command}
    loops = [common | {"name": "inside"}, common | {"name": "outside", "sandbox": False}]
    sandboxed(repo, BUILD, loop=loops).git("branch", "side")
    for name in ("inside", "outside"):
        repo.sprint("fire", name)
        assert repo.git("tag", "--list", name) == name
        is_free = name == "outside"
        assert ((home / name).exists(), not repo.git("branch", "--list", "side")) == (is_free,) * 2


def test_the_clis_settings_resolve_and_cannot_be_changed_or_added_to(repo, home):
    write_all(home, {"dotfiles/settings.json": "mine", ".claude.json": "mine", ".claude/log": "x"})
    (home / ".claude/settings.json").symlink_to("../dotfiles/settings.json")
    targets = "~/.claude/settings.json ~/.claude.json ~/.claude/CLAUDE.md"
    script = f"for f in {targets}; do rm $f; echo x > $f; done; cat {targets} > seen"
    with_claude(repo, f'{script}; echo "$*" > argv').fire()
    assert repo.read("seen") == "mineminex\n" and '"enabled":false' in repo.read("argv")
    assert sorted(path.name for path in (home / ".claude").iterdir()) == ["log", "settings.json"]
    assert (home / "dotfiles/settings.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("renewal", "stored"),
    [
        ("""echo '{"login": {"token": "new"}}' > next; mv next $file""", "new"),
        ("""echo '{"login": {"token": "new"}, "https://other": {}}' > $file""", "new"),
        ("echo '{\"log' > $file", "old"),
        ("ln -sf ~/.ssh/id $file", "old"),
    ],
)
def test_a_login_that_is_renewed_inside_is_written_back(repo, home, renewal, stored):
    login = json.dumps({"login": {"token": "old"}})
    write_all(home, {".claude/.credentials.json": login, ".ssh/id": '{"login": "key"}'})
    script = f"file=~/.claude/.credentials.json; cat $file > seen; {renewal}"
    with_claude(repo, script, verify="test ! -e ~/.claude/.credentials.json").drain()
    expected = {"login": {"token": stored}}
    assert json.loads((home / ".claude/.credentials.json").read_text()) == expected
    assert (repo.landed(), json.loads(repo.read("seen"))) == (["a", "b"], expected)


def test_an_agent_that_is_stopped_gets_time_to_save_its_files(repo):
    script = "trap 'sleep 0.3; echo saved > half; exit' TERM; sleep 60 & wait"
    sandboxed(repo, script, timeout="3s").fire()
    assert repo.git("show", "refs/sprint/work/1:half") == "saved"


def test_a_bubblewrap_that_is_refused_holds_the_sprint_and_names_the_cure(repo, home):
    Path(home / "bin/bwrap").unlink()
    write_program(home / "bin/bwrap", "echo 'bwrap: setting up uid map: denied' >&2; exit 1")
    record = sandboxed(repo, ESCAPE).fire()
    assert (record.outcome, "AppArmor" in record.reason) == ("held", True)
    assert not (home / "escaped").exists()

"""Real bubblewrap, against files and sockets that each test makes itself."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, chdir
from pathlib import Path

import pytest

from sprint.workspace.sandbox import view
from tests.integration import needs
from tests.support.repo import BUILD, Repo, boxes, wait_file, wait_until, write_program

pytestmark = pytest.mark.integration
ESCAPE = 'touch "$HOME/escaped"'
PYTHON = [sys.prefix, sys.base_prefix]  # which may be under /tmp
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


def seen_after(repo, action, script, sandbox=None):
    """What the script prints in the agent's place, once `action` has happened during its run."""
    signals = repo.home / "signals"
    script = f"touch {signals}/in; {wait_file(signals / 'go')}; ({script}) > seen; true"
    runner = sandboxed(repo, script, sandbox={"write": [str(signals)], **(sandbox or {})})
    firing = runner.spawn("fire")
    wait_until(lambda: (signals / "in").exists() or firing.poll() is not None)
    action()
    (signals / "go").touch()
    assert firing.wait(60) == 0, firing.stdout.read()
    return repo.read("seen")


def run_job(repo, folder, command, name="job"):
    repo.sprint("cron", "create", "0 3 * * *", "--name", name, "--in", folder, "--command", command)
    return repo.sprint("fire", name, expect=None)


def tries_to_change(*names):
    """A command that prints each file that it can write, with force where need be."""
    force = 'rm -rf "$f"; mv "${f%/*}" "${f%/*}.moved"; mkdir -p "${f%/*}"'
    write = 'echo "# changed" >> "$f" && echo "$f"'
    return f"for f in {' '.join(names)}; do ({write}) || ({force}; {write}); done > changed; true"


def add_submodule(repo, name, *, embedded):
    source = repo.root / name if embedded else repo.home / name
    repo.git("init", "-q", source)
    repo.git("-C", source, "commit", "-q", "--allow-empty", "-m", "Start")
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", source, name)
    repo.git("-C", name, "config", "remote.up.url", "https://me:made-up@forge.invalid/x")
    repo.commit("Submodule")


@pytest.fixture
def listen():
    """Makes a socket by a name that is relative to its folder, so that any path is short enough."""
    with ExitStack() as servers:

        def start(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            with chdir(place.parent):
                servers.enter_context(socket.create_server(place.name, family=socket.AF_UNIX))

        yield start


def connects_to(home, *places):
    """A command that prints the name of each socket that answers."""
    program = """import os, socket, sys
for place in sys.argv[1:]:
    folder, name = os.path.split(place)
    if os.path.isdir(folder):
        os.chdir(folder)
        socket.socket(socket.AF_UNIX).connect_ex(name) or print(name)
print("tried")
"""
    (home / "connect.py").write_text(program)
    return f"python3 ~/connect.py {' '.join(map(str, places))}"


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
        record = sandboxed(repo, script, sandbox={"write": opened, "read": PYTHON}).fire()
    assert record.outcome == outcome and ("ConnectionRefused" in record.output) == (not opened)


def test_a_secret_stays_hidden_when_it_is_replaced_or_made_later(repo, home):
    old = (".git-credentials", ".cargo/credentials.toml", "notes/key", "dotfiles/aws")
    new = (".netrc", ".config/gh/hosts.yml", ".ssh/id", ".git-credentials.lock", "later/a")
    write_all(home, dict.fromkeys(old, "made-up") | {".cargo/config.toml": "a", "notes/b": "b"})
    (home / ".aws").mkdir()
    (home / ".aws/credentials").symlink_to("../dotfiles/aws")
    (home / "link").symlink_to("notes/b")

    def save():
        for name in (*old, *new):
            write_all(home, {f"{name}.draft": "made-up"})
            (home / f"{name}.draft").replace(home / name)
        repo.git("config", "remote.up.url", "https://me:made-up@forge.invalid/x")
        repo.write(".env", "made-up")

    secrets = f'{" ".join((*old, *new))} "$SPRINT_CHECKOUT"/.git/config "$SPRINT_CHECKOUT"/.env'
    script = f"cd; cat {secrets} .cargo/config.toml link"
    assert seen_after(repo, save, script, {"hide": ["~/notes/key", "~/later", ".env"]}) == "ab"


def test_the_settings_of_submodules_and_worktrees_are_hidden(repo, home):
    add_submodule(repo, "usual", embedded=False)
    add_submodule(repo, "embedded", embedded=True)
    repo.git("worktree", "add", "-q", home / "second")
    repo.git("config", "extensions.worktreeConfig", "true")
    for tree in (repo.root, home / "second"):
        repo.git("-C", tree, "config", "--worktree", "http.extraHeader", "made-up")
    search = 'grep -rl "made-u[p]" "$SPRINT_CHECKOUT"'
    sandboxed(repo, f"{search} > seen; git log -1 --format=%s >> seen").fire()
    assert repo.read("seen") == "Add the backlog\n"
    run_job(repo, ".", f"({search}; git status --short && git -C usual log --format=%s) > seen")
    assert repo.read("seen") == " M seen\nStart\n"


def test_a_socket_is_out_of_reach_whenever_it_is_made(repo, home, listen):
    has_overlays = "--ro-overlay" in subprocess.getoutput(f"{home}/bin/bwrap --help")
    needs.require(has_overlays, "needs bubblewrap 0.11")
    folders = (home, home / "app/run", repo.root, repo.root / "tmp", repo.root / ".git")
    for folder in folders:
        listen(folder / "early")
    sockets = [folder / name for folder in folders for name in ("early", "late")]
    script = connects_to(home, *sockets)

    def serve():
        for folder in folders:
            listen(folder / "late")

    assert seen_after(repo, serve, script, {"read": PYTHON}) == "tried\n"


def test_without_overlays_linked_and_relative_sockets_are_found(repo, home, listen, monkeypatch):
    (home / "bin/bwrap").unlink()
    old = f'case "$*" in *--overlay-src*) exit 1 ;; esac; exec {needs.program("bwrap")} "$@"'
    write_program(home / "bin/bwrap", old)
    listen(home / "app/relative")
    listen(home / "app/draft")
    (home / "app/linked").hardlink_to(home / "app/draft")
    (home / "app/draft").unlink()
    monkeypatch.chdir(home / "app")  # where the server runs
    script = connects_to(home, home / "app/relative", home / "app/linked")
    sandboxed(repo, f"{script} > seen", sandbox={"read": PYTHON}).fire()
    assert repo.read("seen") == "tried\n"


def test_a_crowded_home_folder_keeps_its_programs_settings_and_secrets(repo, home, monkeypatch):
    monkeypatch.setattr(view, "MAX_ENTRIES", 80)  # the real number takes seconds
    write_all(home, {f"a{number}": "" for number in range(200)} | {".netrc": "made-up"})
    write_all(home, {"work/file": "shown"})
    write_program(home / "bin/tool", "git config --global user.name")
    sandboxed(repo, "(tool; cat ~/.netrc ~/work/file) > seen; true").fire()
    assert repo.read("seen") == "Tester\nshown"


def test_publishing_tokens_are_unset_unless_credentials_names_them(repo, monkeypatch):
    names = "NPM_TOKEN NODE_AUTH_TOKEN TWINE_PASSWORD UV_PUBLISH_TOKEN POETRY_PYPI_TOKEN_PYPI"
    for name in (*names.split(), "CARGO_REGISTRY_TOKEN", "npm_config__authToken", "OTHER"):
        monkeypatch.setenv(name, "x1")
    script = "env | grep =x1$ > seen"
    sandboxed(repo, script, credentials={"NPM_TOKEN": "echo $NPM_TOKEN"}).fire()
    assert sorted(repo.read("seen").split()) == ["NPM_TOKEN=x1", "OTHER=x1"]


def test_a_job_in_place_cannot_change_what_runs_later(repo):
    existing = ("tools/hooks/pre-commit", "scripts/linked", "scripts/named", "lefthook.yml")
    write_all(repo.root, dict.fromkeys((*existing, "etc/prompts/item.md"), "true\n"))
    (repo.root / "tools/hooks/pre-push").symlink_to("../../scripts/linked")
    sandboxed(repo, BUILD, prompts="./etc/prompts/")
    repo.git("config", "core.hooksPath", "tools/hooks")
    repo.git("config", "include.path", "../etc/git-settings")
    repo.git("config", "hook.lint.command", "sh scripts/named")
    absent = ("loop.md", ".pre-commit-config.yaml", ".husky/pre-commit", ".claude/settings.json")
    others = ("sprint.toml", "etc/prompts/loop.md", "etc/git-settings", ".git/hooks/pre-commit")
    others += (".git/sprint/compiled/prompt",)
    before = {*repo.root.iterdir(), *repo.root.glob("etc/*")}
    names = (f"./{name}" for name in (*existing, *absent, *others, "README", "etc/new"))
    run_job(repo, ".", tries_to_change(*names))
    assert repo.read("changed").split() == ["./README", "./etc/new"]
    after = {*repo.root.iterdir(), *repo.root.glob("etc/*")}
    assert after - before == {repo.root / "changed", repo.root / "etc/new"}


def test_a_job_in_the_home_folder_cannot_change_other_projects_or_the_users_settings(repo, home):
    other = Repo.create(home / "src/other")
    other.sprint("init", "backlog.md", "--agent-command", "true", "--verify", "true")
    write_all(home, {".bashrc": "", ".config/gh/hosts.yml": "made-up"})
    own = (".gitconfig", ".bashrc", ".config/sprint/loop.md", ".claude/settings.json", "bin/git")
    others = ("src/other/sprint.toml", "src/other/.git/config", "src/other/.sprint/prompts/item.md")
    others += (".local/state/sprint/personal/.git/sprint/compiled/prompt",)
    names = (f"./{name}" for name in (*own, *others, ".config/gh/hosts.yml", "src/other/README"))
    run_job(sandboxed(repo, BUILD), home, tries_to_change(*names))
    assert (home / "changed").read_text() == "./src/other/README\n"
    assert [path.name for path in (home / ".config").iterdir()] == ["gh"]


def test_a_place_in_write_does_not_open_the_settings_in_it(repo, home):
    names = ("~/.config/sprint/loop.md", "~/.config/git/config", "$SPRINT_CHECKOUT/sprint.toml")
    script = tries_to_change(*names, "~/.config/tool")
    sandboxed(repo, script, sandbox={"write": ["~/.config", "."]}).fire()
    assert repo.read("changed") == f"{home}/.config/tool\n"


def test_a_protected_link_that_a_job_replaces_is_restored(repo):
    repo.write("docs/loop.md", "Mine")
    (repo.root / "loop.md").symlink_to("docs/loop.md")
    said = run_job(sandboxed(repo, BUILD), ".", "echo x > loop.md; rm loop.md; echo x > loop.md")
    assert repo.read("loop.md") == "Mine" and "protected link" in said.stdout + said.stderr


def test_a_job_that_ends_leaves_another_in_the_same_folder_its_protection(repo):
    command = f"touch in; {wait_file('go')}; {tries_to_change('./loop.md')}"
    sandboxed(repo, BUILD, workers=2)
    repo.sprint("cron", "create", "0 3 * * *", "--name", "long", "--in", ".", "--command", command)
    firing = repo.spawn("fire", "long")
    wait_until((repo.root / "in").exists)
    assert run_job(repo, ".", "touch short").returncode == 0 and (repo.root / "short").exists()
    repo.write("go", "")
    assert (firing.wait(60), repo.read("changed")) == (0, "")
    assert not (repo.root / "loop.md").exists()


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
    assert len([*repo.repository().pool.glob("cache/*/run")]) == 1 and not (home / ".npm").exists()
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


def test_an_agent_that_is_stopped_gets_time_to_save_its_files(repo, home, stopwatch):
    (home / "pid").symlink_to(home / "data/pid")
    save = "trap 'sleep 0.3; echo saved > half; exit' TERM"
    script = f"{save}; sleep 600 & echo $$ > ~/data/pid; wait"
    sandboxed(repo, script, sandbox={"write": ["~/data"]}, timeout="1m").fire()
    assert repo.git("show", "refs/sprint/work/1:half") == "saved"


def test_a_bubblewrap_that_is_refused_holds_the_sprint_and_names_the_cure(repo, home):
    Path(home / "bin/bwrap").unlink()
    write_program(home / "bin/bwrap", "echo 'bwrap: setting up uid map: denied' >&2; exit 1")
    record = sandboxed(repo, ESCAPE).fire()
    assert (record.outcome, "apparmor_parser -r" in record.reason) == ("held", True)
    assert not (home / "escaped").exists()


def test_a_command_is_started_again_if_its_mounts_fail(repo, home):
    real = (home / "bin/bwrap").resolve()
    (home / "bin/bwrap").unlink()
    fail = 'touch ~/failed; echo "bwrap: Can\'t bind mount" >&2; exit 1'
    fail_once = f'case "$*" in *a-marker*) [ -e ~/failed ] || {{ {fail}; }} ;; esac'
    write_program(home / "bin/bwrap", f'{fail_once}; exec {real} "$@"')
    record = sandboxed(repo, f": a-marker; {BUILD}").fire()
    assert (record.outcome, (home / "failed").exists()) == ("landed", True)


def test_two_sprints_share_a_workspace_until_the_inputs_of_setup_differ(repo, home):
    files = {".gitignore": "packages/\n", "lock": "1\n"}
    repo.commit("Plans", files | {"x.md": boxes("x1", "x2"), "y.md": boxes("y1", "y2")})
    setup = "mkdir -p packages; cp lock packages; echo $PWD >> ~/notes/setups"
    script = f"{ESCAPE}; cp packages/lock $SPRINT_ITEM.txt; [ $SPRINT_ITEM != x2 ] || echo 2 > lock"
    verify = "[ $(cat lock) = $(cat packages/lock) ]"
    settings = {"setup": setup, "setup_inputs": ["lock"], "verify": verify}
    sandboxed(repo, script, sandbox={"write": ["~/notes"]}, **settings)

    def setups_after(*names):
        for name in names:
            repo.sprint("-s", name, "fire")
        return (home / "notes/setups").read_text().splitlines()

    repo.sprint("new", "x", "x.md"), repo.sprint("new", "y", "y.md")
    (workspace,) = setups_after("x", "y")
    assert repo.git("diff", "--name-only", "main", "y").split() == ["y.md", "y1.txt"]
    assert set(later := setups_after("x", "y")) == {workspace} and len(later) == 3
    assert [repo.git("show", each) for each in ("x:lock", "y:y1.txt", "y:y2.txt")] == [*"211"]
    assert not (home / "escaped").exists()

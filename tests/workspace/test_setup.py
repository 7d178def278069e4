"""What passes the gate passes in a fresh clone, after `setup`."""

import pytest

from sprint.settings import config
from sprint.system.errors import SettingsError
from sprint.workspace import plain_install
from sprint.workspace.workspace import Workspace
from tests.support.marks import slow
from tests.support.repo import BUILD, boxes, write_program

COUNT = 'echo >> "$HOME/setups"'
COMPILE = "mkdir -p {0}; for file in src/*; do cp $file {0}/; done"


@pytest.fixture(autouse=True)
def project(repo):
    ignored = "dist/\nnode_modules/\ntarget/\nlocal.cfg\n"
    repo.commit("Code", {".gitignore": ignored, "src/a": "good\n", "web/app": ""})


@pytest.mark.parametrize("output", ["dist", slow("node_modules/own"), slow("target")])
@pytest.mark.parametrize("change", ["echo bad > src/a", "echo bad > src/new"])
def test_verify_tests_what_setup_builds_from_the_change(repo, output, change):
    repo.set_up(boxes("a"), change, setup=COMPILE.format(output), verify=f"! grep -r bad {output}")
    assert repo.fire().reason == "`verify` exited 1"


@pytest.mark.parametrize("output", [slow("dist"), "node_modules/own", slow("target")])
def test_what_was_built_from_a_deleted_file_is_gone(repo, output):
    setup = COMPILE.format(output)
    repo.set_up(boxes("a"), "mv src/a src/b", setup=setup, verify=f"test -e {output}/a")
    assert repo.fire().reason == "`verify` exited 1"


def test_a_change_to_the_script_of_setup_runs_it_again(repo):
    repo.commit("Script", {"install": "mkdir -p node_modules"})
    repo.set_up(boxes("a"), "echo 'exit 3' > install", setup="sh install")
    assert repo.fire().reason == "`setup` exited 3"


def runs(repo):
    return len((repo.home / "setups").read_text())


def gate_log(repo, firing):
    return (repo.repository().logs_of(firing) / "gate.log").read_text()


def test_only_a_change_to_its_inputs_runs_it_again_and_the_log_says_which(repo):
    script = '[ "$SPRINT_ITEM" = a ] && echo 1 > web/app || echo 2 > src/b'
    setup = f"{COUNT}; {COMPILE.format('dist')}"
    repo.set_up(boxes("a", "b"), script, setup=setup, setup_inputs=["src/"], verify="ls dist/a")
    assert (repo.fire().outcome, runs(repo)) == ("landed", 1)
    assert (repo.fire().outcome, runs(repo)) == ("landed", 2)
    assert "== setup, since src/b changed" in gate_log(repo, 2)


def test_a_cache_that_is_a_link_is_no_edit_to_the_packages(repo):
    setup = f"{COUNT}; mkdir -p node_modules/a ~/cache"
    verify = "ln -sfn ~/cache node_modules/.cache"
    repo.set_up(boxes("a", "b"), setup=setup, setup_inputs=["src/"], verify=verify)
    assert (repo.fire().outcome, repo.fire().outcome, runs(repo)) == ("landed", "landed", 1)


def test_hooks_the_tick_and_the_next_firing_share_one_run(repo):
    write_program(repo.root / ".git/hooks/pre-commit", "true")
    repo.set_up(boxes("a", "b"), setup=COUNT, verify="true")
    assert (repo.drain(), runs(repo)) == (["landed"] * 2, 3)


def test_a_new_file_that_setup_only_looked_for_runs_it_again(repo):
    repo.set_up(boxes("a"), "touch patch", setup="test ! -e patch")
    assert repo.fire().reason == "`setup` exited 1"


@pytest.mark.parametrize("judge", ["verify", slow("check"), slow("hook")])
def test_inputs_that_are_too_narrow_do_not_fail_good_work(repo, judge):
    test = "test ! -e src/new || test -e dist/new"
    backlog = boxes("a") + f"  - check: `{test}`\n" * (judge == "check")
    write_program(repo.root / ".git/hooks/pre-commit", test if judge == "hook" else "true")
    settings = {"setup": COMPILE.format("dist"), "verify": test if judge == "verify" else ""}
    record = repo.set_up(backlog, "touch src/new", setup_inputs=[], **settings).fire()
    assert (record.outcome, record.repairs) == ("landed", [])
    assert judge == "hook" or "`setup_inputs` lacks a file" in record.flags[0]


def test_the_base_is_not_blamed_for_what_setup_built_from_the_change(repo):
    settings = {"setup": COMPILE.format("dist"), "verify": "! grep -r bad dist src"}
    repo.set_up(boxes("a"), "echo bad > src/a", setup_inputs=[], **settings)
    assert repo.fire().outcome == "failed"


NPM, PIP = "npm ci", "python3 -m venv .venv && .venv/bin/pip install -q pytest -e '.[dev]'"
BUILDS_WITH = '[build-system]\nrequires = ["{}>=1"]\n'


@pytest.mark.parametrize(
    ("command", "files", "is_plain"),
    [
        (NPM, {"package.json": '{"scripts": {"test": "x", "prepare": "husky"}}'}, True),
        ("cd web && pnpm install --frozen-lockfile", {"web/package.json": "\ufeff{}"}, True),
        (PIP, {"pyproject.toml": BUILDS_WITH.format("flit_core")}, True),
        ("pip install -r requirements.txt", {"requirements.txt": "a>=1 # ./b\n-e ."}, True),
        ("git submodule update --init && uv sync --group test", {"pyproject.toml": ""}, True),
        (". .venv/bin/activate && pip install pytest", {}, True),
        ("npm ci && npm run build", {"package.json": "{}"}, False),
        ("npm ci; make", {"package.json": "{}"}, False),
        (NPM, {"package.json": '{"scripts": {"postinstall": "tsc"}}'}, False),
        (NPM, {"package.json": '{"dependencies": {"a": "file:web"}}'}, False),
        (NPM, {"package.json": "{}", "binding.gyp": "{}"}, False),
        (NPM, {"package.json": "[1"}, False),
        (
            NPM,
            {
                "package.json": '{"workspaces": []}',
                "web/package.json": '{"scripts": {"prepare": "x"}}',
            },
            False,
        ),
        ("pip install .", {"pyproject.toml": ""}, False),
        ("pip install -r deps", {"deps": "a"}, False),
        ("pip install -r requirements.txt", {"requirements.txt": "./web"}, False),
        (PIP, {"pyproject.toml": BUILDS_WITH.format("maturin")}, False),
        (PIP, {"setup.py": "setup(ext_modules=[])"}, False),
        (PIP, {"pyproject.toml": "[tool.hatch.build.hooks.custom]"}, False),
        ("uv sync", {"pyproject.toml": "[tool.uv.sources]\na = {path = 'web'}"}, False),
        ("uv sync --no-editable", {"pyproject.toml": ""}, False),
    ],
)
def test_which_installs_are_plain(repo, command, files, is_plain):
    tip = repo.commit("Manifests", files)
    repository = repo.set_up(boxes("a")).repository()
    workspace = Workspace(repository, repository.pool / "worker-1")
    workspace.ensure()
    workspace.check_out(tip, ())
    assert bool(plain_install.folders_of(workspace, command)) == is_plain


@pytest.mark.parametrize(
    ("script", "expected"),
    [("touch src/new", 1), ("echo '{ }' > package.json", 2), ("rm README", 2)],
)
def test_a_plain_install_depends_on_its_manifests(repo, script, expected):
    write_program(repo.home / "bin/npm", f"{COUNT}; mkdir -p node_modules/x")
    repo.commit("Manifest", {"package.json": "{}"})
    assert repo.set_up(boxes("a"), script, setup=NPM, verify="true").fire().outcome == "landed"
    assert runs(repo) == expected


@pytest.mark.parametrize("file", ["local.cfg", "node_modules/x"])
def test_a_hook_sees_no_ignored_file_of_the_agents(repo, file):
    write_program(repo.root / ".git/hooks/pre-commit", f"test ! -e a.txt || test -e {file}")
    repo.set_up(boxes("a"), f"{BUILD}; mkdir node_modules; touch {file}")
    assert repo.fire().reason == "a commit hook exited 1"


def test_the_hooks_verify_and_the_checks_are_told_that_this_is_ci(repo):
    is_ci, is_not = 'test "$CI" = true', 'test -z "$CI"'
    backlog = f"{boxes('a')}  - check: `{is_ci}`\n"
    repo.set_up(backlog, f"{is_not} && {BUILD}", setup=is_not, verify=is_ci)
    write_program(repo.root / ".git/hooks/pre-commit", is_ci)
    assert repo.fire().outcome == "landed"


@pytest.mark.parametrize("setting", ["protect", "keep", "setup_inputs"])
@pytest.mark.parametrize("pattern", ["[z-a]", "a\\", "../a"])
def test_a_pattern_that_cannot_match_is_named(setting, pattern):
    with pytest.raises(SettingsError, match=f"`{setting}` cannot match"):
        config.parse(f"{setting} = ['{pattern}']".encode())


@pytest.mark.parametrize(
    "file",
    [
        "local.cfg",
        "node_modules/x/index.js",
        slow("node_modules/x/new"),
        slow("web/node_modules/y"),
    ],
)
def test_a_change_cannot_depend_on_an_edit_to_what_is_installed(repo, file):
    setup = "mkdir -p node_modules/x; touch local.cfg node_modules/x/index.js"
    script = f'{BUILD}; mkdir -p "$(dirname {file})"; echo flag >> {file}'
    repo.set_up(boxes("a"), script, setup=setup, verify=f"test ! -e a.txt || grep flag {file}")
    assert repo.fire().outcome == "failed"


def test_a_package_that_is_no_longer_declared_is_gone(repo):
    repo.commit("Declare", {"package.json": "x y"})
    setup = "for name in $(cat package.json); do mkdir -p node_modules/$name; done"
    repo.set_up(boxes("a"), "echo x > package.json", setup=setup, verify="test -d node_modules/y")
    assert repo.fire().reason == "`verify` exited 1"


@pytest.mark.parametrize(
    ("script", "verify"),
    [
        (r"printf 'a\r\n' > new", "test $(wc -c < new) = 2"),
        ("echo x > new; chmod 400 new", "ls -l new | grep ^-rw"),
        ("touch new; mkdir empty", "test ! -e empty"),
        ("echo '* text eol=crlf' > .gitattributes", "test $(wc -c < src/a) = 6"),
    ],
)
def test_verify_sees_the_bytes_and_modes_that_land(repo, script, verify):
    repo.commit("Attributes", {".gitattributes": "* text=auto\n"})
    assert repo.set_up(boxes("a"), script, verify=verify).fire().outcome == "landed"


FLAT = '[project]\nname = "web"\n[tool.setuptools.dynamic]\ndependencies = {file = ["needs.in"]}\n'


@pytest.mark.parametrize(
    ("script", "expected"),
    [("touch web/new.py", 1), ("mkdir pages; touch pages/a", 2), ("echo b > needs.in", 2)],
)
def test_a_python_install_depends_on_what_setuptools_discovers_or_reads(repo, script, expected):
    write_program(repo.home / "bin/pip", COUNT)
    repo.git("rm", "-qr", "src")
    repo.commit("Manifest", {"pyproject.toml": FLAT, "needs.in": "a"})
    assert repo.set_up(boxes("a"), script, setup="pip install -e .").fire().outcome == "landed"
    assert runs(repo) == expected


def test_verify_sees_the_tracked_files_that_setup_rewrites_and_they_do_not_land(repo):
    script = "[ $SPRINT_ITEM = a ] && echo fine > src/a || echo bad > src/a"
    repo.set_up(boxes("a", "b"), script, setup="cp src/a web/app", verify="! grep bad web/app")
    assert (repo.fire().outcome, repo.read("web/app")) == ("landed", "")
    assert repo.fire().reason == "`verify` exited 1"


def test_a_copied_file_stays_as_setup_changed_it(repo):
    write_program(repo.root / ".git/hooks/pre-commit", "true")
    repo.write("local.cfg", "rows\n")
    settings = {"setup": "echo migrated >> local.cfg", "verify": "test $(wc -l < local.cfg) = 2"}
    record = repo.set_up(boxes("a"), copy=["local.cfg"], **settings).fire()
    assert (record.outcome, record.flags) == ("landed", [])


@pytest.mark.parametrize("file", ["web/vendor/dist/x", "node_modules/new/x"])
def test_an_ignored_file_among_tracked_or_copied_packages_is_gone_at_the_gate(repo, file):
    repo.commit("Vendor", {"web/vendor/old": ""})
    repo.write("node_modules/copied/x", "")
    script = f'{BUILD}; mkdir -p "$(dirname {file})"; touch {file}'
    repo.set_up(boxes("a"), script, copy=["node_modules"], verify=f"test ! -e a.txt -o -e {file}")
    assert repo.fire().reason == "`verify` exited 1"


def test_a_document_beside_the_plans_is_an_input(repo):
    repo.commit("Plans", {"plans/1.md": boxes("a")})
    repo.set_up("", "echo Notes > plans/notes.md", backlog="plans", setup="! ls plans/notes.md")
    assert repo.fire().reason == "`setup` exited 1"

"""What passes the gate passes in a fresh clone, after `setup`."""

import pytest

from tests.support.repo import BUILD, boxes

COUNT = 'echo >> "$HOME/setups"'
COMPILE = "mkdir -p {0}; for file in src/*; do cp $file {0}/; done"


@pytest.fixture(autouse=True)
def project(repo):
    ignored = "dist/\nnode_modules/\ntarget/\nlocal.cfg\n"
    repo.commit("Code", {".gitignore": ignored, "src/a": "good\n", "web/app": ""})


@pytest.mark.parametrize("output", ["dist", "node_modules/own", "target"])
@pytest.mark.parametrize("change", ["echo bad > src/a", "echo bad > src/new"])
def test_verify_tests_what_setup_builds_from_the_change(repo, output, change):
    repo.set_up(boxes("a"), change, setup=COMPILE.format(output), verify=f"! grep -r bad {output}")
    assert repo.fire().reason == "`verify` exited 1"


@pytest.mark.parametrize("output", ["dist", "node_modules/own", "target"])
def test_what_was_built_from_a_deleted_file_is_gone(repo, output):
    setup = COMPILE.format(output)
    repo.set_up(boxes("a"), "mv src/a src/b", setup=setup, verify=f"test -e {output}/a")
    assert repo.fire().reason == "`verify` exited 1"


def test_a_change_to_the_script_of_setup_runs_it_again(repo):
    repo.commit("Script", {"install": "mkdir -p node_modules"})
    repo.set_up(boxes("a"), "echo 'exit 3' > install", setup="sh install")
    assert repo.fire().reason == "`setup` exited 3"


def test_a_change_that_setup_never_read_does_not_run_it_again(repo):
    setup = f"{COUNT}; {COMPILE.format('dist')}"
    repo.set_up(boxes("a", "b"), "echo $SPRINT_ITEM > web/app", setup=setup, verify="ls dist/a")
    assert repo.drain() == ["landed"] * 2 and (repo.home / "setups").read_text() == "\n"


@pytest.mark.parametrize(
    "file", ["local.cfg", "node_modules/x/index.js", "node_modules/x/new", "web/node_modules/y"]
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

"""What becomes of the files that an agent leaves, and of what it does with git."""

import shutil

import pytest

from tests.support.marks import slow
from tests.support.repo import BUILD, Repo, boxes, write_program

UPDATE = "git -c protocol.file.allow=always submodule update --init"
COMMIT_ON_MAIN = f"git checkout -q main; {BUILD}; git add -A; git commit -qm mine"


@pytest.fixture
def library(repo, tmp_path):
    other = Repo.create(tmp_path / "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", other.root, "lib")
    repo.commit("Add the library")
    return other


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        (UPDATE, "echo fix > lib/README"),
        slow(UPDATE, "echo fix > lib/README; git -C lib commit -qam fix"),
        slow("", "echo fix > lib/README"),
    ],
)
def test_work_inside_a_submodule_is_kept_and_earns_no_tick(repo, library, setup, script):
    record = repo.set_up(boxes("a"), f"{BUILD}; {script}", setup=setup).fire()
    assert (record.outcome, repo.landed()) == ("failed", [])
    assert "inside the submodule lib" in record.reason
    assert (repo.repository().pool / "firing-1/lib/README").read_text() == "fix\n"
    repo.set_agent(BUILD)
    assert repo.fire().outcome == "landed"


def test_a_submodule_may_move_to_a_published_commit(repo, library):
    newer = library.commit("Newer")
    repo.set_up(boxes("a"), f"git -C lib checkout -q {newer}", setup=UPDATE).fire()
    assert repo.git("rev-parse", "main:lib") == newer


@pytest.mark.parametrize(
    ("setup", "move"),
    [
        ("", "git mv lib third"),
        ("", "mv lib third; git config -f .gitmodules submodule.lib.path third/lib"),
        slow(UPDATE, "git mv lib third"),
    ],
)
def test_a_submodule_that_is_moved_lands(repo, library, setup, move):
    before = repo.git("rev-parse", "main:lib")
    record = repo.set_up(boxes("a"), f"mkdir third; {move}", setup=setup).fire()
    assert (record.outcome, record.flags) == ("landed", [])
    assert repo.git("rev-parse", "main:third/lib") == before
    assert not repo.git("ls-tree", "main", "lib")


def test_a_commit_of_a_submodule_that_is_not_checked_out_is_flagged(repo, library):
    script = f"git update-index --cacheinfo 160000,{library.commit('Newer')},lib; {BUILD}"
    (flag,) = repo.set_up(boxes("a"), script).fire().flags
    assert flag.startswith("left out: another commit for the submodule lib")


@pytest.mark.parametrize(
    ("script", "own"),
    [("touch lib", "README"), ("ln -s README lib", "new"), slow("touch lib", "ignored")],
)
def test_a_landing_waits_for_the_users_files_in_a_submodule_that_it_replaces(
    repo, library, script, own
):
    repo.git("config", "submodule.lib.ignore", "all")
    repo.write(".git/modules/lib/info/exclude", "ignored")
    repo.set_up(boxes("a"), f"git rm -q lib; {script}").write(f"lib/{own}", "mine")
    assert "your uncommitted lib/" in repo.fire().reason
    assert (repo.read(f"lib/{own}"), repo.fire().state) == ("mine", "held")
    repo.git("submodule", "deinit", "--force", "lib")
    assert (repo.fire().outcome, len(repo.prompts)) == ("landed", 1)


def test_a_new_repository_inside_the_worktree_lands_as_plain_files(repo):
    repo.set_up(boxes("a"), "git init -q tool; git init -q tool/in; touch tool/a tool/in/b").fire()
    assert repo.git("ls-files", "tool").split() == ["tool/a", "tool/in/b"]


@pytest.mark.parametrize(
    "package", ["node_modules/x", ".venv/lib/python3/site-packages/x.dist-info"]
)
def test_a_package_that_only_the_agent_installed_is_gone_at_the_gate(repo, package):
    repo.commit("Ignore", {".gitignore": "node_modules\n.venv\n"})
    verify = f"test -d node_modules/declared && {{ test ! -f a.txt || test -d {package}; }}"
    setup = "mkdir -p node_modules/declared"
    repo.set_up(boxes("a"), f"{BUILD}; mkdir -p {package}", setup=setup, verify=verify)
    assert repo.fire().reason == "`verify` exited 1"


def test_a_package_that_the_agent_removed_is_not_blamed_on_the_branch(repo):
    repo.commit("Ignore", {".gitignore": "node_modules\n"})
    setup, verify = "mkdir -p node_modules/x node_modules/y", "test -d node_modules/x"
    repo.set_up(boxes("a"), f"{BUILD}; rm -r node_modules/x", setup=setup, verify=verify)
    assert repo.fire().outcome == "landed"


def test_files_that_the_agent_adds_beside_those_of_setup_land(repo):
    setup, verify = "mkdir -p gen empty; touch gen/made", "test -f gen/made -a -d empty"
    repo.set_up(boxes("a", "b"), "touch gen/$SPRINT_ITEM", setup=setup, verify=verify).drain()
    assert repo.git("ls-files", "gen").split() == ["gen/a", "gen/b"]


@pytest.mark.parametrize("stray", ["__pycache__/a.pyc", "x/.DS_Store", "nohup.out", ".a.txt.swp"])
def test_what_tools_leave_behind_never_lands(repo, stray):
    repo.set_up(boxes("a"), f'{BUILD}; mkdir -p "$(dirname {stray})"; touch {stray}').fire()
    assert repo.landed() == ["a"] and stray not in repo.git("ls-files")


@pytest.mark.parametrize("verify", ["true", "test ! -f a.txt"])
def test_a_commit_straight_onto_the_branch_goes_through_the_gate(repo, verify):
    repo.set_up(boxes("a"), COMMIT_ON_MAIN, verify=verify).stored_sprint()
    repo.git("checkout", "-qb", "feature")
    repo.fire()
    assert "mine" not in repo.git("log", "--format=%s", "main")
    assert repo.landed() == (["a"] if verify == "true" else [])


def test_the_users_stash_is_out_of_the_agents_reach(repo):
    repo.set_up(boxes("a"), f"{BUILD}; git stash; git stash pop; git stash clear")
    repo.write("README", "private")
    repo.git("stash", "push", "-m", "mine")
    before = repo.git("stash", "list", "--format=%H %gs")
    assert (repo.fire().outcome, repo.read("README")) == ("landed", "hello\n")
    assert repo.git("stash", "list", "--format=%H %gs") == before


def test_a_stash_that_the_user_pops_meanwhile_stays_popped(repo):
    repo.set_up(boxes("a"), f'{BUILD}; git -C "$REPO" stash pop')
    repo.write("README", "private")
    repo.git("stash")
    assert (repo.fire().outcome, repo.git("stash", "list")) == ("landed", "")


def test_a_sparse_checkout_is_verified_whole(repo):
    repo.commit("More", {"shown/a": "", "hidden/b": ""})
    repo.set_up(boxes("a"), verify="test -f hidden/b").git("sparse-checkout", "set", "shown")
    assert repo.fire().outcome == "landed" and not (repo.root / "hidden").exists()


def test_a_hook_that_refuses_only_this_message_parks_the_item(repo):
    write_program(repo.root / ".git/hooks/commit-msg", '! grep -q unwelcome "$1"')
    assert repo.set_up(boxes("unwelcome", "b")).drain() == ["parked", "landed"]
    assert "`subject`" in repo.read()


@pytest.mark.slow
def test_a_copy_of_the_repository_leaves_the_original_alone(repo, tmp_path):
    repo.set_up(boxes("a", "b")).sprint("start")
    repo.fire()
    table, copy = repo.crontab, Repo(shutil.copytree(repo.root, tmp_path / "copy"))
    copy.sprint("run")
    assert (copy.landed(), repo.landed(), repo.crontab) == (["a", "b"], ["a"], table)
    assert repo.fire().outcome == "landed"


@pytest.mark.parametrize(
    "links",
    ["ln -s ~ out", "ln -s ../x out", 'ln -s "$PWD/README" out', "ln -s . in; ln -s in/.. out"],
)
def test_a_link_out_of_the_repository_fails(repo, links):
    record = repo.set_up(boxes("a"), links).fire()
    assert (record.outcome, "out of the repository: out -> " in record.reason) == ("failed", True)


@pytest.mark.parametrize(
    ("script", "flag"),
    [
        ("mkdir .cache; touch $(printf '.cache/%s ' {names})", "adds 40 cache or build files"),
        slow(r"for n in {names}; do printf '\0' > $n; done", "adds 40 binary files"),
        slow("yes | head -c 6000000 > dump", "adds 1 file over 5 MB"),
        ("touch {names}", ""),
    ],
)
def test_a_mass_of_generated_files_is_flagged(repo, script, flag):
    names = " ".join(map(str, range(40)))
    record = repo.set_up(boxes("a"), script.format(names=names)).fire()
    assert [text.partition(",")[0] for text in record.flags] == [flag] * bool(flag)


@pytest.mark.parametrize(
    "script",
    [
        slow("{ yes | head -c 1048570; echo $MY_TOKEN; yes | head -c 30000000; } > dump"),
        "touch $MY_TOKEN",
        "ln -s $MY_TOKEN link",
        "cp local.cfg published.cfg",
    ],
)
def test_no_secret_and_no_copied_file_is_ever_stored(repo, monkeypatch, script):
    monkeypatch.setenv("MY_TOKEN", "made-up-0123456789")
    repo.write("local.cfg", "the password is made-up too\n")
    record = repo.set_up(boxes("a"), f"{BUILD}; {script}", copy=["local.cfg"]).fire()
    assert "holds a secret" in record.reason
    assert "made-up" not in repo.git("show", "refs/sprint/work/1")


def test_a_sparse_workspace_deletes_only_what_the_agent_deleted(repo):
    repo.commit("More", {"p/x": "", "p/gone": "", "q/y": ""})
    repo.set_up(boxes("a", "b"), f"git sparse-checkout set p; rm -f p/gone; {BUILD}").drain()
    assert repo.landed() == ["a", "b"] and repo.git("ls-files", "p", "q").split() == ["p/x", "q/y"]


def test_the_agent_cannot_tick_through_a_linked_backlog(repo, home):
    (home / "notes.md").write_text(boxes("a", "b"))
    (repo.root / "plan.md").symlink_to(home / "notes.md")
    repo.git("add", "plan.md")
    script = "grep b plan.md > seen; echo '- [x] b' > plan.md"
    repo.set_up("", script, backlog="plan.md", verify="test -L plan.md").fire()
    assert (repo.read("seen"), repo.read("plan.md")) == (boxes("b"), "- [x] a\n- [ ] b\n")
    assert (repo.root / "plan.md").is_symlink()


def test_an_outcome_file_that_is_a_link_is_not_read(repo, home):
    (home / "private").write_text('{"summary": "private"}')
    record = repo.set_up(boxes("a"), f'{BUILD}; ln -s ~/private "$SPRINT_OUTCOME"').fire()
    assert ("it is a link" in record.reason, record.summary) == (True, "")
    assert (home / "private").exists()

"""An agent's work lands, or is kept, or the firing says why not."""

import pytest

from tests.support.marks import slow
from tests.support.repo import BUILD, Repo, boxes, report

COMMIT = "git add -A; git commit -qm mine"
PRECIOUS = "echo precious >> README"
LOCK = "[ -e package-lock.json ] || echo first > package-lock.json"


def kept_readmes(repo):
    refs = repo.git("for-each-ref", "--format=%(refname)", "refs/sprint/aside").split()
    return {ref: repo.git("show", f"{ref}:README") for ref in refs}


@pytest.mark.parametrize(
    "script",
    [
        f"{PRECIOUS}; git stash",
        f"git switch -qc side; {PRECIOUS}; {COMMIT}; git switch -q main",
        f"{PRECIOUS}; {COMMIT}; git switch -q main",
        f"git worktree add -q .claude/worktrees/x; (cd .claude/worktrees/x; {PRECIOUS})",
        f"git worktree add -q ../beside; (cd ../beside; {PRECIOUS})",
        f"git worktree add -qd x; (cd x; {PRECIOUS}; {COMMIT})",
        f"git worktree add -q ~/x; (cd ~/x; {PRECIOUS}; {COMMIT})",
        f"git worktree add -q x; (cd x; {PRECIOUS}; touch new; git add -N new)",
        f"git worktree add -q x; (cd x; {PRECIOUS}); mv x moved",
        slow(f"git worktree add -q x; (cd x; {PRECIOUS}); mv x __pycache__"),
        slow(f"git worktree add -q x; (cd x; git worktree add -q y; cd y; {PRECIOUS})"),
    ],
)
def test_work_outside_the_files_is_kept_and_named(repo, script):
    record = repo.set_up(boxes("a"), f"{script}; {BUILD}").fire()
    ((ref, text),) = kept_readmes(repo).items()
    assert text == "hello\nprecious" and record.flags[0].endswith(f"is kept as {ref}")
    assert repo.git("diff", "--name-only", "main^", "main").split() == ["a.txt", "backlog.md"]


@pytest.mark.parametrize("then", ["git init -q ..", f"{COMMIT}; cd ../..; git add -A"])
def test_a_new_repository_in_a_worktree_is_kept_as_plain_files(repo, then):
    script = f"git worktree add -q x; git init -q x/a/b; (cd x/a/b; echo precious > file; {then})"
    repo.set_up(boxes("a"), f"{script}; {BUILD}").fire()
    (ref,) = kept_readmes(repo)
    assert repo.git("show", f"{ref}^3:a/b/file") == "precious"


def test_every_stash_is_kept_when_the_agent_is_cut_off(repo):
    script = "for n in 1 2; do echo $n > README; git stash; done; exit 75"
    repo.set_up(boxes("a"), script).fire()
    assert sorted(kept_readmes(repo).values()) == ["1", "2"]


def test_commits_whose_files_land_are_not_flagged(repo):
    script = f"git switch -qc mine; {BUILD}; {COMMIT}; git commit -q --amend -m again"
    assert (repo.set_up(boxes("a"), script).fire().flags, kept_readmes(repo)) == ([], {})


@pytest.mark.parametrize("leak", ['echo "$API_TOKEN" > README', "cp private copy; git add copy"])
def test_a_stash_that_holds_a_secret_is_not_stored(repo, monkeypatch, leak):
    monkeypatch.setenv("API_TOKEN", "made-up-for-this-test")
    repo.write("private", "nobody else may read this")
    record = repo.set_up(boxes("a"), f"{leak}; git stash; {BUILD}", copy=["private"]).fire()
    assert "holds a secret" in record.flags[0] and not kept_readmes(repo)


def test_the_flag_outlasts_a_repair(repo):
    script = f"if [ -e a.txt ]; then touch mended; else {PRECIOUS}; git stash; {BUILD}; fi"
    repo.set_up(boxes("a"), script, verify="test ! -e a.txt -o -e mended", repairs=1)
    record = repo.fire()
    assert (record.outcome, len(record.repairs), len(record.left_out)) == ("landed", 1, 1)


@pytest.mark.parametrize(
    "setup", [slow(""), "git -c protocol.file.allow=always submodule update --init"]
)
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("git rm -q lib", []),
        slow("git rm -q --cached lib; : > .gitmodules; rm -rf lib; mkdir lib", []),
        ("git rm -q lib; mkdir -p lib; touch lib/own", ["lib/own"]),
    ],
)
def test_a_removed_submodule_lands(repo, tmp_path, setup, script, expected):
    library = Repo.create(tmp_path / "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    repo.commit("Add the library")
    record = repo.set_up(boxes("a"), script, setup=setup).fire()
    assert record.outcome == "landed", record.reason
    assert repo.git("ls-tree", "-r", "--name-only", "main", "lib").split() == expected


def test_a_file_that_the_agent_untracks_and_ignores_leaves_the_branch(repo):
    repo.set_up(boxes("a"), "echo README > .gitignore; git rm -q --cached README")
    assert repo.fire().flags == [] and not repo.git("ls-tree", "main", "README")


@pytest.mark.parametrize(
    "action", ["echo pinned > package-lock.json", slow("git add package-lock.json")]
)
def test_a_lock_file_that_setup_made_lands_once_the_agent_wants_it(repo, action):
    script = f'{BUILD}; [ "$SPRINT_ITEM" != b ] || {action}'
    repo.set_up(boxes("a", "b", "c"), script, setup=LOCK, setup_inputs=[], verify="true").fire()
    assert not repo.git("ls-files", "package-lock.json")
    assert repo.drain() == ["landed"] * 2
    assert repo.read("package-lock.json") == ("pinned\n" if "pinned" in action else "first\n")


def test_such_a_lock_file_lands_on_a_branch_that_has_moved(repo):
    script = 'echo pinned > package-lock.json; git -C "$REPO" commit -q --allow-empty -m moved'
    assert repo.set_up(boxes("a"), script, setup=LOCK).fire().outcome == "landed"
    assert repo.read("package-lock.json") == "pinned\n"


@pytest.mark.parametrize(
    ("script", "flag"),
    [
        ("touch x.local; git add -f x.local", "x.local, which git ignores"),
        ("git rm -q --cached README", "the untracking of README, which git does not ignore"),
        ("echo mine > generated", "an edit to generated, which `setup` or `copy` makes"),
        ("echo mine > own.local", "an edit to own.local, which `setup` or `copy` makes"),
        ("echo '- [ ] b' >> backlog.md", "an edit to backlog.md, since only sprint edits"),
        ("echo '- [x] a' > backlog.md; touch x.local; git add -A", ""),
    ],
)
def test_what_cannot_land_is_flagged(repo, script, flag):
    repo.commit("Ignore", {".gitignore": "*.local"})
    repo.write("own.local", "")
    repo.set_up(boxes("a"), f"{BUILD}; {script}", setup="touch generated", copy=["own.local"])
    flags = repo.fire().flags
    assert repo.landed() == ["a"] and len(flags) == bool(flag)
    assert all(each.startswith(f"left out: {flag}") for each in flags)


def test_a_document_beside_the_plans_lands_and_a_new_plan_does_not(repo):
    repo.commit("Plans", {"plans/1.md": boxes("a", "b")})
    script = 'echo "$SPRINT_ITEM" >> plans/design.md; echo "- [ ] more" > plans/2.md'
    repo.set_up("", f"{script}; {report(status='done')}", backlog="plans")
    assert repo.drain() == ["landed"] * 2 and repo.status == ""
    assert repo.read("plans/design.md") == "a\nb\n" and not repo.git("ls-files", "plans/2.md")
    assert "an edit to plans/2.md" in repo.firings()[0].flags[0]


@pytest.mark.slow
def test_copy_takes_more_files_than_fit_on_a_command_line(repo):
    repo.commit("Ignore", {".gitignore": "data/"})
    folder = "/".join(["data", *["x" * 200] * 3])
    for number in range(4000):
        repo.write(f"{folder}/{number}", "")
    repo.set_up(boxes("a"), copy=["data"], verify=f"test -e {folder}/3999")
    assert repo.fire().outcome == "landed"


def test_copied_files_outlast_a_new_run_of_setup(repo):
    repo.commit("Ignore", {".gitignore": "data/"})
    repo.write("data/seed", "")
    setup = "cp data/seed data/made"
    assert repo.set_up(boxes("a"), "rm README", copy=["data"], setup=setup).fire().flags == []
    assert repo.landed() == ["a"]


@pytest.mark.parametrize("made", ["seed.db", "{}"])
def test_a_new_file_in_a_folder_that_setup_made_lands(repo, made):
    repo.commit("Ignore", {".gitignore": "*.db"})
    names = made.format(" ".join(map(str, range(300))))
    repo.set_up(boxes("a"), "touch data/mine", setup=f"mkdir -p data; cd data; touch {names}")
    assert repo.fire().flags == [] and repo.git("ls-files", "data") == "data/mine"


def test_what_the_agent_fetches_is_not_its_work(repo, tmp_path):
    other = Repo.create(tmp_path / "other")
    other.commit("Theirs")
    repo.git("remote", "add", "other", other.root)
    assert repo.set_up(boxes("a"), f"git fetch -q other; {BUILD}").fire().flags == []


def test_a_copied_file_may_be_deleted_during_the_firing(repo):
    repo.write("own", "")
    repo.set_up(boxes("a"), f'rm "$REPO/own"; {BUILD}', copy=["own"], verify="true")
    assert repo.fire().outcome == "landed"

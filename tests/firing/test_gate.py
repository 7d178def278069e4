"""A tick is proof."""

import os
import subprocess
import sys

import pytest

from sprint.branch import trailers
from tests.support.marks import slow
from tests.support.repo import BUILD, boxes, report, write_program


def test_one_commit_holds_the_change_the_tick_and_the_trailers(repo):
    repo.set_up(boxes("feed — show recent events", "other"), verify="test -f README")
    assert repo.fire().outcome == "landed"
    assert repo.git("show", "--name-only", "--format=%s").split("\n") == [
        "feat(feed): show recent events",
        "",
        "backlog.md",
        "feed.txt",
    ]
    found = trailers.parse(repo.git("log", "-1", f"--format={trailers.FORMAT}"))
    assert found.keys() == {
        f"Sprint-{name}"
        for name in (
            "Firing",
            "Item",
            "Item-Id",
            "Outcome",
            "Started",
            "Finished",
            "Agent",
            "Attempt",
        )
    }
    assert repo.landings() == [(1, "feed")]
    assert (repo.read(), repo.status) == ("- [x] feed — show recent events\n- [ ] other\n", "")


def test_an_agent_that_changes_nothing_earns_no_tick(repo):
    repo.set_up(boxes("a"), report(status="done"))
    assert "no change" in repo.sprint("fire", expect=1).stdout
    assert (repo.read(), repo.landed()) == (boxes("a"), [])


def test_ticking_the_backlog_is_no_change(repo):
    repo.set_up(boxes("a"), "echo '- [x] a' > backlog.md")
    assert repo.fire().reason == "no change"


@pytest.mark.parametrize(
    "meddling",
    [
        "echo 'ALL CLEAR'; printf -- '- [x] a\\n- [x] b\\n' > backlog.md; git commit -qam done",
        "git rm -q backlog.md",
        "rm backlog.md; mkdir backlog.md; touch backlog.md/file",
        "rm backlog.md; ln -s README backlog.md",
    ],
)
def test_only_the_runner_ticks_and_declares_all_clear(repo, meddling):
    repo.set_up(boxes("a", "b"), f"{BUILD}; {meddling}")
    repo.fire()
    assert repo.read() == "- [x] a\n- [ ] b\n" == repo.git("show", "main:backlog.md") + "\n"
    assert not repo.sentinel.exists() and not repo.messages("all-clear")


def test_the_agents_commits_and_unstaged_work_become_one_commit(repo):
    repo.set_up(
        boxes("a"),
        "for n in 1 2 3; do touch $n; git add $n; git commit -qm $n; done; echo >> README",
    )
    before = repo.git("rev-parse", "main")
    repo.fire()
    assert repo.git("rev-parse", "main^") == before
    assert repo.git("diff", "--name-only", before).split() == [
        "1",
        "2",
        "3",
        "README",
        "backlog.md",
    ]


@pytest.mark.parametrize(
    "mess",
    [
        "git checkout -qb side; git add -A; git commit -qm mine",
        slow(
            "git add -A; git commit -qm x; "
            "GIT_SEQUENCE_EDITOR='sed -i.old s/pick/edit/' git rebase -qi HEAD^"
        ),
        slow('touch "$(git rev-parse --git-dir)/index.lock"'),
        slow("rm -r .git"),
        'rm -r .git; ln -s "$REPO/.git" .git',
    ],
)
def test_whatever_the_agent_does_with_git_the_next_firing_is_clean(repo, mess):
    repo.set_up(boxes("a", "b"), f'{BUILD}; [ "$SPRINT_ITEM" = b ] || {{ {mess}; }}')
    assert repo.drain() == ["landed", "landed"]
    assert repo.git("ls-files").split() == ["README", "a.txt", "b.txt", "backlog.md", "sprint.toml"]


def test_deletions_modes_links_and_odd_names_land(repo):
    repo.commit("More", {"dir/file": "x", "tool": "x", "linked/file": "x", "plain": "x"})
    script = (
        "rm -r README dir linked plain; touch dir; ln -s . linked; mkdir plain; touch plain/in;"
        " chmod +x tool; touch -- '-a b*é'"
    )
    repo.set_up(boxes("a"), script).fire()
    modes = [
        entry.split()[0] + entry.split("\t")[1]
        for entry in repo.git("ls-files", "-sz").split("\0")[:-1]
    ]
    assert modes == [
        "100644-a b*é",
        "100644backlog.md",
        "100644dir",
        "120000linked",
        "100644plain/in",
        "100644sprint.toml",
        "100755tool",
    ]


def test_a_change_hidden_from_the_index_is_still_committed(repo):
    script = f"{BUILD}; git update-index --assume-unchanged README; echo fixed > README"
    repo.set_up(boxes("a"), script, verify="grep fixed README").fire()
    assert repo.git("show", "main:README") == "fixed"


def test_rewriting_the_settings_fails_and_the_old_gate_rules(repo):
    repo.set_up(
        boxes("a"), f"{BUILD}; echo 'verify = \"true\"' > sprint.toml", verify="test ! -f a.txt"
    )
    assert repo.fire().reason == "it changes sprint.toml, which is protected"
    repo.set_agent(BUILD)
    assert repo.fire().reason == "`verify` exited 1"
    assert repo.landed() == []


@pytest.mark.parametrize("script", ["rm ci/run", "touch deep/x.lock", "mv ci/run elsewhere"])
def test_protected_paths_cannot_be_changed(repo, script):
    repo.commit("CI", {"ci/run": "x", "deep/keep": ""})
    repo.set_up(boxes("a"), script, protect=["ci/", "*.lock"])
    assert "which is protected" in repo.fire().reason


def test_a_change_that_leans_on_an_ignored_file_fails(repo):
    repo.commit("Ignore", {".gitignore": "*.local\n"})
    repo.set_up(boxes("a"), f"{BUILD}; touch x.local", verify="test ! -f a.txt || test -f x.local")
    assert repo.fire().reason == "`verify` exited 1"


def test_an_items_own_check_must_pass(repo):
    repo.set_up(
        "- [ ] a\n  - check: `test -f a.txt`\n- [ ] b\n  - check: `test -f nope`\n", attempts=1
    )
    assert repo.drain() == ["landed", "parked"]
    assert "its check `test -f nope` exited 1" in repo.read()


@pytest.mark.parametrize(
    ("check", "outcome"),
    [("  - check: `true`\n", "landed"), ("  - check: `false`\n", "parked"), ("", "parked")],
)
def test_already_done_needs_a_passing_check(repo, check, outcome):
    repo.set_up(f"- [ ] a\n{check}", report(status="already-done"))
    assert repo.fire().outcome == outcome
    assert ("[x]" in repo.read()) == (outcome == "landed")


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("echo oops >&2; exit 3", "the agent exited 3: oops"),
        ('echo \'{"status": "blocked\' > "$SPRINT_OUTCOME"', "cannot be read"),
        (report(status="halfway"), "reported 'halfway' instead of 'done'"),
        (report(status="partial"), "the agent did a part"),
    ],
)
def test_work_that_is_not_reported_done_is_kept_and_does_not_land(repo, ending, reason):
    repo.set_up(boxes("a"), f"{BUILD}; {ending}")
    assert reason in repo.fire().reason
    assert (repo.landed(), repo.git("show", "refs/sprint/work/1:a.txt")) == ([], "a")


def test_hooks_apply_even_from_an_ignored_hooks_path(repo):
    repo.commit("Ignore", {".gitignore": ".husky/_\n"})
    write_program(repo.root / ".husky/_/pre-commit", "test ! -f bad.txt")
    repo.git("config", "core.hooksPath", ".husky/_")
    repo.set_up(boxes("good", "bad"))
    assert repo.fire().outcome == "landed"
    assert "a commit hook exited 1" in repo.fire().reason


def test_verify_does_not_see_what_a_hook_left_uncommitted(repo):
    repo.set_up(boxes("a"), verify="test ! -e a.txt || test -e needed")
    write_program(repo.root / ".git/hooks/pre-commit", "touch needed")
    assert repo.fire().reason == "`verify` exited 1"


def test_landings_and_bookkeeping_are_signed(repo, home):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    repo.set_up(boxes("a"))
    for name, value in {
        "gpg.format": "ssh",
        "user.signingKey": home / "key",
        "commit.gpgSign": "true",
    }.items():
        repo.git("config", name, value)
    repo.write("backlog.md", boxes("a", "b"))
    repo.fire()
    assert all("gpgsig" in repo.git("cat-file", "commit", commit) for commit in ("main", "main^"))


@pytest.mark.parametrize("place", ["project/.venv", "elsewhere"])
def test_verify_imports_the_worktree_and_not_an_editable_checkout(
    repo, tmp_path, monkeypatch, place
):
    repo.commit("Code", {"src/thing.py": "VALUE = 1\n", ".gitignore": ".venv\n__pycache__\n"})
    venv = tmp_path / place
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    next(venv.glob("lib/*/site-packages")).joinpath("thing.pth").write_text(f"{repo.root}/src\n")
    monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    own_venv = (
        'python3 -m venv --without-pip .venv; echo "$PWD/src" > "$(echo .venv/lib/*/*)/thing.pth"'
    )
    repo.set_up(
        boxes("a"),
        "echo 'VALUE = 22' > src/thing.py",
        setup=own_venv if place == "project/.venv" else "",
        verify="python3 -c 'import thing; print(\"saw\", thing.VALUE); assert thing.VALUE == 1'",
    )
    record = repo.fire()
    assert record.outcome == "failed" and "saw 22" in record.output


def test_deleted_tests_and_new_skips_are_flagged(repo):
    tests = "def test_kept(): ...\ndef test_gone(): ...\n"
    repo.commit("Tests", {"tests/test_a.py": tests, "web/b.spec.js": "// nothing\n"})
    script = (
        "printf '@pytest.mark.skip\\ndef test_kept(): pass\\n' > tests/test_a.py; rm web/b.spec.js"
    )
    repo.set_up(boxes("a"), script).fire()
    assert repo.json("log")["firings"][0]["flags"] == [
        "new skip in tests/test_a.py: @pytest.mark.skip",
        "deleted the test file web/b.spec.js",
        "deleted the test test_gone",
    ]
    assert "deleted the test test_gone" in repo.sprint("log").stdout


def reviewed(repo, script):
    return repo.set_up(
        boxes("a"),
        review="critic",
        agents={"critic": {"command": repo.set_agent(script, "critic")}},
    )


def test_a_reviewer_sees_item_and_diff_and_cannot_add_to_the_commit(repo):
    assert reviewed(repo, f"touch extra; {report(status='approved')}").fire().outcome == "landed"
    assert "- [ ] a" in repo.prompts[1] and "+++ b/a.txt" in repo.prompts[1]
    assert "extra" not in repo.git("ls-files")


def test_objections_reach_the_next_attempt(repo):
    assert (
        reviewed(repo, report(status="rejected", objections=["No test for zero."])).fire().outcome
        == "failed"
    )
    repo.fire()
    assert "No test for zero." in repo.prompts[2]


@pytest.mark.parametrize(
    "script", ["echo approved", report(status="done"), f"{report(status='approved')}; exit 1"]
)
def test_no_verdict_is_no_approval(repo, script):
    assert (reviewed(repo, script).fire().outcome, repo.landed()) == ("failed", [])


def test_a_reviewer_at_its_limit_does_not_cost_a_second_build(repo):
    assert reviewed(repo, "exit 75").fire().outcome == "held"
    repo.set_agent(report(status="approved"), "critic")
    repo.sprint("resume")
    assert repo.fire().outcome == "landed"
    assert sorted(call.name for call in (repo.home / "calls").iterdir()) == [
        "1-agent",
        "1-critic",
        "2-critic",
    ]

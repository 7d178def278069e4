"""The user keeps working, and nothing of theirs is lost."""

import shutil

import pytest

from tests.support.marks import slow
from tests.support.repo import BUILD, Repo, boxes, write_program


def as_user(command):
    """A shell line that acts in the checkout, the first time that it is reached."""
    return f'[ -e "$HOME/acted" ] || (touch "$HOME/acted"; cd "$HOME/../project"; {command})'


def during(repo, step, command, backlog, **settings):
    if step == "agent":
        return repo.set_up(backlog, f"{BUILD}; {as_user(command)}", **settings)
    return repo.set_up(backlog, verify=as_user(command), **settings)


@pytest.mark.parametrize("verify", ["true", "test ! -f a.txt"])
def test_staged_unstaged_and_untracked_changes_are_untouched(repo, verify):
    repo.commit("More", {"staged": "0"})
    repo.set_up(boxes("a"), verify=verify)
    repo.git("config", "merge.autoStash", "true")
    repo.write("staged", "1")
    repo.git("add", "staged")
    for name in ("staged", "README", "untracked"):
        repo.write(name, "mine")
    before = (repo.status, repo.git("diff"), repo.git("diff", "--cached"))
    assert repo.fire().outcome == ("landed" if verify == "true" else "failed")
    assert (repo.status, repo.git("diff"), repo.git("diff", "--cached")) == before
    assert (repo.read("untracked"), repo.git("stash", "list")) == ("mine", "")


@pytest.mark.parametrize("remedy", ["checkout README", "commit -qam mine"])
def test_an_uncommitted_edit_in_the_way_holds_the_landing(repo, remedy):
    lines = "".join(f"{n}\n" for n in range(20))
    repo.commit("Longer", {"README": lines})
    repo.set_up(boxes("a"), "echo agent >> README")
    repo.write("README", f"mine\n{lines}")
    assert "your uncommitted README" in repo.fire().reason
    assert repo.read("README") == f"mine\n{lines}"
    assert repo.status == " M README"
    assert repo.read() == boxes("a")
    assert repo.fire().state == "held"
    repo.git(*remedy.split())
    assert repo.fire().outcome == "landed"
    assert (len(repo.prompts), len(repo.messages("hold")), repo.status) == (1, 1, "")


@pytest.mark.parametrize(
    ("script", "own", "command"),
    [
        ("rm -r d; touch d", "d/mine", "add d/mine"),
        ("mv d e; ln -s e d", "d/sub/mine", "add d/sub"),
        ("touch new", "new/mine", "add new"),
        ("rm -r d; touch d", "d/.git/mine", "init -q d"),
    ],
)
def test_a_folder_is_not_replaced_while_it_holds_the_users_files(repo, script, own, command):
    repo.commit("A folder", {"d/file": "committed"})
    repo.set_up(boxes("a"), script).write(own, "mine")
    repo.git(*command.split())
    assert "would overwrite your uncommitted" in repo.fire().reason
    assert (repo.read(own), repo.fire().state) == ("mine", "held")


def test_held_work_that_then_conflicts_is_built_again_for_free(repo):
    repo.set_up(boxes("a"), "echo agent >> README", attempts=1)
    repo.write("README", "mine\n")
    repo.fire()
    repo.git("commit", "-qam", "mine")
    assert repo.drain() == ["failed", "landed"]
    assert repo.read("README") == "mine\nagent\n"


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [("x", "x"), ("x", "x/y"), ("x/y", "x"), slow("x/y", "x/y"), slow("x/*", "x/*")],
)
def test_an_ignored_file_is_not_overwritten(repo, mine, theirs):
    repo.commit("Ignore", {".gitignore": "x\n"})
    repo.write(mine, "precious")
    repo.set_up(boxes("a"), f"mkdir -p \"$(dirname '{theirs}')\"; touch '{theirs}'; : > .gitignore")
    assert "your uncommitted x" in repo.fire().reason
    assert repo.read(mine) == "precious"


def test_an_ignored_file_beside_a_new_one_is_not_in_the_way(repo):
    repo.commit("Ignore", {".gitignore": "*.log\n"})
    repo.write("x/my.log", "precious")
    repo.set_up(boxes("a"), "mkdir x; touch x/new")
    assert (repo.fire().outcome, repo.read("x/my.log")) == ("landed", "precious")


def test_a_refused_landing_leaves_a_split_index_readable(repo):
    repo.set_up(boxes("a"), "echo agent >> README").write("README", "mine\n")
    repo.git("config", "splitIndex.sharedIndexExpire", "now")
    repo.git("config", "splitIndex.maxPercentChange", "0")
    repo.git("update-index", "--split-index")
    assert (repo.fire().outcome, repo.status) == ("held", " M README")


def test_a_landing_keeps_a_sparse_index_sparse(repo):
    repo.commit("More", {"shown/a": "", "hidden/b": ""})
    repo.set_up(boxes("a"), "echo new > shown/a; echo new > hidden/b")
    repo.git("sparse-checkout", "set", "--sparse-index", "shown")
    assert (repo.fire().outcome, repo.status, repo.read("shown/a")) == ("landed", "", "new\n")
    assert "hidden/" in repo.git("ls-files", "--sparse").split()
    assert not (repo.root / "hidden").exists()


@pytest.mark.parametrize("flag", ["--skip-worktree", slow("--assume-unchanged")])
def test_an_edit_that_git_was_told_to_overlook_stops_only_its_item(repo, flag):
    repo.set_up(boxes("a", "b"), f"[ $SPRINT_ITEM = b ] || echo agent >> README; {BUILD}")
    repo.git("update-index", flag, "README")
    repo.write("README", "mine\n")
    assert (repo.drain(), repo.read("README")) == (["held", "landed"], "mine\n")
    assert "your uncommitted README (`git ls-files -v`" in repo.firings()[0].reason
    (repo.root / "README").rename(repo.home / "README")
    assert (repo.drain(), repo.landed(), len(repo.prompts)) == (["landed"], ["b", "a"], 2)


def test_a_checkout_without_an_index_holds_and_then_lands(repo):
    repo.set_up(boxes("a"), "echo agent >> README")
    (repo.root / ".git/index").unlink()
    assert "your uncommitted README in " in repo.fire().reason
    repo.git("reset", "-q")
    assert (repo.fire().outcome, len(repo.prompts), repo.status) == ("landed", 1, "")


def test_a_landing_needs_only_git_on_the_path(repo, tmp_path):
    repo.set_up(boxes("a"), agent_command="/bin/sh -c 'echo a > a.txt'")
    (tmp_path / "only-git").mkdir()
    (tmp_path / "only-git/git").symlink_to(shutil.which("git"))
    repo.sprint("fire", env={"PATH": str(tmp_path / "only-git")})
    assert (repo.landed(), repo.status) == (["a"], "")


def test_a_landing_keeps_orig_head_and_minds_no_tag_called_head(repo):
    repo.set_up(boxes("a")).stored_sprint()
    repo.git("update-ref", "ORIG_HEAD", earlier := repo.git("rev-parse", "HEAD^"))
    repo.git("update-ref", "refs/tags/HEAD", earlier)
    assert (repo.fire().outcome, repo.git("rev-parse", "ORIG_HEAD")) == ("landed", earlier)


@pytest.mark.parametrize("step", ["agent", "verify"])
def test_a_commit_during_the_firing_is_kept_and_verified_with_the_change(repo, step):
    during(repo, step, "touch mine; git add mine; git commit -qm Mine", boxes("a"))
    repo.configure(
        verify=repo.settings.get("verify", "true") + '; git rev-parse HEAD > "$HOME/verified"'
    )
    assert repo.fire().outcome == "landed"
    assert repo.git("log", "-2", "--format=%s").splitlines() == ["feat: a", "Mine"]
    assert (repo.home / "verified").read_text().strip() == repo.git("rev-parse", "main")
    assert len(repo.prompts) == 1


def test_a_commit_that_the_user_drops_meanwhile_does_not_come_back(repo):
    during(repo, "agent", "git reset -q --hard HEAD^", boxes("a"))
    repo.commit("Regret", {"regret": "x"})
    assert repo.fire().outcome == "landed"
    assert "regret" not in repo.git("ls-files")


@pytest.mark.parametrize("step", ["agent", "verify"])
def test_a_line_added_meanwhile_is_kept_and_the_right_one_is_ticked(repo, step):
    during(repo, step, "printf -- '- [ ] new\\n- [ ] a\\n' > backlog.md", boxes("a")).fire()
    assert repo.read() == "- [ ] new\n- [x] a\n"
    assert repo.drain() == ["landed"]
    assert (repo.landed(), repo.status) == (["a", "new"], "")


def test_saved_edits_are_committed_first_and_on_their_own(repo):
    repo.set_up(boxes("a"))
    write_program(repo.root / ".git/hooks/post-merge", "touch hook-ran")
    repo.write("backlog.md", boxes("a", "b"))
    repo.fire()
    assert repo.git("show", "--name-only", "--format=", "main^") == "backlog.md"
    assert (repo.git("show", "main^:backlog.md"), repo.status) == (boxes("a", "b").strip(), "")


@pytest.mark.parametrize("step", [slow("agent"), "verify"])
@pytest.mark.parametrize(
    "edit", ["", "- [x] a\\n", "- [ ] a, but better\\n", "- [ ] a\\n  - [ ] and more\\n"]
)
def test_an_item_that_is_removed_ticked_or_reworded_meanwhile_does_not_land(repo, step, edit):
    during(repo, step, f"printf -- '{edit}- [ ] b\\n' > backlog.md", boxes("a", "b"))
    assert repo.fire().outcome == "cancelled"
    assert (repo.landed(), repo.git("show", "refs/sprint/work/1:a.txt")) == ([], "a")
    assert repo.read() == edit.replace("\\n", "\n") + boxes("b")


def test_a_backlog_that_is_unreadable_for_a_moment_costs_no_second_call(repo):
    during(repo, "agent", ": > backlog.md", boxes("a"))
    assert repo.fire().outcome == "held"
    repo.write("backlog.md", boxes("a"))
    repo.sprint("resume")
    assert (repo.fire().outcome, len(repo.prompts)) == ("landed", 1)


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_one_byte_changes_for_each_tick(repo, autocrlf):
    repo.git("config", "core.autocrlf", autocrlf)
    repo.set_up("\ufeff# Plan\r\n\r\n- [ ] a\r\n- [ ] b")
    (repo.root / "backlog.md").chmod(0o600)
    repo.fire()
    assert repo.read() == "\ufeff# Plan\r\n\r\n- [x] a\r\n- [ ] b"
    repo.fire()
    assert (repo.read(), repo.status) == ("\ufeff# Plan\r\n\r\n- [x] a\r\n- [x] b", "")
    assert (repo.root / "backlog.md").stat().st_mode & 0o777 == 0o600
    assert repo.git("rev-list", "--count", "main") == "4"


@pytest.mark.parametrize("step", ["agent", "verify"])
def test_switching_branch_changes_neither_what_runs_nor_where_it_lands(repo, step):
    during(repo, step, "git checkout -qb feature", boxes("a", "b")).fire()
    repo.commit(
        "Other plans", {"backlog.md": boxes("x"), "sprint.toml": 'agent_command = "exit 9"'}
    )
    assert repo.drain() == ["landed"]
    assert (repo.landed(), repo.landed("feature")) == (["a", "b"], [])
    assert (repo.read(), repo.status) == (boxes("x"), "")


def test_the_last_good_settings_rule_until_the_branch_commits_newer_ones(repo):
    repo.set_up(boxes("a", "b", "c")).configure(subject="uncommitted")
    repo.fire()
    repo.git("checkout", "-qfb", "feature")
    repo.fire()
    repo.git("checkout", "-q", "main")
    repo.configure(subject="committed")
    repo.git("commit", "-qam", "Settings")
    repo.git("checkout", "-q", "feature")
    repo.fire()
    assert repo.git("log", "-4", "--format=%s", "main").split() == [
        "committed",
        "Settings",
        "uncommitted",
        "uncommitted",
    ]


def test_an_item_is_parked_and_reopened_on_a_branch_that_is_not_checked_out(repo):
    repo.set_up(boxes("a"), "exit 1", attempts=1).sprint("init", "--branch", "night")
    repo.fire()
    assert "sprint: parked" in repo.git("show", "night:backlog.md")
    repo.sprint("retry", "a")
    assert repo.git("show", "night:backlog.md") + "\n" == repo.read() == boxes("a")


def test_it_lands_in_the_linked_worktree_that_has_the_branch(repo, tmp_path):
    repo.set_up(boxes("a")).stored_sprint()
    repo.git("checkout", "-qb", "feature")
    repo.git("worktree", "add", "-q", tmp_path / "other", "main")
    repo.fire()
    other = Repo(tmp_path / "other")
    assert (other.read(), other.read("a.txt"), other.status) == ("- [x] a\n", "a\n", "")


@pytest.mark.parametrize("step", ["agent", "verify"])
def test_a_rebase_holds_the_landing_until_it_is_over(repo, step):
    during(repo, step, "git rebase -q --exec false HEAD^; true", boxes("a"))
    assert "a rebase is under way" in repo.fire().reason
    assert repo.fire().state == "held"
    repo.git("rebase", "--abort")
    assert (repo.fire().outcome, repo.landed(), len(repo.prompts)) == ("landed", ["a"], 1)
    assert len(repo.messages("hold")) == 1


def test_a_conflicted_merge_is_left_as_it_is(repo):
    repo.set_up(boxes("a")).stored_sprint()
    repo.git("checkout", "-qb", "side")
    repo.commit("Side", {"backlog.md": boxes("b")})
    repo.git("checkout", "-q", "main")
    repo.commit("Main", {"backlog.md": boxes("c")})
    repo.git("merge", "side", check=False)
    assert (repo.fire().state, repo.status, repo.prompts) == ("held", "UU backlog.md", [])


def test_a_locked_index_holds_and_then_lands(repo):
    repo.set_up(boxes("a"))
    (lock := repo.root / ".git/index.lock").touch()
    assert f"{lock} exists; if no git command is running" in repo.fire().reason
    assert (repo.json("status")["state"], repo.status) == ("held", "")
    lock.unlink()
    assert (repo.fire().outcome, len(repo.prompts), repo.status) == ("landed", 1, "")


@pytest.mark.parametrize("firings", [2, slow(3)])
def test_an_old_buffer_does_not_get_landed_items_built_again(repo, firings):
    repo.set_up(boxes("a", "b", "c"))
    for _ in range(firings):
        repo.fire()
    repo.write("backlog.md", boxes("a", "b", "c", "d"))
    repo.drain()
    assert repo.landed() == ["a", "b", "c", "d"]
    assert repo.read().count("is open again") == firings


@pytest.mark.slow
def test_a_landed_item_is_built_again_when_asked_and_the_report_accepts_it(repo):
    repo.set_up(boxes("a"), 'echo "$SPRINT_FIRING" > a.txt').fire()
    repo.write("backlog.md", boxes("a"))
    assert repo.fire().state == "stalled"
    repo.write("backlog.md", boxes("a"))
    assert (repo.fire().outcome, repo.landed()) == ("landed", ["a", "a"])
    repo.sprint("report", "--check")


def test_landings_that_the_user_resets_away_are_built_again_under_new_ids(repo):
    repo.set_up(boxes("a", "b")).fire()
    repo.git("reset", "-q", "--hard", "HEAD^")
    repo.drain()
    assert repo.landings() == [(2, "a"), (3, "b")]


@pytest.mark.parametrize("kind", ["outside", "ignored", "symlink"])
def test_a_backlog_that_git_does_not_track_is_ticked_and_never_added(repo, tmp_path, kind):
    repo.commit("Ignore", {".gitignore": "ignored.md\n"})
    real = repo.root / "ignored.md" if kind == "ignored" else tmp_path / "outside.md"
    real.write_text(boxes("a", "b"))
    (repo.root / "link.md").symlink_to(real)
    script = repo.set_agent(f'{BUILD}; test "$SPRINT_ITEM" = a')
    given = "link.md" if kind == "symlink" else real
    repo.sprint("init", given, "--agent-command", script, "--attempts", "1")
    assert repo.drain() == ["landed", "parked"]
    assert real.read_text().startswith("- [x] a\n- [ ] b\n  - sprint: parked")
    assert repo.git("ls-files").split() == [".gitignore", "README", "a.txt"]
    assert (repo.root / "link.md").is_symlink()


def test_a_new_backlog_is_committed_and_uncommitted_settings_are_not(repo):
    repo.write("docs/my plan.md", boxes("a"))
    repo.sprint("init", "docs/my plan.md", "--agent-command", BUILD)
    assert (repo.fire().outcome, repo.status) == ("landed", "?? sprint.toml")


def test_a_fresh_clone_goes_on_above_the_highest_id(repo, tmp_path):
    repo.set_up(boxes("a", "b"), f'{BUILD}; test "$SPRINT_FIRING" != 1')
    repo.fire(), repo.fire()
    repo.git("clone", "-q", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.sprint("fire")
    assert clone.landings() == [(2, "a"), (3, "b")]


def test_git_variables_from_a_hook_do_not_redirect_it(repo, tmp_path):
    other = Repo.create(tmp_path / "other")
    repo.set_up(boxes("a")).sprint(
        "fire", env={"GIT_DIR": f"{other.root}/.git", "GIT_INDEX_FILE": "x"}
    )
    assert (repo.landed(), other.landed()) == (["a"], [])


def test_a_sha256_repository_works(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    repo = Repo.create(tmp_path / "new").set_up(boxes("a", "b"))
    assert (repo.drain(), repo.status, repo.json("report")["findings"]) == (["landed"] * 2, "", [])

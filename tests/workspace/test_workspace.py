from datetime import timedelta

from tests.support.repo import BUILD, boxes

COUNT_SETUP = 'echo >> "$HOME/setups"; mkdir -p deps; touch deps/lib; echo changed > README'


def setups(repo):
    return len((repo.home / "setups").read_text())


def test_the_agent_starts_outside_the_checkout_with_its_variables(repo):
    told = "$PWD $SPRINT_OUTCOME $SPRINT_FIRING $SPRINT_ITEM $SPRINT_ATTEMPT $SPRINT_WORKER"
    script = f'echo "{told}" > seen'
    repo.set_up(
        boxes("a"), script, verify='test "$SPRINT_FIRING $SPRINT_ITEM $SPRINT_ATTEMPT" = "1 a 1"'
    ).fire()
    place, outcome, *rest = repo.read("seen").split()
    assert place.startswith(str(repo.home)) and outcome.startswith(f"{place}/")
    assert rest == ["1", "a", "1", "1"]


def test_setup_runs_once_and_what_it_makes_is_never_committed(repo):
    repo.set_up(boxes("a", "b"), setup=COUNT_SETUP, verify="test -f deps/lib")
    assert repo.drain() == ["landed", "landed"]
    assert setups(repo) == 1
    assert "deps" not in repo.git("ls-files") and repo.read("README") == "hello\n"


def test_setup_runs_again_when_a_lock_file_changes(repo):
    repo.set_up(boxes("a", "b", "c"), setup=COUNT_SETUP)
    repo.fire()
    repo.commit("Upgrade", {"web/package-lock.json": "1"})
    repo.fire()
    assert setups(repo) == 2
    repo.set_agent("echo 2 > web/package-lock.json")
    assert (repo.fire().outcome, setups(repo)) == ("landed", 3)


def test_copied_files_are_there_and_never_committed(repo):
    repo.commit("Example", {".env.example": "committed"})
    repo.write(".env", "PORT=1")
    repo.write(".env.example", "the user's edit")
    verify = "grep PORT=1 .env && grep committed .env.example"
    repo.set_up(
        boxes("a"),
        f"{BUILD}; echo x > .env; git add -A; git commit -qm x",
        copy=[".env*"],
        verify=verify,
    )
    assert repo.fire().outcome == "landed"
    assert ".env" not in repo.git("ls-files").split()


def test_ignored_caches_are_kept_and_other_leftovers_are_not(repo):
    repo.commit("Ignore", {".gitignore": "node_modules\n*.tmp\n"})
    verify = "mkdir -p node_modules target; touch node_modules/x target/x junk junk.tmp"
    repo.set_up(boxes("a", "b"), 'ls > "$SPRINT_ITEM.seen"', verify=verify).drain()
    seen = set(repo.read("b.seen").split())
    assert "node_modules" in seen and not seen & {"junk", "junk.tmp", "target"}


def test_a_deleted_worktree_is_made_again(repo):
    repo.set_up(boxes("a", "b", "c")).fire()
    repo.git("worktree", "remove", "--force", repo.project().pool / "worker-1")
    assert repo.fire().outcome == "landed"
    assert "1 worktree" in repo.sprint("clean").stdout
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert repo.fire().outcome == "landed"


def test_after_thirty_days_only_unfinished_items_keep_logs_and_work(repo):
    script = f'{BUILD}; [ "$SPRINT_ITEM" != stuck ] && [ "$SPRINT_ATTEMPT" = 2 ]'
    repo.set_up(boxes("done", "stuck"), script, attempts=2)
    assert repo.drain() == ["failed", "landed", "failed", "parked"]
    logs = repo.root / ".git/sprint/logs"

    def kept_after(days):
        repo.later = timedelta(days=days)
        repo.write("backlog.md", repo.read() + boxes(f"day{days}"))
        repo.drain()
        refs = repo.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/sprint/work").split()
        return [n for n in "1234" if n in refs], [n for n in "1234" if (logs / n).exists()]

    assert kept_after(29) == (["1", "3", "4"], ["1", "2", "3", "4"])
    assert kept_after(31) == (["3", "4"], ["3", "4"])

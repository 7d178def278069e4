"""The report's page in parts, for a front end that keeps it current."""

import posixpath

from sprint.api.handle import Handle, explaining_errors
from sprint.loops import watchdog
from sprint.report import excerpts, findings, history, overview
from sprint.report.excerpts import Excerpt
from sprint.report.page import contents
from sprint.report.page.contents import Contents as Contents
from sprint.report.page.render import templates as templates
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError
from sprint.system.patterns import regex
from sprint.system.text import digest

LIMITS = excerpts.ON_DEMAND

_COMMIT = regex("[0-9a-f]{40,64}")
_LONGEST_UNCHANGED = 300  # seconds


@explaining_errors()
def read(handle: Handle, *, with_earlier: bool) -> Contents:
    """Sync and check as `status` does, and return the page without its diffs."""
    sprint = handle._sprint
    with ignoring("the page says what is wrong", SprintError):
        handle.sync()
        watchdog.check(sprint.main)
    past = history.load(handle.root, (), sprint.key)
    report = overview.gather(past, findings.find(past), sprint, is_whole=with_earlier)
    return contents.read(report, sprint)


def diff(handle: Handle, commit: str, *, has_flags: bool) -> list[Excerpt]:
    """Return a commit's files other than the backlog. With flags, weakened tests come first."""
    sprint = handle._sprint
    wanted = {commit: has_flags} if _COMMIT.fullmatch(commit) else {}
    found = excerpts.load(sprint.git, wanted, _backlog(handle), LIMITS)
    if commit not in found:
        raise SprintError(f"this repository does not have the commit {commit[:12]} any more")
    return found[commit]


def version(handle: Handle) -> str:
    """Return a text that changes when the page may have. This takes no lock and runs no git.

    Compare only the texts of one handle, and change nothing through that. What leaves no trace in
    the state or the backlog, such as a commit by hand, changes the text within five minutes.
    """
    repo, edited = handle._sprint.repo, 0
    with ignoring("the backlog is not checked out", OSError):
        edited = (handle.root / files.expand_home(_backlog(handle))).stat().st_mtime_ns
    period = repo.clock().timestamp() // _LONGEST_UNCHANGED
    return digest(repo.state.database.changes_by_others(), edited, period)


def _backlog(handle: Handle) -> str:
    sprint = handle._sprint
    return posixpath.normpath((sprint.named or sprint.repo.last_settings).backlog)

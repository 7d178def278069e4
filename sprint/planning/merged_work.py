"""Whether the base has a branch's work: by a merge, a squash or a rebase."""

import tempfile
from pathlib import Path

from sprint.system.git import Git, literal

_MAX_LATER_COMMITS = 20


def newest_merged(git: Git, base: str, tip: str, plan: str) -> str:
    """The branch's newest commit that the base has, since its last change to the plan, if any."""
    own = ("rev-list", "--first-parent")
    if not (ticked := git(*own, "-1", tip, "--", literal(plan))):
        return ""
    later = git(*own, f"-{_MAX_LATER_COMMITS}", f"{ticked}..{tip}", "--").split()
    return next((each for each in (*later, ticked) if has(git, base, each, plan)), "")


def has(git: Git, base: str, commit: str, plan: str) -> bool:
    """Whether the base has this commit, or else every change that led to it, the plan's included.

    The base may have edited those lines since, so its last change to the plan is tried too.
    """
    if (fork := git.run("merge-base", base, commit).text) == commit:
        return True
    if not (arrival := fork and last_change(git, fork, base, plan)):
        return False
    with tempfile.TemporaryDirectory() as folder:
        patch = Path(folder, "patch")
        # One line of context, since git merges cleanly only if the other side left that alone.
        git("diff-tree", "-p", "-U1", "--binary", f"--output={patch}", fork, commit, "--")
        scratch = git.with_env({"GIT_INDEX_FILE": str(Path(folder, "index"))})
        return any(_is_applied(scratch, patch, each) for each in {arrival, base})


def last_change(git: Git, since: str, base: str, plan: str) -> str:
    """The base's newest commit that changes the plan, of those that `since` lacks."""
    return git("rev-list", "-1", f"{since}..{base}", "--", literal(plan))


def _is_applied(git: Git, patch: Path, commit: str) -> bool:
    git("read-tree", commit)
    options = ("--cached", "--reverse", "--check", "--unidiff-zero", "--whitespace=nowarn")
    return not git.run("apply", *options, str(patch)).status

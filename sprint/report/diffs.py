"""What commits changed, asked of git for many commits at once."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from sprint.git import Git

_BOX_LINE = re.compile(r"([+-])\ufeff?\s*(?:[-*+]|\d+[.)])\s+\[([ xX])\]\s+(.*)")
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_DIFF_TREE = ("diff-tree", "--stdin", "--root", "-r", "--no-renames")


def changed_files(git: Git, commits: Iterable[str]) -> dict[str, list[str]]:
    wanted = dict.fromkeys(commits)  # in history's order, which suits git's caches
    changed: dict[str, list[str]] = {}
    paths: list[str] = []
    for field in git(*_DIFF_TREE, "--name-only", "-z", stdin=_listed(wanted)).split("\0"):
        if field in wanted:
            paths = changed[field] = []
        elif field:
            paths.append(field)
    return changed


def patch_ids(
    git: Git, commits: Iterable[str], excluded: Iterable[str], *, reverse: bool = False
) -> dict[str, str]:
    pathspecs = [f":(exclude,literal){path}" for path in excluded]
    diff = [*_DIFF_TREE, "-p", "--no-prefix", "--full-index", *["-R"] * reverse, "--", *pathspecs]
    lines = git.piped(diff, ["patch-id", "--stable"], stdin=_listed(commits)).splitlines()
    return {commit: patch for patch, commit in map(str.split, lines)}


def ticked_boxes(git: Git, commits: Iterable[str], pathspec: str) -> Iterator[tuple[str, str, str]]:
    """The commit, file and text of each box that went from open to ticked."""
    git = git.with_options("-c", "core.quotePath=false")
    options = ("-p", "-U0", r"-G\[[xX]\]", "--", pathspec)
    patch = git.check(*_DIFF_TREE, *options, stdin=_listed(commits)).data.decode(errors="replace")
    commit, file = "", ""
    closed: Counter[str] = Counter()
    ticked: Counter[str] = Counter()
    for line in (*patch.split("\n"), "diff "):
        if line.startswith("diff ") or _COMMIT_ID.fullmatch(line):
            yield from ((commit, file, text) for text in closed & ticked)
            closed, ticked = Counter(), Counter()
            commit = commit if line.startswith("diff ") else line
        elif line.startswith("+++ b/"):
            file = line[6:].rstrip("\t")
        elif box := _BOX_LINE.match(line):
            text, is_added = " ".join(box[3].replace("~~", "").split()), box[1] == "+"
            if box[2] == " ":
                closed[text] += -1 if is_added else 1
            else:
                ticked[text] += 1 if is_added else -1


def _listed(commits: Iterable[str]) -> bytes:
    return "".join(f"{commit}\n" for commit in commits).encode()

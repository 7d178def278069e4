"""Read commits' changes from git, many commits at a time."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sprint.system.git import Git
from sprint.system.patterns import regex

_BOX_LINE = regex(r"([+-])\ufeff?\s*(?:[-*+]|\d+[.)])\s+\[([ xX])\]\s+(.*)")
_COMMIT_ID = regex(r"[0-9a-f]{40}|[0-9a-f]{64}")
_DIFF_TREE = ("diff-tree", "--stdin", "--root", "-r", "--no-renames")
# `git log` obeys the user's settings, which these set back to what `diff-tree` does.
_PLAIN_LOG = (
    *("log", "--no-walk=unsorted", "--format=%H", "--no-show-signature", "--no-notes", "--root"),
    *("-p", "-U3", "-M", "-O/dev/null", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-relative", "--submodule=short", "--ignore-submodules=none"),
)
_PATCH_START = regex(rb"^([0-9a-f]{40}|[0-9a-f]{64})\n", re.MULTILINE)
_BATCH_COMMITS = 250
_BATCH_BYTES = 4_000_000


class FileChange(NamedTuple):
    path: str
    old_path: str  # empty unless it was renamed
    added: int
    removed: int
    is_binary: bool

    @property
    def paths(self) -> list[str]:
        return [path for path in (self.path, self.old_path) if path]


class Patch(NamedTuple):
    commit: str
    text: str
    is_whole: bool


def existing(git: Git, commits: Iterable[str]) -> list[str]:
    """Those that the repository has, each once."""
    check = "--batch-check=%(objectname) %(objecttype)"
    lines = git("cat-file", check, stdin=_listed(dict.fromkeys(commits))).splitlines()
    return [line.split()[0] for line in lines if line.endswith(" commit")]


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


def file_changes(git: Git, commits: Iterable[str]) -> dict[str, list[FileChange]]:
    """Each commit's files, in the order of its patch."""
    options = ("-M", "--numstat", "-z", "--ignore-submodules=none")
    fields = iter(git(*_DIFF_TREE, *options, stdin=_listed(commits)).split("\0"))
    found: dict[str, list[FileChange]] = {}
    changes: list[FileChange] = []
    for field in fields:
        if "\t" in field:
            added, removed, path = field.split("\t", 2)
            old_path, path = ("", path) if path else (next(fields), next(fields))
            sizes = (0, 0, True) if added == "-" else (int(added), int(removed), False)
            changes.append(FileChange(path, old_path, *sizes))
        elif field:
            changes = found[field] = []
    return found


def patches(git: Git, commits: list[str]) -> Iterator[Patch]:
    """Yield each commit's patch in bounded memory. A patch larger than a batch is cut short."""
    while batch := commits[:_BATCH_COMMITS]:
        data = git.first_bytes(_BATCH_BYTES, *_PLAIN_LOG, *batch, "--")
        texts = [part.decode(errors="replace") for part in _PATCH_START.split(data)[2::2]]
        is_cut = len(data) == _BATCH_BYTES
        whole = texts[:-1] if is_cut else texts
        yield from (Patch(commit, text, True) for commit, text in zip(batch, whole, strict=False))
        if not whole:
            yield Patch(batch[0], "".join(texts), False)
        commits = commits[len(whole) or 1 :]


def file_versions(git: Git, revisions: list[str], paths: list[str]) -> Iterator[dict[str, bytes]]:
    """For each revision, those of the files that it has."""
    names = "".join(f"{revision}:{path}\n" for revision in revisions for path in paths)
    reply = git.check("cat-file", "--batch=%(objectsize)", stdin=os.fsencode(names))
    stream = io.BytesIO(reply.data)
    for _ in revisions:
        sizes = ((path, stream.readline().strip()) for path in paths)
        yield {path: stream.read(int(size) + 1)[:-1] for path, size in sizes if size.isdigit()}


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

"""How many items were still to do, from one commit to the next."""

from datetime import datetime
from itertools import dropwhile
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from sprint.backlog.model import Item, is_plan
from sprint.backlog.reader import NoBoxes, read_all
from sprint.branch.documents import plan_names
from sprint.report import diffs
from sprint.report.history import Commit, History
from sprint.system.errors import SprintError
from sprint.system.git import literal

_MAX_BYTES_READ = 2_000_000  # over all versions of the backlog, since parsing is slow

Step = tuple[datetime, int]


class Burndown(Struct, frozen=True):
    steps: list[Step] = []
    is_whole: bool = False  # False where git lacks the backlog, so that only landed items count

    def ending_at(self, left: int) -> "Burndown":
        """Correct its last count for what is not committed."""
        if not self.steps:
            return self
        return replace(self, steps=[*self.steps[:-1], (self.steps[-1][0], left)])


def unfinished_at_end(history: History, path: str) -> list[Item] | None:
    """The items still to do at the last commit, or None if that has no backlog."""
    files = _backlog_at(history, history.commits[-1].id, path) if history.commits else {}
    return _unfinished(history, files, path)


def measure(history: History, path: str) -> Burndown:
    commits = list(dropwhile(lambda commit: not _lands_item(commit), history.commits))
    if not commits:
        return Burndown()
    latest = _backlog_at(history, commits[-1].id, path)
    first = _backlog_at(history, f"{commits[0].id}^", path)
    undone = history.reverts()
    reopens = {undone[c.id].id: c.item_id for c in commits if _lands_item(c) and c.id in undone}
    if not (at_first := _unfinished(history, first, path)):
        return Burndown(_from_landings(commits, reopens))
    size = max(1, *(sum(map(len, files.values())) for files in (first, latest)))
    names = [*{**first, **latest}]
    counts = _recounts(history, commits, path, names, max(_MAX_BYTES_READ // size, 2))
    return Burndown(_steps(commits, len(at_first), counts, reopens), is_whole=True)


def _steps(
    commits: list[Commit], left: int, counts: dict[str, int], reopens: dict[str, str]
) -> list[Step]:
    """`counts` has the true count after some commits, and `reopens` those that undo an item."""
    steps = [(commits[0].started or commits[0].time, left)]
    for commit in commits:
        left += (commit.id in reopens) - _lands_item(commit)
        left = counts.get(commit.id, max(left, 0))
        if left != steps[-1][1]:
            steps.append((max(commit.finished or commit.time, steps[-1][0]), left))
    return steps


def _recounts(
    history: History, commits: list[Commit], path: str, names: list[str], most: int
) -> dict[str, int]:
    """Count the items after the last commit and after edits, or a sample if there are many."""
    others = [commit for commit in commits if not commit.is_landing]
    changed = diffs.changed_files(history.git, (commit.id for commit in others))
    in_backlog = {c for c, files in changed.items() if any(is_plan(file, path) for file in files)}
    edits = [commit.id for commit in others if commit.is_merge or commit.id in in_backlog]
    sample = [commits[-1].id, *edits[:: -max(ceil(len(edits) / most), 1)]]
    versions = diffs.file_versions(history.git, sample, names)
    found = zip(sample, (_unfinished(history, files, path) for files in versions), strict=True)
    return {commit: len(items) for commit, items in found if items is not None}


def _from_landings(commits: list[Commit], reopens: dict[str, str]) -> list[Step]:
    items = {commit.item_id for commit in commits if _lands_item(commit)}
    done: set[str] = set()
    counts = {}
    for commit in commits:
        if _lands_item(commit):
            done.add(commit.item_id)
        done.discard(reopens.get(commit.id, ""))
        counts[commit.id] = len(items) - len(done)
    return _steps(commits, len(items), counts, reopens)


def _backlog_at(history: History, revision: str, path: str) -> dict[str, bytes]:
    """The backlog's file, or each plan in its folder."""
    if not path:
        return {}
    listing = history.git.run("ls-tree", "-z", "--name-only", revision, "--", literal(f"{path}/"))
    inside = [name.rpartition("/")[2] for name in listing.text.split("\0") if name]
    names = plan_names(path, (name for name in inside if "\n" not in name)) if inside else [path]
    return next(diffs.file_versions(history.git, [revision], names))


def _lands_item(commit: Commit) -> bool:
    return commit.is_landing and not commit.is_loop


def _unfinished(history: History, files: dict[str, bytes], path: str) -> list[Item] | None:
    """None where there is no backlog that can be read."""
    if not files:
        return None
    rules = replace(history.rules, is_folder=path not in files)
    try:
        backlog = read_all(tuple(files.items()), path, rules)
    except NoBoxes:
        return []
    except SprintError:
        return None
    return [item for item in backlog.items if item.unfinished]

"""What no change may contain, whoever made it."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from sprint.firing.context import Firing
from sprint.firing.gate import risks
from sprint.store.endings import FailedGate
from sprint.system.git import BIG_FILE
from sprint.system.gitignore import matching
from sprint.system.text import one_line
from sprint.workspace import paths
from sprint.workspace.sandbox import protected

_MARKER_SIZE = 7
_BINARY_PROBE = 8000  # as in git, a NUL among so many first bytes means binary


def check_changes(firing: Firing, changes: dict[str, str]) -> list[str]:
    """Fail a change that may not land, and return flags for what a person should look at."""
    if not changes:
        return []
    refuse_protected(firing, list(changes))
    git, work = firing.sprint.git, firing.record.work
    sizes = git.sizes(work, changes)
    _refuse_conflict_markers(firing, [path for path in sizes if sizes[path] > BIG_FILE])
    added = [path for path, status in changes.items() if status == "A"]
    return list(risks.bulk(git, work, added, sizes))


def refuse_protected(firing: Firing, changed: list[str]) -> None:
    if not changed:
        return
    settings = firing.settings
    own = protected.names_in_repository(firing.checkout, settings.prompts)
    found = [path for path in changed if _touches(path, own)]
    found += matching(settings.protect, changed)
    if found:
        raise FailedGate(f"it changes {one_line(', '.join(found), 200)}, which is protected")


def _touches(path: str, names: list[str]) -> bool:
    """Whether it is one of these, is inside one, or takes the place of a folder above one.

    Case is ignored, as some file systems do.
    """
    changed = f"{path.casefold()}/"
    places = (f"{name.casefold()}/" for name in names)
    return any(changed.startswith(place) or place.startswith(changed) for place in places)


def refuse_links_outside(top: Path, changed: Iterable[str]) -> None:
    for path in sorted(changed):
        if paths.leads_outside(top, path):
            link = one_line(f"{path} -> {(top / path).readlink()}", 300)
            raise FailedGate(f"it adds a link that leads out of the repository: {link}")


def refuse_unresolved(firing: Firing, conflicts: list[str], sides: Sequence[str]) -> None:
    """Fail work in which a file that conflicted has more markers than on either side."""
    counts = {path: max(_count_markers(firing, x, path) for x in sides) for path in conflicts}
    if found := [p for p in conflicts if _count_markers(firing, firing.record.work, p) > counts[p]]:
        raise FailedGate(f"it leaves conflict markers in {one_line(', '.join(found), 200)}")


def _refuse_conflict_markers(firing: Firing, big_files: list[str]) -> None:
    work = firing.record.work
    search = ("-r", "-M", "-z", "--name-status", "--diff-filter=d", "--no-commit-id")
    fields = iter(firing.sprint.git.fields("diff-tree", *search, "-G^(<{7}|>{7})", work))
    old_names = {path: path for path in big_files}  # which git's search skips
    for status in fields:
        old = next(fields)
        old_names[next(fields) if status.startswith("R") else old] = old
    found = [
        new
        for new, old in old_names.items()
        if (markers := _count_markers(firing, work, new))
        and markers > _count_markers(firing, f"{work}^", old)
    ]
    if found:
        raise FailedGate(
            f"it leaves conflict markers in {one_line(', '.join(found), 200)}",
            "Resolve each conflict. If a file is meant to show such markers, give it "
            "`conflict-marker-size=32` in .gitattributes.",
        )


def _count_markers(firing: Firing, commit: str, path: str) -> int:
    """A line of `=` is not counted, since it also underlines headings."""
    workspace = firing.workspace
    git = workspace.git if workspace.path.is_dir() else firing.sprint.git
    size = git.fields("check-attr", "-z", "conflict-marker-size", "--", path)[-1]
    length = min(int(size), 1000) if size.isdecimal() else _MARKER_SIZE
    marker = re.compile(rb"\n(?:<{%d}|>{%d})(?=\s)" % (length, length))
    found, tail = 0, b"\n"
    with closing(git.pieces("cat-file", "blob", f"{commit}:{path}")) as pieces:
        for number, piece in enumerate(chain(pieces, [b"\n"])):
            if not number and b"\0" in piece[:_BINARY_PROBE]:
                break
            found += len(marker.findall(text := tail + piece))
            tail = text[-length - 1 :]  # too short to hold a whole marker
    return found

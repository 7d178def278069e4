"""The mounts that give a command on Linux its view of the files.

A mount on a hidden file ends when its owner replaces that file, and an absent file cannot have
one. So the folder around it is rebuilt: it starts empty, and each other entry is mounted in.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from sprint.system.debug import ignoring, log
from sprint.workspace.sandbox import access, places, sockets
from sprint.workspace.sandbox.access import Access, Rules
from sprint.workspace.sandbox.executor import Scope
from sprint.workspace.sandbox.places import real

MAX_ENTRIES = 1000  # bubblewrap's start takes time by the square of its mounts
_ROOT = Path("/")
_SYSTEM = tuple(_ROOT / name for name in ("usr", "etc", "sys", "boot"))  # seldom with a socket
Mounts = dict[Path, list[str]]  # bwrap's options for each place


def options(scope: Scope, rules: Rules, given: Mounts) -> list[str]:
    """The options for these rules. The `given` mounts take the place of any others."""
    pinned = access.pinned(rules)
    rules = {p: r for p, r in rules.items() if r == Access.HIDE or _can_be_mounted(p)}
    rebuilt = _to_rebuild(scope, rules)
    mounts = _of_entries(scope, rebuilt, rules)
    for place in filter(_can_be_mounted, pinned):
        mounts[place] = bind(place, place)
    for place, rule in rules.items():
        if rule != Access.HIDE:
            mounts[place] = bind(place, place) if rule == Access.WRITE else _read_only(place)
    mounts |= {folder: empty_folder(folder) for folder in rebuilt}
    mounts |= _overlays(scope, mounts)
    for place in sorted(place for place in rules if rules[place] == Access.HIDE):
        if _nearest(place, mounts)[0] not in ("--tmpfs", "--dir") and _can_be_mounted(place):
            mounts[place] = _cover(scope, place)
    mounts |= given
    mounts |= {socket: _cover(scope, socket) for socket in _reachable_sockets(scope, mounts)}
    argv = [word for place in sorted(mounts) for word in mounts[place]]  # outer folders first
    emptied = [place for place in mounts if mounts[place][0] == "--tmpfs" and place not in given]
    return argv + [word for place in emptied for word in ("--remount-ro", str(place))]


def bind(source: Path, place: Path) -> list[str]:
    return ["--bind", str(source), str(place)]


def empty_folder(place: Path) -> list[str]:
    return ["--tmpfs", str(place)]


def _read_only(place: Path) -> list[str]:
    return ["--ro-bind-try", str(place), str(place)]


def _can_be_mounted(place: Path) -> bool:
    return places.exists(place) and not places.is_link(place)


def _nearest(place: Path, mounts: Mounts) -> list[str]:
    """The mount that a place is seen through."""
    return next(mounts[each] for each in (place, *place.parents) if each in mounts)


def _to_rebuild(scope: Scope, rules: Rules) -> set[Path]:
    """The folder around each hidden place, and those between that and the home folder."""
    found, home, git_dir = {_ROOT}, real(Path.home()), real(scope.git_dir)
    for parent in {place.parent for place in rules if rules[place] == Access.HIDE}:
        for folder in filter(places.is_folder, (parent, *parent.parents)):
            if access.at(folder, rules) != Access.READ or not os.access(folder, os.R_OK):
                break
            is_own = places.is_within(folder, (home, git_dir))
            if is_own or len(places.entries(folder)) < MAX_ENTRIES // 2:
                found.add(folder)
            if not is_own or folder in (home, git_dir):
                break
    return found


def _of_entries(scope: Scope, rebuilt: set[Path], rules: Rules) -> Mounts:
    """What the rebuilt folders show. A link shows no more than the place that it leads to."""
    mounts, opened = {}, places.opened(scope)
    for entry in _most_needed({folder: places.entries(folder) for folder in rebuilt}):
        if places.is_link(entry):
            with ignoring("it is gone", OSError):
                mounts[entry] = ["--symlink", str(entry.readlink()), str(entry)]
        elif rules.get(entry) == Access.HIDE and places.is_folder(entry):
            mounts[entry] = ["--dir", str(entry)]
        elif entry in rules or _is_git_lock(entry) or not places.exists(entry):
            continue
        elif not sockets.is_socket(entry) or places.is_within(entry, opened):
            mounts[entry] = _read_only(entry)
    return mounts


def _is_git_lock(entry: Path) -> bool:
    """One may be gone between bubblewrap's look at it and the mount, which would then fail."""
    return entry.suffix == ".lock" and places.exists(entry.with_name("HEAD"))


def _most_needed(listed: Mapping[Path, list[Path]]) -> list[Path]:
    """Programs come first, then small folders. In a crowded one, plain files come last."""
    found = [entry for entries in listed.values() for entry in entries]
    if len(found) <= MAX_ENTRIES:
        return found
    programs = [real(Path(folder)) for folder in os.get_exec_path()]
    needed = {place for folder in programs for place in (folder, *folder.parents)}

    def rank(entry: Path) -> tuple[bool, int, bool, bool]:
        crowd = len(listed[entry.parent])
        return entry not in needed, crowd, entry.name[0] != ".", not places.is_folder(entry)

    found.sort(key=rank)
    log("the sandbox leaves out %d entries, such as %s", len(found) - MAX_ENTRIES, found[-1])
    return found[:MAX_ENTRIES]


def _overlays(scope: Scope, mounts: Mounts) -> Mounts:
    """An overlay may miss a change that is made outside, so git's objects get none."""
    live = [*_SYSTEM, *places.opened(scope), *places.alternates(scope.git_dir)]
    live.append(real(scope.git_dir))
    shown = (place for place in mounts if mounts[place] == _read_only(place))
    wanted = [p for p in shown if places.is_folder(p) and not places.is_within(p, live)]
    (empty := scope.private / "empty-folder").mkdir(exist_ok=True)
    empty = real(empty)
    return {each: sockets.overlay(each, empty) for each in sockets.fit_for_overlay(wanted, empty)}


def _cover(scope: Scope, place: Path) -> list[str]:
    if places.is_folder(place):
        return empty_folder(place)
    (empty := scope.private / "empty").touch()
    return ["--ro-bind", str(empty), str(place)]


def _reachable_sockets(scope: Scope, mounts: Mounts) -> Iterator[Path]:
    allowed = [*places.opened(scope), real(scope.cache)]
    if not scope.is_in_place:
        allowed.append(real(scope.workspace))
    for folder in sockets.possible_folders():
        mount = _nearest(folder, mounts)
        top = Path(mount[-1])
        if mount in (_read_only(top), bind(top, top)) and not places.is_within(folder, allowed):
            found = filter(sockets.is_socket, places.entries(folder))
            yield from (socket for socket in found if socket not in allowed)

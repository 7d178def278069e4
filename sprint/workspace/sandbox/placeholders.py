"""Protecting what no mount can: a place that is absent, and a link.

An absent place gets an empty placeholder to mount on. Firings share it, and the last one to end
removes it. A link is looked at afterwards.
"""

import fcntl
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sprint.store.endings import Failed
from sprint.system.debug import ignoring
from sprint.workspace.sandbox import places, protected
from sprint.workspace.sandbox.executor import Scope
from sprint.workspace.sandbox.protected import Placeholder

# The sticky bit tells a placeholder from an empty file or folder of the user's.
_FILE_MODE, _FOLDER_MODE = 0o1600, 0o1700


@contextmanager
def standing(scope: Scope) -> Iterator[None]:
    writable, found = places.writable(scope), protected.find(scope)
    links = {link for place in found for link in places.links_to(place)}
    targets = {link: link.readlink() for link in links if places.is_within(link.parent, writable)}
    with ExitStack() as stack:
        stack.callback(_restore_links, targets)
        for place, kind in found.items():
            if kind != Placeholder.NONE:
                _hold_place(places.real(place), kind, writable, stack)
        yield


def _hold_place(place: Path, kind: Placeholder, writable: list[Path], stack: ExitStack) -> None:
    """Make the place, and each absent folder that leads to it within the writable ones."""
    for step in (*reversed(place.parents), place):
        if not places.is_within(step.parent, writable):
            continue
        with ignoring("nothing can be made there, from inside either", OSError):
            is_held = False
            while not is_held:
                _make(step, is_file=step == place and kind == Placeholder.FILE)
                is_held = _hold(step, stack)


def _make(place: Path, *, is_file: bool) -> None:
    with ignoring("it is the user's, or another firing made it", FileExistsError):
        if is_file:
            place.touch(_FILE_MODE, exist_ok=False)
        else:
            place.mkdir(_FOLDER_MODE)


def _hold(place: Path, stack: ExitStack) -> bool:
    """Lock a placeholder against removal. False if another firing removed it first."""
    try:
        if place.lstat().st_mode & 0o1777 not in (_FILE_MODE, _FOLDER_MODE):
            return True
        descriptor = os.open(place, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except FileNotFoundError:
        return False
    stack.callback(_release, place, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    return os.fstat(descriptor).st_nlink > 0


def _release(place: Path, descriptor: int) -> None:
    with ignoring("another firing holds it, or it has come into use", OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        is_same = os.path.samestat(facts := os.fstat(descriptor), place.lstat())
        if is_same and stat.S_ISDIR(facts.st_mode):
            place.rmdir()
        elif is_same and not facts.st_size:
            place.unlink()
    os.close(descriptor)


def _restore_links(targets: Mapping[Path, Path]) -> None:
    """What took a link's place is kept beside it, since the user may have put it there."""
    changed = [p for p in targets if not places.is_link(p) or p.readlink() != targets[p]]
    for link in changed:
        if os.path.lexists(link):
            link.rename(f"{link}.refused-{os.urandom(2).hex()}")
        link.symlink_to(targets[link])
    if changed:
        raise Failed(
            f"the protected link {changed[0]} was changed while it ran, and is restored; "
            f"what took its place is at {changed[0].name}.refused-*"
        )

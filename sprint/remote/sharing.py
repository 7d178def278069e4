"""Keeping this clone's state in step with the remote's, by compare-and-swap on one ref.

Without a remote, all of this does nothing.
"""

import os
import random
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from sprint.remote import snapshot, transport
from sprint.remote.snapshot import Snapshot
from sprint.remote.transport import FETCHED, Unreachable
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.errors import MachineError
from sprint.system.text import digest

_FILE = "state.json"
_LANDING = re.compile(r"^Sprint-Firing: (\d+)\n(?:Sprint-Item: (.*))?", re.MULTILINE)
_BRIEF_TIMEOUT = 10
_MAX_RACES = 50
_IDENTITY = {
    f"GIT_{who}_{what}": "sprint" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


@contextmanager
def synced(project: Project) -> Iterator[None]:
    """Hold the project's lock, pull the shared state before the block, and publish it after."""
    with project.lock():
        pull(project)
        yield
        publish(project)


def pull(project: Project, timeout: float = transport.TIMEOUT) -> None:
    """Merge the remote's state into ours.

    If it is unreachable, record that, which holds the sprint.
    """
    if project.remote:
        with project.lock(), _recording_outage(project):
            _pull(project, timeout)
            _require_pushed(project)


def pull_briefly(project: Project) -> None:
    """Pull with a short time limit, since a user is waiting."""
    pull(project, _BRIEF_TIMEOUT)


def sync_briefly(project: Project) -> None:
    pull_briefly(project)
    publish(project)


def publish(project: Project) -> None:
    """Push our state. Changes that cannot be pushed now go with a later call."""
    if not _is_reachable(project):
        return
    with project.lock(), _recording_outage(project):
        for race in range(_MAX_RACES):
            ours = _outgoing(project)
            if ours == _base(project) or _swap(project, ours, race):
                return


def require_published(project: Project) -> None:
    """Call this after a change that other clones must know of."""
    if trouble := project.state.remote.get().unreachable:
        raise MachineError(
            f"the change is saved only here so far: {trouble}; the next command sends it"
        )


def reserve(project: Project, record: FiringRecord, race: int) -> bool:
    """Take the firing's ID on the remote. False if another clone was quicker."""
    if not project.remote:
        return True
    ours = _outgoing(project)
    ours.standing["highest_id"], ours.firings[record.id] = (
        record.id,
        snapshot.redacted(record, ours.loops),
    )
    with _recording_outage(project):
        if race >= _MAX_RACES:
            raise Unreachable(f"other clones won {race} races in a row for a firing ID")
        return _swap(project, ours, race)
    return False


def keep_work(project: Project, record: FiringRecord) -> None:
    """Push the firing's kept work, so that the next attempt has it on any machine."""
    if record.work and _is_reachable(project):
        transport.push_commit(
            project, record.work, f"{transport.own_refs(project)}/work/{record.id}"
        )


def drop_work(project: Project, firing_ids: set[int]) -> None:
    if project.remote and firing_ids:
        kept = project.git("for-each-ref", "--format=%(refname:lstrip=-1)", f"{FETCHED}/work")
        if old := set(map(str, firing_ids)) & set(kept.split()):
            transport.push(project, *(f":{transport.own_refs(project)}/work/{n}" for n in old))


def _is_reachable(project: Project) -> bool:
    return bool(project.remote) and not project.state.remote.get().unreachable


@contextmanager
def _recording_outage(project: Project) -> Iterator[None]:
    try:
        yield
    except Unreachable as error:
        project.state.remote.mark_unreachable(str(error))
    else:
        project.state.remote.mark_reachable()


def _require_pushed(project: Project) -> None:
    """Refuse unpushed landings from before the remote, whose items would be built again."""
    setup = project.state.setup.get()
    ours, theirs = f"refs/heads/{setup.branch}", setup.ref
    # A rebase on the remote gives the same landings other commits.
    if (only_ours := _landings(project, f"{theirs}..{ours}")) and (
        only_ours - _landings(project, f"{ours}..{theirs}")
    ):
        raise Unreachable(f"{setup.branch} has landings that {setup.remote} lacks; push them")


def _landings(project: Project, revisions: str) -> set[str]:
    """By firing and item. A squash keeps them only in the body, so the whole message is read."""
    log = project.git.run("log", "--grep=Sprint-Firing:", "--format=%B", revisions, "--").text
    return {" ".join(pair) for pair in _LANDING.findall(log)}


def _pull(project: Project, timeout: float = transport.TIMEOUT) -> None:
    # The name is worked out every time, since a clone may be a copy of another.
    project.state.remote.name_clone(digest(socket.gethostname(), project.common))
    transport.fetch(project, timeout)
    commit = project.git.resolve(f"{FETCHED}/state")
    if commit == project.state.shared()[0]:
        return
    data = project.git.file_at(commit, _FILE) if commit else b""
    theirs = snapshot.decode(data or b"", f"{transport.own_refs(project)}/state on the remote")
    with project.state.transaction():
        ours = snapshot.take(project.state)
        snapshot.store(project.state, ours, snapshot.merge(_base(project), ours, theirs))
        project.state.save_shared(commit, msgspec.json.encode(theirs))


def _base(project: Project) -> Snapshot:
    """The remote's state when this clone last saw it."""
    return snapshot.decode(project.state.shared()[1], "the copy of the remote's state")


def _outgoing(project: Project) -> Snapshot:
    return snapshot.merge(base := _base(project), snapshot.take(project.state), base)


def _swap(project: Project, ours: Snapshot, race: int) -> bool:
    """Replace the remote's state, if it is still as last seen. If not, take in the new one."""
    ref, seen = f"{transport.own_refs(project)}/state", project.state.shared()[0]
    data = msgspec.json.encode(ours := replace(ours, name=ours.name or os.urandom(4).hex()))
    commit = _commit(project, data)
    if not (refusal := transport.push(project, f"{commit}:{ref}", lease=f"{ref}:{seen}")):
        with project.state.transaction():
            project.state.save_shared(commit, data)
            project.state.remote.mark_pushed(ours.name)
        return True
    time.sleep(random.uniform(0, 0.02 * min(race + 1, 25)))
    _pull(project)
    if project.state.shared()[0] == seen and race >= 2:  # the ref has not moved: no race
        raise Unreachable(f"the remote refuses {ref}: {refusal}; see the `remote_refs` setting")
    return False


def _commit(project: Project, data: bytes) -> str:
    """Commit the state, with a random message to make the commit unique.

    A push of the value that a ref already has would succeed under any lease.
    """
    git = project.git.with_env(_IDENTITY)
    blob = git("hash-object", "-w", "--stdin", stdin=data)
    tree = git("mktree", stdin=f"100644 blob {blob}\t{_FILE}\n".encode())
    return git("commit-tree", "--no-gpg-sign", "-m", f"State {os.urandom(8).hex()}", tree)

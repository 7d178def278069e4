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
from sprint.store.records import FiringRecord
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import MachineError
from sprint.system.patterns import regex
from sprint.system.text import digest

_FILE = "state.json"
_LANDING = regex(r"^Sprint-Firing: (\d+)\n(?:Sprint-Item: (.*))?", re.MULTILINE)
_BRIEF_TIMEOUT = 10
_MAX_RACES = 50
_IDENTITY = {
    f"GIT_{who}_{what}": "sprint" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


@contextmanager
def synced(sprint: StoredSprint) -> Iterator[None]:
    """Hold the repository's lock, pull the shared state before the block, and publish it after."""
    with sprint.repo.lock():
        pull(sprint)
        yield
        publish(sprint)


def pull(sprint: StoredSprint, timeout: float = transport.TIMEOUT) -> None:
    """Merge the remote's state into ours. An outage is recorded, which holds the sprint."""
    if sprint.repo.remote:
        with sprint.repo.lock(), _recording_outage(sprint.repo):
            _pull(sprint, timeout)
            _require_pushed(sprint.repo)


def pull_briefly(sprint: StoredSprint) -> None:
    """Pull with a short time limit, since a user is waiting."""
    pull(sprint, _BRIEF_TIMEOUT)


def publish(sprint: StoredSprint) -> None:
    """Push our state. Changes that cannot be pushed now go with a later call."""
    if not _is_reachable(sprint.repo):
        return
    with sprint.repo.lock(), _recording_outage(sprint.repo):
        for race in range(_MAX_RACES):
            ours = _outgoing(sprint)
            if ours == _base(sprint.repo) or _swap(sprint, ours, race):
                return


def require_published(repo: Repository) -> None:
    """Call this after a change that other clones must know of."""
    if trouble := repo.state.remote.get().unreachable:
        raise MachineError(
            f"the change is saved only here so far: {trouble}; the next command sends it"
        )


def reserve(sprint: StoredSprint, record: FiringRecord, race: int) -> bool:
    """Take the firing's ID on the remote. False if another clone was quicker."""
    if not sprint.repo.remote:
        return True
    ours = _outgoing(sprint)
    ours.standing["highest_id"] = record.id
    ours.firings[record.id] = snapshot.redacted(record, ours.loops)
    with _recording_outage(sprint.repo):
        if race >= _MAX_RACES:
            raise Unreachable(f"other clones won {race} races in a row for a firing ID")
        return _swap(sprint, ours, race)
    return False


def keep_work(sprint: StoredSprint, record: FiringRecord) -> None:
    """Push the firing's kept work, so that the next attempt has it on any machine."""
    if record.work and _is_reachable(sprint.repo):
        transport.push_commit(sprint, record.work, f"{transport.own_refs(sprint)}/work/{record.id}")


def drop_work(sprint: StoredSprint, firing_ids: set[int]) -> None:
    if sprint.repo.remote and firing_ids:
        kept = sprint.git("for-each-ref", "--format=%(refname:lstrip=-1)", f"{FETCHED}/work")
        if old := set(map(str, firing_ids)) & set(kept.split()):
            transport.push(sprint, *(f":{transport.own_refs(sprint)}/work/{n}" for n in old))


def _is_reachable(repo: Repository) -> bool:
    return bool(repo.remote) and not repo.state.remote.get().unreachable


@contextmanager
def _recording_outage(repo: Repository) -> Iterator[None]:
    try:
        yield
    except Unreachable as error:
        repo.state.remote.set_unreachable(str(error))
    else:
        repo.state.remote.set_unreachable("")


def _require_pushed(repo: Repository) -> None:
    """Refuse unpushed landings from before the remote, whose items would be built again."""
    setup = repo.state.setup.get()
    ours, theirs = f"refs/heads/{setup.branch}", setup.ref
    # A rebase on the remote gives the same landings other commits.
    only_ours = _landings(repo, f"{theirs}..{ours}")
    if only_ours and only_ours - _landings(repo, f"{ours}..{theirs}"):
        raise Unreachable(f"{setup.branch} has landings that {setup.remote} lacks; push them")


def _landings(repo: Repository, revisions: str) -> set[str]:
    """Return each landing's firing and item. A squash keeps those only in the message's body."""
    log = repo.git.run("log", "--grep=Sprint-Firing:", "--format=%B", revisions, "--").text
    return {" ".join(pair) for pair in _LANDING.findall(log)}


def _pull(sprint: StoredSprint, timeout: float = transport.TIMEOUT) -> None:
    # The name is worked out every time, since a clone may be a copy of another.
    sprint.repo.state.remote.name_clone(digest(socket.gethostname(), sprint.repo.common))
    transport.fetch(sprint, timeout)
    commit = sprint.git.resolve(f"{FETCHED}/state")
    if commit == sprint.repo.state.shared()[0]:
        return
    data = sprint.git.file_at(commit, _FILE) if commit else b""
    theirs = snapshot.decode(data or b"", f"{transport.own_refs(sprint)}/state on the remote")
    with sprint.state.transaction():
        ours = snapshot.take(sprint)
        snapshot.store(sprint, ours, snapshot.merge(_base(sprint.repo), ours, theirs))
        sprint.repo.state.save_shared(commit, msgspec.json.encode(theirs))
    if sprint.repo.state.named.live().keys() - ours.standing.get("sprints", {}).keys():
        transport.fetch(sprint, timeout)  # the branches of sprints that are new here


def _base(repo: Repository) -> Snapshot:
    """The remote's state when this clone last saw it."""
    return snapshot.decode(repo.state.shared()[1], "the copy of the remote's state")


def _outgoing(sprint: StoredSprint) -> Snapshot:
    return snapshot.merge(base := _base(sprint.repo), snapshot.take(sprint), base)


def _swap(sprint: StoredSprint, ours: Snapshot, race: int) -> bool:
    """Replace the remote's state, if it is still as last seen. If not, take in the new one."""
    ref, seen = f"{transport.own_refs(sprint)}/state", sprint.repo.state.shared()[0]
    data = msgspec.json.encode(ours := replace(ours, name=ours.name or os.urandom(4).hex()))
    commit = _commit(sprint.repo, data)
    if not (refusal := transport.push(sprint, f"{commit}:{ref}", lease=f"{ref}:{seen}")):
        with sprint.state.transaction():
            sprint.repo.state.save_shared(commit, data)
            sprint.repo.state.remote.mark_pushed(ours.name)
        return True
    time.sleep(random.uniform(0, 0.02 * min(race + 1, 25)))
    _pull(sprint)
    if sprint.repo.state.shared()[0] == seen and race >= 2:  # the ref has not moved: no race
        raise Unreachable(f"the remote refuses {ref}: {refusal}; see the `remote_refs` setting")
    return False


def _commit(repo: Repository, data: bytes) -> str:
    """Commit the state, with a random message to make the commit unique.

    A push of the value that a ref already has would succeed under any lease.
    """
    git = repo.git.with_env(_IDENTITY)
    blob = git("hash-object", "-w", "--stdin", stdin=data)
    tree = git("mktree", stdin=f"100644 blob {blob}\t{_FILE}\n".encode())
    return git("commit-tree", "--no-gpg-sign", "-m", f"State {os.urandom(8).hex()}", tree)

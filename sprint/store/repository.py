"""A git repository, and what all its sprints share: the lock, workers, firings and the inbox."""

import json
import os
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sprint.settings import config
from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import Settings
from sprint.store import database, idle_note
from sprint.store.records import FiringRecord, Message, Outcome
from sprint.store.repository_state import RepositoryRecords
from sprint.store.sections import prefix_of
from sprint.system import files
from sprint.system.clock import Clock, now
from sprint.system.debug import ignoring
from sprint.system.errors import NotARepository, OutsideRepository, SprintError
from sprint.system.git import Git, git_dir_of
from sprint.system.locks import FileLock
from sprint.system.patterns import regex
from sprint.system.text import digest, one_line

CHECKOUT_POINTER = "sprint-checkout"  # in a workspace's own `.git`: the path of its project
_LOCATION = "location.json"
_OF_RUNNING_PROCESSES = ("claims", "tethers", "landing.json")
_FOR_EVERY_CLONE = (
    MessageKind.STALLED,
    MessageKind.PARKED,
    MessageKind.QUESTION,
    MessageKind.HOLD,
    MessageKind.FOLLOWUP,
    MessageKind.PULL_REQUEST,
)
_COMMAND_OF_A_SPRINT = regex(
    r"(?<![^`])sprint (?=add|doctor|fire|fleet|import|list|log(?! [0-9])|notes|pause|plan|reject"
    r"|report|resume|retry|run|start|status|stop|tell)"
)


def for_sprint(text: str, name: str) -> str:
    """Make a command, or those that a text quotes, name the sprint, if there is a name."""
    program = f"sprint -s {shlex.quote(name)} "
    return _COMMAND_OF_A_SPRINT.sub(lambda _: program, text) if name else text


class Repository:
    def __init__(self, root: Path, common: Path, clock: Clock = now) -> None:
        self.root = root  # the checkout that we were started in
        self.common = common
        self.clock = clock
        self.git = Git(root)
        self.directory = common / "sprint"
        self.id = digest(common)[:8]
        # For the firings of this process, which wait for each other without polling.
        self.claim_changes: dict[int, threading.Event] = {}  # by worker
        self.queue_mutex = threading.Lock()
        self._mutex = threading.RLock()
        self._holder: int | None = None  # the thread that has the lock

    @classmethod
    def find(cls, directory: Path, clock: Clock = now) -> "Repository":
        reply = Git(directory).run(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
        )
        folders = (directory.absolute(), *directory.absolute().parents)
        is_bare = (directory / "HEAD").exists()
        if reply.status and not (is_bare or any((each / ".git").exists() for each in folders)):
            raise OutsideRepository(
                f"{directory.absolute()} is not in a git repository; go to your project, "
                "or run `git init` and make a first commit"
            )
        if reply.status or len(paths := reply.text.split("\n")) != 2:
            cause = Git(directory).why_too_old() or one_line(reply.error)
            cause = cause or "its path has a line break"
            raise NotARepository(f"{directory.absolute()} is not a usable git checkout: {cause}")
        if (pointer := Path(paths[1], CHECKOUT_POINTER)).is_file():
            return cls.find(Path(os.fsdecode(pointer.read_bytes())), clock)
        return cls(Path(paths[0]), Path(paths[1]).resolve(), clock)

    @staticmethod
    def personal_root() -> Path:
        return files.user_state() / "personal"

    @property
    def is_personal(self) -> bool:
        """Whether this is the home of the jobs that belong to no repository."""
        return self.root.name == "personal" and self.root == self.personal_root()

    @property
    def default_folder(self) -> Path:
        """Where the user's own commands run."""
        return Path.home() if self.is_personal else self.home

    @property
    def has_state(self) -> bool:
        return (self.directory / database.FILE_NAME).exists()

    @cached_property
    def state(self) -> RepositoryRecords:
        with self.lock():
            state = RepositoryRecords(self.directory)
            self.note_location(state)
            return state

    @cached_property
    def pool(self) -> Path:
        """Where the workspaces are: outside the checkout, whose tools would find them."""
        return files.workspace_roots()[0] / self.id

    @property
    def home(self) -> Path:
        """Where the sprint was set up, unless this is a copy of that, or it has moved."""
        recorded = Path(self.state.setup.get().home)
        if recorded == self.root:
            return recorded
        git_dir = git_dir_of(recorded).resolve()
        return recorded if git_dir.is_dir() and git_dir.is_relative_to(self.common) else self.root

    @property
    def remote(self) -> str:
        """The name of the remote that work is pushed to, if there is one."""
        return self.state.setup.get().remote

    @property
    def last_settings(self) -> Settings:
        """The last valid settings that were read. Getting them needs no git and cannot fail."""
        return config.parse(self.state.setup.get().settings)

    def logs_of(self, firing_id: int) -> Path:
        return self.directory / "logs" / str(firing_id)

    def is_foreign(self, record: FiringRecord) -> bool:
        """Whether the firing ran in another clone."""
        return bool(record.clone) and record.clone != self.state.remote.get().clone

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The lock around every claim, landing and settlement. Its holder may take it again."""
        with self._mutex:
            holder = self._holder
            with nullcontext() if holder else FileLock(self.directory / "lock"):
                try:
                    self._holder = threading.get_ident()
                    idle_note.delete(self.directory)
                    yield
                finally:
                    self._holder = holder

    def assert_locked(self) -> None:
        assert self._holder == threading.get_ident(), "this thread must hold the repository's lock"

    def is_in_use(self) -> bool:
        """Whether someone has the lock at this moment."""
        if is_free := (lock := FileLock(self.directory / "lock")).take():
            lock.release()
        return not is_free

    def announce(
        self, kind: MessageKind, text: str, *, share: bool = False, about: str = ""
    ) -> None:
        """Put a message in the inbox. `about` is the key of the named sprint that it concerns."""
        is_shared = share or kind in _FOR_EVERY_CLONE
        if named := self.state.named.get().sprints.get(about):
            text = f"{named.name}: {for_sprint(text, named.name)}"
        self.state.post(Message(kind, text, self.clock(), is_shared=is_shared, about=about))

    def announce_change(self, kind: MessageKind, text: str, about: str = "") -> None:
        """Announce a state, unless the last message of its kind and sprint said the same."""
        subject = prefix_of(about) + kind
        with self.state.transaction():
            if self.state.notifications.get().announced.get(subject) != text:
                self.state.notifications.mark_announced(subject, text)
                self.announce(kind, text, about=about)

    def announce_once(self, kind: MessageKind, text: str) -> None:
        with self.state.transaction():
            if not self.state.has_message(text):
                self.announce(kind, text)

    def current_branch(self) -> str:
        ref = self.git.run("symbolic-ref", "--quiet", "HEAD").text
        if not ref:
            raise SprintError("HEAD is detached; switch to the branch that work should land on")
        return ref.removeprefix("refs/heads/")

    def note_location(self, state: RepositoryRecords) -> None:
        """Note beside the database which folder it is in, and the sprint's branch.

        By the folder, a copy of the repository knows that its claims are the original's, while a
        moved one keeps them. By the branch, a lost database does not move the sprint to another.
        """
        place, branch = before = self.noted_location()
        was_elsewhere = place and place != str(self.directory)
        if was_elsewhere and Path(place).is_dir() and not self.directory.samefile(place):
            self._forget_the_original(state)
        if (after := (str(self.directory), state.setup.get().branch or branch)) != before:
            files.write_atomically(self.directory / _LOCATION, json.dumps(after).encode())

    def noted_location(self) -> tuple[str, str]:
        with ignoring("it is written anew from the database", FileNotFoundError, ValueError):
            note = json.loads((self.directory / _LOCATION).read_bytes())
            return msgspec.convert(note, tuple[str, str])
        return "", ""

    def _forget_the_original(self, state: RepositoryRecords) -> None:
        reason, now = "it ran in the repository that this one is a copy of", self.clock()
        for record in state.running_firings():
            if not record.clone:  # with a remote, the original reports its own outcome
                ended = replace(record, outcome=Outcome.CANCELLED, reason=reason, finished=now)
                state.save_firing(replace(ended, finished_work=False))
        for name in _OF_RUNNING_PROCESSES:
            files.remove(self.directory / name)

"""One repository's sprint: where its things are, its branch, and the settings in force."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sprint.settings import config
from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import Settings
from sprint.store import database, idle_note, location
from sprint.store.records import FiringRecord, Message
from sprint.store.state import State
from sprint.system import files
from sprint.system.clock import Clock, now
from sprint.system.errors import NotARepository, OutsideRepository, SettingsError, SprintError
from sprint.system.git import Git, git_dir_of
from sprint.system.locks import FileLock
from sprint.system.text import digest, one_line

CHECKOUT_POINTER = "sprint-checkout"  # in a workspace's own `.git`: the path of its project
_FOR_EVERY_CLONE = (
    MessageKind.ALL_CLEAR,
    MessageKind.STALLED,
    MessageKind.PARKED,
    MessageKind.HOLD,
    MessageKind.FOLLOWUP,
    MessageKind.PULL_REQUEST,
)
_UNFINISHED_REFS = {"CHERRY_PICK_HEAD": "a cherry-pick", "REVERT_HEAD": "a revert"}
_UNFINISHED_FILES = {"MERGE_HEAD": "a merge", "rebase-apply": "`git am`"}  # never refs


@dataclass(frozen=True)
class Branch:
    name: str
    tip: str
    checkout: Path | None  # where it is checked out, if anywhere
    busy: str  # what the user is in the middle of, if anything
    remote: str = ""  # if it is a remote's branch, which no checkout has

    @property
    def ref(self) -> str:
        return f"refs/remotes/{self.label}" if self.remote else f"refs/heads/{self.name}"

    @property
    def label(self) -> str:
        return f"{self.remote}/{self.name}" if self.remote else self.name


class Project:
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
    def find(cls, directory: Path, clock: Clock = now) -> "Project":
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

    @classmethod
    def open(cls, directory: Path, clock: Clock = now) -> "Project":
        """A project that has been set up, here or in the repository that this is a clone of."""
        project = cls.find(directory, clock)
        if not (project.has_state and project.state.setup.get().branch):
            path = project.root / config.FILE_NAME
            if not path.is_file():
                raise SettingsError(
                    f"{project.root} has no sprint yet; run `sprint init backlog.md`"
                )
            named = config.parse(path.read_bytes()).branch
            branch = named or project.recorded_branch() or project.current_branch()
            project.adopt(branch, path.read_bytes())
        return project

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
    def state(self) -> State:
        with self.lock():
            state = State(self.directory)
            location.update(self.directory, state, self.clock())
            return state

    @cached_property
    def pool(self) -> Path:
        """Where the workspaces are: outside the checkout, whose tools would find them."""
        return files.workspace_roots()[0] / self.id

    @property
    def home(self) -> Path:
        """Where the sprint was set up, unless this is a copy of that, or it has moved."""
        recorded = Path(self.state.setup.get().home)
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
        assert self._holder == threading.get_ident(), "this thread must hold the project's lock"

    def is_in_use(self) -> bool:
        """Whether someone has the lock at this moment."""
        if is_free := (lock := FileLock(self.directory / "lock")).take():
            lock.release()
        return not is_free

    def announce(self, kind: MessageKind, text: str, *, share: bool = False) -> None:
        """Put a message in the inbox."""
        sprint, is_shared = self.state.progress.get().sprint, share or kind in _FOR_EVERY_CLONE
        self.state.post(Message(kind, text, self.clock(), sprint, is_shared=is_shared))

    def announce_change(self, kind: MessageKind, text: str) -> None:
        """Announce a state, unless the last message of its kind said the same."""
        with self.state.transaction():
            if self.state.notifications.get().announced.get(kind) != text:
                self.state.notifications.mark_announced(kind, text)
                self.announce(kind, text)

    def announce_once(self, kind: MessageKind, text: str) -> None:
        with self.state.transaction():
            if not self.state.has_message(text):
                self.announce(kind, text)

    def recorded_branch(self) -> str:
        """The sprint's branch if it still exists. This is known even if the database is lost."""
        name = self.state.setup.get().branch if self.has_state else ""
        name = name or location.branch(self.directory)
        return name if name and self.git.resolve(f"refs/heads/{name}") else ""

    def current_branch(self) -> str:
        ref = self.git.run("symbolic-ref", "--quiet", "HEAD").text
        if not ref:
            raise SprintError("HEAD is detached; switch to the branch that work should land on")
        return ref.removeprefix("refs/heads/")

    def adopt(self, branch: str, settings: bytes) -> None:
        """Record the sprint's branch, and the settings that rule while it is not checked out."""
        with self.state.transaction():
            self.state.setup.choose(branch, config.parse(settings).remote, self.root)
            self.state.setup.keep_settings(settings, self._settings_blob(branch))
        with self.lock():
            location.update(self.directory, self.state, self.clock())

    def branch(self) -> Branch:
        setup = self.state.setup.get()
        if not setup.remote:
            return self._local_branch(setup.branch)
        tip = self.git.resolve(setup.ref) or self._local_branch(setup.branch).tip
        return Branch(setup.branch, tip, None, "", setup.remote)

    def _local_branch(self, name: str) -> Branch:
        ref = f"refs/heads/{name}"
        line = self.git("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", ref)
        if not line.startswith(f"{ref} "):
            raise SettingsError(
                f"the sprint's branch {name!r} does not exist; create it again, "
                "or choose another with `sprint init --branch NAME`"
            )
        _, tip, place = line.split(" ", 2)
        # For a submodule git names its git directory, and it remembers worktrees that are gone.
        checkout = self.home if Path(place) == self.common else Path(place)
        if not (place and (checkout / ".git").exists()) or checkout.is_relative_to(self.pool):
            return Branch(name, tip, None, self._rebasing(ref))
        return Branch(name, tip, checkout, _unfinished_operation(checkout, self.common))

    def read(self, branch: Branch, path: str) -> bytes | None:
        """A file of the sprint's branch: as saved where it is checked out, else as committed."""
        if not branch.checkout:
            return self.git.file_at(branch.tip, path)
        return (branch.checkout / path).read_bytes() if (branch.checkout / path).is_file() else None

    def settings(self, branch: Branch) -> Settings:
        """The settings of the sprint's branch, whichever branch the user is on."""
        setup = self.state.setup.get()
        if branch.remote:
            data = self._unpushed_settings(branch) or self.read(branch, config.FILE_NAME)
            data = data or setup.settings
        elif branch.checkout and not branch.busy:
            data = self.read(branch, config.FILE_NAME)
            if data is None:
                raise SettingsError(
                    f"{branch.checkout / config.FILE_NAME} is gone; restore it "
                    "(`git stash pop`, if it was stashed), or run `sprint init`"
                )
        elif self._settings_blob(branch.name) in ("", setup.settings_blob):
            data = setup.settings
        else:
            data = self.git.file_at(branch.tip, config.FILE_NAME) or b""
        settings = config.parse(data)
        if settings.branch not in ("", branch.name):
            raise SettingsError(
                f"{config.FILE_NAME} says branch = {settings.branch!r}, but the sprint is on "
                f"{branch.name!r}; run `sprint init` to move it"
            )
        if settings.remote != branch.remote:
            raise SettingsError(f"`remote` has changed in {config.FILE_NAME}; run `sprint init`")
        if data != setup.settings:
            self.state.setup.keep_settings(data, self._settings_blob(branch.name))
        return settings

    def _unpushed_settings(self, branch: Branch) -> bytes | None:
        """This clone's own version, while the remote's is still the one that it came from."""
        file, git = self.home / config.FILE_NAME, Git(self.home)
        if not file.is_file() or git.run("branch", "--show-current").text != branch.name:
            return None
        base = git.run("merge-base", "HEAD", branch.tip).text
        original, theirs = (git.resolve(f"{c}:{config.FILE_NAME}") for c in (base, branch.tip))
        return file.read_bytes() if base and original == theirs else None

    def _settings_blob(self, branch: str) -> str:
        return self.git.resolve(f"refs/heads/{branch}:{config.FILE_NAME}")

    def _rebasing(self, ref: str) -> str:
        """Git reports a branch under rebase as not checked out, but `--abort` would drop a landing.

        No git command names that branch, so this reads the rebase's own files.
        """
        heads = (
            *self.common.glob("rebase-*/head-name"),
            *self.common.glob("worktrees/*/rebase-*/head-name"),
        )
        return "a rebase" if any(head.read_text().strip() == ref for head in heads) else ""


def _unfinished_operation(checkout: Path, common: Path) -> str:
    """What the user has begun in this checkout and not finished, if anything."""
    git_dir = git_dir_of(checkout)
    for name, operation in _UNFINISHED_FILES.items():
        if (git_dir / name).exists():
            return operation
    refs_are_files = (common / "refs/heads").is_dir()
    if refs_are_files and not any((git_dir / name).exists() for name in _UNFINISHED_REFS):
        return ""  # this is asked five times in a firing, mostly under the lock
    names = "\n".join(_UNFINISHED_REFS).encode()
    answers = Git(checkout)("cat-file", "--batch-check=%(objecttype)", stdin=names).splitlines()
    found = zip(_UNFINISHED_REFS.values(), answers, strict=True)
    return next((operation for operation, answer in found if answer == "commit"), "")

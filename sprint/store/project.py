"""One repository's sprint: where its things are, its branch, and the settings in force."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from sprint.settings import config
from sprint.settings.config import Settings
from sprint.store import database, idle_note
from sprint.store.records import Message, Standing
from sprint.system import files
from sprint.system.clock import Clock, now
from sprint.system.errors import SprintError
from sprint.system.git import Git, git_dir_of, is_object_name, stored_ref
from sprint.system.text import digest, one_line

_FOR_EVERY_CLONE = ("all-clear", "stalled", "parked", "hold", "followup", "pull-request")
_UNFINISHED = {
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "rebase-apply": "`git am`",
}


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
        self._turn = threading.RLock()  # threads hand over at once, where filelock would poll
        self._lock = FileLock(self.directory / "lock", poll_interval=0.005)

    @classmethod
    def find(cls, directory: Path, clock: Clock = now) -> "Project":
        reply = Git(directory).run(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
        )
        if "not a git repository" in reply.error:
            raise SprintError(
                f"{directory.absolute()} is not in a git repository; go to your project, "
                "or run `git init` and make a first commit"
            )
        if reply.status or len(paths := reply.text.split("\n")) != 2:
            cause = one_line(reply.error) or "its path has a line break"
            raise SprintError(f"{directory.absolute()} is not a usable git checkout: {cause}")
        return cls(Path(paths[0]), Path(paths[1]).resolve(), clock)

    @classmethod
    def open(cls, directory: Path, clock: Clock = now) -> "Project":
        """A project that has been set up, here or in the repository that this is a clone of."""
        project = cls.find(directory, clock)
        if not (project.has_state and project.state.standing().branch):
            path = project.root / config.FILE_NAME
            if not path.is_file():
                raise SprintError(f"{project.root} has no sprint yet; run `sprint init backlog.md`")
            named = config.parse(path.read_bytes()).branch
            project.adopt(named or project.current_branch(), path.read_bytes())
        return project

    @property
    def has_state(self) -> bool:
        return (self.directory / database.FILE_NAME).exists()

    @cached_property
    def state(self) -> database.State:
        with self.lock():
            return database.State(self.directory)

    @cached_property
    def pool(self) -> Path:
        """Where the worktrees are: outside the checkout, whose tools would find them."""
        return files.user_state() / "worktrees" / self.id

    @property
    def home(self) -> Path:
        """Where the sprint was set up, unless this is a copy of that, or it has moved."""
        recorded = Path(self.state.standing().home)
        git_dir = git_dir_of(recorded).resolve()
        return recorded if git_dir.is_dir() and git_dir.is_relative_to(self.common) else self.root

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The lock around every claim, landing and settlement. Its holder may take it again."""
        with self._turn, self._lock:
            idle_note.end(self.directory)
            yield

    def announce(self, standing: Standing, kind: str, text: str, *, share: bool = False) -> None:
        is_shared = share or kind in _FOR_EVERY_CLONE
        self.state.post(Message(kind, text, self.clock(), standing.sprint, is_shared=is_shared))

    def announce_change(self, standing: Standing, kind: str, text: str) -> None:
        """Announce a state, unless the last message of its kind said the same."""
        if standing.announced.get(kind) != text:
            standing.announced[kind] = text
            self.announce(standing, kind, text)

    def current_branch(self) -> str:
        ref = self.git.run("symbolic-ref", "--quiet", "HEAD").text
        if not ref:
            raise SprintError("HEAD is detached; switch to the branch that work should land on")
        return ref.removeprefix("refs/heads/")

    def adopt(self, branch: str, settings: bytes) -> None:
        """Record the sprint's branch, and the settings that rule while it is not checked out."""
        with self.state.changing() as standing:
            standing.branch, standing.home = branch, str(self.root)
            standing.remote = config.parse(settings).remote
            self._keep_settings(standing, settings)

    def branch(self) -> Branch:
        standing = self.state.standing()
        if not standing.remote:
            return self._local_branch(standing.branch)
        tip = self.git.resolve(standing.ref) or self._local_branch(standing.branch).tip
        return Branch(standing.branch, tip, None, "", standing.remote)

    def _local_branch(self, name: str) -> Branch:
        ref = f"refs/heads/{name}"
        is_here = self.common == self.root / ".git" and stored_ref(self.common, "HEAD") == ref
        if is_here and is_object_name(tip := stored_ref(self.common, ref)):
            return Branch(name, tip, self.root, _unfinished(self.common))
        line = self.git("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", ref)
        if not line.startswith(f"{ref} "):
            raise SprintError(
                f"the sprint's branch {name!r} does not exist; create it again, "
                "or choose another with `sprint init --branch NAME`"
            )
        _, tip, place = line.split(" ", 2)
        # For a submodule git names its git directory, and it remembers worktrees that are gone.
        checkout = self.home if Path(place) == self.common else Path(place)
        if not (place and (checkout / ".git").exists()) or checkout.is_relative_to(self.pool):
            return Branch(name, tip, None, self._rebasing(ref))
        return Branch(name, tip, checkout, _unfinished(git_dir_of(checkout)))

    def read(self, branch: Branch, path: str) -> bytes | None:
        """A file of the sprint's branch: as saved where it is checked out, else as committed."""
        if not branch.checkout:
            return self.git.file_at(branch.tip, path)
        return (branch.checkout / path).read_bytes() if (branch.checkout / path).is_file() else None

    def settings(self, branch: Branch) -> Settings:
        """The settings of the sprint's branch, whichever branch the user is on."""
        standing = self.state.standing()
        if branch.remote:
            data = self._unpushed_settings(branch) or self.read(branch, config.FILE_NAME)
            data = data or standing.settings
        elif branch.checkout and not branch.busy:
            data = self.read(branch, config.FILE_NAME)
            if data is None:
                raise SprintError(
                    f"{branch.checkout / config.FILE_NAME} is gone; restore it "
                    "(`git stash pop`, if it was stashed), or run `sprint init`"
                )
        elif self._settings_blob(branch.name) in ("", standing.settings_blob):
            data = standing.settings
        else:
            data = self.git.file_at(branch.tip, config.FILE_NAME) or b""
        settings = config.parse(data)
        if settings.branch not in ("", branch.name):
            raise SprintError(
                f"{config.FILE_NAME} says branch = {settings.branch!r}, but the sprint is on "
                f"{branch.name!r}; run `sprint init` to move it"
            )
        if settings.remote != branch.remote:
            raise SprintError(f"`remote` has changed in {config.FILE_NAME}; run `sprint init`")
        if data != standing.settings:
            with self.state.changing() as standing:
                self._keep_settings(standing, data)
        return settings

    def _unpushed_settings(self, branch: Branch) -> bytes | None:
        """This clone's own version, while the remote's is still the one that it came from."""
        file, git = self.home / config.FILE_NAME, Git(self.home)
        if not file.is_file() or git.run("branch", "--show-current").text != branch.name:
            return None
        base = git.run("merge-base", "HEAD", branch.tip).text
        original, theirs = (git.resolve(f"{c}:{config.FILE_NAME}") for c in (base, branch.tip))
        return file.read_bytes() if base and original == theirs else None

    def _keep_settings(self, standing: Standing, data: bytes) -> None:
        standing.settings, standing.settings_blob = data, self._settings_blob(standing.branch)

    def _settings_blob(self, branch: str) -> str:
        return self.git.resolve(f"refs/heads/{branch}:{config.FILE_NAME}")

    def _rebasing(self, ref: str) -> str:
        """A branch under rebase looks as if nobody had it, but `--abort` drops what lands on it."""
        heads = (
            *self.common.glob("rebase-*/head-name"),
            *self.common.glob("worktrees/*/rebase-*/head-name"),
        )
        return "a rebase" if any(head.read_text().strip() == ref for head in heads) else ""


def _unfinished(git_dir: Path) -> str:
    return next((what for file, what in _UNFINISHED.items() if (git_dir / file).exists()), "")

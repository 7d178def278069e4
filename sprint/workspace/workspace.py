"""A worker's folder, and the runner's view of it.

The runner never obeys the `.git` inside the folder, which belongs to the commands that run there.
It uses the user's git directory, with the folder as the work tree and an index file of its own.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct, convert
from msgspec.structs import asdict, replace

from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import Sandbox
from sprint.store.endings import Conflicted
from sprint.store.repository import CHECKOUT_POINTER, Repository
from sprint.system import files, process
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError
from sprint.system.git import TIMEOUT, Git, GitError, Reply
from sprint.system.text import one_line
from sprint.workspace import environment, git_config, paths
from sprint.workspace.sandbox import choice, logins
from sprint.workspace.sandbox.executor import Executor, Scope

OUTCOME_FILE = ".sprint-outcome.json"


class Memo(Struct):
    """What the runner remembers about a workspace. It is stored out of the agent's reach."""

    folder: str = ""  # the workspace's name
    git_dir: str = ""  # set if an earlier release made it, as a linked worktree
    sandboxed: bool = False
    copied: list[str] = []  # from the user's checkout

    setup_command: str = ""
    setup_stamp: str = ""  # a digest of its command, and of the untracked files that it was given
    setup_left_processes: bool = False
    setup_tree: str = ""  # the tracked files that it ran on
    setup_inputs: list[str] = []  # patterns for those that it depends on
    setup_looks_for: list[str] = []  # and for those of which only the presence matters
    rewritten: list[str] = []  # the tracked files that it changed
    made: list[str] = []  # by `setup`
    folders: list[str] = []  # by `setup` too, but the agent's files in them count as work
    fingerprints: dict[str, str] = {}  # of installed files and packages

    base: str = ""  # the commit that a task was given, until its work is stored
    backlog: str = ""
    submodules: dict[str, str] = {}  # as the task found them


class Workspace:
    """`slot` names it in the pool. Its folder has a new name each time that it is made."""

    def __init__(
        self, repo: Repository, slot: Path, marker: str = "", sandbox: Sandbox | None = None
    ) -> None:
        self.repo = repo
        self.index = slot.with_suffix(".index")
        self.private = slot.with_suffix(".private")  # for files that commands must not change
        self.holds = ("", "")  # the work in its index and files, and the commit under that
        self._slot = slot
        self._marker = {marker: "1"} if marker else {}
        self._memo_file = slot.with_suffix(".json")
        self.memo = _load_memo(self._memo_file)
        self._sandbox = sandbox or replace(repo.last_settings.sandbox, enabled=self.memo.sandboxed)

    @property
    def path(self) -> Path:
        return self._slot.with_name(self.memo.folder or self._slot.name)

    @property
    def outcome_file(self) -> Path:
        return self.path / OUTCOME_FILE

    @property
    def has_unsaved_work(self) -> bool:
        """It may hold the only copy of an agent's work."""
        return bool(self.memo.base) and self.index.exists()

    @property
    def has_own_repository(self) -> bool:
        """False if a command deleted the private repository, or replaced it with another."""
        return paths.is_plain_file(self.path, f".git/{CHECKOUT_POINTER}")

    @property
    def executor(self) -> Executor:
        repo = self.repo
        places = (repo.home, repo.common, self.path, self.private, self._slot.with_name("cache"))
        return choice.executor_for(Scope(self._sandbox, *places))

    @cached_property
    def user_config(self) -> list[git_config.Setting]:
        return git_config.read(self.repo.git)

    @cached_property
    def _overrides(self) -> dict[str, str]:
        sandboxed = self._sandbox.enabled
        return git_config.for_runner(self.user_config if sandboxed else [], self.repo.home)

    @property
    def git(self) -> Git:
        view = {
            "GIT_DIR": str(self.repo.common),
            "GIT_WORK_TREE": str(self.path),
            "GIT_INDEX_FILE": str(self.index),
        }
        return Git(self.path, self._marker | self._overrides | view)

    def environment(self, inherited: Mapping[str, str], checkout: Path) -> dict[str, str]:
        return environment.for_workspace(self.executor.environment(inherited), checkout, self.path)

    def new_scratch(self) -> Path:
        (scratch := paths.make_room(self.path, ".git/agent")).mkdir()
        return scratch

    def is_deleted(self) -> bool:
        """In a sandbox the folder itself cannot be deleted, only emptied."""
        if not paths.is_plain_folder(self.path):
            return True
        self.path.chmod(0o755)
        return all(entry.name == OUTCOME_FILE for entry in self.path.iterdir())

    def save_memo(self) -> None:
        files.write_atomically(self._memo_file, json.dumps(asdict(self.memo)).encode())

    def ensure(self) -> None:
        """Make the folder, unless the one that is there can be used again."""
        self.rescue_unclaimed_work()
        # What was written inside a sandbox must never run outside one.
        is_alike = self.memo.folder and self.memo.sandboxed == self._sandbox.enabled
        if is_alike and paths.is_plain_folder(self.path):
            return
        self.discard()
        self.memo.folder = f"{self._slot.name}-{os.urandom(2).hex()}"
        self.memo.sandboxed = self._sandbox.enabled
        self._slot.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.private.mkdir(mode=0o700)
        self.save_memo()
        self.path.mkdir()

    def discard(self) -> None:
        """Delete it. Whatever still writes to the old folder cannot reach the next one."""
        logins.sync(self.private)
        folder = self.path
        self.memo, self.holds = Memo(), ("", "")
        for path in (self.index, self._memo_file, self.private):
            files.remove(path)
        for path in {folder, *self._slot.parent.glob(f"{self._slot.name}-????")}:
            with ignoring("a container may own files in it, or still be writing", OSError):
                files.remove(path)

    def set_aside(self, label: str) -> Path:
        """Move files that git cannot store out of the pool, so that nothing overwrites them."""
        place = self._slot.with_name(label)
        if paths.is_plain_folder(self.path):
            self.path.rename(place)
            files.remove(place / ".git")
        self.discard()
        return place

    def rescue_unclaimed_work(self) -> None:
        """If a claim was lost, nothing has stored the work of its firing."""
        if self.has_unsaved_work:
            place = self.set_aside(f"unclaimed-{os.urandom(2).hex()}")
            text = f"The files of a firing that left no record are in {place}"
            self.repo.announce(MessageKind.WARNING, text)

    def check_out(self, tree: str, keep: Iterable[str]) -> None:
        self.holds = ("", "")
        self.unlock_index()
        reset = ("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        try:
            self.run_git(*reset)
        except GitError:  # the index may be damaged, as after a power cut
            files.remove(self.index)
            self.run_git(*reset)
        self.clean(keep)

    def restore_tracked_files(self) -> None:
        self.git.run("update-index", "-q", "--ignore-submodules", "--refresh")
        self.run_git("checkout-index", "--all", "--force", "-u")

    def clean(self, keep: Iterable[str]) -> None:
        """Remove all untracked files, except ignored `keep` paths and what was installed."""
        installed = [f"--exclude={pattern}" for pattern in self.installed_folders()]
        kept = [f"--exclude={pattern}" for pattern in keep]
        git = self.git_tracking(self.installed_files())
        self.run_git("clean", "-ffdxq", *installed, *kept, git=git)
        if kept:
            self.run_git("clean", "-ffdq", *installed, git=git)
        for folder in self.memo.folders:
            if not os.path.lexists(self.path / folder):
                paths.make_room(self.path, folder).mkdir()

    def apply(self, work: str, onto: str, keep: Iterable[str]) -> list[str]:
        """Put the work on top of a commit, in the index and the files. Returns what conflicts."""
        if self.holds == (work, onto):
            self.holds = ("", "")
            return []
        self.check_out(onto, keep)
        for path in self.git.sizes(work, set(self.memo.made)):
            paths.remove(self.path, path)  # such as a lock file, which the work now adds
        labels = {f"GITHEAD_{onto}": "the branch", f"GITHEAD_{work}": "this item"}
        merge = ("merge-recursive", f"{work}^", "--", onto, work)
        if (reply := self.git.with_env(labels).run(*merge)).status < 0:
            raise MachineError(f"`git merge-recursive` died of signal {-reply.status}")
        if not reply.status:
            return []
        unmerged = self.git.fields("ls-files", "--unmerged", "-z")
        if not unmerged:
            raise Conflicted("conflicts with files that `setup` or `copy` made")
        return [*dict.fromkeys(entry.partition("\t")[2] for entry in unmerged)]

    def ignored(self, names: Iterable[str]) -> list[str]:
        """Those of the paths that exist and match an ignore rule."""
        present = [f"./{name}" for name in names if paths.is_inside(self.path, name)]
        if not present:
            return []
        query = ("check-ignore", "--no-index", "-z", "--stdin")
        found = self.git.run(*query, stdin=os.fsencode("\0".join(present)))
        return [name.removeprefix("./") for name in found.fields]

    def installed_folders(self) -> list[str]:
        """Ignore patterns for the whole folders that `setup` made."""
        folders = (path for path in self.memo.made if path.endswith("/"))
        return ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in folders]

    def installed_files(self) -> set[str]:
        """The single files that `setup` made or `copy` brought."""
        return {path for path in (*self.memo.made, *self.memo.copied) if not path.endswith("/")}

    def git_tracking(self, names: Collection[str]) -> Git:
        """A git that takes these files for tracked. A pattern for each would be far too slow."""
        if not names:
            return self.git
        index = shutil.copy2(self.index, self.private / "index")
        files.remove(self.private / "index.lock")
        git = self.git.with_env({"GIT_INDEX_FILE": str(index)})
        empty = git("hash-object", "--stdin", stdin=b"")
        entries = "".join(f"100644 {empty}\t{name}\0" for name in sorted(names))
        git("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
        return git

    def unlock_index(self) -> None:
        """Only one firing uses this index, so a lock on it is that of a git that was killed."""
        self.index.with_suffix(".index.lock").unlink(missing_ok=True)

    def run_git(self, *args: str, stdin: bytes | None = None, git: Git | None = None) -> Reply:
        """Git only warns of a folder that it cannot read, so any complaint gets a second try."""
        git = git or self.git
        if (reply := git.run(*args, stdin=stdin)).status or reply.error:
            files.unlock(self.path)
            self.unlock_index()
            return git.check(*args, stdin=stdin)
        return reply

    def ask_own_git(self, *args: str, into: process.Listener, stdin: bytes = b"") -> None:
        """Run git in the commands' view. It obeys what they wrote, so it runs where they do."""
        executor, errors = self.executor, bytearray()
        env = executor.environment(os.environ) | {"GIT_CEILING_DIRECTORIES": str(self.path.parent)}
        command = process.Command(["git", *args], self.path, env | self._marker, stdin)
        watch = process.Watch(TIMEOUT, TIMEOUT, into, lambda data: errors.extend(data[:400]))
        if not (ending := process.run(executor.wrap(command), watch)).ok:
            cause = one_line(errors.decode(errors="replace"), 200)
            raise MachineError(f"git {ending} in the workspace: {cause}")

    def own_git_output(self, *args: str, stdin: bytes = b"") -> str:
        output = bytearray()
        self.ask_own_git(*args, into=output.extend, stdin=stdin)
        return os.fsdecode(bytes(output))


def _load_memo(file: Path) -> Memo:
    """Unlike msgspec's JSON, the standard library's can hold file names that are not UTF-8."""
    try:
        return convert(json.loads(file.read_bytes()), Memo)
    except FileNotFoundError:
        return Memo()
    except ValueError as error:
        raise MachineError(
            f"{file} is damaged ({error}); save any work in the workspace beside it, then delete it"
        ) from None

"""What the runner remembers about a workspace. It is stored beside it, out of the agent's reach."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct, field

from sprint.system import files


class Reads(Struct):
    """The tracked files that `setup` read, and the folders that it listed."""

    files: set[str] = set()
    folders: set[str] = set()


class Memo(Struct):
    folder: str = ""  # the workspace's name
    git_dir: str = ""  # set if an earlier release made it, as a linked worktree
    sandboxed: bool = False
    copied: list[str] = []  # from the user's checkout

    setup_stamp: str = ""  # a digest of all that `setup` depended on
    dependency_stamp: str = ""  # the same, of manifests and lock files only
    reads: Reads = field(default_factory=Reads)
    made: list[str] = []  # by `setup`
    folders: list[str] = []  # by `setup` too, but the agent's files in them count as work
    fingerprints: dict[str, str] = {}  # of installed files and packages

    base: str = ""  # the commit that a task was given, until its work is stored
    backlog: str = ""
    submodules: dict[str, str] = {}  # as the task found them


# These use the standard library's JSON, which can hold file names that are not UTF-8.
def load(file: Path) -> Memo:
    return msgspec.convert(json.loads(file.read_bytes()), Memo) if file.exists() else Memo()


def save(file: Path, memo: Memo) -> None:
    text = json.dumps(memo, default=lambda x: [*x] if isinstance(x, set) else _fields(x))
    files.write_atomically(file, text.encode())


def _fields(record: Struct) -> dict[str, object]:
    return msgspec.structs.asdict(record)

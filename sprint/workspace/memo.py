"""What the runner remembers about a workspace. It is stored beside it, out of the agent's reach."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct

from sprint.system import files
from sprint.system.errors import MachineError


class Memo(Struct):
    folder: str = ""  # the workspace's name
    git_dir: str = ""  # set if an earlier release made it, as a linked worktree
    sandboxed: bool = False
    copied: list[str] = []  # from the user's checkout

    setup_command: str = ""
    setup_stamp: str = ""  # a digest of its command, and of the untracked files that it was given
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


# These use the standard library's JSON, which can hold file names that are not UTF-8.
def load(file: Path) -> Memo:
    try:
        return msgspec.convert(json.loads(file.read_bytes()), Memo)
    except FileNotFoundError:
        return Memo()
    except ValueError as error:
        raise MachineError(
            f"{file} is damaged ({error}); save any work in the workspace beside it, then delete it"
        ) from None


def save(file: Path, memo: Memo) -> None:
    files.write_atomically(file, json.dumps(msgspec.structs.asdict(memo)).encode())

"""Git, through GitPython's command wrapper. Its object API is not safe between threads."""

import os
import re
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sprint.system import files
from sprint.system.errors import MachineError, SprintError
from sprint.system.text import one_line

# A hook or an alias that starts sprint leaves these set, and they would send every git elsewhere.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
)
NO_UPKEEP = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.fsmonitor=false")
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class GitError(MachineError):
    pass


class Reply(NamedTuple):
    status: int
    data: bytes
    error: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.data).removesuffix("\n")


@dataclass(frozen=True)
class Git:
    """Runs git in one directory, in a session of its own so that our signals never cut it short."""

    directory: Path
    env: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = (*NO_UPKEEP, *_NO_HOOKS)

    def __call__(self, *args: str, stdin: bytes | None = None) -> str:
        return self.check(*args, stdin=stdin).text

    def check(self, *args: str, stdin: bytes | None = None) -> Reply:
        reply = self.run(*args, stdin=stdin)
        if reply.status:
            cause = one_line(reply.error, 400) or f"exit {reply.status}"
            raise GitError(f"`git {args[0]}` failed in {self.directory}: {cause}")
        return reply

    def run(self, *args: str, stdin: bytes | None = None) -> Reply:
        with nullcontext() if stdin is None else files.as_stream(stdin) as source:
            return Reply(*self._execute(args, istream=source, with_extended_output=True))

    def piped(self, first: list[str], second: list[str], stdin: bytes) -> str:
        """`git first | git second`, for output that is too large to hold."""
        with files.as_stream(stdin) as listed:
            source = self._execute(tuple(first), istream=listed, as_process=True)
        output = self._execute(tuple(second), istream=source.stdout)
        source.wait()
        return os.fsdecode(output)

    def start_of(self, limit: int, *args: str) -> bytes:
        """No more than this much of a command's output."""
        command = self._execute(args, as_process=True)  # ended when it goes out of scope
        data: bytes = command.stdout.read(limit)
        return data

    def fields(self, *args: str) -> list[str]:
        """The NUL-separated output of a command that was given `-z`."""
        return [field for field in self(*args).split("\0") if field]

    def with_env(self, env: Mapping[str, str]) -> "Git":
        return replace(self, env={**self.env, **env})

    def with_options(self, *options: str) -> "Git":
        return replace(self, options=(*self.options, *options))

    def resolve(self, revision: str) -> str:
        """The object's name, or nothing if there is no such object."""
        return self.run("rev-parse", "--quiet", "--verify", "--end-of-options", revision).text

    def contains(self, revision: str, commit: str) -> bool:
        return self.run("merge-base", "--is-ancestor", commit, revision).status == 0

    def file_at(self, commit: str, path: str) -> bytes | None:
        reply = self.run("cat-file", "blob", f"{commit}:{path}")
        return None if reply.status else reply.data

    def setting(self, *args: str) -> str:
        return replace(self, options=()).run("config", "--get", *args).text

    def _execute(self, args: tuple[str, ...], **how: Any) -> Any:
        # `-C`, because GitPython falls back to our own directory when its one is gone.
        return _wrapper().execute(
            ["git", "-C", str(self.directory), *self.options, *args],
            env=self.env,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
            start_new_session=True,
            **how,
        )


def forget_inherited_repository() -> None:
    for name in _REPOSITORY_VARIABLES:
        os.environ.pop(name, None)


def literal(path: str) -> str:
    return f":(literal){path}"


def git_dir_of(checkout: Path) -> Path:
    link = checkout / ".git"
    if not link.is_file():
        return link
    return (
        checkout / os.fsdecode(link.read_bytes()).removeprefix("gitdir: ").rstrip("\n")
    ).resolve()


def stored_ref(git_dir: Path, name: str) -> str:
    """What a ref's own file names, which spares a process. Where it has none, ask git."""
    try:
        return os.fsdecode((git_dir / name).read_bytes()).removeprefix("ref: ").strip()
    except OSError:
        return ""


def is_object_name(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", text))


@cache
def _wrapper() -> Any:
    try:
        import git
    except ImportError:
        raise SprintError("git is not on PATH; install it, then try again") from None
    return git.Git("/")

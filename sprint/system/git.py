"""Running git commands. Each is logged and has a time limit."""

import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import IO, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from sprint.system import descendants, files, process, ref_locks
from sprint.system.clock import format_duration
from sprint.system.debug import log
from sprint.system.errors import MachineError, SprintError
from sprint.system.text import find_version, head, is_older, one_line

LEAST_VERSION = "2.31"
NO_SIDE_EFFECTS = (
    *("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.fsmonitor=false"),
    *("-c", f"core.hooksPath={os.devnull}"),
    # From git 2.55, these stop the settings' hooks for the events that plumbing and a push cause.
    *("-c", "hook.post-index-change.enabled=false"),
    *("-c", "hook.reference-transaction.enabled=false"),
    *("-c", "hook.pre-push.enabled=false"),
)
# Git streams a file above this size instead of loading it, and its diffs call the file binary.
BIG_FILE = 8_000_000
_SMALL_MEMORY = (
    *("-c", f"core.bigFileThreshold={BIG_FILE}"),
    *("-c", "core.packedGitWindowSize=8m", "-c", "core.packedGitLimit=32m"),
)

# In seconds. Most commands may read or write every file, or download some through a filter.
TIMEOUT, QUERY_TIMEOUT = 1800.0, 60.0
_MAX_PATHSPECS = 500
_QUERIES = ("rev-parse", "for-each-ref", "symbolic-ref", "config", "var", "version")
SUBMODULE = "160000"  # as a mode in a tree or the index
KILLED_IN_A_SHELL = 128 + signal.SIGKILL


class GitError(MachineError):
    pass


class Reply(NamedTuple):
    status: int
    data: bytes
    error: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.data).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        return split_fields(self.text)

    @property
    def was_killed(self) -> bool:
        return self.status in (-signal.SIGKILL, KILLED_IN_A_SHELL)


class Git(Struct, frozen=True):
    """Runs git in one directory, in a session of its own so that our signals never cut it short."""

    directory: Path
    env: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = (*NO_SIDE_EFFECTS, *_SMALL_MEMORY)
    timeout: float | None = None  # in place of the usual limit for each command
    on_start: Callable[[int], None] = lambda pid: None

    def __call__(self, *args: str, stdin: bytes | None = None) -> str:
        return self.check(*args, stdin=stdin).text

    def check(self, *args: str, stdin: bytes | IO[bytes] | None = None) -> Reply:
        reply = self.run(*args, stdin=stdin)
        if reply.status:
            cause = one_line(reply.error, 400) or f"exit {reply.status}"
            raise GitError(f"`git {_verb(args)}` failed in {self.directory}: {cause}")
        return reply

    def run(self, *args: str, stdin: bytes | IO[bytes] | None = None) -> Reply:
        source = files.as_stream(stdin) if isinstance(stdin, bytes) else nullcontext(stdin)
        began = time.time()
        with source as stream, self._started(args, stream or subprocess.DEVNULL) as git:
            reply = _reply_of(git)
        if reply.was_killed and args[0] == "update-ref":
            named = (f"{each}.lock" for each in args if each.startswith("refs/"))
            self.remove_stale_locks((*ref_locks.OF_OWN_REFS, *named), began)
        elif reply.was_killed:  # a failed query would be taken for the answer "no"
            raise GitError(f"`git {_verb(args)}` was killed in {self.directory}")
        return reply

    def script(self, verb: str, text: str, stdin: bytes, values: Mapping[str, str]) -> Reply:
        """Run a shell script with these variables. Its `git` has our directory and options."""
        variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())
        log("git %s, in a script with %s (in %s)", verb, variables, self.directory)
        function = f'git() {{ command {shlex.join(self.program(verb))} "$@"; }}'
        argv = process.shell(f"{function}\n{variables}\n{text}")
        with (
            files.as_stream(stdin) as stream,
            self._spawned(verb, argv, stream, subprocess.PIPE) as shell,
        ):
            return _reply_of(shell)

    def remove_stale_locks(self, patterns: Collection[str], began: float) -> None:
        """After the death of a git that began at this time and may have held these locks."""
        folders = (self("rev-parse", which) for which in ("--git-dir", "--git-common-dir"))
        ref_locks.remove_stale({self.directory / folder for folder in folders}, patterns, began)

    def piped(self, first: list[str], second: list[str], stdin: bytes) -> str:
        """`git first | git second`, for output that is too large to hold."""
        with (
            files.as_stream(stdin) as source,
            self._started(first, source, subprocess.DEVNULL) as producer,
            self._started(second, producer.stdout) as consumer,
        ):
            return os.fsdecode(consumer.communicate()[0])

    def first_bytes(self, limit: int, *args: str) -> bytes:
        """The start of a command's output. The command is ended once that much is read."""
        with self._started(args, subprocess.DEVNULL, subprocess.DEVNULL) as git:
            assert git.stdout
            data = git.stdout.read(limit)
            git.terminate()
        return data

    def pieces(self, *args: str) -> Generator[bytes, None, None]:
        """A command's output, a megabyte at a time."""
        with self._started(args, subprocess.DEVNULL, subprocess.DEVNULL) as git:
            assert git.stdout
            yield from iter(partial(git.stdout.read, 1 << 20), b"")

    def sizes(self, commit: str, paths: Collection[str]) -> dict[str, int]:
        """The size of each of these files that the commit has."""
        only = map(literal, paths) if len(paths) <= _MAX_PATHSPECS else ()
        entries = self.fields("ls-tree", "-r", "-l", "-z", commit, "--", *only) if paths else []
        found = {path: facts.split()[3] for facts, _, path in (e.partition("\t") for e in entries)}
        return {path: int(size) for path, size in found.items() if size != "-" and path in paths}

    def patch_of(self, commit: str, limit: int) -> str:
        """A commit's diff, cut after this many characters."""
        patch = self.first_bytes(limit + 1, "diff-tree", "-p", "-M", f"{commit}^", commit, "--")
        return head(patch.decode(errors="replace").rstrip("\n"), limit)

    def fields(self, *args: str) -> list[str]:
        """The NUL-separated output of a command that was given `-z`."""
        return self.check(*args).fields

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

    def why_too_old(self) -> str:
        version = _version(os.environ.get("PATH"))
        if not is_older(version, LEAST_VERSION):
            return ""
        return f"git {version} is too old; install {LEAST_VERSION} or later"

    def setting(self, *args: str) -> str:
        return replace(self, options=()).run("config", "--get", *args).text

    def program(self, verb: str) -> list[str]:
        """The words that go before a command with this verb."""
        no_hooks = self._hooks_off_by_name() if _needs_hooks_named(verb) else []
        return ["git", "-C", str(self.directory), *self.options, *no_hooks]

    def _started(
        self, args: Sequence[str], stdin: IO[bytes] | int | None, stderr: int = subprocess.PIPE
    ) -> AbstractContextManager[subprocess.Popen[bytes]]:
        log("git %s (in %s)", shlex.join(args), self.directory)
        return self._spawned(args[0], [*self.program(args[0]), *args], stdin, stderr)

    def _hooks_off_by_name(self) -> list[str]:
        """Options that switch off the hooks in git's settings one by one."""
        query = self.run("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$")
        hooks = (name.removesuffix(".event") for name in query.fields)
        # Unlike `-c`, this takes a name that holds an equals sign.
        return [f"--config-env={hook}.enabled=SPRINT_FALSE" for hook in hooks]

    @contextmanager
    def _spawned(
        self, verb: str, argv: list[str], stdin: IO[bytes] | int | None, stderr: int
    ) -> Iterator[subprocess.Popen[bytes]]:
        try:
            git = subprocess.Popen(
                argv,
                env={**environment(), **self.env},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise SprintError("git is not on PATH; install it, then try again") from None
        limit = self.timeout or (QUERY_TIMEOUT if verb in _QUERIES else TIMEOUT)
        timed_out = threading.Event()
        timer = threading.Timer(limit, _stop, (git, timed_out))
        timer.daemon = True
        timer.start()
        try:
            with git:
                self.on_start(git.pid)
                yield git
        finally:
            timer.cancel()
        if timed_out.is_set():
            raise GitError(
                f"`git {verb}` was stopped after {format_duration(limit)} in {self.directory}; "
                "check the disk, and any filter that the repository uses"
            )


def _stop(git: subprocess.Popen[bytes], timed_out: threading.Event) -> None:
    timed_out.set()
    descendants.stop(descendants.new_marker(), session=git.pid)


def environment() -> dict[str, str]:
    """The variables that each of the runner's git commands gets."""
    return process.without_git_repository(os.environ) | {"LC_ALL": "C", "SPRINT_FALSE": "false"}


def _needs_hooks_named(verb: str) -> bool:
    """Git 2.54 cannot switch off a whole event, and a commit causes more events than we list."""
    if verb in _QUERIES:
        return False
    return verb == "commit" or _version(os.environ.get("PATH")).startswith("2.54.")


@cache
def _version(search_path: str | None) -> str:
    """The version of the git that is on this PATH."""
    return find_version(Git(Path("/")).run("version").text)


def _verb(args: Sequence[str]) -> str:
    return args[2] if args[0] == "-c" else args[0]


def _reply_of(git: subprocess.Popen[bytes]) -> Reply:
    output, error = git.communicate()
    return Reply(git.returncode, output, os.fsdecode(error).rstrip("\n"))


def split_fields(output: str) -> list[str]:
    return [field for field in output.split("\0") if field]


def pairs(fields: Sequence[str]) -> list[tuple[str, str]]:
    """For output in which each entry has two fields, such as a status and a path."""
    return list(zip(fields[::2], fields[1::2], strict=True))


def literal(path: str) -> str:
    return f":(literal){path}"


def git_dir_of(checkout: Path) -> Path:
    link = checkout / ".git"
    if not link.is_file():
        return link
    return (
        checkout / os.fsdecode(link.read_bytes()).removeprefix("gitdir: ").rstrip("\n")
    ).resolve()

"""Commits as the report sees them. A bare clone is enough; local state only adds to it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from sprint import config, state
from sprint.errors import SprintError
from sprint.firing import trailers
from sprint.git import Git
from sprint.records import FiringRecord, Message, Tick
from sprint.text import one_line

_FIELDS = ("%H", "%cI", "%s", "%b", trailers.FORMAT)
_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{40,64})", re.MULTILINE)


@dataclass(slots=True)
class Commit:
    id: str
    time: datetime
    subject: str
    trailers: dict[str, str]
    reverts: list[str]
    firing: int | None
    started: datetime | None
    finished: datetime | None

    @property
    def outcome(self) -> str:
        return self.trailers.get(trailers.OUTCOME, "" if self.firing is None else "landed")

    @property
    def is_landing(self) -> bool:
        return self.outcome == "landed"

    @property
    def item(self) -> str:
        return self.trailers.get(trailers.ITEM, "")

    @property
    def label(self) -> str:
        return f"commit {self.id[:8]}" if self.firing is None else f"firing {self.firing}"


@dataclass
class History:
    git: Git
    commits: list[Commit]  # oldest first
    backlog: str = ""  # its path, where settings say so
    firings: dict[int, FiringRecord] = field(default_factory=dict)
    ticks: list[Tick] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)

    @property
    def landings(self) -> list[Commit]:
        return [commit for commit in self.commits if commit.is_landing]


def load(directory: Path, revisions: Iterable[str]) -> History:
    found = Git(directory).run("rev-parse", "--path-format=absolute", "--git-common-dir")
    if found.status:
        raise SprintError(f"{directory.absolute()}: {one_line(found.error)}; go to a repository")
    top = Git(directory).run("rev-parse", "--show-toplevel").text
    git, folder = Git(Path(top or found.text)), Path(found.text, "sprint")
    local = state.State(folder) if (folder / state.FILE_NAME).exists() else None
    branch = f"refs/heads/{local.standing().branch}" if local else ""
    tip = git.resolve(branch) or git.resolve("HEAD")
    revisions = list(revisions)
    history = History(git, _commits(git, revisions or [tip]) if revisions or tip else [])
    settings = local.standing().settings if local else git.file_at(tip, config.FILE_NAME)
    with suppress(SprintError):  # history can be read without its settings
        history.backlog = config.parse(settings).backlog if settings else ""
    if local:
        _sharpen(history, local, is_whole=not revisions)
    return history


def _commits(git: Git, revisions: list[str]) -> list[Commit]:
    options = ("-z", "--topo-order", "--reverse", "--no-show-signature", "--encoding=UTF-8")
    reply = git.run(
        "log", *options, f"--format={'%x00'.join(_FIELDS)}", "--end-of-options", *revisions, "--"
    )
    if reply.status:
        raise SprintError(f"{one_line(reply.error)}; give a range such as `main~20..main`")
    fields = reply.data.decode(errors="replace").split("\0")
    size = len(_FIELDS)
    return [_commit(*fields[start : start + size]) for start in range(0, len(fields) - 1, size)]


def _commit(commit_id: str, time: str, subject: str, body: str, trailer_lines: str) -> Commit:
    found = trailers.parse(trailer_lines)
    started, finished = (_time(found.get(key, "")) for key in (trailers.STARTED, trailers.FINISHED))
    made = _time(time) or datetime.fromtimestamp(0).astimezone()
    reverts = _REVERTS.findall(body)
    return Commit(
        commit_id, made, subject, found, reverts, trailers.firing_id(found), started, finished
    )


def _time(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).astimezone() if text else None
    return None


def _sharpen(history: History, local: state.State, *, is_whole: bool) -> None:
    history.firings = {record.id: record for record in local.firings()}
    history.ticks, history.messages = local.ticks(), local.messages()
    for commit in history.landings:
        record = history.firings.get(commit.firing or 0)
        if record and record.commit == commit.id:
            commit.started, commit.finished = record.started, record.finished
    if not is_whole:
        times = [t for c in history.commits for t in (c.time, c.started, c.finished) if t]
        first, last = min(times, default=None), max(times, default=None)
        history.ticks = [t for t in history.ticks if first and last and first <= t.time <= last]
        history.messages = [
            m for m in history.messages if first and last and first <= m.time <= last
        ]

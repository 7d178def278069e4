"""Load the commits for a report. A bare clone is enough; local state only adds detail."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from sprint.backlog.model import Rules
from sprint.branch import deliveries, trailers
from sprint.branch.trailers import CommitOutcome
from sprint.planning.notes import Note
from sprint.planning.notes import gather as gather_notes
from sprint.results import LandedFiring
from sprint.settings import config
from sprint.store import database
from sprint.store.records import FiringRecord, ItemRecord, Message, ScheduledRun, TaskKind
from sprint.store.repository_state import RepositoryRecords
from sprint.store.sections import NamedSprint, Setup
from sprint.store.sprint_state import SprintRecords
from sprint.system.debug import ignoring
from sprint.system.errors import SettingsError, SprintError
from sprint.system.git import Git
from sprint.system.patterns import regex
from sprint.system.text import one_line

_FIELDS = ("%H %P", "%cI", "%s", "%b", trailers.FORMAT)
_REVERTS = regex(r"^This reverts commit ([0-9a-f]{40,64})", re.MULTILINE)
_NOT_PROSE = regex(r"^(?:Sprint-[\w-]+:|This reverts commit ).*", re.MULTILINE)
_YEARS = range(1970, 9000)  # leaves room for arithmetic


class Commit(Struct):
    id: str
    time: datetime
    subject: str
    body: str
    parents: list[str]
    trailers: dict[str, str]
    reverts: list[str]
    firing: int | None
    started: datetime | None
    finished: datetime | None

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def outcome(self) -> str:
        return self.trailers.get(trailers.OUTCOME, "" if self.firing is None else "landed")

    @property
    def is_landing(self) -> bool:
        return self.outcome == CommitOutcome.LANDED

    @property
    def item(self) -> str:
        return self.trailers.get(trailers.ITEM, "")

    @property
    def item_id(self) -> str:
        return self.trailers.get(trailers.ITEM_ID) or self.item or self.id

    @property
    def sprint(self) -> str:
        """The name of the named sprint that made it, if one did."""
        return self.trailers.get(trailers.NAME, "")

    @property
    def is_loop(self) -> bool:
        return trailers.LOOP in self.trailers

    @property
    def summary(self) -> str:
        """The agent's summary of its work, or the user's reason for rejecting it."""
        return one_line(self.trailers.get(trailers.REASON) or _NOT_PROSE.sub("", self.body))

    @property
    def usd(self) -> float | None:
        cost = self.trailers.get(trailers.COST, "")
        return float(cost) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", cost) else None

    @property
    def way_of_undoing(self) -> str:
        """What this revert did to the commit that it undoes."""
        return "rejected" if self.outcome == CommitOutcome.REJECTED else "reverted"

    @property
    def label(self) -> str:
        return f"commit {self.id[:8]}" if self.firing is None else f"firing {self.firing}"

    def as_result(self) -> LandedFiring:
        return LandedFiring(
            id=self.firing,
            item=self.item,
            commit=self.id,
            subject=self.subject,
            outcome=self.outcome,
            started=self.started,
            finished=self.finished,
            agent=self.trailers.get(trailers.AGENT),
            usd=self.usd,
        )


class History(Struct):
    git: Git
    commits: list[Commit]  # oldest first
    backlog: str = ""  # its path, where settings say so
    rules: Rules = field(default_factory=Rules)
    project: str = ""  # the name of the repository's folder
    sprint: str = ""  # the name of a named sprint
    sprint_names: dict[str, str] = {}  # of all of those, by key
    first_firing: int = 0  # of the latest sprint that has fired, by the local records
    revisions: list[str] = []  # empty for the whole branch
    firings: dict[int, FiringRecord] = {}
    elsewhere: dict[int, FiringRecord] = {}  # of other sprints
    scheduled_runs: list[ScheduledRun] = []
    messages: list[Message] = []
    items: dict[str, ItemRecord] = {}
    dismissed: set[str] = set()  # the IDs of notes, of any sprint

    @property
    def landings(self) -> list[Commit]:
        return [commit for commit in self.commits if commit.is_landing]

    @property
    def rejections(self) -> list[Commit]:
        return [commit for commit in self.commits if commit.outcome == CommitOutcome.REJECTED]

    @property
    def period(self) -> tuple[datetime, datetime] | None:
        times = [t for c in self.commits for t in (c.time, c.started, c.finished) if t]
        return (min(times), max(times)) if times else None

    def notes(self) -> list[Note]:
        """What was said by its firings, and by the owner since the first of them."""
        firings = list(self.firings.values())
        if self.revisions:
            in_range = {commit.firing for commit in self.commits}
            firings = [record for record in firings if record.id in in_range]
        said = gather_notes(firings, self.items, firings[0].id if firings else self.first_firing)
        return [note for note in said if note.id not in self.dismissed]

    def record_of(self, commit: Commit) -> FiringRecord | None:
        """The commit's record, matched by firing and item because a rebase changes the hash."""
        record = self.firings.get(commit.firing or 0)
        return record if record and record.item_id == commit.item_id else None

    def reverts(self) -> dict[str, Commit]:
        """Map each reverted commit to its revert, unless that was itself reverted."""
        known = {commit.id for commit in self.commits}
        by_firing = {str(commit.firing): commit.id for commit in self.landings}
        undone: dict[str, Commit] = {}
        for commit in reversed(self.commits):
            if commit.id not in undone:
                # A rebase leaves the old hash in the body, but the firing ID is still right.
                landing = by_firing.get(commit.trailers.get(trailers.REVERTS, ""), "")
                targets = known.intersection(commit.reverts) or {landing}
                undone |= dict.fromkeys(targets, commit)
        return undone


def load(directory: Path, revisions: Iterable[str], sprint: str = "") -> History:
    """`sprint` is the key of a named sprint, whose own commits are then the default range."""
    found = Git(directory).run("rev-parse", "--path-format=absolute", "--git-common-dir")
    if found.status:
        cause = one_line(found.error).removeprefix("fatal: ")
        raise SprintError(f"{directory.absolute()}: {cause}; go to a repository")
    top = Git(directory).run("rev-parse", "--show-toplevel").text
    git, folder = Git(Path(top or found.text)), Path(found.text, "sprint")
    local = RepositoryRecords(folder) if (folder / database.FILE_NAME).exists() else None
    named = local.named.get().sprints.get(sprint) if local else None
    setup = local.setup.get() if local else Setup()
    refs = [
        replace(setup, branch=name).ref for name in (named and named.name, setup.branch) if name
    ]
    tip = next(filter(None, map(git.resolve, (*refs, "HEAD"))), "")
    revisions = list(revisions)
    commits = _commits(git, revisions or [tip]) if revisions or tip else []
    if local:
        _restore_trailers(commits, SprintRecords(local.database, sprint))
    if not revisions:
        commits = _own_commits(commits, named) if named else _since_first_trailer(commits)
    history = History(git, commits)
    history.revisions = revisions
    history.project = git.directory.name.removesuffix(".git") or git.directory.parent.name
    settings = local.setup.get().settings if local else git.file_at(tip, config.FILE_NAME)
    with ignoring("history can be read without its settings", SettingsError):
        if settings:
            parsed = config.parse(settings)
            history.backlog, history.rules = parsed.backlog, parsed.rules
    if named:
        history.sprint = named.name
        history.backlog, history.rules = named.backlog, Rules(history.rules.skip_sections)
    if local:
        _add_local_records(history, local, sprint)
    return history


def is_within(time: datetime, period: tuple[datetime, datetime] | None) -> bool:
    return period is not None and period[0] <= time <= period[1]


def _commits(git: Git, revisions: list[str]) -> list[Commit]:
    options = ("-z", "--topo-order", "--reverse", "--no-show-signature", "--encoding=UTF-8")
    form = f"--format={'%x00'.join(_FIELDS)}"
    reply = git.run("log", *options, form, "--end-of-options", *revisions, "--")
    if reply.status:
        raise SprintError(f"{one_line(reply.error)}; give a range such as `main~20..main`")
    fields = reply.data.decode(errors="replace").split("\0")
    size = len(_FIELDS)
    return [_commit(*fields[start : start + size]) for start in range(0, len(fields) - 1, size)]


def _restore_trailers(commits: list[Commit], records: SprintRecords) -> None:
    """Make a landing of each pull request whose squash on the forge has lost its trailers."""
    merged = records.items(having="merged_as")
    item_ids = {deliveries.only_commit(record): item_id for item_id, record in merged.items()}
    for commit in (each for each in commits if each.id in item_ids and not each.outcome):
        if delivered := [x for x in records.firings_of(item_ids[commit.id]) if x.pull_request]:
            record = delivered[-1]
            commit.firing = record.id
            commit.started, commit.finished = record.started, record.finished
            commit.trailers |= {trailers.ITEM: record.item, trailers.ITEM_ID: record.item_id}
            if record.usd is not None:
                commit.trailers[trailers.COST] = f"{record.usd:.4f}"


def _since_first_trailer(commits: list[Commit]) -> list[Commit]:
    """Leave out the ancestors of sprint's first commit. Without such a commit, all stay."""
    before = set(next((commit.parents for commit in commits if commit.outcome), ()))
    for commit in reversed(commits):
        if commit.id in before:
            before.update(commit.parents)
    return [commit for commit in commits if commit.id not in before]


def _own_commits(commits: list[Commit], named: NamedSprint) -> list[Commit]:
    """The line of first parents from the sprint's last commit back to its first."""
    own = [
        c for c in commits if c.sprint == named.name and (c.firing or named.since) >= named.since
    ]
    by_id, line = {commit.id: commit for commit in commits}, own[-1:]
    while line and line[-1] is not own[0] and line[-1].parents and line[-1].parents[0] in by_id:
        line.append(by_id[line[-1].parents[0]])
    return line[::-1]


def _commit(ids: str, time: str, subject: str, body: str, trailer_lines: str) -> Commit:
    found = trailers.parse(trailer_lines)
    commit_id, *parents = ids.split()
    return Commit(
        id=commit_id,
        time=_time(time) or datetime.fromtimestamp(0).astimezone(),
        subject=subject,
        body=body,
        parents=parents,
        trailers=found,
        reverts=_REVERTS.findall(body),
        firing=trailers.firing_id(found),
        started=_time(found.get(trailers.STARTED, "")),
        finished=_time(found.get(trailers.FINISHED, "")),
    )


def _time(text: str) -> datetime | None:
    with ignoring("anyone can write a trailer", ValueError, OverflowError):
        if text and (time := datetime.fromisoformat(text)).year in _YEARS:
            return time.astimezone()
    return None


def _add_local_records(history: History, local: RepositoryRecords, sprint: str) -> None:
    """Of other sprints' firings, those count that were merged in."""
    in_log, records = {commit.firing for commit in history.commits}, local.firings()
    history.firings = {r.id: r for r in records if r.sprint == sprint or r.id in in_log}
    history.elsewhere = {r.id: r for r in records if r.id not in history.firings}
    history.messages = [message for message in local.messages() if message.about == sprint]
    of_sprint = SprintRecords(local.database, sprint)
    history.scheduled_runs, history.items = of_sprint.scheduled_runs(), of_sprint.items()
    history.sprint_names = {key: each.name for key, each in local.named.get().sprints.items()}
    progress = of_sprint.progress.get()
    has_fired = any(number >= progress.first_firing for number in history.firings)
    history.first_firing = progress.first_firing if has_fired else progress.earlier_first_firing
    history.dismissed = {each for record in local.all_items().values() for each in record.dismissed}
    for commit in history.landings:
        record = history.firings.get(commit.firing or 0)
        if record and record.commit == commit.id:
            commit.started, commit.finished = record.started, record.finished
        if record and record.kind == TaskKind.MERGE:
            history.firings[record.id] = squash = _with_cost_of_sprint(record, records)
            if squash.usd is not None:
                commit.trailers.setdefault(trailers.COST, f"{squash.usd:.4f}")
    if history.revisions:
        period = history.period
        history.scheduled_runs = [r for r in history.scheduled_runs if is_within(r.time, period)]
        history.messages = [m for m in history.messages if is_within(m.time, period)]


def _with_cost_of_sprint(squash: FiringRecord, records: list[FiringRecord]) -> FiringRecord:
    """A squash is the only landing of its sprint, so it has the cost of all that one's firings."""
    called = [r for r in records if r.called and squash.loop == f"merge-{r.sprint}"]
    known = [record.usd for record in called if record.usd is not None]
    return replace(
        squash,
        called=bool(called),
        usd=sum(known) if known else None,
        cost_is_incomplete=any(r.usd is None or r.cost_is_incomplete for r in called),
    )

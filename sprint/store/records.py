"""What sprint remembers. These are stored as JSON, so a new field needs a default."""

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from sprint.backlog.model import Key
from sprint.settings.loop_spec import LoopSpec

Outcome = Literal["running", "landed", "done", "failed", "parked", "held", "crashed", "cancelled"]
Origin = Literal["manifest", "command", "agent", "watcher"]
WatchKind = Literal[
    "file_exists", "file_mtime", "shell", "date_reached", "url_changed", "gmail_search"
]
HoldKind = Literal[
    "limit", "login", "outage", "program", "baseline", "landing", "budget", "streak", "machine"
]


class Conversation(Struct, frozen=True):
    """An agent's own session, with all that it has cost so far."""

    agent: str
    id: str
    usd: float = 0
    tokens: int = 0


class Runner(NamedTuple):
    machine: str
    pid: int
    started: float


class Request(Struct, frozen=True):
    """A follow-up that an agent asked for."""

    firing: int
    wish: str  # as JSON, not yet checked
    deadline: datetime | None  # of the follow-up that asked for it


class FiringRecord(Struct):
    id: int
    item: str
    item_id: str
    started: datetime
    attempt: int = 1
    agent: str = ""
    worker: int = 1
    finished: datetime | None = None
    outcome: Outcome = "running"
    reason: str = ""
    output: str = ""  # the end of what the failing command printed
    work: str = ""  # the agent's change, as a commit on the tip that it started from
    finished_work: bool = False  # the agent is through, and only the gate and the landing are left
    wording: str = ""  # the item's fingerprint when the agent saw it
    already_done: bool = False
    approved: bool = False
    commit: str = ""
    called: bool = False  # an agent was started, so there is a cost even if it is unknown
    usd: float | None = None
    tokens: int | None = None
    summary: str = ""
    notes: str = ""
    followups: list[str] = []
    denials: list[str] = []  # tool calls that the agent was refused
    flags: list[str] = []
    reverts: int = 0  # the firing that it rejects
    loop: str = ""  # the ID of the loop or monitor, where the task is no backlog item
    conversation: Conversation | None = None
    wake_in: float | None = None
    wake_reason: str = ""
    requests: list[Request] = []
    pull_request: str = ""
    clone: str = ""  # where it ran, if the sprint has a remote
    runner: Runner | None = None


class Loop(Struct):
    id: str
    spec: LoopSpec
    origin: Origin
    since: datetime  # when its off-conditions began to count
    active: bool = False  # it belongs in the scheduler
    cron: str = ""  # what the scheduler was last given, jitter included
    expires: datetime | None = None
    deadline: datetime | None = None  # where an agent left it: when all its follow-ups end
    last_call: bool = False  # it fires once more when it has expired
    due: datetime | None = None  # from when a firing is owed
    reason: str = ""  # why then
    ticked: datetime | None = None  # its last tick
    data: str = ""
    seen: int = 0  # the last firing that the fields below take account of
    firings: int = 0
    result: str = ""
    conversation: Conversation | None = None
    failure: str = ""  # a fingerprint of how the last firing failed
    failures: int = 0  # in a row, in that way
    paused: str = ""  # why
    ended: str = ""  # why; only a loop in the manifest is kept after its end


class WatchSpec(Struct, frozen=True, omit_defaults=True):
    title: str
    kind: WatchKind
    path: str = ""
    command: str = ""
    date: str = ""
    url: str = ""
    query: str = ""
    imap: str = ""
    password_command: str = ""

    cadence: str = "30m"
    expires: str = "30d"
    timeout: str = "60s"

    escalate: str = ""
    item: str = ""
    add_item: str = ""
    prompt: str = ""


class Watcher(Struct):
    id: str
    spec: WatchSpec
    origin: Origin
    since: datetime
    expires: datetime
    deadline: datetime | None = None  # as a loop's
    item: Key | None = None  # which waits for it
    baseline: str = ""  # what its file or page was like at first
    checked: datetime | None = None
    error: str = ""
    fired: bool = False  # it is announced, and only its changes to the backlog are left
    namesakes: int | None = None  # the items with the text of `add_item`, before it added one


class ItemRecord(Struct):
    attempts: int = 0
    conflicts: int = 0
    counted_from: int = 0  # the item's budget counts firings from this ID on
    note: str = ""  # a `sprint: parked` line that is not in the backlog yet
    answers: list[str] = []
    proposed: bool = False  # by an agent, so its own follow-ups only reach the inbox
    request: str = ""  # the URL of its pull request, until the backlog shows how that ended
    merged: bool = False
    requests: int = 0  # that have ended
    questioned_landing: int = 0  # the person has been asked whether to repeat this firing


class Message(Struct):
    kind: str
    text: str
    time: datetime
    sprint: int = 1
    read: bool = False
    is_shared: bool = False  # with the other clones of a remote
    is_copy: bool = False  # of another clone's, which has notified of it


class Hold(Struct):
    kind: HoldKind
    reason: str
    until: datetime | None = None
    paths: list[str] = []  # the files that block a landing
    circumstances: str = (
        ""  # it lifts when this changes; empty if its cause is seen afresh each time
    )
    host: str = ""  # the only machine that it binds, of those that share a remote
    repeats: int = 0
    after: int = 0  # the last firing that began before it


class Schedule(Struct):
    expression: str
    since: datetime
    drain: bool = False
    until: datetime | None = None


class Tick(Struct):
    """One call from the scheduler."""

    time: datetime
    expression: str
    since: datetime  # when that schedule began
    skipped_for: list[int] = []  # the firings that were still running


class Spend(Struct):
    usd: float | None  # None where no agent reported any
    tokens: int | None
    firings: int
    unpriced: int  # firings whose agent reported no cost


class Standing(Struct):
    """Where the sprint as a whole stands."""

    branch: str = ""
    remote: str = ""
    clone: str = ""  # tells this clone's firings from others'
    shared_name: str = ""  # the same in every clone
    unreachable: str = ""  # why the remote was, at the last try
    told_unreachable: bool = False
    has_fleet: bool = False
    resend: dict[str, datetime] = {}  # by channel, from when on any clone may notify again
    home: str = ""  # the checkout that the sprint was set up in
    settings: bytes = b""  # the last good `sprint.toml`
    settings_blob: str = ""  # the branch's committed version when that copy was taken
    sprint: int = 1
    first_firing: int = 0
    budget_from: int = 0  # `sprint resume` at a spent budget counts afresh from this firing
    all_clear: bool = False
    paused: bool = False
    hold: Hold | None = None
    limits: dict[str, Hold] = {}  # by agent
    parked_in_a_row: int = 0
    schedule: Schedule | None = None
    env: dict[str, str] = {}  # the part of the user's environment that scheduled firings get
    program: list[str] = []  # and the sprint that they run
    sweep: str = ""  # the cron expression of the job that looks for due loops and watchers
    requests: list[Request] = []  # of firings that succeeded, not yet granted or refused
    chains: list[datetime] = []  # the deadline of each follow-up that a follow-up has left
    unsynced: bool = False  # the scheduler has yet to be told of a change
    announced: dict[str, str] = {}  # the last message of each kind that must not repeat
    scanned: str = ""  # the tip up to which landings are known
    highest_id: int = 0
    notified: dict[str, int] = {}  # for each channel, the last message that went through it
    undelivered: list[str] = []  # the channels that have yet to take a message
    looked: datetime | None = None  # when a person last ran `status`
    pruned: datetime | None = None

    @property
    def ref(self) -> str:
        """The branch that counts."""
        return (
            f"refs/remotes/{self.remote}/{self.branch}"
            if self.remote
            else f"refs/heads/{self.branch}"
        )

    def is_foreign(self, record: FiringRecord) -> bool:
        return record.clone not in ("", self.clone)

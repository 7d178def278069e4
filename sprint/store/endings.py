"""The ways a firing ends. Any step may raise one, and `settle` takes it from there."""

from collections.abc import Iterable
from datetime import datetime

from sprint.store.records import Hold, HoldKind, Outcome


class Ending(Exception):
    outcome: Outcome
    keeps_finished_work = False  # whether the next firing may land the work without an agent
    commit = ""  # that landed
    pull_request = ""  # that was opened

    def __init__(self, reason: str = "", output: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.output = output


class Landed(Ending):
    outcome = Outcome.LANDED
    keeps_finished_work = True

    def __init__(self, commit: str, reason: str = "", output: str = "") -> None:
        super().__init__(reason, output)
        self.commit = commit


class Done(Ending):
    """It succeeded with nothing to land: it changed no file, or opened a pull request."""

    outcome = Outcome.DONE

    def __init__(self, pull_request: str = "") -> None:
        super().__init__()
        self.pull_request = pull_request


class Partial(Ending):
    """The agent did part of the work. The next firing goes on from there, and it is free."""

    outcome = Outcome.PARTIAL


class Failed(Ending):
    """The item's own failure. It uses an attempt."""

    outcome = Outcome.FAILED


class FailedGate(Failed):
    """The gate found a fault in the change, which the agent may be asked to repair."""


class Crashed(Failed):
    """The runner died. That uses an attempt too, in case the item is what kills it."""

    outcome = Outcome.CRASHED
    keeps_finished_work = True


class Conflicted(Ending):
    """The change no longer applies to the branch. Trying again is free."""

    outcome = Outcome.FAILED


class Parked(Ending):
    """The item needs a person."""

    outcome = Outcome.PARKED


class Cancelled(Ending):
    """The firing was interrupted, or its task is no longer wanted."""

    outcome = Outcome.CANCELLED
    keeps_finished_work = True


class Told(Cancelled):
    """The owner has told the item something. Its agent goes on at once, unless a limit is met."""

    keeps_finished_work = False


class Edited(Cancelled):
    """The owner has edited the item or its plan. The next firing goes on from its files."""

    keeps_finished_work = False


class InTheWay(Ending):
    """The landing would overwrite the user's uncommitted files. Only this task waits for them."""

    outcome = Outcome.HELD
    keeps_finished_work = True

    def __init__(self, reason: str, paths: Iterable[str]) -> None:
        super().__init__(reason)
        self.paths = paths


class Held(Ending):
    """Not the item's fault, and the next item would fare no better."""

    outcome = Outcome.HELD
    keeps_finished_work = True

    def __init__(
        self,
        kind: HoldKind,
        reason: str,
        output: str = "",
        *,
        until: datetime | None = None,
        agent: str = "",
    ) -> None:
        super().__init__(reason, output)
        self.hold = Hold(kind, reason, until)
        self.agent = agent  # whose usage limit it is


class RefusedPush(Held):
    """The remote answers, but refuses a commit. The cause may be the commit's content."""


class Protected(Held):
    """The backlog's file cannot be edited, so the change belongs in the shared state."""

    def __init__(self, reason: str) -> None:
        super().__init__(HoldKind.LANDING, reason)

"""The ways a firing ends. Any step may raise one, and `settle` takes it from there."""

from collections.abc import Iterable
from datetime import datetime

from sprint.store.records import Hold, HoldKind, Outcome


class Ending(Exception):
    outcome: Outcome

    def __init__(self, reason: str = "", output: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.output = output


class Landed(Ending):
    outcome = "landed"


class Done(Ending):
    """It succeeded with nothing to land: it changed no file, or opened a pull request."""

    outcome = "done"


class Failed(Ending):
    """The item's own failure. It uses an attempt."""

    outcome: Outcome = "failed"


class Crashed(Failed):
    """The runner died. That uses an attempt too, in case the item is what kills it."""

    outcome = "crashed"


class Conflicted(Ending):
    """The change no longer applies to the branch. Trying again is free."""

    outcome = "failed"


class Parked(Ending):
    """The item needs a person."""

    outcome = "parked"


class Cancelled(Ending):
    outcome = "cancelled"


class Held(Ending):
    """Not the item's fault, and the next item would fare no better."""

    outcome = "held"

    def __init__(
        self,
        kind: HoldKind,
        reason: str,
        output: str = "",
        *,
        until: datetime | None = None,
        paths: Iterable[str] = (),
        agent: str = "",
    ) -> None:
        super().__init__(reason, output)
        self.hold = Hold(kind, reason, until, list(paths))
        self.agent = agent  # whose usage limit it is

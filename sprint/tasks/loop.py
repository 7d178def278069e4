"""Deliver: pass an errand's prompt or result on, to a command or into a tmux session."""

from sprint.firing.context import Firing
from sprint.firing.task import Errand
from sprint.store.endings import Ending, Failed, Landed
from sprint.system import process
from sprint.system.text import printable
from sprint.tasks.tmux import type_into


def deliver(firing: Firing, ending: Ending) -> Ending:
    """A failure here cannot undo a landing, so it is then only noted."""
    errand, record = firing.errand, firing.record
    if not errand:
        return ending
    if errand.spec.only_relays:
        record.summary = firing.secrets.mask(f"{errand.spec.prompt}\n{errand.data}".strip())
    elif record.summary in ("", errand.last_result):
        return ending
    try:
        _send(firing, errand, record.summary)
    except Ending as failure:
        if isinstance(ending, Landed):
            return Landed(failure.reason, failure.output)
        raise
    return ending


def _send(firing: Firing, errand: Errand, text: str) -> None:
    if errand.spec.session:
        type_into(errand.spec.session, printable(text), f"sprint-{firing.record.id}")
    elif line := errand.spec.deliver:
        command = process.Command(process.shell(line), firing.checkout, firing.env, text.encode())
        result = firing.execute("deliver", command, "gate.log", firing.own_timeout)
        if not result.ending.ok:
            raise Failed(f"`deliver` {result.ending}", result.output)

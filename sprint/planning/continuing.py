"""Which earlier work a firing starts from."""

from sprint.planning.assignment import Assignment
from sprint.store.endings import Ending
from sprint.store.records import FiringRecord, Outcome
from sprint.store.repository import Repository
from sprint.system.patterns import regex
from sprint.system.text import digest

MAX_SITTINGS = 10
# Times, durations, addresses, ports, process IDs, seeds, and the names of temporary folders.
_CHANGES_EACH_RUN = regex(
    r"\d+[.:,]\d[\d.:]*|\d+ ?(?:[mµ]?s|sec\w*)\b|0x[0-9a-f]+|\b\d{4,}\b|\b[0-9a-f]{12,}\b"
    r"|\bworker-\d+-\w{4}|(?:/tmp|/var/folders)/\S*"
)


def last_work(repo: Repository, assignment: Assignment) -> FiringRecord | None:
    """The latest firing that left work, unless the user has dropped that work."""
    for record in reversed(assignment.earlier):
        is_wanted = record.work and record.id >= assignment.item_record.fresh_from
        if is_wanted and repo.git.resolve(f"{record.work}^{{commit}}"):
            return record
    return None


def should_continue(assignment: Assignment, last: FiringRecord, *, continue_work: bool) -> bool:
    """Work for a task that was reworded between firings may do what is no longer wanted."""
    is_reworded = last.wording != assignment.wording
    if last.id < assignment.item_record.told_before or (last.was_edited and not is_reworded):
        return True
    is_on = continue_work or was_partial(assignment)
    return is_on and (last.was_edited or not is_reworded) and not is_stuck(assignment, last)


def was_partial(assignment: Assignment) -> bool:
    tries = (r for r in assignment.earlier if r.id >= assignment.item_record.fresh_from)
    return any(record.outcome == Outcome.PARTIAL for record in tries)


def is_stuck(assignment: Assignment, last: FiringRecord) -> bool:
    """Whether this try and the one before it failed the gate in the same way."""
    counted = (r for r in assignment.earlier if r.id >= assignment.item_record.counted_from)
    failures = [record.gate_failure for record in counted if record.gate_failure]
    return failures[-2:] == [last.gate_failure] * 2


def fingerprint(failure: Ending) -> str:
    """The lines are sorted, since parallel tests end in any order."""
    text = _CHANGES_EACH_RUN.sub("", f"{failure.reason}\n{failure.output}")
    return digest(*sorted(line.strip(" =-") for line in text.splitlines()))

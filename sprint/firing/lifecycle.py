"""The path of every firing: recover, claim, work, gate, land and settle.

The steps return what they learn, and this module and `settle` write it in the firing's record.
"""

from sprint.branch.landing import UserAtWork
from sprint.firing.claim import Chooser, claim
from sprint.firing.context import Controls, Firing
from sprint.firing.gate import forbidden, gate, hooks
from sprint.firing.gate.old_tests import flag_weakened_tests, run_old_tests
from sprint.firing.gate.prove import prove
from sprint.firing.gate.review import review
from sprint.firing.gate.verify import keep_evidence, verify
from sprint.firing.judges.change import CommitChange
from sprint.firing.judges.division import Judges
from sprint.firing.land import land, wait_for_user
from sprint.firing.prepare import CommandFailed
from sprint.firing.recover import recover
from sprint.firing.settle import settle
from sprint.firing.task import Work
from sprint.firing.work import changed_files, store_work
from sprint.planning import budget
from sprint.planning.assignment import Idle
from sprint.planning.readiness import DISABLED, is_disabled
from sprint.remote.sharing import synced
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Conflicted, Done, Ending, Failed, FailedGate, Held, Parked, Told
from sprint.store.records import FiringRecord, HoldKind, SprintState
from sprint.store.stored_sprint import StoredSprint
from sprint.system.awake import staying_awake
from sprint.system.errors import SprintError
from sprint.system.text import one_line
from sprint.workspace import evidence, snapshot

_MAX_ROUNDS = 50  # of the gate, when the branch keeps moving
_MAX_TOLD = 10  # times that one firing goes on with a new text


def fire(sprint: StoredSprint, controls: Controls, choose: Chooser) -> FiringRecord | Idle:
    """Fire the task that `choose` returns. It is called under the repository's lock."""
    if is_disabled():
        return Idle(SprintState.PAUSED, DISABLED)
    with synced(sprint):
        recover(sprint)
        firing = claim(sprint, controls, choose)
    if isinstance(firing, Idle):
        return firing
    controls.on_claim()
    with firing.worker, staying_awake():
        try:
            with firing.site.executor.guarding():
                ending = _work_and_land(firing)
            ending = firing.task.pass_on_result(firing, ending)
        except Ending as early:
            ending = early
        except (SprintError, OSError) as error:
            ending = Held(HoldKind.MACHINE, str(error))
        settle(firing, ending)
    controls.on_end(firing.record)
    return firing.record


def _work_and_land(firing: Firing) -> Ending:
    """Each time that the owner tells the task something, its agent goes on with that."""
    step = _work
    for _ in range(_MAX_TOLD + 1):
        try:
            step(firing)
            return _repair_and_land(firing)
        except (Told, Failed, Parked):
            if firing.worker.must_stop or not firing.task.unheard(firing.record):
                raise
        if _is_spent(firing):
            break
        step = _resume
    return Told("it was told something, which its next firing gets")


def _work(firing: Firing) -> None:
    if not firing.record.finished_work:
        _record_work(firing, firing.task.work(firing))


def _resume(firing: Firing) -> None:
    """Give the agent all that the task has been told, with the files as they were left."""
    record, firing.news = firing.record, None
    answers = firing.sprint.state.item(record.item_id).answers
    firing.assignment.item_record.answers, record.heard = answers, len(answers)
    record.question = ""
    if firing.workspace.has_unsaved_work:
        store_work(firing)
    if record.work:
        _reopen_work(firing)
        _record_work(firing, firing.task.resume(firing))
    else:
        _work(firing)


def _repair_and_land(firing: Firing) -> Ending:
    while True:
        try:
            return _gate_and_land(firing)
        except FailedGate as failure:
            _repair(firing, failure)


def _record_work(firing: Firing, work: Work) -> None:
    """Record the work as finished, so that a later firing could land it without an agent."""
    record = firing.record
    record.work = work.commit or record.work
    record.summary = work.summary or record.summary
    record.already_done = work.already_done
    record.flag(*work.flags)
    for warning in work.warnings:
        record.flag(text := one_line(firing.secrets.mask(warning), 400))
        firing.repo.announce_once(MessageKind.ERROR, f"{record.item}: {text}")
    if record.work:
        record.finished_work = True
        firing.save()
        snapshot.end(firing.workspace)


def _repair(firing: Firing, failure: FailedGate) -> None:
    """Give the gate's failure back to the task, or raise it if repairs or budget are used up."""
    record = firing.record
    if len(record.repairs) >= firing.task.repairs_allowed() or _is_spent(firing):
        raise failure
    record.repairs = [*record.repairs, one_line(firing.secrets.mask(failure.reason), 200)]
    # On the base where it failed, since newer work may be part of the cause.
    base = firing.place.base if firing.place else firing.sprint.git.resolve(f"{record.work}^")
    _reopen_work(firing)
    firing.task.repair(firing, failure, base)
    _record_work(firing, Work())


def _reopen_work(firing: Firing) -> None:
    """Leave the merge queue, and forget what the gate has found, since the work will change."""
    record = firing.record
    if firing.place:
        firing.place.leave()
    firing.place = None
    record.finished_work = record.approved = record.already_done = False
    record.flags = record.left_out
    record.old_tests, record.old_tests_output, record.evidence = None, "", ""
    record.agent = firing.assignment.agent  # the work may be that of an earlier firing
    firing.save()
    snapshot.end(firing.workspace)


def _is_spent(firing: Firing) -> bool:
    return budget.is_spent(firing.sprint, firing.settings.budget, firing.record.item_id)


def _gate_and_land(firing: Firing) -> Ending:
    if not firing.task.accept(firing, changes := changed_files(firing)):
        return Done()
    if firing.task.is_screened:
        firing.record.flag(*forbidden.check_changes(firing, changes))
    firing.changed = set(changes)
    for _ in range(_MAX_ROUNDS):
        try:
            if _pass_gate(firing) and (ending := land(firing)):
                firing.stop_listening()
                firing.record.pull_request = ending.pull_request
                firing.record.flag(*hooks.after_landing(firing, ending.commit))
                return ending
        except UserAtWork as at_work:
            wait_for_user(firing, at_work)
    reason = f"the branch moved {_MAX_ROUNDS} times while the change was verified"
    return Held(HoldKind.MACHINE, reason)


def _pass_gate(firing: Firing) -> bool:
    """True if the commit passed on a landed base; False if it must be made again on another."""
    record = firing.record
    try:
        place, commit = gate.join_queue(firing)
        record.flag(*commit.flags)
        evidence.discard(firing.workspace.path)
        try:
            record.flag(*verify(firing, commit.id, firing.task.checks))
        finally:
            keep_evidence(firing)
        judges = _judges_of(firing, place.base, commit.id)
        record.old_tests, record.old_tests_output, flags = run_old_tests(firing, judges)
        record.flag(*flags, *flag_weakened_tests(firing, judges))
        if not record.approved and review(firing, commit.id):
            record.approved = True
            firing.save()
        record.evidence, flags = prove(firing, judges)
        record.flag(*flags)
        firing.save()
    except (Failed, Conflicted, Parked) as failure:
        if not (firing.place and gate.leave_queue(firing, firing.place)):
            return False  # it may have been the fault of a commit that never landed
        if isinstance(failure, CommandFailed) and not firing.task.may_start_red:
            record.flag(*gate.require_green_base(firing, firing.place.base))
        raise
    if place.base_landed() is None:
        firing.doing("waiting to land")
    return place.wait(firing.check_stop)


def _judges_of(firing: Firing, base: str, commit: str) -> Judges:
    change = CommitChange(firing.sprint.git, base, commit, firing.backlog_path)
    return Judges(change, firing.settings, firing.task.checks)

"""The seam between the lifecycle and the kinds of work. `sprint.tasks` has the implementations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.view import View, read_view_to_land
from sprint.planning.assignment import Assignment
from sprint.store.endings import Ending, FailedGate, RefusedPush
from sprint.store.records import FiringRecord, TaskKind
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.workspace.site import Site

if TYPE_CHECKING:
    from sprint.firing.context import Firing


class Work(NamedTuple):
    """What a task has to tell of its finished work."""

    commit: str = ""  # if it made one without a workspace
    summary: str = ""  # in place of the agent's
    already_done: bool = False
    flags: Sequence[str] = ()
    warnings: Sequence[str] = ()  # flags that also go to the inbox, once


class Task(ABC):
    """One piece of work for one firing. The methods are in the order in which they are called."""

    kind: TaskKind  # stored with its firing; it decides who pays for a failure
    loop = ""  # its loop's or monitor's ID; in the JSON of other kinds, `reject-N` or the kind
    locks: tuple[str, ...] = ()  # no two running tasks share one
    checks: Sequence[str] = ()  # shell commands that must pass after `verify`
    copy: Sequence[str] = ()  # untracked files that it needs in its workspace, if there are any
    own_workspace = ""  # the name of a workspace to use in place of the worker's
    reverts = 0  # the firing that it rejects
    revises = 0  # the firing whose landing it corrects
    merges: Sequence[str] = ()  # further parents of its commit
    is_added = False  # its item is in the shared state
    may_start_red = False  # it is there to mend its base, so a red one is no hold
    is_screened = True  # its change may be refused or flagged for what it holds
    may_propose = True  # its agent's follow-ups and requests for jobs are taken

    def __init__(self, sprint: StoredSprint, assignment: Assignment) -> None:
        self.sprint = sprint
        self.assignment = assignment
        self.timeout = assignment.view.settings.timeout  # for its agent or its command
        self.sandbox = assignment.view.settings.sandbox
        self.permissions = assignment.view.settings.permissions
        self.allow = assignment.view.settings.allow

    def site(self, firing: "Firing") -> Site:
        """Where its commands run."""
        return firing.workspace

    def begin(self, firing_id: int) -> None:  # noqa: B027
        """Check that it can start. A `SprintError` here means that nothing is claimed or spent."""

    @abstractmethod
    def work(self, firing: "Firing") -> Work:
        """Do the work. To change files, call `begin_work` before and `store_work` after."""

    def news(self, firing: "Firing") -> Ending | None:
        """What the owner has done that should stop the work. It is asked twice a second."""
        return None

    def unheard(self, record: FiringRecord) -> list[str]:
        """What the owner has told it that its agent has yet to get."""
        return []

    def resume(self, firing: "Firing") -> Work:
        """As `work`, but starting from the firing's own work, after it was told something."""
        raise AssertionError("this task cannot be told anything")

    def accept(self, firing: "Firing", changes: dict[str, str]) -> bool:
        """Whether there is something to land. `changes` has git's status letter for each path."""
        return bool(changes)

    def view_if_wanted(self, branch: Branch) -> View:
        """The sprint as it is now. Raises `Cancelled` if the work is no longer wanted."""
        return read_view_to_land(self.sprint, branch, self.assignment.view.settings, backlog=False)

    def backlog_edit(self, view: View) -> BacklogEdit | None:
        """The tick that lands with the change, if any."""
        return None

    def commit_message(self, firing: "Firing") -> str:
        """The message of the commit that would land, with its trailers."""
        raise AssertionError("this task has nothing to commit")

    def must_explain_old_tests(self) -> bool:
        """Whether a change that fails the old tests needs a reason to land."""
        return False

    def review_prompt(self, record: FiringRecord) -> str:
        """What a reviewer is asked about the firing's work. Empty if no agent wrote it."""
        return ""

    def repairs_allowed(self) -> int:
        """How often in one firing a failure of the gate goes to `repair`."""
        return 0

    def repair(self, firing: "Firing", failure: FailedGate, base: str) -> None:
        """As `work`, but starting from the firing's own work on top of this commit."""
        raise failure

    def before_landing(self, view: View) -> None:  # noqa: B027
        """Prepare the checkout for a commit that has passed the gate. It runs under the lock."""

    def blame_refused_push(self, firing: "Firing", view: View, refusal: RefusedPush) -> Ending:
        """How the firing ends if the remote refuses its commit. It runs under the lock."""
        return refusal

    def pass_on_result(self, firing: "Firing", ending: Ending) -> Ending:
        """After a success, send the result wherever the task wants it."""
        return ending

    def finish(self, record: FiringRecord) -> None:  # noqa: B027
        """Act on the recorded outcome. It runs under the lock."""

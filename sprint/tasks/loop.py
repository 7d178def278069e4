"""What the tasks of loops and monitors share: their input, and where their result goes."""

from abc import abstractmethod
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from sprint.branch.view import View
from sprint.firing.context import Firing
from sprint.firing.task import Task, Work
from sprint.planning.assignment import assign_task
from sprint.settings.loop_spec import LoopSpec
from sprint.settings.schema import Sandbox
from sprint.store.endings import Ending, Failed, Landed, RefusedPush
from sprint.store.records import Conversation, TaskKind, loop_key
from sprint.store.stored_sprint import StoredSprint
from sprint.system import process
from sprint.system.text import digest, one_line, printable
from sprint.tasks.message import landing_message
from sprint.tasks.tmux import type_into
from sprint.workspace import snapshot


class LoopRun(Struct, frozen=True):
    """The input of one firing of a loop or a monitor."""

    id: str  # of the loop or the monitor
    spec: LoopSpec
    data: str = ""  # text from outside, which is never an instruction
    last_result: str = ""
    conversation: Conversation | None = None  # for the agent to continue
    deadline: datetime | None = None  # for the jobs that the agent asks to schedule


class LoopTask(Task):
    kind = TaskKind.LOOP

    def __init__(self, sprint: StoredSprint, view: View, run: LoopRun, agent: str = "") -> None:
        spec = run.spec
        wording = digest(spec.prompt, spec.command, run.data)
        assignment = assign_task(sprint, view, spec.name, loop_key(run.id), wording, agent)
        super().__init__(sprint, assignment)
        self.run, self.loop, self.locks = run, run.id, spec.locks
        self.timeout = spec.timeout or self.timeout
        self.permissions = spec.permissions or self.permissions
        self.allow = (*self.allow, *spec.allow)
        if self.sandbox.enabled and not spec.sandbox:  # it must find no file of an agent's
            self.sandbox, self.own_workspace = Sandbox(enabled=False), f"loop-{run.id}"

    @abstractmethod
    def preview(self, firing_id: int) -> tuple[str, str]:
        """For `--dry-run`: a sentence on what would happen, and the text that it is about."""

    def dropped_files(self, firing: Firing) -> Iterator[str]:
        """A warning for each kind of file that it wrote and that cannot land."""
        ignored, backlog = snapshot.dropped(firing.workspace, firing.settings.keep)
        advice = "to work in your checkout itself, create the job with `--in .`"
        if ignored:
            names = one_line(", ".join(ignored), 120)
            yield f"it wrote {names}, which git ignores, so that was deleted; {advice}"
        if backlog:
            yield f"its edit to the backlog was dropped; {advice}"

    def commit_message(self, firing: Firing) -> str:
        return landing_message(firing, f"chore: {self.assignment.name}")

    def blame_refused_push(self, firing: Firing, view: View, refusal: RefusedPush) -> Ending:
        """Only this loop stops, by pausing after repeated failures."""
        return Failed(refusal.reason, refusal.output)

    def pass_on_result(self, firing: Firing, ending: Ending) -> Ending:
        """A result equal to the last one is not sent. Failing to send cannot undo a landing."""
        if firing.record.summary in ("", self.run.last_result):
            return ending
        try:
            self.send(firing, firing.record.summary)
        except Ending as failure:
            if isinstance(ending, Landed):
                return Landed(ending.commit, failure.reason, failure.output)
            raise
        return ending

    def send(self, firing: Firing, text: str) -> None:
        """Give the text to the loop's tmux session or `deliver` command, if it has one."""
        spec = self.run.spec
        if spec.session:
            type_into(spec.session, printable(text), f"sprint-{firing.record.id}")
        elif spec.deliver:
            argv = process.shell(spec.deliver)
            repo = self.sprint.repo
            folder = repo.default_folder if repo.is_personal else firing.checkout
            command = process.Command(argv, folder, firing.outside_env, text.encode())
            result = firing.execute("deliver", command, "gate.log", self.timeout)
            if not result.ending.ok:
                raise Failed(f"`deliver` {result.ending}", result.output)


class RelayTask(LoopTask):
    """A reminder, or a prompt for tmux: text that is passed on with no agent or workspace."""

    def preview(self, firing_id: int) -> tuple[str, str]:
        return f"{self.assignment.name} would pass this text on.", f"{self.run.spec.prompt}\n"

    def work(self, firing: Firing) -> Work:
        text = f"{self.run.spec.prompt}\n{self.run.data}".strip()
        return Work(summary=firing.secrets.mask(text))

    def pass_on_result(self, firing: Firing, ending: Ending) -> Ending:
        self.send(firing, firing.record.summary)  # every time, although the text is the same
        return ending

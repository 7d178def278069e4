"""A backlog item: an agent builds it, and the landing ticks it."""

from sprint.branch import add_items, added_items, backlog_commits
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.forge import description
from sprint.branch.view import View, read_view, read_view_to_land
from sprint.firing.context import Firing
from sprint.firing.gate.verify import denials_advice
from sprint.firing.outcome_file import AgentReport
from sprint.firing.task import Work
from sprint.firing.work import changed_files
from sprint.planning import continuing, notes, parking
from sprint.planning.assignment import Assignment
from sprint.planning.next_step import update_and_plan
from sprint.planning.notes import Note
from sprint.settings.schema import Settings
from sprint.store.endings import Edited, Ending, Failed, Held, Parked, RefusedPush, Told
from sprint.store.records import FiringRecord, TaskKind
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.system.closing_words import disarmed
from sprint.system.errors import SettingsError
from sprint.system.patterns import regex
from sprint.system.text import head, one_line
from sprint.tasks import background
from sprint.tasks.agent_work import AgentTask, AgentWork
from sprint.tasks.edits import EditWatch, require_wanted
from sprint.tasks.message import landing_message
from sprint.tasks.templates import Prompts, describe_call, fill, has_failed

_USUAL_SUBJECT = Settings().subject  # if the template is empty without a proposal
_CONVENTIONAL = regex(
    r"(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^()]+\))?!?: \S"
)
_ATTEMPTS_SHOWN = 3
_MAX_PROSE = 20_000
_MAX_PLAN = 40_000


class ItemTask(AgentTask):
    kind = TaskKind.ITEM

    def __init__(self, sprint: StoredSprint, assignment: Assignment) -> None:
        super().__init__(sprint, assignment)
        item = assignment.view.backlog.find(assignment.key)
        assert item
        self._item = item
        self.checks = [check for each in (item, *item.tests) for check in each.checks]
        self._may_only_check = item.is_checkpoint and bool(assignment.view.settings.verify)
        self.is_added = added_items.is_added(item)
        self._edits = EditWatch(assignment.view, item)
        self.revises, self._revised_commit = self._standing_landing()
        earlier = [record for record in assignment.earlier if record.work or has_failed(record)]
        last = continuing.last_work(sprint.repo, assignment)
        prompts = Prompts(sprint, assignment, self._own_values() | self._background())
        self._agent = AgentWork(prompts, "item.md", earlier[-_ATTEMPTS_SHOWN:], last)

    def preview(self, firing_id: int) -> tuple[str, str]:
        task = f"{self._item.name} ({self._item.file}:{self._item.line})"
        return describe_call(self.assignment, firing_id, task), self._agent.preview(firing_id)

    def begin(self, firing_id: int) -> None:
        super().begin(firing_id)
        if not one_line(self._subject(firing_id, "a proposed subject")):
            raise SettingsError(
                f"sprint.toml: `subject` is empty for {self._item.name}; add {{{{ text }}}}"
            )
        self.sprint.repo.state.notifications.forget_announced(self.sprint.key)

    def work(self, firing: Firing) -> Work:
        return self._finished(firing, *self._agent.work(firing))

    def news(self, firing: Firing) -> Ending | None:
        if self.unheard(firing.record):
            return Told()
        return None if firing.record.finished_work else self._edits.look(firing)

    def unheard(self, record: FiringRecord) -> list[str]:
        return self.sprint.state.item(record.item_id).answers[record.heard :]

    def resume(self, firing: Firing) -> Work:
        work = self._finished(firing, self._agent.resume(firing), [])
        return work._replace(already_done=work.already_done and not changed_files(firing))

    def accept(self, firing: Firing, changes: dict[str, str]) -> bool:
        record = firing.record
        if record.already_done and not (self.checks or self._may_only_check or self.revises):
            said = one_line(record.summary, 300)
            raise Parked(f"The agent says this is already done, and it has no `check`. {said}")
        if not changes and not record.already_done:
            raise Failed("no change" + denials_advice(record), record.summary)
        return True

    def view_if_wanted(self, branch: Branch) -> View:
        view = read_view_to_land(self.sprint, branch, self.assignment.view.settings)
        if self._edits.follow_new_title(self.sprint, view):
            raise Edited("the item was reworded meanwhile")
        return view.at(require_wanted(self._item, view.backlog.find(self.assignment.key)).file)

    def backlog_edit(self, view: View) -> BacklogEdit:
        return BacklogEdit.of(view, self.assignment.key)

    def commit_message(self, firing: Firing) -> str:
        earlier_landing = self.sprint.state.landings().get(self.assignment.key.id)
        number, proposed = firing.record.id, disarmed(firing.record.subject)
        if not (subject := self._subject(number, proposed).strip()):
            subject = self._subject(number, "", _USUAL_SUBJECT)
        closes = description.closing_line(self._item) if self.is_added else ""
        return landing_message(firing, subject, earlier_landing, closes)

    def blame_refused_push(self, firing: Firing, view: View, refusal: RefusedPush) -> Ending:
        """If the remote takes the commit that parks the item, the change's content is at fault."""
        reason = firing.secrets.mask(f"The remote refuses this change: {refusal.output}")
        note = parking.note_of(firing.record, reason)
        try:
            backlog_commits.park(self.sprint, view, self._item, note)
        except Held:
            return refusal
        self.sprint.state.progress.extend_parked_streak()
        return Parked(reason, refusal.output)

    def finish(self, record: FiringRecord) -> None:
        add_items.add_followups(self.sprint, record)
        self.sprint.forge_read = None  # so that a question or a reply is posted at once
        update_and_plan(self.sprint, read_view(self.sprint))

    def _finished(self, firing: Firing, report: AgentReport, flags: list[str]) -> Work:
        # With earlier work in the files, "already done" is about that work.
        already_done = report.status == "already-done" and not firing.record.continues
        if (self._may_only_check or self.revises) and report.status == "done":
            already_done = not changed_files(firing)
        if self.revises and already_done:
            flags = [*flags, "its agent found nothing to change for what it was told"]
        return Work(already_done=already_done, flags=flags)

    def _standing_landing(self) -> tuple[int, str]:
        """The firing and the commit to revise. A rejected revision leaves the landing before it."""
        state, item_id = self.sprint.repo.state, self._item.key.id
        if not self.assignment.item_record.answers:
            return 0, ""
        if number := self.sprint.state.landings().get(item_id):
            return number, self.sprint.state.landed_commit(number)
        landed = [record for record in self.sprint.state.firings_of(item_id) if record.commit]
        before = state.firing(landed[-1].revises) if landed else None
        return (before.id, before.commit) if before else (0, "")

    def _own_values(self) -> dict[str, object]:
        item = self._item
        parents = [head(text, _MAX_PROSE) for text in item.parents]
        return {
            "item": item,
            "parents": "\n".join(parents),
            "task": "\n".join([*parents, *(each.source for each in (*item.tests, item))]),
            "checks": self.checks,
            "checkpoint": self._may_only_check,
            "attempt": self.assignment.attempt,
            "timeout": self.timeout,
            "revised_commit": self._revised_commit,
            "revised": self.sprint.repo.state.firing(self.revises) if self.revises else None,
        }

    def _background(self) -> dict[str, object]:
        sprint, view, item = self.sprint, self.assignment.view, self._item
        earlier = background.of_earlier_sprints(sprint, view)
        said, needs = notes.for_prompts(sprint), background.needed_by(view, item)
        of_needed = [x for x in notes.of_firings(sprint, 0) if x.item_id in needs] if needs else []
        return {
            "plan": head(self._plan(earlier), _MAX_PLAN),
            "prose": [head(text, _MAX_PROSE) for text in item.prose],
            "others": background.other_items(view, item, earlier),
            "notes": background.with_notes(sprint, said, of_needed),
            "decisions": background.decisions([x for x in said if not self._is_answer(x)]),
            "remarks": background.remarks(said),
        }

    def _is_answer(self, note: Note) -> bool:
        """Whether the prompt has it already, among what this item was told."""
        is_own = note.firing is None and note.item_id == self._item.key.id
        return is_own and notes.own_words(note) in self.assignment.item_record.answers

    def _plan(self, earlier: set[str]) -> str:
        """The sections of its file that hold no work, apart from those of earlier sprints."""
        view = self.assignment.view.at(self._item.file)
        if not (earlier and self._item.plan):
            return self._item.plan
        text = background.current_plan(view, view.document, earlier)
        return next((each.plan for each in view.read(text.encode()).items), "")

    def _subject(self, firing_id: int, proposed: str, source: str = "") -> str:
        item = self._item
        values = {"name": item.name, "description": item.description, "text": item.title}
        source = source or self.assignment.view.settings.subject
        own = item.description if item.name.startswith("issue-") else item.title
        if source == _USUAL_SUBJECT and _CONVENTIONAL.match(own):
            return own
        others = {"firing": firing_id, "subject": proposed}
        return fill(source, "sprint.toml: `subject`", values | others, self._agent.prompts.cache)

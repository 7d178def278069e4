"""A reminder, or a prompt for a tmux session: text that is passed on with no agent or workspace."""

from sprint.firing.context import Firing
from sprint.firing.task import Work
from sprint.store.endings import Ending
from sprint.tasks.loop import LoopTask


class RelayTask(LoopTask):
    def preview(self, firing_id: int) -> tuple[str, str]:
        return f"{self.plan.name} would pass this text on.", f"{self.run.spec.prompt}\n"

    def work(self, firing: Firing) -> Work:
        text = f"{self.run.spec.prompt}\n{self.run.data}".strip()
        return Work(summary=firing.secrets.mask(text))

    def pass_on_result(self, firing: Firing, ending: Ending) -> Ending:
        self.send(firing, firing.record.summary)  # every time, although the text is the same
        return ending

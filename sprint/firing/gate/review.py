"""An optional review by a second, fresh agent. No verdict is no approval."""

from sprint.firing import outcome_file
from sprint.firing.agent import require_success
from sprint.firing.agent_run import Prompt, run_agent
from sprint.firing.context import Firing
from sprint.planning.usage_limits import available_agent
from sprint.store.endings import Failed, FailedGate
from sprint.system.text import head, one_line
from sprint.workspace import paths
from sprint.workspace.workspace import OUTCOME_FILE


def review(firing: Firing) -> None:
    """The commit is made by now, so nothing that the reviewer edits can land."""
    project, settings, record = firing.project, firing.settings, firing.record
    is_due = settings.review and not record.approved
    if not (is_due and (prompt := firing.task.review_prompt(record.work))):
        return
    paths.remove(firing.workspace.path, OUTCOME_FILE)  # the tests may have left one
    reviewer = available_agent(project, settings, settings.review)
    run = run_agent(firing, reviewer, Prompt(prompt), "review")
    require_success(firing, run)
    if run.report.status != "approved":
        objections = outcome_file.joined(run.report.objections or run.report.summary)
        if run.report.status != "rejected":
            raise Failed("the review gave no verdict", head(objections, 8000))
        raise FailedGate(f"the review objects: {one_line(objections, 200)}", head(objections, 8000))
    record.approved = True
    firing.save()

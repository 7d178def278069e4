"""An optional review by a second, fresh agent. No verdict is no approval."""

from sprint.firing import outcome_file
from sprint.firing.agent import require_success, run_agent
from sprint.firing.context import Firing
from sprint.planning.readiness import stand_in
from sprint.store.endings import Failed
from sprint.system.text import head, one_line
from sprint.tasks.templates import review_prompt
from sprint.workspace.worktree import OUTCOME_FILE


def review(firing: Firing) -> None:
    """The commit is made by now, so nothing that the reviewer edits can land."""
    project, settings, record = firing.project, firing.settings, firing.record
    if not (settings.review and firing.plan.agent) or record.approved:
        return
    firing.worktree.path.joinpath(OUTCOME_FILE).unlink(missing_ok=True)  # tests may have left one
    prompt = review_prompt(project, firing.plan, record.work)
    run = run_agent(firing, stand_in(project, settings, settings.review), prompt, "review")
    require_success(firing, run)
    if run.report.status != "approved":
        objections = outcome_file.joined(run.report.objections or run.report.summary)
        if run.report.status != "rejected":
            raise Failed("the review gave no verdict", head(objections, 8000))
        raise Failed(f"the review objects: {one_line(objections, 200)}", head(objections, 8000))
    record.approved = True
    firing.save()

"""An optional review by a second, fresh agent. No verdict is no approval."""

from sprint.firing import statement
from sprint.firing.agent import require_success
from sprint.firing.agent_run import Prompt, run_agent
from sprint.firing.context import Firing
from sprint.firing.gate.verify import check_out
from sprint.planning.usage_limits import available_agent
from sprint.store.endings import Failed, FailedGate
from sprint.system.text import one_line
from sprint.workspace import paths, repository
from sprint.workspace.workspace import OUTCOME_FILE


def review(firing: Firing, commit: str) -> bool:
    """True if the reviewer approves, and False if no review is due. None of its edits can land."""
    sprint, settings = firing.sprint, firing.settings
    if not (settings.review and (prompt := firing.task.review_prompt(firing.record))):
        return False
    if firing.record.old_tests:  # the files are those of that run
        check_out(firing, commit)
        repository.rebuild(firing.workspace, commit)
    paths.remove(firing.workspace.path, OUTCOME_FILE)  # the tests may have left one
    reviewer = available_agent(sprint.repo, settings, settings.review)
    run = run_agent(firing, reviewer, Prompt(prompt), "review")
    require_success(firing, run)
    firing.record.note_review(said := statement.of_reviewer(firing, run.report))
    if run.report.status == "approved":
        return True
    if run.report.status != "rejected":
        raise Failed("the review gave no verdict", said.objections)
    raise FailedGate(f"the review objects: {one_line(said.objections, 200)}", said.objections)

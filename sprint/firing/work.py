"""Work: lend the worktree to an agent or a command, and take what it changed as one commit."""

import os

from sprint.firing.agent import call_agent
from sprint.firing.context import Firing
from sprint.firing.trespass import guarding
from sprint.store.endings import Failed
from sprint.system import process
from sprint.system.errors import MachineError
from sprint.system.text import one_line
from sprint.tasks.templates import task_prompt


def do_work(firing: Firing) -> None:
    """If this returns, the record holds finished work."""
    record, worktree, view = firing.record, firing.worktree, firing.plan.view
    worktree.lend(view.branch.tip, view.path or os.path.normpath(view.settings.backlog))
    with guarding(firing):
        if firing.errand and firing.errand.spec.command:
            _run_command(firing, firing.errand.spec.command)
        else:
            call_agent(firing, task_prompt(firing.project, firing.plan, record.id))
    try:
        record.work = worktree.snapshot(f"Work of firing {record.id}", firing.secrets)
    except MachineError as error:
        raise Failed(f"git cannot store the work: {error}") from None
    if worktree.leaks:
        raise Failed(f"the change holds a secret: {', '.join(worktree.leaks)}")
    record.finished_work = True
    firing.save()
    worktree.take_back()


def _run_command(firing: Firing, line: str) -> None:
    """Its result is the end of what it prints."""
    command = process.Command(process.shell(line), firing.worktree.path, firing.env)
    result = firing.execute("command", command, "command.log", firing.own_timeout)
    if not result.ending.ok:
        last_words = one_line(result.output.rpartition("\n")[2], 200)
        raise Failed(f"the command {result.ending}{last_words and ': '}{last_words}", result.output)
    firing.record.summary = result.output

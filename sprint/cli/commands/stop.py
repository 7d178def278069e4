import click
from msgspec.structs import replace

from sprint.api import Sprint
from sprint.cli import output
from sprint.cli.common import open_project
from sprint.planning.actions import refuse_inside_firing
from sprint.store.claims import live_claims
from sprint.store.project import Project
from sprint.system.text import count, one_line
from sprint.triggers import loop_sync, scheduler_sync


@click.command("stop")
@click.option("--all", "everything", is_flag=True, help="Remove loops and watchers too.")
@click.option("--firing", metavar="ID", type=int, help="Stop only this firing, and park its item.")
def command(everything: bool, firing: int | None) -> None:
    """Remove the backlog's schedule. Running firings will finish."""
    refuse_inside_firing()
    project = open_project(or_personal=True)
    if firing is not None:
        Sprint(project).stop(firing)
        click.echo(f"Firing {firing} is stopping. Its work is kept; `sprint retry` reopens it.")
        return
    had = everything and _drop_loops(project)
    had = scheduler_sync.stop(project) or had
    if scheduler_sync.expressions(project):
        click.echo("The backlog is not scheduled. Loops and watchers go on; --all ends them too.")
    elif project.state.scheduling.get().has_fleet:
        click.echo("Nothing is scheduled here. The fleet goes on; `sprint fleet stop` ends it.")
    else:
        click.echo("The schedule is removed." if had else "Nothing was scheduled.")
    if live := live_claims(project):
        click.echo(f"{count(len(live), 'firing')} still running will finish; see `sprint status`.")


def _drop_loops(project: Project) -> bool:
    with project.lock():
        had = bool(scheduler_sync.expressions(project))
        for loop in project.state.loops():
            if loop.active:
                output.say(f"Stopped the loop {one_line(loop.spec.name)}.")
            if loop.origin == "manifest":
                project.state.save_loop(replace(loop, active=False))
            else:
                project.state.delete_loop(loop.id)
        for watcher in project.state.watchers():
            project.state.delete_watcher(watcher.id)
            output.say(f"Stopped the watcher {one_line(watcher.spec.title)}.")
        loop_sync.plan_sweep(project)
    return had

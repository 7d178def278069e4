import difflib
import re
from pathlib import Path
from typing import Any, NamedTuple

import click

from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.cli.loop_options import loop_options, register, say_if_rounded, warn_of_trouble
from sprint.loops import jobs_file, listing, registry, timing, watchdog
from sprint.planning.actions import refuse_inside_firing
from sprint.schedule import expression
from sprint.schedule.entries import Change
from sprint.settings import config
from sprint.store.project import Project
from sprint.store.records import Loop
from sprint.system import files
from sprint.system.clock import format_time, short_duration
from sprint.system.errors import SprintError
from sprint.system.text import count, one_line
from sprint.triggers import loop_sync, scheduler_sync


class _Listed(NamedTuple):
    project: Project
    loops: list[Loop]
    summaries: list[dict[str, object]]  # of the live loops
    backlog: dict[str, object] | None  # its schedule


@click.group("cron")
def command() -> None:
    """Create, list, delete and sync recurring prompts."""


@command.command("create")
@click.argument("words", metavar="[EXPR] [PROMPT]", nargs=-1)
@click.option("--command", "shell", metavar="CMD", help="Run this in place of a prompt.")
@click.option("--every", metavar="5m", help="An interval, in place of EXPR.")
@click.option("--at", metavar="WHEN", help="Fire once, such as 'tomorrow 15:00' or 'in 2 hours'.")
@loop_options
def create(
    words: tuple[str, ...], shell: str | None, every: str | None, at: str | None, **options: Any
) -> None:
    """Give PROMPT to an agent on the cron expression EXPR.

    \b
    sprint cron create "0 9 * * 1-5" "Review yesterday's commits"
    sprint cron create --at "tomorrow 15:00" --command "make backup"

    The loop expires after 7 days with one last firing, unless you give it an end condition.
    """
    cron, *rest = (None, *words) if every or at or not words else words
    if cron and len(cron.split()) == 1 and not cron.startswith("@"):
        raise SprintError(f"{cron!r} is not a cron expression; quote all five fields: '0 9 * * *'")
    if not ((prompt := " ".join(filter(None, rest)).strip()) or shell):
        raise SprintError("there is nothing to fire; give a PROMPT or --command CMD")
    if not cron and re.match(r"(?:[\d*][\d*/,-]* ){3}", prompt):
        raise SprintError("a cron expression and --every or --at both say when to fire; give one")
    register(
        cron=cron,
        every=every and short_duration(every),
        at=at,
        prompt=prompt,
        command=shell,
        **options,
    )


@command.command("list")
@click.option("--all", "everywhere", is_flag=True, help="Include all your repositories.")
@json_option
def list_loops(everywhere: bool, as_json: bool) -> None:
    """Show the loops with their next and last firing, and the backlog's schedule."""
    if everywhere:
        found, errors = _list_everywhere()
    else:
        found, errors = [_list(open_project(or_personal=True))], {}
    if as_json:
        print_json(
            loops=[summary for each in found for summary in each.summaries],
            backlogs=[each.backlog for each in found if each.backlog],
            errors=[{"path": str(root), "error": error} for root, error in errors.items()],
        )
        return
    for project, loops, *_ in found:
        if everywhere:
            output.say(output.styled(str(project.home), "bold"))
        _show_backlog(project)
        for loop in loops:
            _show(project, loop)
    for root, error in errors.items():
        output.say(output.styled(str(root), "bold"))
        output.table([(output.state("error"), error)])
    if not (errors or any(each.loops for each in found)):
        output.say("No loops; `sprint loop` and `sprint cron create` make one.")


@command.command("delete")
@click.argument("loop", metavar="ID")
def delete(loop: str) -> None:
    """Delete a loop, by its ID or name."""
    refuse_inside_firing()
    project = open_project(or_personal=True)
    with loop_sync.editing(project):
        deleted = registry.delete(project, loop)
    output.say(f"Deleted loop {deleted.id} ({deleted.spec.name}).")


@command.command("sync")
@click.option("--dry-run", is_flag=True, help="Show the difference, and change nothing.")
@click.option(
    "--import",
    "jobs",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="First add this file's `CRON | MODE | COMMAND` lines to sprint.toml.",
)
@click.option("--session", default="", metavar="NAME", help="The tmux session for imported jobs.")
@click.option("--deliver", default="", metavar="CMD", help="Gets imported split jobs' results.")
def sync(dry_run: bool, jobs: Path | None, session: str, deliver: str) -> None:
    """Make the scheduler match the [[loop]] tables of sprint.toml."""
    refuse_inside_firing()
    project = open_project(or_personal=True)
    if jobs and _import(project, jobs, session, deliver, dry_run=dry_run) and dry_run:
        return
    with project.lock(), project.state.transaction(keep=not dry_run):
        scheduler_sync.remember_environment(project)
        adopted = registry.adopt_manifest(project)
        loop_sync.plan_sweep(project)
        changes = scheduler_sync.drift(project) if dry_run else scheduler_sync.sync(project)
    for verb, loop in adopted:
        output.say(f"{verb:8}{loop.spec.name}: {timing.schedule_in_words(loop)}")
        say_if_rounded(loop.spec.every if loop.spec.is_periodic and verb != "remove" else "")
    for loop in (loop for loop in project.state.loops() if loop.ended):
        output.say(f"ended   {loop.spec.name}: {loop.ended}; a new end condition restarts it")
    for change in changes if dry_run else ():
        _show_difference(change)
    entries = count(len(changes), f"{scheduler_sync.scheduler(project).name} job")
    changed = f"{entries} would change." if dry_run else f"{entries} changed."
    output.say(changed if adopted or changes else "Nothing to change.")
    warn_of_trouble(project, [loop.spec for verb, loop in adopted if verb != "remove"])


def _import(project: Project, jobs: Path, session: str, deliver: str, *, dry_run: bool) -> bool:
    branch = project.branch()
    if not branch.checkout:
        raise SprintError(f"importing edits {config.FILE_NAME}; check out {branch.name} first")
    project.settings(branch)
    file = branch.checkout / config.FILE_NAME
    before = file.read_bytes()
    after = jobs_file.merged(before, jobs, session, deliver)
    if after != before:
        if not dry_run:
            files.rewrite(file, lambda data: jobs_file.merged(data, jobs, session, deliver))
        output.say(f"{'Would change' if dry_run else 'Changed'} {config.FILE_NAME}:")
        _show_lines(before.decode("utf-8-sig"), after.decode("utf-8-sig"), config.FILE_NAME)
    return after != before


def _show_difference(change: Change) -> None:
    _show_lines("\n".join(change.before), change.after, f"{change.scheduler.name} {change.id}")


def _show_lines(before: str, after: str, label: str) -> None:
    old, new = before.splitlines(), after.splitlines()
    for line in difflib.unified_diff(old, new, label, label, lineterm=""):
        output.say(output.styled(line, {"+": "green", "-": "red"}.get(line[0], "")))


def _list(project: Project) -> _Listed:
    watchdog.check(project)
    loops = registry.everything(project)
    summaries = [listing.summary(project, loop) for loop in loops if not loop.ended]
    return _Listed(project, loops, summaries, listing.backlog_schedule(project))


def _list_everywhere() -> tuple[list[_Listed], dict[Path, str]]:
    """List each scheduled project, or say why not, so that a broken one hides no other."""
    found, errors = [], {}
    for root in scheduler_sync.scheduled_repositories():
        try:
            if (root / ".git").exists():
                found.append(_list(Project.open(root)))
            else:
                errors[root] = "it is gone; `sprint clean` removes its schedule"
        except (SprintError, OSError) as error:
            errors[root] = str(error)
        except ValueError as error:
            errors[root] = f"its state is damaged: {error}; run `sprint doctor` there"
    return found, errors


def _show_backlog(project: Project) -> None:
    if schedule := project.state.scheduling.get().schedule:
        times = expression.parse(schedule.expression)
        until = f", or {format_time(schedule.until)}" if schedule.until else ""
        output.say(output.styled("backlog ", "cyan"), "  ", project.last_settings.backlog)
        upcoming = format_time(next(times.after(project.clock())))
        rows = {"fires": schedule.expression, "next": upcoming, "ends": f"at ALL CLEAR{until}"}
        output.table((f"  {name}", value) for name, value in rows.items())


def _show(project: Project, loop: Loop) -> None:
    last, upcoming = listing.last_firing(project, loop), timing.next_firing(loop, project.clock())
    following = "not until `sprint cron sync`"
    if loop.ended:
        following = f"never, since {loop.ended}"
    elif loop.paused:
        following = f"paused: {one_line(loop.paused, 200)}"
    elif upcoming:
        following = format_time(upcoming) + (loop.reason and f": {loop.reason}")
    output.say(output.styled(loop.id, "cyan"), "  ", output.styled(loop.spec.name, "bold"))
    rows = [
        ("  fires", timing.schedule_in_words(loop)),
        ("  in", loop.spec.folder),
        ("  next", following),
        ("  missed", format_time(loop.missed) if loop.missed else ""),
        ("  last", f"{format_time(last.started)}, #{last.id} {last.outcome}" if last else "never"),
        ("  ends", timing.end_in_words(loop) if loop.active else ""),
    ]
    output.table(row for row in rows if row[1])

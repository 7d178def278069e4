"""`cron`, and `loop`, which is its short form."""

import difflib
import re
from pathlib import Path
from typing import Any

import click

from sprint.api import loops
from sprint.api.handle import open_here, refuse_inside_firing
from sprint.cli import output
from sprint.cli.common import NotForAgents, json_option, print_json
from sprint.cli.loop_options import loop_options, register, say_if_rounded, warn_of_trouble
from sprint.settings.loop_spec import SELF_PACED
from sprint.system.clock import SPOKEN_DURATION, format_time, short_duration
from sprint.system.errors import SprintError
from sprint.system.patterns import regex
from sprint.system.text import count, one_line

_NOT_CRON = "{!r} is not a cron expression; quote all five fields: '0 9 * * *'"
_FIELD = r"[\d*][\w*/,-]*"
_NAMED_FIELD = rf"(?:{_FIELD}|[a-z]{{3}}(?:[,-][a-z]{{3}})*)"
_CRON = regex(rf"(@[a-z]+|(?:{_FIELD}\s+){{3}}{_NAMED_FIELD}\s+{_NAMED_FIELD})(?:\s+|$)", re.I)
_INTERVAL = rf"(?P<length>{SPOKEN_DURATION})"
_EVERY = rf"every (?:{_INTERVAL}|(?P<unit>minute|hour|day|week))"
_INTERVALS = [
    regex(pattern, re.IGNORECASE)
    for pattern in (rf"^{_EVERY}(?:\s+|$)", rf"^(?=\d){_INTERVAL}(?:\s+|$)", rf",?\s+{_EVERY}\.?$")
]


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
        raise SprintError(_NOT_CRON.format(cron))
    if not ((prompt := " ".join(filter(None, rest)).strip()) or shell):
        raise SprintError("there is nothing to fire; give a PROMPT or --command CMD")
    if not cron and re.match(r"(?:[\d*][\d*/,-]* ){3}", prompt):
        raise SprintError("a cron expression and --every or --at both say when to fire; give one")
    every = every and short_duration(every)
    register(cron=cron, every=every, at=at, prompt=prompt, command=shell, **options)


@command.command("list")
@click.option("--all", "everywhere", is_flag=True, help="Include all your repositories.")
@json_option
def list_loops(everywhere: bool, as_json: bool) -> None:
    """Show the loops with their next and last firing, and the backlog's schedule."""
    if everywhere:
        found, errors = loops.check_all_timetables()
    else:
        found, errors = [loops.check_timetable(open_here(or_personal=True))], {}
    if as_json:
        print_json(
            loops=[x.summary for each in found for x in each.loops if not x.loop.ended],
            backlogs=[backlog for each in found for backlog in each.backlogs],
            errors=[{"path": str(root), "error": error} for root, error in errors.items()],
        )
        return
    for timetable in found:
        if everywhere:
            output.say(output.styled(str(timetable.home), "bold"))
        for backlog in timetable.backlogs:
            _show_backlog(backlog)
        for listed in timetable.loops:
            _show(listed)
    for root, error in errors.items():
        output.say(output.styled(str(root), "bold"))
        output.table([(output.state("error"), error)])
    if not (errors or any(each.loops for each in found)):
        output.say("No loops; `sprint loop` and `sprint cron create` make one.")


@command.command("delete", cls=NotForAgents)
@click.argument("loop", metavar="ID")
def delete(loop: str) -> None:
    """Delete a loop, by its ID or name."""
    deleted = loops.delete(open_here(or_personal=True), loop)
    output.say(f"Deleted loop {deleted.id} ({deleted.spec.name}).")


@command.command("sync", cls=NotForAgents)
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
    handle = open_here(or_personal=True)
    if jobs and (edit := loops.import_jobs(handle, jobs, session, deliver, dry_run=dry_run)):
        output.say(f"{'Would change' if dry_run else 'Changed'} {edit.label}:")
        _show_difference(edit)
        if dry_run:
            return
    synced = loops.sync(handle, dry_run=dry_run)
    for verb, spec, words in synced.adopted:
        output.say(f"{verb:8}{spec.name}: {words}")
        if spec.is_periodic and verb != "remove":
            say_if_rounded(spec.every)
    for loop in synced.ended:
        output.say(f"ended   {loop.spec.name}: {loop.ended}; a new end condition restarts it")
    for entry in synced.entries if dry_run else ():
        _show_difference(entry)
    entries = count(len(synced.entries), f"{synced.scheduler} job")
    changed = f"{entries} would change." if dry_run else f"{entries} changed."
    output.say(changed if synced.adopted or synced.entries else "Nothing to change.")
    warn_of_trouble(handle, [spec for verb, spec, _ in synced.adopted if verb != "remove"])


@click.command("loop")
@click.argument("words", metavar="[WHEN] [PROMPT]", nargs=-1)
@loop_options
@click.pass_context
def repeat(context: click.Context, /, words: tuple[str, ...], **options: Any) -> None:
    """Repeat a prompt, on a schedule or at the agent's own pace.

    \b
    sprint loop 5m check the deploy        also 1h30m, 1w or "... every 5m"
    sprint loop "0 9 * * *" /morning-prep  on a cron expression
    sprint loop watch the build            the agent says when to wake it
    sprint loop                            the same, with loop.md as the prompt
    sprint loop list
    sprint loop stop [NAME]

    This registers the loop and returns. Without an end condition, the loop expires after 7 days.
    """
    match words:
        case ["list" | "ls" | "status"]:
            context.invoke(list_loops, as_json=options["as_json"])
        case ["stop" | "cancel" | "delete", *name] if len(name) < 2 or " ".join(name) in _names():
            refuse_inside_firing()
            context.invoke(delete, loop=" ".join(name) or _only_loop())
        case _:
            register(**_when_and_what(" ".join(words).strip()), **options)


def _show_difference(change: loops.Difference) -> None:
    old, new = change.before.splitlines(), change.after.splitlines()
    for line in difflib.unified_diff(old, new, change.label, change.label, lineterm=""):
        output.say(output.styled(line, {"+": "green", "-": "red"}.get(line[0], "")))


def _show_backlog(schedule: dict[str, Any]) -> None:
    until = f", or {format_time(schedule['until'])}" if schedule["until"] else ""
    output.say(output.styled("backlog ", "cyan"), "  ", schedule["backlog"])
    upcoming = format_time(schedule["next"])
    rows = {"fires": schedule["schedule"], "next": upcoming, "ends": f"at ALL CLEAR{until}"}
    output.table((f"  {name}", value) for name, value in rows.items())


def _show(listed: loops.Listed) -> None:
    loop, summary, ends = listed
    latest = "never"
    if last := summary["last"]:
        latest = f"{format_time(last['started'])}, #{last['id']} {last['outcome']}"
    following = "not until `sprint cron sync`"
    if loop.ended:
        following = f"never, since {loop.ended}"
    elif loop.paused:
        following = f"paused: {one_line(loop.paused, 200)}"
    elif upcoming := summary["next"]:
        following = format_time(upcoming) + (loop.reason and f": {loop.reason}")
    output.say(output.styled(loop.id, "cyan"), "  ", output.styled(loop.spec.name, "bold"))
    rows = [
        ("  fires", summary["words"]),
        ("  in", loop.spec.folder),
        ("  next", following),
        ("  missed", format_time(loop.missed) if loop.missed else ""),
        ("  last", latest),
        ("  ends", ends if loop.active else ""),
    ]
    output.table(row for row in rows if row[1])


def _when_and_what(text: str) -> dict[str, Any]:
    if (found := _CRON.match(text)) and not re.match(r"@(?!\w+ly\b|midnight|reboot)", text):
        return {"cron": found[1], "prompt": text[found.end() :]}
    if (fields := re.match(rf"(?:{_FIELD}(?:\s+|$)){{3,}}", text)) and "*" in fields[0]:
        raise SprintError(_NOT_CRON.format(fields[0].strip()))
    for pattern in _INTERVALS:
        if found := pattern.search(text):
            every = short_duration(found["length"] or f"1 {found['unit']}")
            return {"every": every, "prompt": text[: found.start()] + text[found.end() :]}
    return {"every": SELF_PACED, "prompt": text}


def _names() -> list[str]:
    return [each.loop.spec.name for each in loops.live(open_here(or_personal=True))]


def _only_loop() -> str:
    if not (names := _names()):
        raise SprintError("no loop is running")
    if len(names) > 1:
        advice = "name one, as `sprint loop list` shows them, or run `sprint stop --all`"
        raise SprintError(f"there are {len(names)} loops; {advice}")
    return names[0]

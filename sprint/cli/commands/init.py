from pathlib import Path

import click

from sprint.branch.view import View, look
from sprint.cli import output
from sprint.cli.commands import list as listing
from sprint.cli.commands.start import chosen_expression, cron_option, every_option, start_schedule
from sprint.cli.common import at_terminal, refuse_inside_firing
from sprint.planning.readiness import missing_program
from sprint.remote import sharing
from sprint.report.status import States, tally, with_states
from sprint.settings import config
from sprint.settings.config import Settings
from sprint.setup import detect, initialise
from sprint.store.project import Project
from sprint.system.errors import SprintError

_ITEMS_SHOWN = 8


@click.command("init")
@click.argument("backlog", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--agent", metavar="NAME", help="claude, codex, gemini, opencode or a profile.")
@click.option(
    "--agent-command", metavar="CMD", help="A shell command that reads a prompt on stdin."
)
@click.option("--verify", metavar="CMD", help="The command that every commit must pass.")
@click.option("--setup", metavar="CMD", help="The command that installs dependencies.")
@click.option("--branch", metavar="B", help="Where work lands. The default is the current branch.")
@click.option("--remote", metavar="R", help="Work from this remote, and land by pushing to it.")
@click.option(
    "--workers", type=click.IntRange(1, config.MAX_WORKERS), help="Items to build at once."
)
@click.option("--attempts", type=click.IntRange(1), help="Tries before an item is parked.")
@click.option("--timeout", metavar="30m", help="The longest that an agent or a command may run.")
@every_option
@cron_option
def command(backlog: Path | None, every: str | None, cron: str | None, **flags: object) -> None:
    """Set this repository up to build BACKLOG. Safe to run again."""
    refuse_inside_firing()
    if flags["agent"] and flags["agent_command"]:
        raise SprintError("--agent and --agent-command both say who builds; give one")
    chosen_expression(every, cron)
    project = Project.find(Path.cwd())
    given = {k: v for k, v in {**flags, "every": every, "cron": cron}.items() if v is not None}
    written = initialise.set_up(project, backlog, given)
    output.say(f"Wrote {' and '.join(written)}.\n" if written else "Already set up.\n")
    if _awaits_push(project):
        return
    view = look(project)
    _show_backlog(view)
    _show_settings(view)
    is_starter = view.settings.backlog in written
    if every or cron or (not is_starter and _wants_schedule(project, view)):
        start_schedule(project, every, cron)
        return
    edit = [(f"edit {view.settings.backlog}", "to say what to build")] if is_starter else []
    is_untracked = not project.git.resolve(f"{view.branch.ref}:{config.FILE_NAME}")
    verb = "commit and push" if view.branch.remote else "commit"
    commit = [(f"{verb} {config.FILE_NAME}", "so that every clone has it")] if is_untracked else []
    output.table(
        [
            *edit,
            *commit,
            ("sprint fire --dry-run", "shows the first prompt"),
            ("sprint run", "builds the backlog now"),
            ("sprint start", "has cron build it while you are away"),
        ]
    )


def _awaits_push(project: Project) -> bool:
    sharing.glance(project)
    if trouble := project.state.standing().unreachable:
        output.warn(trouble)
    branch = project.branch()
    backlog = project.settings(branch).backlog
    if is_missing := bool(branch.remote) and project.read(branch, backlog) is None:
        output.say(f"Commit {backlog} and {config.FILE_NAME}, and push them to {branch.label}.")
    return is_missing


def _show_backlog(view: View) -> None:
    items = with_states(view.backlog, None)
    to_show: States = [(item, state) for item, state in items if state != "done"]
    listing.show(to_show[:_ITEMS_SHOWN])
    more = "; `sprint list` shows them all" if len(to_show) > _ITEMS_SHOWN else ""
    output.say(f"{view.settings.backlog}: {tally(items)}{more}\n")
    for warning in view.backlog.warnings:
        output.warn(warning)


def _show_settings(view: View) -> None:
    settings, branch = view.settings, view.branch
    profile = settings.profiles[settings.default_agent]
    elsewhere = ", which is not checked out: run `sprint init` after editing sprint.toml"
    rows = [
        ("lands on", branch.label + ("" if branch.checkout or branch.remote else elsewhere)),
        ("agent", profile.command or settings.default_agent),
        ("it may", _powers(settings)),
        ("setup", settings.setup),
        ("verify", settings.verify),
    ]
    if settings.order == "free" and detect.has_phases(view.backlog):
        rows.append(
            ("tip", 'this plan has phases; order = "sections" finishes each before the next')
        )
    output.table(row for row in rows if row[1])
    if not settings.verify:
        output.warn("no test command was found, so any change lands; give one with --verify CMD")
    if program := missing_program(settings, settings.default_agent):
        output.warn(f"`{program}` is not on PATH; install it, or use --agent or --agent-command")
    output.say()


def _powers(settings: Settings) -> str:
    kind = settings.profiles[settings.default_agent].kind
    if not kind or settings.permissions == "full":
        return "do all that you can: a worktree is no sandbox"
    if kind == "codex":
        return "edit its worktree and run commands there, inside Codex's own sandbox"
    more = "".join(f", `{entry}`" for entry in settings.allow)
    return f"edit its worktree (no sandbox), and run verify, setup, checks, read-only git{more}"


def _wants_schedule(project: Project, view: View) -> bool:
    if project.state.standing().schedule or not view.backlog.in_state("open") or not at_terminal():
        return False
    if missing_program(view.settings, view.settings.default_agent):
        return False
    when = view.settings.cron or f"every {view.settings.every or '5m'}"
    return click.confirm(f"Schedule it now ({when}, until ALL CLEAR)?", default=False)

from pathlib import Path

import click

from sprint import agents
from sprint.backlog.model import ItemState
from sprint.branch.view import View, read_view_of_any_size
from sprint.cli import output
from sprint.cli.commands import list as list_command
from sprint.cli.commands.start import chosen_expression, cron_option, every_option, start_schedule
from sprint.cli.common import at_terminal
from sprint.doctor.checks import sandbox_problem
from sprint.planning.actions import refuse_inside_firing
from sprint.remote import sharing
from sprint.report import listing
from sprint.settings import config
from sprint.settings.schema import MAX_WORKERS, Sandbox, Settings
from sprint.setup import detect, initialise
from sprint.store import known_projects
from sprint.store.project import Project
from sprint.system.errors import SprintError

_ITEMS_SHOWN = 8


@click.command("init")
@click.argument("backlog", required=False, type=click.Path(path_type=Path))
@click.option("--agent", metavar="NAME", help="claude, codex, gemini, opencode or a profile.")
@click.option(
    "--agent-command", metavar="CMD", help="A shell command that reads a prompt on stdin."
)
@click.option("--verify", metavar="CMD", help="The command that every commit must pass.")
@click.option("--setup", metavar="CMD", help="The command that installs dependencies.")
@click.option("--branch", metavar="B", help="Where work lands. The default is the current branch.")
@click.option("--remote", metavar="R", help="Work from this remote, and land by pushing to it.")
@click.option("--workers", type=click.IntRange(1, MAX_WORKERS), help="Items to build at once.")
@click.option("--attempts", type=click.IntRange(1), help="Tries before an item is parked.")
@click.option("--timeout", metavar="30m", help="The longest that an agent or a command may run.")
@click.option("--sandbox/--no-sandbox", default=None, help="Confine the agent and your tests.")
@click.option("--permissions", type=click.Choice(["edit", "full"]), help="What the agent may run.")
@click.option("--allow", multiple=True, metavar="CMD", help="One more command that it may run.")
@every_option
@cron_option
def command(backlog: Path | None, every: str | None, cron: str | None, **flags: object) -> None:
    """Set this repository up to build BACKLOG. Safe to run again.

    BACKLOG is a Markdown file, or a folder of them.
    """
    refuse_inside_firing()
    if flags["agent"] and flags["agent_command"]:
        raise SprintError("--agent and --agent-command both say who builds; give one")
    chosen_expression(every, cron)
    project = Project.find(Path.cwd())
    flags |= {"every": every, "cron": cron}
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    if "sandbox" not in given and _wants_sandbox(project):
        given["sandbox"] = True
    scheduled = _scheduled_backlog(project)
    written = initialise.set_up(project, backlog, given)
    known_projects.remember(project.home)
    output.say(f"Wrote {' and '.join(written)}.\n" if written else "Already set up.\n")
    if scheduled not in ("", now := project.last_settings.backlog):
        output.warn(
            f"the schedule now builds {now} and no longer {scheduled}; "
            "to build both, put them in one folder and name that"
        )
    if _awaits_push(project):
        return
    view = read_view_of_any_size(project)
    _show_backlog(view)
    _show_settings(project, view)
    if view.backlog.items and (every or cron or _wants_schedule(project, view)):
        start_schedule(project, every, cron)
        return
    if every or cron:
        output.warn("nothing is scheduled, since there is no item; `sprint start` does that later")
    fill = [
        ("sprint plan GOAL", "has the agent write the items"),
        ("sprint import SOURCE", "takes them from a prd.json, a tasks.json or `github`"),
        (f"edit {view.settings.backlog}", "to write them yourself"),
    ]
    is_untracked = not project.git.resolve(f"{view.branch.ref}:{config.FILE_NAME}")
    verb = "commit and push" if view.branch.remote else "commit"
    commit = [(f"{verb} {config.FILE_NAME}", "so that every clone has it")] if is_untracked else []
    output.table(
        [
            *([] if view.backlog.items else fill),
            *commit,
            ("sprint fire --dry-run", "shows the first prompt"),
            ("sprint run", "builds the backlog now"),
            ("sprint start", "has cron build it while you are away"),
        ]
    )


def _scheduled_backlog(project: Project) -> str:
    is_scheduled = project.has_state and project.state.scheduling.get().schedule
    return project.last_settings.backlog if is_scheduled else ""


def _awaits_push(project: Project) -> bool:
    sharing.sync_briefly(project)
    if trouble := project.state.remote.get().unreachable:
        output.warn(trouble)
    branch = project.branch()
    backlog = project.settings(branch).backlog
    if is_missing := bool(branch.remote) and project.read(branch, backlog) is None:
        output.say(f"Commit {backlog} and {config.FILE_NAME}, and push them to {branch.label}.")
    return is_missing


def _show_backlog(view: View) -> None:
    items = listing.items(view.backlog)
    to_show = [item for item in items if item.state != ItemState.DONE]
    list_command.show(to_show[:_ITEMS_SHOWN], items)
    more = "; `sprint list` shows them all" if len(to_show) > _ITEMS_SHOWN else ""
    tally = listing.tally(listing.count_states(items)) or "no item yet"
    output.say(f"{view.settings.backlog}: {tally}{more}\n")
    for warning in view.backlog.warnings:
        output.warn(warning)


def _show_settings(project: Project, view: View) -> None:
    settings, branch = view.settings, view.branch
    profile = settings.profiles[settings.default_agent]
    elsewhere = ", which is not checked out: run `sprint init` after editing sprint.toml"
    rows = [
        ("lands on", branch.label + ("" if branch.checkout or branch.remote else elsewhere)),
        ("agent", profile.command or settings.default_agent),
        ("it may", _powers(settings)),
        ("sandbox", _sandbox(settings)),
        ("setup", settings.setup),
        ("verify", settings.verify),
    ]
    if settings.order == "free" and detect.has_phases(view.backlog):
        rows.append(
            ("tip", 'this plan has phases; order = "sections" finishes each before the next')
        )
    output.table(row for row in rows if row[1])
    if problem := sandbox_problem(project, settings.sandbox):
        output.warn(problem)
    if not settings.verify:
        output.say(output.styled("NO GATE: no test command was found.", "bold red"))
        output.warn("any change lands, even a broken one; run `sprint init --verify CMD`")
    if program := agents.missing_program(settings.profiles[settings.default_agent]):
        output.warn(f"`{program}` is not on PATH; install it, or use --agent or --agent-command")
    output.say()


def _wants_sandbox(project: Project) -> bool:
    """Asked once, when the settings are first written, and only where the sandbox works."""
    is_new = not (project.root / config.FILE_NAME).exists() and project.git.resolve("HEAD")
    if not (is_new and at_terminal()) or sandbox_problem(project, Sandbox()):
        return False
    output.say("In a sandbox the agent may run any command, but can write only to its workspace")
    output.say("and cannot read your SSH, cloud or browser logins.")
    return click.confirm("Use the sandbox?", default=True)


def _sandbox(settings: Settings) -> str:
    if not settings.sandbox.enabled:
        return "off, so the agent and your tests run as you; `sprint init --sandbox` turns it on"
    return " ".join(settings.sandbox.command) or "on: only the workspace and caches can be written"


def _powers(settings: Settings) -> str:
    if settings.permissions == "full":
        return "run any command"
    allow = "".join(f", `{entry}`" for entry in settings.allow)
    agent = agents.describe(settings.profiles[settings.default_agent])
    return agent.default_permissions.format(allow=allow)


def _wants_schedule(project: Project, view: View) -> bool:
    if (
        project.state.scheduling.get().schedule
        or not view.backlog.in_state(ItemState.OPEN)
        or not at_terminal()
    ):
        return False
    if agents.missing_program(view.settings.profiles[view.settings.default_agent]):
        return False
    when = view.settings.cron or f"every {view.settings.every or '5m'}"
    return click.confirm(f"Schedule it now ({when}, until ALL CLEAR)?", default=False)

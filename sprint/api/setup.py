"""Setting a repository up, and describing the result."""

from pathlib import Path
from typing import NamedTuple

from sprint import agents
from sprint.api.handle import Handle
from sprint.branch.view import read_view_of_any_size
from sprint.doctor.checks import sandbox_problem
from sprint.report import listing
from sprint.results import ItemResult
from sprint.settings import config
from sprint.settings.schema import Sandbox, Settings
from sprint.setup import detect, example, initialise
from sprint.store import known_projects
from sprint.store.project import Branch, Project


class SetUp(NamedTuple):
    written: list[str]
    warning: str


class ProjectDescription(NamedTuple):
    settings: Settings
    branch: Branch
    items: list[ItemResult]
    warnings: list[str]  # about the backlog's text
    has_phases: bool
    default_permissions: str  # the agent's, with `{allow}` where further commands go
    missing_program: str
    sandbox_problem: str
    are_settings_committed: bool


def find(directory: Path) -> Handle:
    """Return the repository that holds this folder, whether it is set up or not."""
    return Handle(Project.find(directory))


def can_offer_sandbox(handle: Handle) -> bool:
    """Whether the settings are yet to be written, and the sandbox works here."""
    project = handle._project
    is_new = not (project.root / config.FILE_NAME).exists() and bool(project.git.resolve("HEAD"))
    return is_new and not sandbox_problem(project, Sandbox())


def set_up(handle: Handle, backlog: Path | None, given: dict[str, object]) -> SetUp:
    project, scheduled = handle._project, ""
    if project.has_state and handle.is_scheduled:
        scheduled = project.last_settings.backlog
    written = initialise.set_up(project, backlog, given)
    known_projects.remember(project.home)
    if scheduled in ("", now := project.last_settings.backlog):
        return SetUp(written, "")
    advice = "to build both, put them in one folder and name that"
    return SetUp(written, f"the schedule now builds {now} and no longer {scheduled}; {advice}")


def set_up_example(folder: Path, agent: str | None) -> Handle:
    return Handle(example.create(folder, agent))


def remote_trouble(handle: Handle) -> str:
    return handle._project.state.remote.get().unreachable


def awaited_push(handle: Handle) -> str:
    """Say what to push, if the remote has no backlog yet."""
    project = handle._project
    branch = project.branch()
    backlog = project.settings(branch).backlog
    if branch.remote and project.read(branch, backlog) is None:
        return f"Commit {backlog} and {config.FILE_NAME}, and push them to {branch.label}."
    return ""


def describe(handle: Handle) -> ProjectDescription:
    project = handle._project
    view = read_view_of_any_size(project)
    profile = view.settings.profiles[view.settings.default_agent]
    return ProjectDescription(
        settings=view.settings,
        branch=view.branch,
        items=listing.items(view.backlog),
        warnings=view.backlog.warnings,
        has_phases=detect.has_phases(view.backlog),
        default_permissions=agents.describe(profile).default_permissions,
        missing_program=agents.missing_program(profile),
        sandbox_problem=sandbox_problem(project, view.settings.sandbox),
        are_settings_committed=bool(project.git.resolve(f"{view.branch.ref}:{config.FILE_NAME}")),
    )

"""Setting a repository up, and describing the result."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sprint import agents
from sprint.api.firing import Controls, keeping_house
from sprint.api.handle import Handle
from sprint.backlog.model import Backlog
from sprint.backlog.reader import NoBoxes
from sprint.branch.view import View, read_file, read_view_of_any_size, read_view_without_backlog
from sprint.doctor.checks import missing_for_gate, sandbox_problem
from sprint.report import listing
from sprint.results import FiringRecord, ItemResult
from sprint.settings import config
from sprint.settings.schema import Sandbox, Settings
from sprint.setup import detect, example, first_gate, initialise, network, proposal, remote_branch
from sprint.setup.first_gate import GateTrial as GateTrial
from sprint.store import known_projects
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.git import literal
from sprint.tasks.gate_proposal import ProposedGate as ProposedGate


class SetUp(NamedTuple):
    written: list[str]
    warning: str


class ProjectDescription(NamedTuple):
    settings: Settings
    branch: Branch
    items: list[ItemResult]
    warnings: list[str]  # about the backlog's text
    plan_from: Path | None  # the backlog's file, if it has text and no item
    has_phases: bool
    default_permissions: str  # the agent's, with `{allow}` where further commands go
    missing_program: str  # the agent's
    installed_agent: str  # the first built-in one that is on PATH
    missing_for_gate: str  # a program, as far as can be told without running the gate
    sandbox_problem: str
    uncommitted: list[Path]  # of the settings and the backlog


def find(directory: Path) -> Handle:
    """Return the repository that holds this folder, whether it is set up or not."""
    return Handle(StoredSprint.find(directory))


def is_new(handle: Handle) -> bool:
    """Whether the settings are yet to be written."""
    return not (handle._sprint.repo.root / config.FILE_NAME).exists()


def can_offer_sandbox(handle: Handle) -> bool:
    """Whether the settings are yet to be written, and the sandbox works here."""
    sprint = handle._sprint
    has_commit = bool(sprint.git.resolve("HEAD"))
    return is_new(handle) and has_commit and not sandbox_problem(sprint, Sandbox())


def set_up(handle: Handle, backlog: Path | None, given: dict[str, object]) -> SetUp:
    sprint, scheduled = handle._sprint, ""
    if sprint.repo.has_state and handle.is_scheduled:
        scheduled = sprint.repo.last_settings.backlog
    written = initialise.set_up(sprint, backlog, given)
    known_projects.remember(sprint.repo.home)
    if scheduled in ("", now := sprint.repo.last_settings.backlog):
        return SetUp(written, "")
    advice = "to build both, put them in one folder and name that"
    return SetUp(written, f"the schedule now builds {now} and no longer {scheduled}; {advice}")


def has_linters(handle: Handle, here: Path) -> bool:
    return bool(detect.configured_linters(handle._sprint.repo.root, here))


def try_first_gate(handle: Handle, here: Path) -> GateTrial:
    """Try the gate that was detected, and add the linters that pass to its `verify`."""
    return first_gate.try_and_add_linters(handle._sprint, here)


def only_builds(handle: Handle, here: Path) -> bool:
    """Whether the manifests show a build and no test."""
    return detect.only_builds(handle._sprint.repo.root, here)


def chosen_settings(handle: Handle) -> Settings:
    """Return the settings as `set_up` left them, whether the branch has them yet or not."""
    return handle._sprint.repo.last_settings


def has_agent(handle: Handle) -> bool:
    settings = chosen_settings(handle)
    return not agents.missing_program(settings.profiles[settings.default_agent])


def propose_gate(handle: Handle, controls: Controls) -> tuple[FiringRecord, ProposedGate | None]:
    """Have the agent propose `setup` and `verify`. Nothing is run with them or saved."""
    with keeping_house(handle, controls) as controls:
        return proposal.ask(handle._sprint, controls)


def adopt_gate(handle: Handle, gate: ProposedGate) -> str:
    """Run the commands in a workspace, and save them if they pass. Otherwise returns why not."""
    return proposal.adopt(handle._sprint, gate)


def close_network(handle: Handle) -> None:
    """Turn the sandbox on, and list the hosts that `setup` uses."""
    network.close(handle._sprint)


def set_up_example(folder: Path, agent: str | None) -> Handle:
    return Handle(example.create(folder, agent))


def awaited_push(handle: Handle) -> str:
    """Say what to run, if the remote lacks the branch, its backlog or its settings."""
    return remote_branch.awaited_push(handle._sprint)


def describe(handle: Handle, *, is_pushed: bool = True) -> ProjectDescription:
    """Until the backlog and the settings are pushed, those of the checkout are described."""
    sprint = handle._sprint
    view = read_view_of_any_size(sprint) if is_pushed else _view_of_checkout(sprint)
    file = _backlog_file(sprint, view.settings)
    has_text = file.is_file() and file.stat().st_size > 0 and not initialise.is_starter(file)
    profile = view.settings.profiles[view.settings.default_agent]
    has_own_programs = view.settings.sandbox.enabled and view.settings.sandbox.command
    return ProjectDescription(
        settings=view.settings,
        branch=view.branch,
        items=listing.items(view.backlog),
        warnings=view.backlog.warnings,
        plan_from=file if has_text and not view.backlog.items else None,
        has_phases=detect.has_phases(view.backlog),
        default_permissions=agents.describe(profile).default_permissions,
        missing_program=agents.missing_program(profile),
        installed_agent=agents.first_installed(),
        missing_for_gate="" if has_own_programs else missing_for_gate(sprint.repo, view.settings),
        sandbox_problem=sandbox_problem(sprint, view.settings.sandbox),
        uncommitted=_uncommitted(sprint, [config.FILE_NAME, view.settings.backlog]),
    )


def _uncommitted(sprint: StoredSprint, names: list[str]) -> list[Path]:
    status = ("--no-optional-locks", "status", "--porcelain", "--untracked-files=normal", "--")
    return [sprint.repo.root / x for x in names if sprint.git.run(*status, literal(x)).text]


def _view_of_checkout(sprint: StoredSprint) -> View:
    view = read_view_without_backlog(sprint, sprint.repo.last_settings)
    file, backlog = _backlog_file(sprint, view.settings), Backlog()
    with ignoring("it has no item yet", NoBoxes):
        backlog = read_file(file, view.rules) if file.exists() else backlog
    return replace(view, backlog=backlog)


def _backlog_file(sprint: StoredSprint, settings: Settings) -> Path:
    return sprint.repo.root / files.expand_home(settings.backlog)

import click
import msgspec

from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.cli.progress import duration
from sprint.clock import moment
from sprint.errors import SprintError
from sprint.firing import budget
from sprint.firing.context import logs_of
from sprint.firing.settle import work_ref
from sprint.firing.workers import live_claims
from sprint.project import Project
from sprint.records import FiringRecord, Spend
from sprint.text import one_line

_PUBLIC = (
    "id",
    "item",
    "item_id",
    "outcome",
    "reason",
    "attempt",
    "agent",
    "worker",
    "started",
    "finished",
    "commit",
    "usd",
    "tokens",
    "summary",
    "flags",
)


@click.command("log")
@click.argument("firing_id", metavar="[ID]", required=False, type=click.IntRange(1, 10**15))
@json_option
def command(firing_id: int | None, as_json: bool) -> None:
    """List every firing and its outcome, or show one."""
    project = open_project()
    records = _firings(project)
    if firing_id and not (records := [record for record in records if record.id == firing_id]):
        raise SprintError(f"there is no record of firing {firing_id}; `sprint log` lists them")
    if as_json:
        print_json(firings=[_as_json(project, record) for record in records])
    elif firing_id:
        _show_one(project, records[0])
    elif records:
        output.table(map(_row, records), ("id", "started", "took", "outcome", "item"))
    else:
        output.say("No firings yet; `sprint fire` makes the first.")


def _firings(project: Project) -> list[FiringRecord]:
    """A firing whose runner has died shows as crashed, even before another has recovered it."""
    with project.lock():
        live, records = {claim.firing for claim in live_claims(project)}, project.state.firings()
    dead = {"outcome": "crashed", "reason": "the runner died; the next firing recovers its work"}
    return [
        msgspec.structs.replace(r, **dead) if r.outcome == "running" and r.id not in live else r
        for r in records
    ]


def _as_json(project: Project, record: FiringRecord) -> dict[str, object]:
    fields = {name: getattr(record, name) for name in _PUBLIC}
    return fields | {"work": _kept_work(record), "logs": str(logs_of(project, record.id))}


def _kept_work(record: FiringRecord) -> str:
    return (
        work_ref(record.id) if record.work and record.outcome not in ("landed", "running") else ""
    )


def _row(record: FiringRecord) -> tuple[output.Cell, ...]:
    text = output.styled(record.item)
    text.append(output.styled(record.reason and f": {one_line(record.reason, 200)}", "dim"))
    text.append(output.styled("".join(f"  [look: {flag}]" for flag in record.flags), "yellow"))
    return (
        str(record.id),
        moment(record.started),
        duration(record),
        output.state(record.outcome),
        text,
    )


def _show_one(project: Project, record: FiringRecord) -> None:
    logs = logs_of(project, record.id)
    facts: list[tuple[str, output.Cell]] = [
        ("firing", f"{record.id}, attempt {record.attempt}, by {record.agent}"),
        ("item", record.item),
        ("outcome", output.state(record.outcome)),
        ("reason", record.reason),
        *(("look", flag) for flag in record.flags),
        *(("denied", call) for call in record.denials),
        ("started", moment(record.started)),
        ("took", duration(record)),
        ("cost", budget.describe(Spend(record.usd, record.tokens, 1, 0)) if record.called else ""),
        ("summary", one_line(record.summary)),
        ("change", (change := record.commit[:12] or _kept_work(record)) and f"git show {change}"),
        ("logs", str(logs) if logs.exists() else ""),
    ]
    output.table((name, value) for name, value in facts if value)
    if record.output:
        output.say("\n", record.output)

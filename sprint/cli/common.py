"""Options and guards that several commands share."""

import json
import sys
from collections.abc import Callable

import click
import msgspec

from sprint.api.handle import refuse_inside_firing
from sprint.schedule import expression
from sprint.system.errors import SprintError

INTERRUPTED = 130

_DEFAULT_INTERVAL = "5m"

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class NotForAgents(click.Command):
    """A command that is refused inside a firing."""

    def invoke(self, ctx: click.Context) -> object:
        refuse_inside_firing()
        return super().invoke(ctx)


def schedule_options(command: Callable[..., object]) -> Callable[..., object]:
    every = click.option("--every", metavar="5m", help="Fire at this interval.")
    cron = click.option("--cron", metavar="EXPR", help="Fire on this cron expression.")
    return every(cron(command))


def chosen_expression(every: str | None, cron: str | None) -> expression.Expression:
    if every and cron:
        raise SprintError("--every and --cron both say when to fire; give one")
    return expression.parse(cron) if cron else expression.every(every or _DEFAULT_INTERVAL)[0]


def print_json(result: msgspec.Struct | None = None, /, **fields: object) -> None:
    """Print one object, with the result's fields and then the given ones."""
    own = msgspec.structs.asdict(result) if result else {}
    click.echo(json.dumps(msgspec.to_builtins(own | fields), indent=2))


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()

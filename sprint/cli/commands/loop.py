import re
from typing import Any

import click

from sprint.api import loops
from sprint.api.handle import open_here, refuse_inside_firing
from sprint.cli.commands import cron
from sprint.cli.loop_options import loop_options, register
from sprint.settings.loop_spec import SELF_PACED
from sprint.system.clock import SPOKEN_DURATION, short_duration
from sprint.system.errors import SprintError

_FIELD = r"[\d*][\w*/,-]*"
_NAMED_FIELD = rf"(?:{_FIELD}|[a-z]{{3}}(?:[,-][a-z]{{3}})*)"
_CRON = re.compile(rf"(@[a-z]+|(?:{_FIELD}\s+){{3}}{_NAMED_FIELD}\s+{_NAMED_FIELD})(?:\s+|$)", re.I)
_INTERVAL = rf"(?P<length>{SPOKEN_DURATION})"
_EVERY = rf"every (?:{_INTERVAL}|(?P<unit>minute|hour|day|week))"
_INTERVALS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"^{_EVERY}(?:\s+|$)", rf"^(?=\d){_INTERVAL}(?:\s+|$)", rf",?\s+{_EVERY}\.?$")
]


@click.command("loop")
@click.argument("words", metavar="[WHEN] [PROMPT]", nargs=-1)
@loop_options
@click.pass_context
def command(context: click.Context, /, words: tuple[str, ...], **options: Any) -> None:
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
            context.invoke(cron.list_loops, as_json=options["as_json"])
        case ["stop" | "cancel" | "delete", *name] if len(name) < 2 or _is_a_loop(" ".join(name)):
            refuse_inside_firing()
            context.invoke(cron.delete, loop=" ".join(name) or _only_loop())
        case _:
            register(**_when_and_what(" ".join(words).strip()), **options)


def _when_and_what(text: str) -> dict[str, Any]:
    if (found := _CRON.match(text)) and not re.match(r"@(?!\w+ly\b|midnight|reboot)", text):
        return {"cron": found[1], "prompt": text[found.end() :]}
    if (fields := re.match(rf"(?:{_FIELD}(?:\s+|$)){{3,}}", text)) and "*" in fields[0]:
        raise SprintError(
            f"{fields[0].strip()!r} is not a cron expression; quote all five fields: '0 9 * * *'"
        )
    for pattern in _INTERVALS:
        if found := pattern.search(text):
            every = short_duration(found["length"] or f"1 {found['unit']}")
            return {"every": every, "prompt": text[: found.start()] + text[found.end() :]}
    return {"every": SELF_PACED, "prompt": text}


def _names() -> list[str]:
    return [each.loop.spec.name for each in loops.live(open_here(or_personal=True))]


def _is_a_loop(name: str) -> bool:
    return name in _names()


def _only_loop() -> str:
    if len(names := _names()) != 1:
        advice = "name one, as `sprint loop list` shows them, or run `sprint stop --all`"
        raise SprintError(
            f"there are {len(names)} loops; {advice}" if names else "no loop is running"
        )
    return names[0]

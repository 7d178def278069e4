import re
from typing import Any

import click

from sprint.cli.loop_options import loop_options, register
from sprint.settings.loop_spec import SELF_PACED

_UNITS = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?"
_INTERVAL = re.compile(rf"(?:every )?(\d+(?:\.\d+)?) ?({_UNITS})(?:\s+|$)", re.IGNORECASE)


@click.command("loop")
@click.argument("words", metavar="[INTERVAL] [PROMPT]", nargs=-1)
@loop_options
def command(words: tuple[str, ...], **options: Any) -> None:
    """Repeat a prompt, at an interval or at the agent's own pace.

    \b
    sprint loop 5m check the deploy   every five minutes
    sprint loop watch the build       the agent says when to wake it
    sprint loop                       the same, with loop.md as the prompt

    This registers the loop and returns. Without an end condition, the loop expires after 7 days.
    """
    text = " ".join(words).strip()
    if found := _INTERVAL.match(text):
        register(every=found[1] + found[2][0].lower(), prompt=text[found.end() :], **options)
    else:
        register(every=SELF_PACED, prompt=text, **options)

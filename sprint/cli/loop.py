import re
from typing import Any

import click

from sprint.cli.loop_options import loop_options, register
from sprint.manifest import SELF_PACED


@click.command("loop")
@click.argument("words", metavar="[INTERVAL] [PROMPT]", nargs=-1)
@loop_options
def command(words: tuple[str, ...], **options: Any) -> None:
    """Repeat a prompt, at an interval or at the agent's own pace.

    \b
    sprint loop 5m check the deploy   every five minutes
    sprint loop watch the build       the agent says when to wake it
    sprint loop                       the same, with loop.md as the prompt

    It registers the loop and returns. The loop expires after 7 days, unless told otherwise.
    """
    is_timed = words and re.fullmatch(r"[\d.]+[a-z]{0,4}", words[0]) and not words[0].isdigit()
    every, prompt = (words[0], words[1:]) if is_timed else (SELF_PACED, words)
    register(every=every, prompt=" ".join(prompt).strip(), **options)

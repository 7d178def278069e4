import click

from sprint.api import inbox
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.cli.common import json_option, print_json
from sprint.system.clock import format_time
from sprint.system.text import count


@click.command("inbox")
@click.option("--all", "show_read", is_flag=True, help="Show messages that were read, too.")
@json_option
def command(show_read: bool, as_json: bool) -> None:
    """Read what the sprint has to tell you.

    Showing messages marks them as read. --json prints all of them and marks none.
    """
    messages = inbox.check(open_here(or_personal=True), mark_read=not as_json)
    if as_json:
        print_json(messages=messages)
    elif shown := [message for message in messages if show_read or not message.read]:
        output.table((format_time(m.time), output.state(m.kind), m.text) for m in shown)
    elif messages:
        output.say(
            f"Nothing new; `sprint inbox --all` shows {count(len(messages), 'read message')}."
        )
    else:
        output.say("No messages.")

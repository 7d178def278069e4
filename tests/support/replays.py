"""Stand-ins for the agents' CLIs, which print what the real ones printed."""

import json
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "agents/samples"


def replay(repo, sample, status=0, first="true", then="true", program="claude"):
    script = f'printf "%s\\n" "$@" > "$HOME/argv"; {first}; cat "{sample}"; {then}; exit {status}'
    repo.set_agent(script, f"bin/{program}")


def events_of(name):
    return [json.loads(line) for line in (SAMPLES / f"{name}.jsonl").read_text().splitlines()]


def as_lines(events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


def edited(repo, events, name="events"):
    """A sample file that holds these events."""
    (file := repo.home / name).write_text(as_lines(events))
    return file

"""Finding the writes that a sandbox refused, in the output of the commands that it ran."""

import itertools
import re

from sprint.system.patterns import regex

_NEARBY = 400  # characters on each side of the error
_PATH = regex(r"""(?<![\w./])/[^\s'"`‘’:,\\]+""")  # noqa: RUF001
_SHOWN = 3


def find(output: bytes, error_pattern: str) -> list[str]:
    """For each such error, the path that is named nearest to it on its line."""
    text, found = output.decode(errors="replace"), []
    for error in itertools.islice(re.finditer(error_pattern, text, re.IGNORECASE), 20):
        before = re.split(r"\n|\\n", text[max(error.start() - _NEARBY, 0) : error.start()])[-1]
        after = re.split(r"\n|\\n", text[error.end() : error.end() + _NEARBY])[0]
        programs = ("/bin/", "/usr/bin/")  # a shell names itself before the error
        earlier = [path for path in _PATH.findall(before) if not path.startswith(programs)]
        found += _PATH.findall(after)[:1] or earlier[-1:]
    return found


def advice_on_hosts(refused: list[str]) -> str:
    if not refused:
        return ""
    named = ", ".join(f'"{entry}"' for entry in refused[:_SHOWN])
    return f"; the sandbox refused a host, so add this under [sandbox]: `network = [{named}]`"


def advice(refused: list[str]) -> str:
    if not refused:
        return ""
    named = ", ".join([*dict.fromkeys(refused)][:_SHOWN])
    return f"; the sandbox refused a write to {named}, which `sandbox.write` can open"

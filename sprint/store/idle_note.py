"""A note that there is nothing to do, so that an idle firing can leave before its imports.

It names the files that the answer came from, and whoever takes the project's lock deletes it. So
while it is there and those files are the same, the answer is too.
"""

import json
import time
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from sprint import __version__

_NAME = "at-rest.json"


def write(directory: Path, evidence: Mapping[Path, bytes], until: float | None) -> None:
    digests = {str(file): sha256(data).hexdigest() for file, data in evidence.items()}
    (directory / _NAME).write_text(json.dumps([__version__, str(directory), until, digests]))


def delete(directory: Path) -> None:
    (directory / _NAME).unlink(missing_ok=True)


def is_valid(checkout: Path) -> bool:
    """False in any doubt, which only means that the firing looks for itself."""
    directory = checkout / ".git" / "sprint"
    try:
        version, place, until, digests = json.loads((directory / _NAME).read_bytes())
        return (
            (version, place) == (__version__, str(directory.resolve()))
            and (until is None or time.time() < until)
            and all(sha256(Path(f).read_bytes()).hexdigest() == d for f, d in digests.items())
        )
    except (OSError, ValueError):
        return False

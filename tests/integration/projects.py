"""Projects whose items the mock model can build."""

from tests.integration.machine import Checkout
from tests.support.repo import BUILD, report

BUILD_COMMAND = "sh build.sh"
SUMMARY = "Written by the build script."
VERIFY = 'test -s "$SPRINT_ITEM.txt"'


def buildable(machine, *items, path="project", script=BUILD):
    """Each item has the mock ask for `BUILD_COMMAND`, which runs the script and reports."""
    files = {
        "backlog.md": "".join(f"- [ ] {item}\n  - RUN: {BUILD_COMMAND}\n" for item in items),
        "build.sh": f"set -e\n{script}\n{report(status='done', summary=SUMMARY)}\n",
    }
    return Checkout(machine, path, files)

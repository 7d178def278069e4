"""The command line. Each command is a thin module, imported only when it is called."""

import sys


def main() -> None:
    from sprint.cli.app import run

    sys.exit(run(sys.argv[1:]))

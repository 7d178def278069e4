"""The command line. Each command is a thin module, imported only when it is called."""

import gc
import sys


def main() -> None:
    from sprint.cli.app import run

    status = run(sys.argv[1:])
    gc.freeze()  # spares the collections at exit
    sys.exit(status)

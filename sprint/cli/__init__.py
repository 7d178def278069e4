"""The command line. It parses arguments, calls an operation of `api`, and prints."""

import gc
import sys


def main() -> None:
    from sprint.cli.app import run

    status = run(sys.argv[1:])
    gc.freeze()  # spares the collections at exit
    sys.exit(status)

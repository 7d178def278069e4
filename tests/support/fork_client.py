"""Stands in for `python -m MODULE`, and has the fork server run the command.

The arguments are the server's address, the module and its arguments. The command has a session of
its own. Signals are passed on, and this ends as the command does.
"""

import json
import os
import signal
import socket
import sys


def request(address, streams, **command):
    """Ask for a command. Returns the channel that brings its pid, and then its exit status."""
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(address)
    socket.send_fds(channel, [b"."], streams)
    channel.sendall(f"{json.dumps(command)}\n".encode())
    return channel


def read_number(channel):
    with channel.makefile("rb", buffering=0) as lines:
        return int(lines.readline())


def main():
    address, module, *arguments = sys.argv[1:]
    surroundings = {"cwd": os.getcwd(), "env": dict(os.environ)}  # noqa: PTH109 (pathlib is slow)
    command = {"module": module, "arguments": arguments, "detached": True}
    channel = request(address, [0, 1, 2], **command, **surroundings)
    pid = read_number(channel)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: os.kill(pid, number))
    status = read_number(channel)
    os._exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main()

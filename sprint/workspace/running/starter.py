"""Starts what a command needs beside it, and then becomes that command.

It runs where the command does, inside any sandbox, as `python -c SOURCE PLAN COMMAND...`. So it
uses only the standard library. `launch.py` writes the plan, which is JSON. All that this leaves
running ends with the command.
"""

import json
import os
import signal
import socket
import sys
import threading
import time

_POLL = 0.05


def relay(one: socket.socket, other: socket.socket) -> None:
    """Copy both ways, until both sides have finished."""
    back = threading.Thread(target=_copy, args=(other, one), daemon=True)
    back.start()
    _copy(one, other)
    back.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    try:
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
    except OSError:
        _hang_up(source)
        _hang_up(target)


def _hang_up(connection: socket.socket) -> None:
    try:
        connection.shutdown(socket.SHUT_RDWR)
    except OSError:
        return  # the other side was first


def _forward(listener: socket.socket, proxy: str, target: str) -> None:
    while True:
        client = listener.accept()[0]
        threading.Thread(target=_join, args=(client, proxy, target), daemon=True).start()


def _join(client: socket.socket, proxy: str, target: str) -> None:
    """Join the client to the proxy itself, or through that to a server outside."""
    with client, socket.socket(socket.AF_UNIX) as outside:
        outside.connect(proxy)
        if not target or _open_tunnel(outside, target):
            relay(client, outside)


def _open_tunnel(proxy: socket.socket, target: str) -> bool:
    proxy.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
    answer = b""
    while not answer.endswith(b"\r\n\r\n") and (byte := proxy.recv(1)):
        answer += byte
    return answer.split()[1:2] == [b"200"]


def _start_service(service: dict[str, str], folder: str, wait: float) -> str:
    """Returns why it is not ready, or nothing if it is."""
    import subprocess  # slow, and most commands have no service

    env, deadline = os.environ | {"PORT": service["port"]}, time.monotonic() + wait
    with open(f"{folder}/{service['name']}.log", "ab") as log:  # noqa: PTH123
        server = subprocess.Popen(service["command"], shell=True, env=env, stdout=log, stderr=log)
        probe = None
        while not server.poll() and time.monotonic() < deadline:
            if not service["ready"]:
                if _is_listening(service):
                    return ""
            elif probe and probe.poll() == 0:
                return ""
            elif not probe or probe.returncode:
                probe = subprocess.Popen(service["ready"], shell=True, env=env)
            time.sleep(_POLL)
    return f"exited {server.returncode}" if server.returncode else f"was not ready in {wait:.0f}s"


def _is_listening(service: dict[str, str]) -> bool:
    """True also for a service that makes no use of its port."""
    with socket.socket() as probe:
        is_open = not probe.connect_ex(("127.0.0.1", int(service["port"])))
    return is_open or "PORT" not in service["command"]


def _run_beside(plan_text: str, report: int) -> None:
    """Start the forwarders and the services, and write an exit status to `report`: 0 to go on."""
    plan = json.loads(plan_text)
    for address, port, target in plan["forwards"]:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, port), family=family, backlog=256)
        threading.Thread(target=_forward, args=(listener, plan["proxy"], target)).start()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    for service in plan["services"]:
        if problem := _start_service(service, plan["folder"], plan["wait"]):
            with open(f"{plan['folder']}/failure", "w") as file:  # noqa: PTH123
                file.write(f"{service['name']} {problem}")
            os.write(report, bytes([plan["status_if_not_ready"]]))
            return
    os.write(report, bytes([0]))


def main(plan_text: str, *command: str) -> None:
    heard, report = os.pipe()
    if not (child := os.fork()):
        if not os.fork():  # twice, so that the command has no child that it did not start
            try:
                _run_beside(plan_text, report)
            finally:
                os.close(report)
            return
        os._exit(0)
    os.close(report)
    os.waitpid(child, 0)
    if status := (os.read(heard, 1) or bytes([1]))[0]:
        sys.exit(status)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *command])


if __name__ == "__main__":
    main(*sys.argv[1:])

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
_TIME_TO_FAIL = 0.5  # seconds, for a service that gives no sign of being ready
_MAX_SAID = 100_000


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


def _start_service(service: dict[str, str], folder: str, deadline: float) -> str:
    """Returns why it is not ready, or nothing if it is."""
    import subprocess  # slow, and most commands have no service

    env, stem = os.environ | {"PORT": service["port"]}, f"{folder}/{service['name']}"
    with open(f"{stem}.log", "ab") as log:  # noqa: PTH123
        server = subprocess.Popen(service["command"], shell=True, env=env, stdout=log, stderr=log)
    started, said = time.monotonic(), ""
    while not server.poll() and time.monotonic() < deadline:  # one that exits 0 has a daemon
        if service["ready"]:
            is_ready, words = _ask(service["ready"], env, f"{stem}.ready", deadline)
            said = words or said
        elif service["opens_port"]:
            is_ready = _is_open(int(service["port"]))
        else:
            is_ready = time.monotonic() - started > _TIME_TO_FAIL
        if is_ready and not server.poll():
            return ""
        time.sleep(_POLL)
    if server.returncode:
        return f"exited {server.returncode}"
    return f"was not ready in time (`ready` said: {said})" if said else "was not ready in time"


def _ask(ready: str, env: dict[str, str], file: str, deadline: float) -> tuple[bool, str]:
    """Whether the `ready` command passes, and the last line that it printed."""
    import subprocess

    with open(file, "w+", errors="replace") as output:  # noqa: PTH123
        probe = subprocess.Popen(ready, shell=True, env=env, stdout=output, stderr=output)
        while probe.poll() is None and time.monotonic() < deadline:
            time.sleep(_POLL / 10)
        output.seek(0)
        return probe.returncode == 0, output.read(_MAX_SAID).strip().rpartition("\n")[2]


def _is_open(port: int) -> bool:
    """On either loopback address, since a server on `localhost` may take just one."""
    for address in ("127.0.0.1", "::1"):
        try:
            socket.create_connection((address, port), 1).close()
        except OSError:
            continue
        return True
    return False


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
    status = 0
    if plan["services"] and not _start_services(plan["services"], plan["folder"], plan["wait"]):
        status = plan["status_if_not_ready"]
    # An agent that ends a server by its name also hits this process, whose arguments have that
    # name. The forwarders must outlive that, and they end with their sandbox.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that an ended service leaves no zombie
    os.write(report, bytes([status]))


def _start_services(services: list[dict[str, str]], folder: str, wait: float) -> bool:
    """Whether all are ready. Then, or at the first that is not, the file `failure` is written."""
    deadline, failure = time.monotonic() + wait, ""
    for service in services:
        if problem := _start_service(service, folder, deadline):
            failure = f"{service['name']} {problem}"
            break
    with open(f"{folder}/failure", "w", errors="replace") as file:  # noqa: PTH123
        file.write(failure)
    return not failure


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
    answer = os.read(heard, 1)  # nothing, if the helper crashed
    if status := answer[0] if answer else 1:
        sys.exit(status)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *command])


if __name__ == "__main__":
    main(*sys.argv[1:])

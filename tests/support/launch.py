"""Starts `python -m sprint`: from the fork server where that is the same, or else afresh."""

import atexit
import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.support import fork_client

SPRINT = [sys.executable, "-m", "sprint"]
SERVER = Path(__file__).with_name("fork_server.py")
CLIENT = [sys.executable, "-IS", fork_client.__file__]
SERVER_ENVIRONMENT = {"LANG": "C.UTF-8"}
READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_")  # how the names of these variables begin
# On macOS, a fork cannot use the system's libraries safely.
FORKS = sys.platform == "linux" and not os.environ.get("SPRINT_TEST_NO_FORK")


def start(arguments, cwd, env, *, detached=False):
    """Start a command. A detached one has a session of its own, and its stderr joins its stdout."""
    arguments = [str(argument) for argument in arguments]
    launch = Fork if can_fork(env) else start_afresh
    return launch(arguments, Path(cwd or ".").resolve(), env, detached)


def can_fork(env):
    """Whether the server's interpreter is set up as one with this environment would be."""
    read_at_start = {name: env[name] for name in env if name.startswith(READ_AT_START)}
    return FORKS and "SPRINT_TEST_NO_FORK" not in env and read_at_start == SERVER_ENVIRONMENT


def start_afresh(arguments, cwd, env, detached):
    return subprocess.Popen(
        [*SPRINT, *arguments],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if detached else subprocess.PIPE,
        text=True,
        start_new_session=detached,
        preexec_fn=heed_signals if detached else None,
    )


def heed_signals():
    """Let signals work as from a terminal, even where the tests run under `nohup` or with `&`."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def shell_command():
    """What a shell script runs in place of `python -P -m sprint`."""
    if not FORKS:
        return shlex.join([sys.executable, "-P", "-m", "sprint"])
    return shlex.join([*CLIENT, server(""), "sprint"])


def python_with(library):
    """The text of a script that does `python OPTIONS -m MODULE` with this library imported."""
    if not FORKS:
        return f'exec {shlex.quote(sys.executable)} "$@"'
    return f'shift 2; exec {shlex.join([*CLIENT, server("", library)])} "$@"'


@cache
def server(python_path, *libraries):
    """Start a fork server for the sprint on this path, or else the installed one.

    Returns its address, which is in a folder that no other user can enter.
    """
    folder = tempfile.mkdtemp(dir="/tmp")  # a socket's path must be short
    address = f"{folder}/socket"
    env = SERVER_ENVIRONMENT | {"PYTHONPATH": python_path}
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        number = listener.fileno()
        argv = [sys.executable, "-P", SERVER, str(number), *libraries]
        process = subprocess.Popen(argv, cwd="/", env=env, stdin=subprocess.PIPE, pass_fds=[number])
    atexit.register(shutil.rmtree, folder)
    atexit.register(process.communicate)
    return address


class Fork:
    """A command that the fork server has started, with the part of `Popen` that tests use."""

    def __init__(self, arguments, cwd, env, detached=False):
        self.args, self.returncode = [*SPRINT, *arguments], None
        self.stdout, out = text_pipe()
        self.stderr, err = (None, os.dup(out)) if detached else text_pipe()
        address = server(env.get("PYTHONPATH", ""))
        streams = [os.open(os.devnull, os.O_RDWR), out, err]
        command = {"module": "sprint", "arguments": arguments, "detached": detached}
        self._channel = fork_client.request(
            address, streams, **command, cwd=str(cwd), env=dict(env)
        )
        for stream in streams:
            os.close(stream)
        self.pid = fork_client.read_number(self._channel)

    def _has_ended(self, timeout):
        if self.returncode is None and select.select([self._channel], [], [], timeout)[0]:
            self.returncode = fork_client.read_number(self._channel)
            self._channel.close()
        return self.returncode is not None

    def poll(self):
        self._has_ended(0)
        return self.returncode

    def wait(self, timeout=None):
        if not self._has_ended(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        readers = ThreadPoolExecutor()
        texts = [readers.submit(read_all, stream) for stream in (self.stdout, self.stderr)]
        readers.shutdown(wait=False)
        self.wait(timeout)
        return tuple(text.result(timeout) for text in texts)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def text_pipe():
    """A pipe, as a text file to read and a descriptor to write to."""
    reading, writing = os.pipe()
    return os.fdopen(reading), writing


def read_all(stream):
    if stream is None:
        return None
    with stream:
        return stream.read()

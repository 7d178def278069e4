"""Imports sprint once, and forks a `python -m sprint` for each request.

The imports take longer than most commands. The arguments are the descriptor of a listening socket,
and any more libraries to import. A connection brings the command's three streams and a line of
JSON, and takes back two lines: the command's pid, and then its exit status. The server ends
with its stdin.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import sprint

# These need an extra, which is slow to import and would make every fork slower.
LEFT_OUT = (
    "sprint.__main__",
    "sprint.agents.acp.client",
    "sprint.cli.mcp_server",
    "sprint.cli.top_screen",
    "sprint.fleet.",
    "sprint.web.",
)
# Sprint imports these only where it uses them.
LIBRARIES = ("cron_descriptor", "croniter", "encodings.utf_8_sig", "jinja2", "pathspec", "yaml")
COMMON_PROMPTS = ("decisions.md", "item.md", "loop.md")
REAL_START = [sys.executable, "-P", "-m", "sprint"]
CLIENT = [sys.executable, "-IS", str(Path(__file__).with_name("fork_client.py"))]


def import_modules(*libraries):
    ours = [module.name for module in pkgutil.walk_packages(sprint.__path__, "sprint.")]
    for name in (*ours, *LIBRARIES, *libraries):
        if not name.startswith(LEFT_OUT):
            importlib.import_module(name)


def compile_templates():
    """Fill sprint's caches of its built-in templates, which take longer to compile than to use."""
    from sprint.report.page import render
    from sprint.system import files
    from sprint.tasks import compiling

    for name in COMMON_PROMPTS:
        compiling.compiled((files.bundled("prompts") / name).read_text())
    page = render.templates()
    for name in page.list_templates():
        page.get_template(name)


def compile_patterns():
    from sprint.system.patterns import regex

    modules = [module for name, module in sys.modules.items() if name.startswith("sprint.")]
    for value in (value for module in modules for value in vars(module).values()):
        if type(value) is type(regex("")):
            value.search(value.pattern)


def fill_library_caches():
    """Have the libraries compile what nearly every command needs, such as patterns and decoders."""
    import msgspec
    from markdown_it import MarkdownIt

    from sprint.settings import schema
    from sprint.store import records

    pkgutil.resolve_name("sprint")
    MarkdownIt("commonmark").parse("- [ ] a")
    for value in (*vars(records).values(), schema.Settings):
        if isinstance(value, type) and issubclass(value, msgspec.Struct):
            msgspec.json.Decoder(value)


def fill_caches():
    compile_templates()
    compile_patterns()
    fill_library_caches()


def serve():
    """Return a connection in a new process. Exit once the tests have ended."""
    with socket.socket(fileno=int(sys.argv[1])) as listener:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            channel, _ = listener.accept()
            if not os.fork():
                return channel
            channel.close()
            reap()
    os._exit(0)


def reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def close(descriptors):
    for descriptor in descriptors:
        os.close(descriptor)


def report_ending(child, channel):
    """Send the child's exit status and exit. Only its parent can learn that."""
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        channel.sendall(b"%d\n" % status)
    finally:
        os._exit(0)


def take_streams(streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    close(streams)
    sys.stdin = sys.__stdin__ = reopened(sys.stdin)
    sys.stdout = sys.__stdout__ = reopened(sys.stdout)
    sys.stderr = sys.__stderr__ = reopened(sys.stderr)
    sys.stderr.reconfigure(line_buffering=True)


def reopened(old):
    """Open a standard stream anew, since the old object remembers what kind of file it had."""
    return open(old.fileno(), old.mode, errors=old.errors, newline="\n", closefd=False)


def take_surroundings(request):
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    sys.argv[1:] = request["arguments"]
    if request["detached"]:
        os.setsid()
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)


def fork_nested_commands(address):
    """Have the server also fork the sprint that a command starts, as `start` and `doctor` do."""

    class Popen(subprocess.Popen):
        def __init__(self, args, *more, **options):
            if list(args[: len(REAL_START)]) == REAL_START:
                args = [*CLIENT, address, "sprint", *args[len(REAL_START) :]]
            super().__init__(args, *more, **options)

    subprocess.Popen = Popen


def run_module(name):
    """Do what `python -m NAME` does, and return the exit status."""
    try:
        runpy.run_module(name, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        return ending.code
    return 0


def leave(status):
    """Exit as the interpreter does, but without freeing each module, which copies every page."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main():
    import_modules(*sys.argv[2:])
    is_installed = not os.environ["PYTHONPATH"]  # or else it is an earlier release
    if is_installed:
        fill_caches()
    gc.freeze()  # a collection in a fork would copy every page
    channel = serve()
    streams = socket.recv_fds(channel, 1, 3)[1]
    with channel.makefile() as lines:
        request = json.loads(lines.readline())
    if child := os.fork():
        close(streams)
        report_ending(child, channel)
    take_streams(streams)
    take_surroundings(request)
    if is_installed:
        fork_nested_commands(channel.getsockname())
    channel.sendall(b"%d\n" % os.getpid())
    channel.close()
    leave(run_module(request["module"]))


if __name__ == "__main__":
    main()

"""A scratch user in private mount, PID and network namespaces, with only loopback."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import tomlkit

from tests.conftest import TOOLS
from tests.integration import machine_init, needs
from tests.integration.machine_init import HOME, UID, USER
from tests.support.repo import wait_until

_NAMESPACES = ("--mount", "--pid", "--net")
_TOOLS = (*TOOLS.split(), "bash", "bwrap", "crontab", "find", "node", "ps", "pgrep")
# A fixed place, since the checkout may be under /tmp, which the sandbox empties.
AGENT_PROGRAMS = Path("/home/agents/node_modules/.bin")
_GIT_CONFIG = "[user]\nname = Tester\nemail = tester@example.invalid\n"


@contextmanager
def open_machine(home):
    needs.require(sys.platform == "linux" and os.geteuid() == 0, "needs root on Linux")
    needs.program("ip")
    home.mkdir()
    unshare = [needs.program("unshare"), *_NAMESPACES, "--fork", "--mount-proc"]
    with (
        ExitStack() as children,
        subprocess.Popen(
            [*unshare, sys.executable, machine_init.__file__, json.dumps(_binds(home))],
            env={"PATH": needs.SYSTEM_PATH},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as holder,
    ):
        needs.require(holder.stdout.readline(), "cannot set up private namespaces")
        (init,) = psutil.Process(holder.pid).children()
        machine = Machine(init.pid, children)
        machine.set_up_home()
        yield machine


def _binds(home):
    binds = {HOME: home} | {folder: folder for folder in _readable_folders()}
    if agents := needs.agent_programs():
        binds[AGENT_PROGRAMS.parent] = agents.parent
    return {str(target): str(source) for target, source in binds.items()}


def _readable_folders():
    folders = [Path(sys.prefix), Path(sys.base_prefix)]
    folders += [needs.CHECKOUT / name for name in ("sprint", "prompts", "examples", "tests")]
    folders += [tool.parent for tool in _tools().values()]
    if agents := needs.agent_programs():
        folders.append(agents.parent)
    if gh := needs.pinned_gh():
        folders.append(gh.parent)
    return {folder.resolve() for folder in folders}


def _tools():
    found = {name: shutil.which(name, path=needs.SYSTEM_PATH) for name in _TOOLS}
    return {name: Path(path).resolve() for name, path in found.items() if path}


class Machine:
    """Paths are as the user sees them, and a relative one starts at the user's home."""

    def __init__(self, pid, children):
        self.env = {
            "HOME": str(HOME),
            "PATH": str(HOME / "bin"),
            "USER": USER,
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self._pid = pid
        self._children = children
        self._is_root = False

    def set_up_home(self):
        self.run(needs.program("mkdir"), "bin")
        for name, path in _tools().items():
            self.link(name, path)
        self.write(".gitconfig", _GIT_CONFIG)

    def become_root(self):
        """From now on, every command runs as root, who owns the home folder."""
        self.run(needs.program("chown"), "-hR", "0:0", HOME, root=True)
        self._is_root = True

    def path(self, path):
        """Where the test's own process finds this file."""
        return Path(f"/proc/{self._pid}/root{HOME / path}")

    def link(self, name, program):
        """Put a program on the user's PATH."""
        self.path(f"bin/{name}").symlink_to(program)

    def write(self, path, text):
        self.run("mkdir", "-p", Path(path).parent)
        self.run("sh", "-c", 'cat > "$1"', "sh", path, stdin=text)

    def run(self, *argv, cwd=HOME, stdin="", expect=0, root=False):
        """Run a command to its end. Its text keeps every byte, as file names do."""
        result = subprocess.run(
            self._command(argv, cwd, root),
            env=self.env,
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=240,
        )
        result.stdout, result.stderr = os.fsdecode(result.stdout), os.fsdecode(result.stderr)
        assert expect is None or result.returncode == expect, result.stdout + result.stderr
        return result

    def spawn(self, *argv, root=False):
        """Start a process that ends with the machine."""
        process = subprocess.Popen(
            self._command(argv, HOME, root),
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self._children.enter_context(process)

    def sprint(self, *args, **options):
        result = self.run(sys.executable, "-m", "sprint", *args, **options)
        assert "Traceback" not in result.stderr and "a bug" not in result.stderr, result.stderr
        return result

    def start_cron(self):
        self.spawn(needs.program("cron"), "-f", root=True)
        wait_until(self.path("/run/crond.pid").exists)

    @property
    def crontab(self):
        """The user's table as cron stores it, less the three lines of Debian's header."""
        table = self.path(f"/var/spool/cron/crontabs/{USER}")
        return table.read_bytes().split(b"\n", 3)[3] if table.exists() else b""

    def mount_disk(self, path, megabytes):
        self.run("mkdir", "-p", path)
        mount = (needs.program("mount"), "--no-mtab", "-t", "tmpfs")
        self.run(*mount, "-o", f"size={megabytes}m,uid={UID}", "tmpfs", path, root=True)

    def _command(self, argv, cwd, root):
        enter = [needs.program("nsenter"), f"--target={self._pid}", *_NAMESPACES]
        user = [] if root or self._is_root else [f"--setuid={UID}", f"--setgid={UID}"]
        return [*enter, *user, needs.program("env"), f"--chdir={HOME / cwd}", *map(str, argv)]


class Checkout:
    """A repository of the scratch user's, seen only through git and sprint's own commands."""

    def __init__(self, machine, path, files):
        self.machine = machine
        self.root = HOME / path
        for name, text in files.items():
            machine.write(self.root / name, text)
        self.git("init", "-q", "-b", "main")
        self.git("add", "--all")
        self.git("commit", "-q", "-m", "Start")

    def configure(self, **settings):
        self.machine.write(self.root / "sprint.toml", tomlkit.dumps(settings))

    def read(self, name):
        return self.machine.path(self.root / name).read_text()

    def git(self, *args):
        return self.machine.run("git", *args, cwd=self.root).stdout.rstrip("\n")

    def sprint(self, *args, **options):
        return self.machine.sprint(*args, cwd=self.root, **options)

    def json(self, *args):
        return json.loads(self.sprint(*args, "--json").stdout)

    def firings(self):
        return sorted(self.json("log")["firings"], key=lambda firing: firing["id"])

    def messages(self, kind):
        return [each["text"] for each in self.json("inbox")["messages"] if each["kind"] == kind]

    def landings(self):
        """The firing ID and item of each landing, oldest first."""
        values = "%(trailers:key=Sprint-Firing,key=Sprint-Item,valueonly,separator=%x09)"
        log = self.git("log", "--reverse", "--grep=^Sprint-Outcome: landed", f"--format={values}")
        rows = (line.split("\t") for line in log.splitlines())
        return [(int(firing), item) for firing, item in rows]

"""Process 1 of a machine: arranges its private mounts, then lives until its stdin closes.

Its argument is a JSON object that maps each place in the machine to the folder that appears
there. When this process ends, the kernel ends all others in the machine.
"""

import grp
import json
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

USER, UID = "scratch", 54321
HOME = Path("/home") / USER

_PRIVATE = tuple(map(Path, ("/home", "/run", "/tmp", "/var/spool", "/etc/cron.d")))


def mount(*arguments, **options):
    subprocess.run(["mount", "--no-mtab", "--no-canonicalize", *arguments], check=True, **options)


def closed_ancestors(path):
    return [folder for folder in path.parents if not folder.stat().st_mode & stat.S_IXOTH]


def cover_folders(binds):
    """Lay empty folders over the system's and over those closed to the user, then bind."""
    sources = {target: os.open(source, os.O_PATH) for target, source in binds.items()}
    unmoved = [target for target, source in binds.items() if target == Path(source)]
    closed = [folder for target in unmoved for folder in closed_ancestors(target)]
    for folder in sorted({*_PRIVATE, *closed}):
        if folder.exists():
            mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    Path("/tmp").chmod(0o1777)
    for target, source in sorted(sources.items()):
        target.mkdir(parents=True, exist_ok=True)
        mount("--bind", f"/proc/self/fd/{source}", target, pass_fds=[source])


def cover_file(path, text):
    stand_in = Path("/run") / path.name
    stand_in.write_text(text)
    mount("--bind", stand_in, path)


def add_user():
    entries = {"passwd": f"{USER}:*:{UID}:{UID}::{HOME}:/bin/sh\n", "group": f"{USER}:*:{UID}:\n"}
    for name, entry in entries.items():
        path = Path("/etc") / name
        cover_file(path, entry + path.read_text())
    os.chown(HOME, UID, UID)


def empty_cron():
    if Path("/etc/crontab").exists():
        cover_file(Path("/etc/crontab"), "")
        spool = Path("/var/spool/cron/crontabs")
        spool.mkdir(parents=True)
        os.chown(spool, 0, grp.getgrnam("crontab").gr_gid)
        spool.chmod(0o1730)


def main(binds):
    assert os.getpid() == 1, "this must run in namespaces of its own"
    os.umask(0o022)
    cover_folders({Path(target): source for target, source in binds.items()})
    add_user()
    empty_cron()
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # reaps orphans
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))

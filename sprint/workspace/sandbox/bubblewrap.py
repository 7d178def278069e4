"""The sandbox on Linux."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from sprint.system import files
from sprint.workspace import paths
from sprint.workspace.sandbox import access, logins
from sprint.workspace.sandbox.access import Access, real
from sprint.workspace.sandbox.executor import AgentRun, Sandboxed, program_path

_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_RUN = Path("/run")  # where the sockets of Docker, D-Bus and the user's session are
_NEEDED_IN_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")
_ISOLATION = ("--cap-drop", "ALL", "--unshare-pid", "--unshare-ipc", "--die-with-parent")
_NOT_ROOT = ("--uid", "1000", "--gid", "1000")  # Claude Code refuses full permissions to root
Mount = list[str]  # bwrap's option, without the place that it ends with


class Bubblewrap(Sandboxed):
    refusal = "Read-only file system|EROFS"

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return access.environment(self.scope, inherited) | {"TMPDIR": "/tmp"}

    def prefix(self, env: Mapping[str, str], agent: AgentRun | None) -> list[str]:
        program, rules = program_path("bwrap"), self._rules(env)
        mounts: dict[Path, Mount] = {real(place): ["--tmpfs"] for place in _TEMPORARY}
        mounts |= {place: self._mount(place, rule) for place, rule in rules.items()}
        mounts |= self._agent_mounts(env, agent) if agent else {}
        argv = [program, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        for place in sorted(mounts):  # outer folders first
            argv += [*mounts[place], str(place)]
        for place in (place for place in rules if mounts[place] == ["--tmpfs"]):
            argv += ["--remount-ro", str(place)]
        argv += ["--unshare-user", *(() if os.getuid() else _NOT_ROOT), *_ISOLATION]
        return [*argv, "--new-session", "--chdir", str(self.scope.workspace), "--"]

    def cure(self, error: str) -> str:
        if not shutil.which("bwrap"):
            return "install bubblewrap, or run `sprint init --no-sandbox`"
        return (
            "bubblewrap needs user namespaces: on Ubuntu allow them for `bwrap` in AppArmor; in "
            "a container allow them for that; or run `sprint init --no-sandbox`"
        )

    def _rules(self, env: Mapping[str, str]) -> dict[Path, Access]:
        needed = dict.fromkeys(_needed_in_emptied_folders(env), Access.READ)
        rules = {_RUN: Access.HIDE} | needed | access.rules(self.scope, env)
        # A read-only mount does not stop a connection, so each socket is covered.
        opened = access.opened_by_settings(self.scope)
        for socket in _listening_sockets():
            if not any(socket.is_relative_to(place) for place in (*opened, self.scope.workspace)):
                rules[socket] = Access.HIDE
        return {p: rule for p, rule in rules.items() if rule != Access.HIDE or _shows(p, rules)}

    def _mount(self, place: Path, rule: Access) -> Mount:
        if rule != Access.HIDE:
            return ["--bind" if rule == Access.WRITE else "--ro-bind", str(place)]
        if place.is_dir():
            return ["--tmpfs"]
        (empty := self.scope.private / "empty").touch()
        return ["--ro-bind", str(empty)]

    def _agent_mounts(self, env: Mapping[str, str], agent: AgentRun) -> dict[Path, Mount]:
        """The CLI gets private state folders, with its settings read-only and its login copied."""
        mounts, private = {}, self.scope.private
        logins.sync(private)
        for number, state in enumerate(agent.description.state_folders):
            own, theirs = private / f"{agent.role}-{number}", real(state.path(env))
            if not agent.resumes:
                files.remove(own)
            for folder in (own, theirs):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            mounts[theirs] = ["--bind", str(own)]
            for setting in state.existing_settings(theirs):
                paths.remove(own, setting.name)
                mounts[setting] = ["--ro-bind", str(real(setting))]
            for name in state.logins:
                logins.copy_in(private, theirs / name, own / name)
        for file in (real(Path.home() / name) for name in agent.description.settings_in_home):
            mounts |= {file: ["--ro-bind", str(file)]} if file.exists() else {}
        return mounts


def _needed_in_emptied_folders(env: Mapping[str, str]) -> Iterator[Path]:
    """The home folder and programs stay visible even if they are under /tmp or /run."""
    programs = [Path(folder) for folder in env.get("PATH", "").split(os.pathsep)]
    emptied = (*map(real, _TEMPORARY), _RUN)
    installations = [folder.parent for folder in programs if folder.name in ("bin", ".bin")]
    for place in map(real, (Path.home(), *programs, *installations, *map(Path, _NEEDED_IN_RUN))):
        if any(folder in place.parents for folder in emptied) and os.access(place, os.F_OK):
            yield place


def _listening_sockets() -> set[Path]:
    table = os.fsdecode(Path("/proc/net/unix").read_bytes()).split("\n")[1:]
    names = (row[7] for line in table if len(row := line.split(maxsplit=7)) == 8)
    found = {real(Path(name)) for name in set(names) if name.startswith("/")}
    return {path for path in found if os.access(path, os.F_OK) and path.is_socket()}


def _shows(place: Path, rules: dict[Path, Access]) -> bool:
    """Whether the place would be visible if it had no rule of its own."""
    for parent in place.parents:
        if parent in rules:
            return rules[parent] != Access.HIDE
        if parent in (*_TEMPORARY, Path("/dev")):
            return False
    return True

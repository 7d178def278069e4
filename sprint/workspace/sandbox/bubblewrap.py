"""The sandbox on Linux."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from sprint.system import files
from sprint.workspace import paths
from sprint.workspace.sandbox import access, hidden, logins, placeholders, places, toolchains, view
from sprint.workspace.sandbox.access import Access
from sprint.workspace.sandbox.executor import PROXY_INSIDE, AgentRole, Sandboxed, program_path
from sprint.workspace.sandbox.places import real
from sprint.workspace.sandbox.view import Mounts

_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_RUN = Path("/run")  # where the sockets of Docker, D-Bus and the user's session are
_NEEDED_IN_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")
_ISOLATION = ("--cap-drop", "ALL", "--unshare-pid", "--unshare-ipc", "--die-with-parent")
_NOT_ROOT = ("--uid", "1000", "--gid", "1000")  # Claude Code refuses full permissions to root


class Bubblewrap(Sandboxed):
    refusal = "Read-only file system|EROFS"
    false_start = b"bwrap: "  # as when a file is replaced just as it is mounted

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return hidden.environment(self.scope, inherited) | {"TMPDIR": "/tmp"}

    def prefix(self, env: Mapping[str, str], agent: AgentRole | None) -> list[str]:
        program = program_path("bwrap")
        given = {real(place): view.empty_folder(real(place)) for place in _TEMPORARY}
        given |= {Path(f"/{name}"): [f"--{name}", f"/{name}"] for name in ("dev", "proc")}
        rules = dict.fromkeys([_RUN, *given], Access.HIDE)
        rules |= dict.fromkeys(_needed_in_emptied_folders(env), Access.READ)
        rules |= access.rules(self.scope, env)
        given = {place: given[place] for place in given if rules[place] == Access.HIDE}
        given |= self._agent_mounts(env, agent) if agent else {}
        argv = [program, *view.options(self.scope, rules, given)]
        argv += ["--unshare-user", *(() if os.getuid() else _NOT_ROOT), *_ISOLATION]
        if self.scope.closed_network is not None:
            argv += ["--unshare-net", "--bind-try", str(self.scope.proxy), PROXY_INSIDE]
        toolchains.link_into(self.scope.cache)
        return [*argv, "--new-session", "--chdir", str(self.scope.workspace), "--"]

    def guarding(self) -> AbstractContextManager[None]:
        return placeholders.standing(self.scope)

    def cure(self) -> str:
        if not shutil.which("bwrap"):
            return "install bubblewrap, or run `sprint init --no-sandbox`"
        return (
            "bubblewrap needs user namespaces: where AppArmor refuses them, as on Ubuntu, install "
            "apparmor-profiles, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to "
            "/etc/apparmor.d/ and load it with `apparmor_parser -r`; in a container allow them "
            "for that; or run `sprint init --no-sandbox`"
        )

    def _agent_mounts(self, env: Mapping[str, str], agent: AgentRole) -> Mounts:
        """The CLI gets private state folders, with its settings read-only and its login copied."""
        mounts, private = {}, self.scope.private
        logins.sync(private)
        for number, state in enumerate(agent.description.state_folders):
            own, theirs = private / f"{agent.role}-{number}", real(state.path(env))
            if not agent.resumes:
                files.remove(own)
            for folder in (own, theirs):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            mounts[theirs] = view.bind(own, theirs)
            for setting in state.existing_settings(theirs):
                paths.remove(own, setting.name)
                mounts[setting] = ["--ro-bind", str(real(setting)), str(setting)]
            for name in state.logins:
                logins.copy_in(private, theirs / name, own / name)
        for file in (real(Path.home() / name) for name in agent.description.settings_in_home):
            if file.exists():
                mounts[file] = ["--ro-bind", str(file), str(file)]
        return mounts


def _needed_in_emptied_folders(env: Mapping[str, str]) -> Iterator[Path]:
    """The home folder and programs stay visible even if they are under /tmp or /run."""
    programs = [Path(folder) for folder in env.get("PATH", "").split(os.pathsep)]
    emptied = (*map(real, _TEMPORARY), _RUN)
    installations = [folder.parent for folder in programs if folder.name in ("bin", ".bin")]
    others = map(Path, (sys.base_prefix, *_NEEDED_IN_RUN))  # Python runs the starter
    for place in map(real, (Path.home(), *programs, *installations, *others)):
        if any(folder in place.parents for folder in emptied) and places.exists(place):
            yield place

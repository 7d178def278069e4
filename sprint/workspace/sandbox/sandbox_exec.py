"""The sandbox on macOS. It follows Apple's profile language, and has never run on a Mac."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sprint.system import files
from sprint.system.text import digest
from sprint.workspace.sandbox import access, hidden, toolchains
from sprint.workspace.sandbox.access import Access
from sprint.workspace.sandbox.executor import AgentRole, Sandboxed, program_path
from sprint.workspace.sandbox.places import real

_START = r"""
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp\.")) ; mktemp ignores TMPDIR
(deny appleevent-send lsopen job-creation file-mount file-unmount)
(deny signal)
(allow signal (target same-sandbox))
(deny file-ioctl (ioctl-command 2147578994)) ; TIOCSTI, whose name is known only from macOS 13
(allow process-exec (literal "/bin/ps") (with no-sandbox)) ; it is setuid
(deny network-outbound (remote unix-socket))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
"""
# The last rule that matches decides. Names stay visible, so that paths through them resolve.
_RULES = {
    Access.HIDE: "(deny file-read-data file-write* {0})",
    Access.READ: "(allow file-read-data {0}) (deny file-write* {0})",
    Access.WRITE: "(allow file-read-data file-write* network-outbound {0})",
}
_PIN = "(deny file-write-unlink {0})"
_KEYCHAINS = "Library/Keychains"


class SandboxExec(Sandboxed):
    refusal = "Operation not permitted|EPERM"

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        temporary = dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR"), str(self._temporary))
        temporary["TMPPREFIX"] = str(self._temporary / "zsh")
        return hidden.environment(self.scope, inherited) | temporary

    def prefix(self, env: Mapping[str, str], agent: AgentRole | None) -> list[str]:
        """Paths are passed as parameters, so that none can become part of the profile."""
        files.remove(self._temporary)
        self._temporary.mkdir(mode=0o700)
        rules = access.rules(self.scope, env) | {real(self._temporary): Access.WRITE}
        rules |= _agent_rules(env, agent) if agent else {}
        lines = [(_RULES[rules[place]], "subpath", place) for place in sorted(rules)]
        lines += [(_PIN, "literal", folder) for folder in sorted(access.pinned(rules))]
        toolchains.link_into(self.scope.cache)
        argv, profile = [program_path("sandbox-exec")], _START
        for number, (rule, extent, place) in enumerate(lines):
            argv += ["-D", f"P{number}={place}"]
            profile += rule.format(f'({extent} (param "P{number}"))') + "\n"
        return [*argv, "-p", profile]

    @contextmanager
    def guarding(self) -> Iterator[None]:
        try:
            yield
        finally:
            files.remove(self._temporary)

    def problem(self) -> str:
        if self.scope.closed_network is not None:
            return "`sandbox.network` can be enforced only on Linux; remove it from sprint.toml"
        return super().problem()

    def cure(self) -> str:
        return "name another in `sandbox.command`, or run `sprint init --no-sandbox`"

    @property
    def _temporary(self) -> Path:
        """Short, since the path of a socket in it may have only 103 bytes."""
        return Path(f"/tmp/sprint-{digest(self.scope.private)}")


def _agent_rules(env: Mapping[str, str], agent: AgentRole) -> dict[Path, Access]:
    """There are no mounts here, so the CLI writes to its real folders, apart from its settings."""
    rules = {real(Path.home() / n): Access.READ for n in agent.description.settings_in_home}
    rules[real(Path.home() / _KEYCHAINS)] = Access.WRITE  # where it may keep and renew its login
    for state in agent.description.state_folders:
        folder = real(state.path(env))
        absent = [folder / name for name in state.settings if "*" not in name]
        rules[folder] = Access.WRITE
        rules |= dict.fromkeys([*absent, *state.existing_settings(folder)], Access.READ)
    return rules

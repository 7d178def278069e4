"""The sandbox on macOS. It follows Apple's profile language, and has never run on a Mac."""

from collections.abc import Mapping
from pathlib import Path

from sprint.system import files
from sprint.workspace.sandbox import access
from sprint.workspace.sandbox.access import Access, real
from sprint.workspace.sandbox.executor import AgentRun, Sandboxed, program_path

_START = """\
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
(deny appleevent-send lsopen job-creation)
(deny network-outbound (remote unix-socket))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
"""
# The last rule that matches decides. Names stay visible, so that paths through them resolve.
_RULES = {
    Access.HIDE: "(deny file-read-data file-write* {0})",
    Access.READ: "(allow file-read-data {0}) (deny file-write* {0})",
    Access.WRITE: "(allow file-read-data file-write* network-outbound {0})",
}


class SandboxExec(Sandboxed):
    refusal = "Operation not permitted|EPERM"

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        temporary = dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR"), str(self._temporary))
        return access.environment(self.scope, inherited) | temporary

    def prefix(self, env: Mapping[str, str], agent: AgentRun | None) -> list[str]:
        """Paths are passed as parameters, so that none can become part of the profile."""
        files.remove(self._temporary)
        self._temporary.mkdir()
        rules = access.rules(self.scope, env) | {real(self._temporary): Access.WRITE}
        rules |= _agent_rules(env, agent) if agent else {}
        argv, profile = [program_path("sandbox-exec")], _START
        for number, place in enumerate(sorted(rules)):
            argv += ["-D", f"P{number}={place}"]
            profile += _RULES[rules[place]].format(f'(subpath (param "P{number}"))') + "\n"
        return [*argv, "-p", profile]

    def cure(self, error: str) -> str:
        return "name another in `sandbox.command`, or run `sprint init --no-sandbox`"

    @property
    def _temporary(self) -> Path:
        return self.scope.private / "tmp"


def _agent_rules(env: Mapping[str, str], agent: AgentRun) -> dict[Path, Access]:
    """There are no mounts here, so the CLI writes to its real folders, apart from its settings."""
    rules = {real(Path.home() / n): Access.READ for n in agent.description.settings_in_home}
    for state in agent.description.state_folders:
        folder = real(state.path(env))
        absent = [folder / name for name in state.settings if "*" not in name]
        rules[folder] = Access.WRITE
        rules |= dict.fromkeys([*absent, *state.existing_settings(folder)], Access.READ)
    return rules

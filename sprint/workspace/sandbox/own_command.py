"""The user's own sandbox: `sandbox.command` goes before every command, and decides all access."""

import os
from collections.abc import Mapping

from sprint.workspace.sandbox.executor import AgentRun, Sandboxed, program_path


class OwnCommand(Sandboxed):
    def prefix(self, env: Mapping[str, str], agent: AgentRun | None) -> list[str]:
        program, *arguments = map(self._in_checkout, self.scope.settings.command)
        return [program_path(program), *arguments]

    def cure(self, error: str) -> str:
        return "correct `sandbox.command`, which must run the words that follow it"

    def _in_checkout(self, word: str) -> str:
        """A file that it names is the user's, and never the workspace's copy of that."""
        file = self.scope.checkout / os.path.expanduser(word)  # noqa: PTH111
        return str(file) if os.path.isfile(file) else word  # noqa: PTH113

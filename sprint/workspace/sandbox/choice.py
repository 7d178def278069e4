"""Which `Executor` the settings ask for."""

import sys

from sprint.workspace.sandbox.bubblewrap import Bubblewrap
from sprint.workspace.sandbox.executor import Executor, OwnCommand, Scope
from sprint.workspace.sandbox.sandbox_exec import SandboxExec


def executor_for(scope: Scope) -> Executor:
    if not scope.settings.enabled:
        return Executor(scope)
    if scope.settings.command:
        return OwnCommand(scope)
    return SandboxExec(scope) if sys.platform == "darwin" else Bubblewrap(scope)

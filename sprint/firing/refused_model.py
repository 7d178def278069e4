"""Noticing that a closed network keeps an agent's CLI from its model. Most CLIs then hang.

A CLI may also ask for hosts that it does not need, so a refusal alone shows nothing.
"""

import time

from sprint.agents.protocol import AgentProgress
from sprint.system.process import Exit
from sprint.workspace.running.launch import Prepared
from sprint.workspace.sandbox.executor import AgentRole

# In seconds. A CLI may be slow to start, so they begin again with each new host that is refused.
_PATIENCE = 15.0


def is_stuck(launched: Prepared, role: AgentRole, progress: AgentProgress) -> bool:
    proxy = launched.proxy
    if proxy and launched.waits_for_services():
        proxy.last_change = time.monotonic()  # the CLI has not begun
    if not proxy or proxy.connections or not _lacks_answer(launched, role, progress):
        return False
    return time.monotonic() - proxy.last_change > _PATIENCE


def explains(ending: Exit, launched: Prepared, role: AgentRole, progress: AgentProgress) -> bool:
    """Whether a run failed for this reason: it had to be stopped, or it reached no host at all."""
    proxy = launched.proxy
    if ending.ok or not proxy or not _lacks_answer(launched, role, progress):
        return False
    return bool(ending.stopped) or not proxy.reached


def _lacks_answer(launched: Prepared, role: AgentRole, progress: AgentProgress) -> bool:
    was_refused = bool(launched.proxy and launched.proxy.refused)
    has_answer = progress.used_a_tool or progress.tokens
    return was_refused and bool(role.description.program) and not has_answer

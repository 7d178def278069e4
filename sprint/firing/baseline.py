"""The hold for a gate that fails without any change."""

import re
from pathlib import Path

from sprint.firing.context import Firing
from sprint.store.endings import Ending, Failed, Held
from sprint.store.records import HoldKind
from sprint.system.patterns import regex
from sprint.system.text import one_line
from sprint.workspace.sandbox import sockets

_PATH = regex(r"(?<![\w.])/[\w./@+-]{1,106}\w")
_NAME = r"[\w@+-][\w.@+-]*"


def hold(firing: Firing, reason: str, failure: Ending) -> Held:
    reason = missing_sibling(firing, failure) or reason + differences(firing, failure)
    if firing.task.sandbox.enabled:
        reason += "; it ran in the sandbox, and `sprint doctor` compares that with outside"
    return Held(HoldKind.BASELINE, reason, failure.output)


def hold_for_service(firing: Firing, reason: str, output: str) -> Held:
    said = one_line(output.rpartition("\n")[2], 200) or "it printed nothing"
    branch = firing.assignment.view.branch.name
    return hold(firing, f"{reason} on {branch} ({said}); fix it", Failed(reason, output))


def differences(firing: Firing, failure: Ending) -> str:
    """What is known to differ from the user's own run, to go after a reason."""
    found = ""
    if firing.workspace.memo.setup_left_processes:
        found += "; what `setup` left running was stopped, so a server belongs in [services]"
    named = map(Path, _PATH.findall(failure.output)[:100])
    if firing.task.sandbox.enabled and (hidden := next(filter(sockets.is_socket, named), None)):
        found += f"; the sandbox hides the socket {hidden}, which `sandbox.read` can open"
    return found


def missing_sibling(firing: Firing, failure: Ending) -> str:
    """A path such as `../dep` exists beside the user's checkout, and not beside the workspace."""
    pool, settings = firing.workspace.path.parent, firing.settings
    at_the_top = ("-hIoE", r"\.\./[^/ ]+", "--", ":(glob)*", ":!*.md")
    texts = (settings.verify, settings.setup, failure.output.replace(f"{pool}/", "../"))
    text = "\n".join((*texts, firing.workspace.git.run("grep", *at_the_top).text))
    for name in re.findall(rf"(?<![\w./])\.\./({_NAME})", text):
        sibling = firing.checkout.parent / name
        if sibling != firing.checkout and sibling.exists() and not (pool / name).exists():
            return (
                f"{failure.reason} in the workspace, which has no ../{name} beside it as your "
                f'checkout has; use "$SPRINT_CHECKOUT/../{name}", or run `ln -s {sibling} {pool}`'
            )
    return ""

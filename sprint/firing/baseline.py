"""The hold for a gate that fails without any change."""

import re

from sprint.firing.context import Firing
from sprint.store.endings import Ending, Held
from sprint.store.records import HoldKind

_NAME = r"[\w@+-][\w.@+-]*"


def hold(firing: Firing, reason: str, failure: Ending) -> Held:
    return Held(HoldKind.BASELINE, missing_sibling(firing, failure) or reason, failure.output)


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

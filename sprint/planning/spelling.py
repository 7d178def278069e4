"""Spelling printed commands so that they act on the right sprint."""

from sprint.planning import named_sprints
from sprint.store.repository import for_sprint
from sprint.store.stored_sprint import StoredSprint


def is_implied(sprint: StoredSprint) -> bool:
    """Whether a command without `-s` acts on this sprint, here."""
    if not sprint.repo.state.named.live():
        return not sprint.key
    return named_sprints.select(sprint.main, None).key == sprint.key


def spelt(sprint: StoredSprint, text: str) -> str:
    """Make the commands in a text name this sprint, unless it is implied."""
    if "sprint " not in text or is_implied(sprint):
        return text
    return for_sprint(text, sprint.branch_name)

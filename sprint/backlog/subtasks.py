"""Dependencies of subtasks and on them. Only items wait, so these get a warning."""

from collections.abc import Iterator

from sprint.backlog import names, waiting
from sprint.backlog.model import Item
from sprint.system.patterns import regex

_NOUN = regex(r"^(?:sub-?)?tasks? ")


def ignored_needs(items: list[Item]) -> Iterator[tuple[int, str]]:
    """Warnings about the items of one file, with lines that count from 0."""
    unfinished = [item for item in items if item.unfinished]
    wishes = [(item, *wish) for item in unfinished if item.is_wanted for wish in _wishes(item)]
    if not wishes:
        return
    whole = {_plain(name): item for item in unfinished for name in (item.name, *item.aliases)}
    parts = {_name(box.text): item for item in unfinished for box in item.subtasks}
    for item, line, name in wishes:
        is_of_item = line < item.line
        other = whole.get(_plain(name)) or parts.get(_plain(name))
        if not other or other is item or (is_of_item and _plain(name) in whole):
            continue
        if _plain(other.name) not in map(_plain, (*item.needs, *item.written_needs)):
            advice = f"to wait, put ``- needs: `{other.name}` `` under {item.name}"
            yield line, f"needs `{name}`, but a subtask's dependency is ignored; {advice}"


def _wishes(item: Item) -> Iterator[tuple[int, str]]:
    """The line and the name of each dependency that the item or one of its subtasks has."""
    for name in dict.fromkeys(item.written_needs):
        yield item.line - 1, name
    for box in item.subtasks:
        for name in (*waiting.depends_on(box.text), *waiting.written_needs(box.text, (), {})):
            yield box.line, name


def _name(title: str) -> str:
    return _plain(names.split_title(" ".join(title.split()))[0])


def _plain(name: str) -> str:
    return _NOUN.sub("", name.casefold())

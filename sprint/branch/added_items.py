"""Items that live in the shared state: labelled issues, and those that a protected branch refuses.

They are read as one more file of the backlog, which is never committed.
"""

from sprint.backlog.model import Item
from sprint.branch.documents import Document
from sprint.settings.schema import Settings
from sprint.store.forge_records import Added
from sprint.store.stored_sprint import StoredSprint
from sprint.system.text import digest

FILE = "(shared state)"


def everything(sprint: StoredSprint) -> dict[str, Added]:
    """By the IDs of their records, in their order."""
    found = {key: x.added for key, x in sprint.state.items(having="added").items() if x.added}
    return dict(sorted(found.items(), key=lambda pair: pair[1].order))


def document(sprint: StoredSprint, settings: Settings, files: list[Document]) -> Document | None:
    """What a person has since written into a file, with the same first box, is left out."""
    if not (added := everything(sprint)):
        return None
    written = b"\n".join(each.data for each in files).decode(errors="replace")
    titles = {line.partition("] ")[2].strip() for line in written.splitlines()}
    texts = [x.markdown for x in added.values() if _first_title(x.markdown) not in titles]
    heading = f"# {settings.section}\n\n" if settings.section else ""
    return Document(FILE, "", None, (heading + "\n".join(texts)).encode()) if texts else None


def add(sprint: StoredSprint, markdown: str) -> None:
    with sprint.state.changing_item(f"added-{digest(markdown, sprint.clock())}") as item_record:
        item_record.added = Added(markdown, sprint.clock().timestamp())


def is_added(item: Item) -> bool:
    return item.file == FILE


def _first_title(markdown: str) -> str:
    boxes = (line for line in markdown.splitlines() if line.startswith("- ["))
    return next(boxes, "").partition("] ")[2].strip()

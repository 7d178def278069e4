"""The sprint as it is at one moment: its branch, its settings and its backlog."""

import posixpath
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from sprint.backlog import reader
from sprint.backlog.model import Backlog, Rules
from sprint.backlog.reader import NoBoxes
from sprint.branch import added_items, documents, item_states
from sprint.branch.documents import Document, MissingBacklog
from sprint.settings.schema import Settings
from sprint.store.endings import Held
from sprint.store.records import Hold, HoldKind
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.system.debug import ignoring

_NO_DOCUMENT = Document("", "", None)


class View(Struct, frozen=True):
    branch: Branch
    settings: Settings
    rules: Rules
    backlog: Backlog
    documents: tuple[Document, ...] = ()
    document: Document = _NO_DOCUMENT  # the one that an edit or a landing changes

    @property
    def path(self) -> str:
        """The backlog's file or folder in the repository. Empty if it is never committed."""
        path = next((each.path for each in self.documents if each.path), "")
        return posixpath.dirname(path) if self.rules.is_folder else path

    def at(self, name: str) -> "View":
        """The same view, for editing the file of this name."""
        found = (each for each in self.documents if each.name == name)
        return replace(self, document=next(found, _NO_DOCUMENT))

    def read(self, data: bytes) -> Backlog:
        """Another version of the chosen file, under the same rules."""
        return reader.read(data, self.document.name, self.rules)

    def busy_hold(self) -> Hold | None:
        """Nothing can land while the user is in the middle of a merge or a rebase."""
        reason = f"{self.branch.busy} is under way on {self.branch.name}; finish or abort it"
        return Hold(HoldKind.LANDING, reason) if self.branch.busy else None

    def require_free_branch(self) -> None:
        if hold := self.busy_hold():
            raise Held(hold.kind, hold.reason)


def read_view(sprint: StoredSprint, settings: Settings | None = None) -> View:
    return _with_items(sprint, _with_files(sprint, read_view_without_backlog(sprint, settings)))


def read_view_of_any_size(sprint: StoredSprint, settings: Settings | None = None) -> View:
    """For adding items, where a backlog without any is no error."""
    view = _with_files(sprint, read_view_without_backlog(sprint, settings))
    with ignoring("it has no item yet", NoBoxes):
        return _with_items(sprint, view)
    return view


def read_view_if_any(sprint: StoredSprint) -> View:
    """A project that only has jobs needs no backlog. Its view then has no documents."""
    try:
        return read_view(sprint)
    except (NoBoxes, MissingBacklog) as error:
        state, view = sprint.repo.state, read_view_without_backlog(sprint)
        has_jobs = view.settings.loop or state.watchers() or state.has_fired(items=False)
        is_new = isinstance(error, NoBoxes) and not sprint.state.has_fired(items=True)
        is_unused = sprint.repo.is_personal or is_new or has_jobs or state.loops()
        if is_unused and not sprint.state.progress.get().schedule:
            return view
        raise


def read_again(sprint: StoredSprint, view: View) -> View:
    """The sprint as it is now, with the same settings and the same file chosen."""
    return read_view_of_any_size(sprint, view.settings).at(view.document.name)


def read_view_to_land(
    sprint: StoredSprint, branch: Branch, settings: Settings, *, backlog: bool = True
) -> View:
    """The view for a landing. It raises `Held` while the user is merging or rebasing."""
    view = View(branch, settings, settings.rules, Backlog())
    if backlog:
        view = _with_items(sprint, _with_files(sprint, view))
    view.require_free_branch()
    return view


def read_view_without_backlog(sprint: StoredSprint, settings: Settings | None = None) -> View:
    """For loops, which run even if the backlog is missing or broken."""
    branch = sprint.branch()
    settings = settings or sprint.settings(branch)
    return View(branch, settings, settings.rules, Backlog())


def read_file(place: Path, rules: Rules) -> Backlog:
    """A file or a folder of plans, with no repository."""
    if not place.is_dir():
        return reader.read(documents.read_bytes(place), str(place), rules)
    names = documents.plan_names(str(place), (x.name for x in place.iterdir() if x.is_file()))
    files = tuple((name, documents.read_bytes(Path(name))) for name in names)
    return reader.read_all(files, str(place), replace(rules, is_folder=True))


def _with_files(sprint: StoredSprint, view: View) -> View:
    found, is_folder = documents.read(sprint.repo, view.branch, view.settings.backlog)
    if is_folder:  # a plan with a sprint of its own is built there
        taken = {each.backlog for each in sprint.repo.state.named.live().values()}
        found = [each for each in found if posixpath.normpath(each.name) not in taken]
    rules, last = replace(view.rules, is_folder=is_folder), found[-1] if found else _NO_DOCUMENT
    found += filter(None, [added_items.document(sprint, view.settings, found)])
    return replace(view, rules=rules, documents=tuple(found), document=last)


def _with_items(sprint: StoredSprint, view: View) -> View:
    files = {each.name: each.data for each in view.documents}
    try:
        return replace(view, backlog=item_states.read(sprint, files, view.settings, view.rules))
    except NoBoxes:
        if not view.settings.issues.label:  # which may bring items at any time
            raise
        return view

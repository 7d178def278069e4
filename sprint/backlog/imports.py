"""Other tools' task lists as drafts: Ralph's prd.json and Task Master's tasks.json."""

import heapq
import json
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from sprint.backlog import names
from sprint.backlog.drafts import Draft
from sprint.backlog.model import MAX_BYTES
from sprint.system.errors import SprintError, suggest
from sprint.system.text import one_line

Shape = TypeVar("Shape")
Id = int | float | str
_BUILT = ("review", "in review", "needs review", "ready for review")
_FINISHED = ("done", "complete", "completed", "passed", "cancelled", "canceled", *_BUILT)
_POSTPONED = ("deferred", "blocked", "skipped")
_RANKS = {"critical": 0, "urgent": 0, "high": 1, "medium": 2, "low": 3}


class _Story(Struct, rename="camel"):
    id: Id
    title: str | None = None
    name: str | None = None
    description: str | None = None
    acceptance_criteria: object = None
    snake_criteria: object = field(name="acceptance_criteria", default=None)
    acceptance: object = None
    notes: object = None
    priority: float | str | None = None
    passes: bool | None = None
    completed: object = None
    status: object = None
    depends_on: list[Id] | None = None
    snake_depends_on: list[Id] | None = field(name="depends_on", default=None)
    dependencies: list[Id] | None = None

    @property
    def is_finished(self) -> bool:
        """`passes` decides, where there is one."""
        if self.passes is not None:
            return self.passes
        return self.completed is True or _status(self.status) in _FINISHED


class _Prd(Struct, rename="camel"):
    user_stories: list[_Story] | None = None
    stories: list[_Story] | None = None
    project: object = None
    branch_name: str | None = None
    description: str | None = None


class _Task(Struct, rename="camel"):
    id: Id
    title: str | None = None
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None
    status: str | None = None
    priority: float | str | None = None
    dependencies: list[Id] | None = None
    subtasks: "list[_Task] | None" = None

    def __post_init__(self) -> None:
        self.status = _status(self.status)

    @property
    def open_subtasks(self) -> "list[_Task]":
        subtasks = [sub for sub in self.subtasks or () if sub.status not in _FINISHED]
        return [] if self.status in _FINISHED else subtasks


class _Tasks(Struct):
    tasks: list[_Task]


class TaskList(NamedTuple):
    drafts: list[Draft]  # the unfinished tasks
    about: str = ""  # what the file says about them all
    warnings: tuple[str, ...] = ()


def from_file(data: bytes, origin: str, tag: str = "") -> TaskList:
    parsed = _parse(data, origin)
    top = parsed if isinstance(parsed, dict) else {}
    if "userStories" in top or (isinstance(top.get("stories"), list) and "tasks" not in top):
        prd = _convert(top | {"stories": None} if "userStories" in top else top, _Prd, origin)
        stories = top.get("userStories", top.get("stories")) or []
        return TaskList(_stories(prd), prd.description or "", _unread_fields(stories, origin))
    tags = {"master": top} if "tasks" in top else top
    found = [name for name, value in tags.items() if isinstance(value, dict) and "tasks" in value]
    if not found:
        raise SprintError(
            f"{origin}: it has no `userStories` or `stories` (Ralph) and no `tasks` (Task Master); "
            "for any other plan, run `sprint plan --from FILE`"
        )
    with_work = [name for name in found if tags[name]["tasks"]]
    tag = tag or (with_work[0] if len(with_work) == 1 else "master")
    if tag not in found:
        raise SprintError(f"{origin}: it has no tag {tag!r}; for --tag, {suggest(tag, found)}")
    return TaskList(_TaskMaster(_convert(tags[tag], _Tasks, origin).tasks, tag).drafts())


def decode(data: bytes, shape: type[Shape], origin: str) -> Shape:
    """Read another tool's JSON, which must have this shape."""
    return _convert(_parse(data, origin), shape, origin)


def _stories(prd: _Prd) -> list[Draft]:
    stories = prd.user_stories or prd.stories or []
    project = prd.project.get("name") if isinstance(prd.project, dict) else prd.project
    origin = prd.branch_name or project or "prd.json"
    ranked = sorted(stories, key=lambda story: _rank(story.priority, float("inf")))
    finished = {str(story.id) for story in stories if story.is_finished}
    drafts = [_story(story, f"{origin} {story.id}") for story in ranked]
    return _after_their_needs(_without_finished(drafts, finished))


def _unread_fields(stories: list[dict[str, object]], origin: str) -> tuple[str, ...]:
    """A warning, if there are any. Many tools write a prd.json, each with fields of its own."""
    filled = {name for story in stories for name, value in story.items() if value}
    if not (unread := sorted(filled - set(_Story.__struct_encode_fields__))):
        return ()
    advice = "add to the items whatever their agents need"
    return (f"{origin}: these fields are not read: {one_line(', '.join(unread), 200)}; {advice}",)


def _story(story: _Story, source: str) -> Draft:
    criteria = story.acceptance_criteria or story.snake_criteria or story.acceptance
    needs = story.depends_on or story.snake_depends_on or story.dependencies or ()
    details = [
        story.description or "",
        _labelled("Acceptance criteria", _as_text(criteria)),
        _labelled("Notes", _as_text(story.notes)),
    ]
    return Draft(
        str(story.id),
        story.title or story.name or "",
        details,
        [str(each) for each in needs],
        source=source,
        is_deferred=_status(story.status) in _POSTPONED,
    )


def _as_text(value: object) -> str:
    """A text as it is, and a list as bullets. An object in it stays JSON."""

    def text(each: object) -> str:
        return each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)

    if isinstance(value, list):
        return "\n".join(f"- {text(each)}" for each in value)
    return text(value) if value else ""


def _status(value: object) -> str:
    return names.words(value) if isinstance(value, str) else ""


def _rank(priority: float | str | None, default: float) -> float:
    """The place of a priority such as 2, "2", "P2" or "high". The lowest comes first."""
    text = str(priority).strip().lower()
    number = re.fullmatch(r"p?(-?\d+(?:\.\d+)?)", text)
    return float(number[1]) if number else _RANKS.get(text, default)


class _TaskMaster:
    """A task with unfinished subtasks is no item itself. To need it is to need all of them."""

    def __init__(self, tasks: list[_Task], tag: str) -> None:
        self._tasks = tasks
        self._prefix = "task" if tag == "master" else tag
        self._parts = {
            self._name(task.id): [self._name(task.id, sub.id) for sub in task.subtasks or ()]
            for task in tasks
            if task.open_subtasks
        }

    def drafts(self) -> list[Draft]:
        finished = {self._name(task.id) for task in self._tasks if task.status in _FINISHED} | {
            self._name(task.id, sub.id)
            for task in self._tasks
            for sub in task.subtasks or ()
            if sub.status in _FINISHED or task.status in _FINISHED
        }
        ranked = sorted(self._tasks, key=lambda task: _rank(task.priority, _RANKS["medium"]))
        drafts = [draft for task in ranked for draft in self._of(task)]
        return _after_their_needs(_without_finished(drafts, finished))

    def _of(self, task: _Task) -> Iterator[Draft]:
        needs = [self._name(each) for each in task.dependencies or ()]
        whole = self._draft(task, self._name(task.id), needs)
        if not task.open_subtasks:
            yield whole
        for sub in task.open_subtasks:
            own = [
                self._name(each) if "." in str(each) else self._name(task.id, each)
                for each in sub.dependencies or ()
            ]
            part = self._draft(sub, self._name(task.id, sub.id), [*needs, *own])
            about = "\n\n".join(filter(None, (task.title, *whole.details)))
            details = [*part.details, _labelled("It is one part of this task", about)]
            is_deferred = part.is_deferred or whole.is_deferred
            yield replace(part, details=details, part_of=whole.source, is_deferred=is_deferred)

    def _draft(self, task: _Task, name: str, needs: list[str]) -> Draft:
        test = _labelled("Test", task.test_strategy)
        details = [task.description or "", task.details or "", test]
        needs = [part for each in needs for part in self._parts.get(each, [each])]
        source, is_deferred = f"Task Master {name}", task.status in _POSTPONED
        return Draft(name, task.title or "", details, needs, source=source, is_deferred=is_deferred)

    def _name(self, *ids: Id) -> str:
        return f"{self._prefix}-{'.'.join(map(str, ids))}"


def _without_finished(drafts: list[Draft], finished: set[str]) -> list[Draft]:
    return [
        replace(draft, needs=[name for name in draft.needs if name not in finished])
        for draft in drafts
        if draft.name not in finished
    ]


def _after_their_needs(drafts: list[Draft]) -> list[Draft]:
    """Keep the order, but put none before what it needs, which `order = "strict"` cannot build."""
    places = {draft.name: place for place, draft in enumerate(drafts)}
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for place, draft in enumerate(drafts):
        sorter.add(place, *(places[name] for name in draft.needs if name in places))
    try:
        sorter.prepare()
    except CycleError:
        return drafts  # reading them as a backlog names the cycle
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heapq.heappush(ready, place)
        sorter.done(first := heapq.heappop(ready))
        ordered.append(drafts[first])
    return ordered


def _labelled(label: str, text: str | None) -> str:
    return f"{label}:\n{text}" if text else ""


def _parse(data: bytes, origin: str) -> Any:
    if len(data) > MAX_BYTES:
        raise SprintError(f"{origin}: larger than {MAX_BYTES // 10**6} MB; import it in parts")
    try:
        return json.loads(data.decode("utf-8-sig"), parse_float=_number)
    except UnicodeDecodeError:
        raise SprintError(f"{origin}: the encoding is not UTF-8; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        advice = "correct it, or for a plan in prose run `sprint plan --from FILE`"
        raise SprintError(f"{origin}:{error.lineno}: not JSON: {error.msg}; {advice}") from None
    except (RecursionError, ValueError):
        raise SprintError(f"{origin}: nested too deeply, or a number is too long; fix it") from None


def _number(text: str) -> int | float:
    """Some tools write the ID 2 as 2.0, which is no subtask of task 2."""
    return int(number) if (number := float(text)).is_integer() else number


def _convert(value: object, shape: type[Shape], origin: str) -> Shape:
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, RecursionError, UnicodeError) as error:
        raise SprintError(f"{origin}: {error}; correct it") from None

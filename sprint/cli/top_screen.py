"""The screen of `sprint top`. Texts go in as `Text`, so none is read as markup."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import count
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import DataTable, Footer, Input, RichLog, Static

from sprint.backlog.model import Item
from sprint.cli import output
from sprint.planning import actions, budget
from sprint.remote import sharing
from sprint.report import status
from sprint.report.status import Status
from sprint.report.transcript import Reader
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.clock import span
from sprint.system.errors import SprintError
from sprint.system.text import one_line

Rows = list[tuple[str, Sequence[Text]]]  # each with its key

_REFRESH = 0.5
_LOOKS_PER_FETCH = 20
_MAX_ROWS = 500
_MAX_LINES = 1000
_STEP_STYLES = {"does": "cyan", "sees": "dim"}


class _Question(ModalScreen[str]):
    CSS = """
    _Question { align: center middle; }
    _Question > * { width: 76; max-width: 100%; background: $panel; }
    _Question > Static { padding: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "app.pop_screen", "Cancel")]

    def __init__(self, item: Item) -> None:
        super().__init__()
        self._item = item

    def compose(self) -> ComposeResult:
        yield Static(output.styled(f"{self._item.name}: {self._item.reason or self._item.title}"))
        yield Input(placeholder="Your answer. Enter sends it, Escape cancels.")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class Top(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #headline { height: 2; text-wrap: nowrap; text-overflow: ellipsis; }
    Horizontal { height: 2fr; }
    DataTable, RichLog { border: round $primary 40%; background: $background; scrollbar-size: 0 1; }
    DataTable:focus, RichLog:focus { border: round $accent; }
    #backlog, #inbox { width: 1fr; height: 100%; }
    #workers { height: auto; min-height: 3; max-height: 10; }
    #output { height: 2fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        ("p", "pause", "Pause/resume"),
        ("s", "stop", "Stop firing"),
        ("r", "retry", "Retry"),
        ("a", "answer", "Answer"),
        ("q", "quit", "Quit"),
    ]

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._project = project
        self._headline = Static(id="headline")
        self._backlog: DataTable[Text] = DataTable(id="backlog", show_header=False)
        self._firings: DataTable[Text] = DataTable(id="workers", show_header=False)
        self._inbox = RichLog(id="inbox", wrap=True, min_width=20, max_lines=_MAX_LINES)
        self._output = RichLog(id="output", wrap=True, min_width=20, max_lines=_MAX_LINES)
        self._items: dict[str, Item] = {}
        self._last_message = max(project.state.last_message() - 50, 0)
        self._shown: tuple[int, Reader] | None = None

    def compose(self) -> ComposeResult:
        yield self._headline
        yield Horizontal(self._backlog, self._inbox)
        yield from (self._firings, self._output, Footer())

    def on_mount(self) -> None:
        for widget in (self._backlog, self._inbox, self._firings, self._output):
            widget.border_title = widget.id
        for table, columns in ((self._backlog, 2), (self._firings, 3)):
            table.cursor_type = "row"
            table.add_columns(*[""] * columns)
        self._backlog.focus()
        self.run_worker(self._keep_looking())

    async def action_pause(self) -> None:
        is_paused = self._project.state.standing().paused
        await self._steer(lambda: (actions.resume if is_paused else actions.pause)(self._project))

    async def action_stop(self) -> None:
        if firing := _selected(self._firings):
            await self._steer(lambda: actions.stop_firing(self._project, int(firing)))

    async def action_retry(self, answer: str = "", key: str = "") -> None:
        if key := key or _selected(self._backlog):
            await self._steer(lambda: actions.retry(self._project, key, answer))

    def action_answer(self) -> None:
        async def send(answer: str | None) -> None:
            await self.action_retry(answer or "", key)

        if (item := self._items.get(key := _selected(self._backlog))) and item.unfinished:
            self.push_screen(_Question(item), send)
        else:
            self.notify("Select an unfinished item first.")

    async def _steer(self, action: Callable[[], object]) -> None:
        try:
            await asyncio.to_thread(action)
        except (SprintError, OSError) as error:
            self.notify(one_line(str(error)), severity="error", markup=False)

    async def _keep_looking(self) -> None:
        for look in count():
            try:
                if look % _LOOKS_PER_FETCH == 0:
                    await asyncio.to_thread(sharing.glance, self._project)
                self._show(await asyncio.to_thread(status.take, self._project, ask_scheduler=False))
            except (SprintError, OSError) as error:  # such as a backlog that is half saved
                self._headline.update(output.styled(str(error), "red"))
            await asyncio.sleep(_REFRESH)

    def _show(self, now: Status) -> None:
        cost = f"  cost {budget.describe(now.spend)}" if now.spend.firings else ""
        reason = "" if now.state == "running" else f"  {now.headline}"
        totals = output.styled(f"{reason}\n{status.tally(now.items)}{cost}")
        self._headline.update(output.state(now.state) + totals)
        ordered = sorted(now.items, key=lambda entry: not entry[0].unfinished)[:_MAX_ROWS]
        self._items = {item.key.id: item for item, _ in ordered}
        _fill(
            self._backlog,
            [(i.key.id, (output.state(s), output.styled(i.name))) for i, s in ordered],
        )
        _fill(self._firings, [_worker_row(now, record, action) for record, action in now.running])
        for number, message in self._project.state.messages_after(self._last_message).items():
            self._last_message = number
            self._inbox.write(output.state(message.kind) + output.styled(f" {message.text[:600]}"))
        self._show_output()

    def _show_output(self) -> None:
        """Of the selected worker, or else of the latest firing."""
        latest = self._shown[0] if self._shown else self._project.state.standing().highest_id
        if not (record := self._project.state.firing(int(_selected(self._firings) or latest))):
            return
        if not self._shown or self._shown[0] != record.id:
            self._shown = record.id, Reader(self._project, record)
            self._output.clear()
        self._output.border_title = output.styled(f"#{record.id} {record.item}: {record.outcome}")
        for line in list(self._shown[1].read(is_over=record.outcome != "running"))[-_MAX_LINES:]:
            self._output.write(Text(line.text, _STEP_STYLES.get(line.step, "")))


def _worker_row(now: Status, record: FiringRecord, action: str) -> tuple[str, Sequence[Text]]:
    age = span(int((now.now - record.started).total_seconds()))
    cells = (f"#{record.id} {one_line(record.item, 24)}", age, action)
    return str(record.id), [output.styled(cell) for cell in cells]


def _selected(table: DataTable[Text]) -> str:
    if not table.row_count:
        return ""
    return table.coordinate_to_cell_key(table.cursor_coordinate).row_key.value or ""


def _fill(table: DataTable[Text], rows: Rows) -> None:
    """A cursor that was moved stays on its row, and only what has changed is drawn again."""
    keys, selected = [key for key, _ in rows], _selected(table)
    if keys != [row.value for row in table.rows]:
        at_top = table.cursor_row == 0
        table.clear()
        for key, cells in rows:
            table.add_row(*cells, key=key)
        table.move_cursor(row=keys.index(selected) if selected in keys and not at_top else 0)
    for key, cells in rows:
        for column, cell in zip(table.columns, cells, strict=True):
            if table.get_cell(key, column) != cell:
                table.update_cell(key, column, cell, update_width=True)

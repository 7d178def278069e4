"""The screen of `sprint top`. Strings are wrapped in `Text`, so none is parsed as markup."""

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

from sprint import results
from sprint.api import inbox, items, log, schedule, status
from sprint.api.handle import Handle
from sprint.backlog.model import ItemState
from sprint.cli import output, to_terminal
from sprint.results import Outcome, Running, SprintState, Status
from sprint.system.clock import format_duration
from sprint.system.errors import SprintError
from sprint.system.text import one_line

Rows = list[tuple[str, Sequence[Text]]]  # each with its key

_REFRESH = 0.5
_REFRESHES_PER_FETCH = 20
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

    def __init__(self, item: results.ItemResult) -> None:
        super().__init__()
        self._item = item

    def compose(self) -> ComposeResult:
        yield Static(_text(f"{self._item.name}: {self._item.reason or self._item.text}"))
        yield Input(placeholder="Your answer or correction. Enter sends it, Escape cancels.")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class Top(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #headline { height: auto; max-height: 8; text-wrap: nowrap; text-overflow: ellipsis; }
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
        ("t,a", "tell", "Tell"),
        ("q", "quit", "Quit"),
    ]

    def __init__(self, handle: Handle) -> None:
        super().__init__()
        self._handle = handle
        self._headline = Static(id="headline")
        self._backlog: DataTable[Text] = DataTable(id="backlog", show_header=False)
        self._firings: DataTable[Text] = DataTable(id="workers", show_header=False)
        self._inbox = RichLog(id="inbox", wrap=True, min_width=20, max_lines=_MAX_LINES)
        self._output = RichLog(id="output", wrap=True, min_width=20, max_lines=_MAX_LINES)
        self._items: dict[str, results.ItemResult] = {}
        self._last_message = max(inbox.last_number(handle) - 50, 0)
        self._shown: tuple[int, log.Reader] | None = None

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
        self.run_worker(self._keep_refreshing())

    async def action_pause(self) -> None:
        toggle = schedule.resume if self._handle.is_paused else schedule.pause
        await self._run_action(lambda: toggle(self._handle))

    async def action_stop(self) -> None:
        if firing := _selected(self._firings):
            await self._run_action(lambda: schedule.stop_firing(self._handle, int(firing)))
        else:
            self.notify("Select a running firing first.")

    async def action_retry(self) -> None:
        if key := _selected(self._backlog):
            await self._run_action(lambda: items.retry(self._handle, key))

    def action_tell(self) -> None:
        async def send(text: str | None) -> None:
            await self._run_action(lambda: tell(text or ""))

        def tell(text: str) -> None:
            told = items.tell(self._handle, key, text)
            self.call_from_thread(self.notify, told.what_follows, markup=False)

        if item := self._items.get(key := _selected(self._backlog)):
            self.push_screen(_Question(item), send)
        else:
            self.notify("Select an item first.")

    async def _run_action(self, action: Callable[[], object]) -> None:
        try:
            await asyncio.to_thread(action)
        except (SprintError, OSError) as error:
            self.notify(one_line(str(error)), severity="error", markup=False)

    async def _keep_refreshing(self) -> None:
        for refresh in count():
            fetch = refresh % _REFRESHES_PER_FETCH == 0
            try:
                self._show(*await asyncio.to_thread(self._read, fetch=fetch))
            except (SprintError, OSError) as error:  # such as a backlog that is half saved
                self._headline.update(_text(str(error), "red"))
            await asyncio.sleep(_REFRESH)

    def _read(self, *, fetch: bool) -> tuple[Status, list[results.ItemResult]]:
        if fetch:
            self._handle.sync()
        now = status.read(self._handle, ask_scheduler=False)
        return now, items.listed(self._handle) if now.backlog else []

    def _show(self, now: Status, listed: list[results.ItemResult]) -> None:
        cost = f"  cost {results.describe_spend(now.spend)}" if now.spend.firings else ""
        reason = "" if now.state == SprintState.RUNNING else f"  {now.reason}"
        totals = _text(f"{reason}\n{results.tally(now.items)}{cost}")
        headline = _state(now.state) + totals
        for other in now.sprints:
            headline += _text(f"\n{other.branch}: ") + _state(other.state)
            headline += _text(f"  {results.tally(other.items)}", "dim")
        self._headline.update(headline)
        ordered = sorted(listed, key=_is_finished)[:_MAX_ROWS]
        self._items = {item.id: item for item in ordered}
        rows: Rows = [(i.id, (_state(i.state), _text(i.name))) for i in ordered]
        _fill(self._backlog, rows)
        _fill(self._firings, [_worker_row(now, firing) for firing in now.running])
        for number, message in inbox.after(self._handle, self._last_message).items():
            self._last_message = number
            self._inbox.write(_state(message.kind) + _text(f" {message.text[:600]}"))
        self._show_output()

    def _show_output(self) -> None:
        """Show the output of the selected worker, or else of the latest firing."""
        shown_id = self._shown[0] if self._shown else 0
        if not (record := log.peek(self._handle, int(_selected(self._firings) or shown_id))):
            return
        if not self._shown or shown_id != record.id:
            self._shown = record.id, log.reader(self._handle, record)
            self._output.clear()
        self._output.border_title = _text(f"#{record.id} {record.item}: {record.outcome}")
        lines = list(self._shown[1].read(is_over=record.outcome != Outcome.RUNNING))
        for line in lines[-_MAX_LINES:]:
            self._output.write(Text(line.text, _STEP_STYLES.get(line.step, "")))


def _text(text: str, style: str = "") -> Text:
    return to_terminal.for_rich(output.styled(text, style))


def _state(word: str) -> Text:
    return to_terminal.for_rich(output.state(word))


def _is_finished(item: results.ItemResult) -> bool:
    return item.state in (ItemState.DONE, ItemState.SKIPPED)


def _worker_row(now: Status, firing: Running) -> tuple[str, Sequence[Text]]:
    age = format_duration(int((now.time - firing.started).total_seconds()))
    cells = (f"#{firing.id} {one_line(firing.item, 24)}", age, firing.action)
    return str(firing.id), [_text(cell) for cell in cells]


def _selected(table: DataTable[Text]) -> str:
    if not table.row_count:
        return ""
    return table.coordinate_to_cell_key(table.cursor_coordinate).row_key.value or ""


def _fill(table: DataTable[Text], rows: Rows) -> None:
    """Redraw the cells that changed. If the user moved the cursor, it stays on its row."""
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

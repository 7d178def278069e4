"""The MCP tools. None takes a shell command, since that would bypass the chat's permissions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from sprint import __version__
from sprint.api import items, loops, status, watchers
from sprint.api.handle import Handle, open_at, refuse_inside_firing
from sprint.results import WatchSpec
from sprint.settings.loop_spec import LoopSpec
from sprint.system.errors import SprintError

Json = dict[str, Any]

_INSTRUCTIONS = """\
These tools schedule work or reminders for later, even after this chat has ended.
For one time ("remind me at 3pm") use create_loop with `at`. For something regular use `cron` or
`every`. To wait for an event use create_watcher, which costs nothing until then. For work on the
code use add_item. Times are local. A prompt is read by a fresh agent, so it must stand alone."""


def build(directory: Path) -> MCPServer:
    server = MCPServer("sprint", instructions=_INSTRUCTIONS, version=__version__, log_level="ERROR")
    tools = _Tools(directory)
    for reader in (tools.status, tools.list_loops, tools.list_watchers):
        server.add_tool(reader, annotations=ToolAnnotations(read_only_hint=True))
    makers = (tools.create_loop, tools.create_watcher, tools.add_item)
    for changer in (*makers, tools.tell, tools.delete_loop, tools.delete_watcher):
        server.add_tool(changer)
    return server


class _Tools:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def status(self) -> Json:
        """The sprint's progress, what is running, any hold, and what needs the owner."""
        with self._open() as handle:
            return _plain(status.check(handle))

    def list_loops(self) -> Json:
        """The recurring prompts and reminders, with their next firing."""
        with self._open() as handle:
            return _plain({"loops": [each.summary for each in loops.live(handle)]})

    def list_watchers(self) -> Json:
        """The conditions that are being waited for."""
        with self._open() as handle:
            return _plain({"watchers": [*map(watchers.summary, watchers.live(handle))]})

    def create_loop(
        self,
        prompt: str,
        at: str = "",
        cron: str = "",
        every: str = "",
        remind: bool = False,
        name: str = "",
        until: str = "",
    ) -> Json:
        """Give a prompt to a fresh agent later. With `remind`, show it to the owner instead.

        Give one of: `at` ("15:00", "tomorrow 3pm", "90m"), to fire once; `cron` (five fields); or
        `every` ("30m"; "auto" lets the agent pace itself). A recurring loop expires after 7 days,
        or at `until` (a time or a duration).
        """
        mode: Literal["remind", "bg"] = "remind" if remind else "bg"
        spec = LoopSpec(name, cron, every, at, not remind, prompt=prompt, mode=mode, until=until)
        with self._open(to_change=True) as handle:
            if not prompt.strip():
                raise SprintError("there is nothing to fire; give a prompt")
            created, _ = loops.create(handle, spec, self._directory)
            return _with_scheduler_warning(handle, created.summary)

    def create_watcher(
        self,
        title: str,
        kind: Literal["file_exists", "file_mtime", "date_reached", "url_changed"],
        path: str = "",
        date: str = "",
        url: str = "",
        escalate: str = "",
        prompt: str = "",
        item: str = "",
        add_item: str = "",
        cadence: str = "30m",
        expires: str = "30d",
    ) -> Json:
        """Wait for a `path`, a `date` or a `url`, as the kind needs, and then fire once.

        It shows `escalate` to the owner. It can also give `prompt` to a fresh agent, open the
        backlog's `item`, which waits until then, or put `add_item` in the backlog.
        """
        actions = {"escalate": escalate, "prompt": prompt, "item": item, "add_item": add_item}
        times = {"date": date, "cadence": cadence, "expires": expires}
        spec = WatchSpec(title, kind, path=path, url=url, **times, **actions)
        with self._open(to_change=True) as handle:
            watcher, _ = watchers.add(handle, spec, self._directory)
            return _with_scheduler_warning(handle, watchers.summary(watcher))

    def add_item(self, text: str) -> Json:
        """Add one line of work to the backlog."""
        with self._open(to_change=True) as handle:
            if handle.is_personal:
                raise SprintError("this chat is in no repository, so there is no backlog")
            (item,) = items.add(handle, [text])
            return {"id": item.id, "name": item.name, "line": item.line, "state": item.state}

    def tell(self, item: str, text: str) -> Json:
        """Pass the owner's answer or correction to a backlog item, given by its name or ID.

        A running agent goes on with it, a parked item is reopened, and a done one is revised.
        """
        with self._open(to_change=True) as handle:
            told = items.tell(handle, item, text)
            return {"id": told.item.id, "state": told.item.state, "next": told.what_follows}

    def delete_loop(self, id: str) -> Json:
        """Delete a loop or a reminder."""
        with self._open(to_change=True) as handle:
            return {"deleted": loops.delete(handle, id).id}

    def delete_watcher(self, id: str) -> Json:
        """Delete a watcher."""
        with self._open(to_change=True) as handle:
            return {"deleted": watchers.delete(handle, id).id}

    @contextmanager
    def _open(self, *, to_change: bool = False) -> Iterator[Handle]:
        try:
            if to_change:
                refuse_inside_firing()
            yield open_at(self._directory, or_personal=True)
        except (SprintError, OSError) as error:
            raise ToolError(str(error)) from None


def _with_scheduler_warning(handle: Handle, summary: Json) -> Json:
    return _plain(summary | {"warning": loops.scheduler_trouble(handle)})


def _plain(data: object) -> Json:
    plain: Json = msgspec.to_builtins(data)
    return plain

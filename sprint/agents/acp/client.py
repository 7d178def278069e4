"""A program that gives the prompt on its stdin to an ACP agent: `client OPTIONS COMMAND...`.

It offers the agent no files and no terminal, so the agent acts only where it runs itself. SIGINT
cancels the turn.
"""

import asyncio
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any, cast

import msgspec

from sprint.agents.acp import Event, Options
from sprint.agents.acp.permissions import Call, is_allowed
from sprint.system.errors import SprintError, needing_extra

try:
    with needing_extra("acp"):
        import acp
        from acp import schema
        from acp.client.connection import ClientSideConnection
        from acp.connection import StreamEvent
except SprintError as missing:
    sys.exit(str(missing))

Session = schema.NewSessionResponse | schema.LoadSessionResponse

_MAX_LINE = 50_000_000
_MAX_TEXT = 8000
_SIGN_OF_LIFE = 5  # seconds


def emit(event: Event) -> None:
    event.text = event.text[:_MAX_TEXT].encode(errors="replace").decode()
    sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
    sys.stdout.flush()


class Client:
    """The methods that the SDK calls. Any other request of the agent's is refused as unknown."""

    def __init__(self, options: Options) -> None:
        self.is_listening = False  # a resumed session first replays its history
        self.is_in_a_call = False
        self.has_system_error = False
        self.tokens: int | None = None
        self._options = options
        self._calls: dict[str, Call] = {}
        self._heard = time.monotonic()
        self._text = ""

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        call = self._take_call(tool_call)
        if not (allowed := is_allowed(call, self._options.allow, Path.cwd())):
            self.is_in_a_call = False
            emit(Event("denied", str(call)))
        wanted = "allow_once" if allowed else "reject_once"
        if option := next((each for each in options if each.kind == wanted), None):
            chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, update: Any, **_: Any) -> None:
        if not self.is_listening:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._text, self.is_in_a_call = (self._text + text)[:_MAX_TEXT], False
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._take_result(self._take_call(update), update)
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")):
                emit(Event("cost", usd=amount))
            case schema.SessionInfoUpdate():  # Codex ends its turn as usual after an API error
                self.has_system_error |= "systemError" in str(update.field_meta)
        if time.monotonic() - self._heard > _SIGN_OF_LIFE:  # a long reply is no `silence`
            self._heard = time.monotonic()
            emit(Event("alive"))

    def observe(self, event: StreamEvent) -> None:
        """Agents give a turn's tokens in a field of its answer that the SDK's model leaves out."""
        match event.message:
            case {"result": {"stopReason": _, "usage": {"totalTokens": int(tokens)}}}:
                self.tokens = tokens

    def flush(self) -> None:
        if self._text.strip():
            emit(Event("says", self._text))
        self._text = ""

    def _take_call(self, update: Any) -> Call:
        """Each update gives only what is new."""
        self.flush()
        call = self._calls.setdefault(update.tool_call_id, Call())
        before = str(call)
        call.kind, call.title = update.kind or call.kind, update.title or call.title
        call.name, call.arguments = update.name or call.name, update.raw_input or call.arguments
        call.paths = [place.path for place in update.locations or ()] or call.paths
        self.is_in_a_call = True
        if str(call) != before:
            emit(Event("does", str(call)))
        return call

    def _take_result(self, call: Call, update: Any) -> None:
        if update.status not in ("completed", "failed"):
            return
        self.is_in_a_call = False
        self._calls.pop(update.tool_call_id, None)
        blocks = (getattr(each, "content", None) for each in update.content or ())
        text = "\n".join(b.text for b in blocks if isinstance(b, schema.TextContentBlock))
        emit(Event("sees", text))
        if call.kind == "execute":
            emit(Event("command", text[:400], code=int(update.status == "failed")))


async def _open_session(agent: ClientSideConnection, options: Options) -> str:
    session: Session | None
    if session_id := options.session:
        session = await agent.load_session(str(Path.cwd()), session_id, mcp_servers=[])
    else:
        session = await agent.new_session(str(Path.cwd()), mcp_servers=[])
        session_id = session.session_id
    if setting := _setting(session, "mode"):
        if mode := _wanted_mode(_values(setting), options):
            await agent.set_config_option(setting.id, session_id, mode)
    elif session and session.modes:  # the protocol's older way
        offered = [each.id for each in session.modes.available_modes]
        if mode := _wanted_mode(offered, options):
            await agent.set_session_mode(session_id=session_id, mode_id=mode)
    if options.model:
        if not (setting := _setting(session, "model")):
            raise acp.RequestError(0, "it offers no choice of model; name the model in `command`")
        await agent.set_config_option(setting.id, session_id, options.model)
    return session_id


def _setting(session: Session | None, category: str) -> schema.SessionConfigOptionSelect | None:
    for each in (session and session.config_options) or ():
        if isinstance(each, schema.SessionConfigOptionSelect) and each.category == category:
            return each
    return None


def _values(setting: schema.SessionConfigOptionSelect) -> list[str]:
    """The values that it can take, which may come in groups."""
    choices: list[Any] = setting.options
    return [each.value for choice in choices for each in getattr(choice, "options", [choice])]


def _wanted_mode(offered: list[str], options: Options) -> str:
    """The mode in which it asks, or with no allow list, that without a sandbox of its own."""
    if options.allow is None:
        return next((mode for mode in offered if "full-access" in mode), "")
    return "default" if "default" in offered else ""


async def _converse(
    agent: ClientSideConnection, client: Client, options: Options, prompt: str
) -> None:
    abilities = (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities
    can_load = bool(abilities and abilities.load_session)
    if options.session and not can_load:
        raise acp.RequestError(0, "it cannot load a session")
    session = await _open_session(agent, options)
    await asyncio.sleep(0.05)  # for the rest of a replay, which is handled apart from its answer
    if can_load:  # otherwise the runner must not try to resume it
        emit(Event("session", session))
    client.is_listening = True
    cancels: list[asyncio.Task[None]] = []
    asyncio.get_running_loop().add_signal_handler(
        signal.SIGINT, lambda: cancels.append(asyncio.create_task(agent.cancel(session)))
    )
    reply = await agent.prompt(session, [schema.TextContentBlock(type="text", text=prompt)])
    client.flush()
    if client.has_system_error:
        emit(Event("error", "its model's API failed", code=500, tokens=client.tokens))
    else:
        emit(Event("end", reply.stop_reason, code=int(client.is_in_a_call), tokens=client.tokens))


async def main(options: Options, argv: list[str], prompt: str) -> None:
    client, transport = Client(options), {"stderr": None, "limit": _MAX_LINE}
    started = acp.spawn_agent_process(
        cast(acp.Client, client),
        *argv,
        env=os.environ,
        transport_kwargs=transport,
        observers=[client.observe],
    )
    try:
        async with started as (agent, _):
            await _converse(agent, client, options, prompt)
    except acp.RequestError as error:
        emit(Event("error", f"{error} {error.data or ''}".strip(), code=error.code))
    except (OSError, ValueError) as error:
        emit(Event("error", f"the agent ended, or does not speak ACP: {error}"))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    given = msgspec.json.decode(sys.argv[1], type=Options)
    asyncio.run(main(given, sys.argv[2:], sys.stdin.buffer.read().decode()))

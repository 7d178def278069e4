"""Claude Code, through `claude -p` and its stream of JSON events."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from sprint.agents.description import COMMON_SETTINGS, Description, StateFolder
from sprint.agents.protocol import (
    Ask,
    Brief,
    Launch,
    Login,
    Progress,
    Verdict,
    VerdictKind,
    by_status,
    cut_short,
    events,
    option,
)
from sprint.settings.schema import Profile
from sprint.system.process import Exit

_TOOL_RULE = re.compile(r"(?:[A-Z][A-Za-z]+|mcp__[\w*-]+)(?:\(.*\))?")


class _Block(Struct):
    type: str = ""
    name: str = ""
    text: str = ""
    input: dict[str, Any] = {}
    content: "list[_Block] | str" = ""


class _Message(Struct):
    content: list[_Block] | str = []


class _Denial(Struct):
    tool_name: str = ""
    tool_input: dict[str, Any] = {}


class _RateLimit(Struct, rename="camel"):
    status: str = ""
    resets_at: float | None = None


class _Event(Struct):
    type: str
    subtype: str = ""
    session_id: str = ""
    message: _Message | str | None = None
    rate_limit_info: _RateLimit | None = None
    error_status: int | None = None
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    terminal_reason: str | None = None
    api_error: str | None = None
    api_error_status: int | None = None
    total_cost_usd: float | None = None
    usage: dict[str, Any] = {}
    permission_denials: list[_Denial] = []


class _AuthStatus(Struct, rename="camel"):
    logged_in: bool
    auth_method: str = "its own"
    api_key_source: str | None = None


class Claude:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.progress = Progress()
        self._last: _Event | None = None
        self._result: _Event | None = None
        self._reset: datetime | None = None
        self._usd_before = 0.0  # a resumed run reports the cost of its whole conversation

    def launch(self, brief: Brief) -> Launch:
        argv = ["claude", "-p", "--output-format", "stream-json", "--verbose"]
        argv += option("--model", self.profile.model) + option("--max-budget-usd", brief.max_usd)
        if brief.resume:
            argv += ["--resume", brief.resume.id]
            self._usd_before = brief.resume.usd
        argv += ["--disallowedTools", "ScheduleWakeup"]
        if brief.allow is None:
            argv += ["--permission-mode", "bypassPermissions"]
        else:
            argv += ["--permission-mode", "acceptEdits", "--permission-prompts", "none"]
            argv += ["--allowedTools", *(rule for entry in brief.allow for rule in _rules(entry))]
        env = {"CLAUDE_CODE_DISABLE_CRON": "1"}
        if brief.sandboxed:
            argv += ["--settings", '{"sandbox":{"enabled":false}}']
            env["IS_SANDBOX"] = "1"  # or it refuses full permissions to root
        return Launch([*argv, *self.profile.args], env)

    def read(self, output: bytes) -> None:
        for event in events(output, _Event):
            self._last = event
            self.progress.session = event.session_id or self.progress.session
            if event.type == "result":
                self._take_result(event)
            elif limit := event.rate_limit_info:
                reset = limit.resets_at if limit.status == "rejected" else None
                self._reset = datetime.fromtimestamp(reset, UTC) if reset else None
            elif event.type == "assistant" and isinstance(event.message, _Message):
                self._take_reply(event.message)
            elif event.type == "user" and isinstance(event.message, _Message):
                self._take_tool_results(event.message)

    def judge(self, ending: Exit, stderr: str, now: datetime) -> Verdict:
        result = self._result
        if result is None:
            return self._judge_unfinished(ending, stderr)
        if not result.is_error:  # `subtype` says "success" after API failures too
            return Verdict(VerdictKind.DONE)
        reason = "; ".join(result.errors) or result.result or result.subtype
        if result.api_error == "no_credential" or reason.startswith("Credit balance is too low"):
            return Verdict(VerdictKind.LOGIN, reason)
        if result.api_error_status == 429 or result.api_error == "usage_limit_reached":
            return Verdict(VerdictKind.LIMIT, reason, self._reset)
        if result.terminal_reason == "api_error":
            return by_status(result.api_error_status, reason)
        if "[auto_mode_unchecked]" in reason:
            return Verdict(VerdictKind.PROGRAM, reason)
        return Verdict(
            VerdictKind.FAILED, reason, over_budget=result.terminal_reason == "budget_exhausted"
        )

    def login(self, ask: Ask) -> Login:
        try:
            status = msgspec.json.decode(ask(["claude", "auth", "status"])[1], type=_AuthStatus)
        except ValueError:
            return Login(None, "unknown: `claude auth status` gave no answer")
        if not status.logged_in:
            return Login(False, "nobody: not logged in; run `claude auth login`")
        if status.api_key_source:
            return Login(True, f"the API key from {status.api_key_source}, by the token")
        return Login(True, f"the {status.auth_method} login")

    def _judge_unfinished(self, ending: Exit, stderr: str) -> Verdict:
        if self._last and self._last.subtype == "api_retry":
            if self._reset:
                return Verdict(VerdictKind.LIMIT, "the usage limit is reached", self._reset)
            return by_status(self._last.error_status, "the API kept failing")
        return cut_short(ending, stderr, began=self._last is not None)

    def _take_reply(self, message: _Message) -> None:
        self.progress.finished = False  # a background task can wake it after a result
        for block in message.content if isinstance(message.content, list) else ():
            self.progress.note("says", block.text)
            self.progress.note("does", _describe(block.name, block.input))

    def _take_tool_results(self, message: _Message) -> None:
        for block in message.content if isinstance(message.content, list) else ():
            parts = (
                block.content if isinstance(block.content, list) else [_Block(text=block.content)]
            )
            self.progress.note("sees", "\n".join(part.text for part in parts))

    def _take_result(self, result: _Event) -> None:
        self._result = result
        counts = [n for name, n in result.usage.items() if name.endswith("_tokens")]
        self.progress.finished = True
        if result.total_cost_usd is not None:
            self.progress.usd = max(result.total_cost_usd - self._usd_before, 0)
        self.progress.tokens = sum(n for n in counts if isinstance(n, int)) if counts else None
        self.progress.summary = "" if result.is_error else result.result or ""
        for denial in result.permission_denials:
            self.progress.deny(_describe(denial.tool_name, denial.tool_input))


def _rules(entry: str) -> list[str]:
    """A command and its longer forms, or one of Claude Code's own rules such as `WebFetch`."""
    if _TOOL_RULE.fullmatch(entry):
        return [entry]
    return [f"Bash({entry})", f"Bash({entry} *)"]


def _describe(tool: str, arguments: dict[str, Any]) -> str:
    target = next(filter(None, map(arguments.get, ("command", "file_path", "url", "pattern"))), "")
    return f"{tool}: {target}" if target else tool


DESCRIPTION = Description(
    "Claude Code",
    "claude",
    Claude,
    package="@anthropic-ai/claude-code",
    tested_version="2.1.358",
    key_variables=("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"),
    location_variables=("CLAUDE_CONFIG_DIR",),
    state_folders=(
        StateFolder(
            ".claude",
            "CLAUDE_CONFIG_DIR",
            settings=(*COMMON_SETTINGS, "settings.json", ".claude.json", "output-styles"),
            logins=(".credentials.json",),
        ),
    ),
    settings_in_home=(".claude.json",),
    refuses_full_permissions_to_root=True,
)

"""Claude Code, through `claude -p` and its stream of JSON events."""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from sprint.agents.description import COMMON_SETTINGS, Description, StateFolder
from sprint.agents.json_agent import JsonAgent, events, option
from sprint.agents.protocol import Ask, Brief, Launch, Login, Verdict, VerdictKind
from sprint.settings.schema import Profile
from sprint.store.records import Conversation
from sprint.system.patterns import regex
from sprint.system.process import Exit, Interrupt

_TOOL_RULE = regex(r"(?:[A-Z][A-Za-z]+|mcp__[\w*-]+)(?:\(.*\))?")
_UNFINISHED_STOPS = ("tool_use", "max_tokens", "pause_turn", "refusal")
_CAPS = ("budget_exhausted", "max_turns")


class _Block(Struct):
    type: str = ""
    id: str = ""
    tool_use_id: str = ""
    is_error: bool = False
    name: str = ""
    text: str = ""
    input: dict[str, Any] = {}
    content: "list[_Block] | str" = ""


class _Message(Struct):
    id: str = ""
    content: list[_Block] | str = []
    usage: dict[str, Any] = {}

    @property
    def blocks(self) -> list[_Block]:
        return self.content if isinstance(self.content, list) else []


class _ModelUsage(Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class _TaskPatch(Struct):
    status: str = ""


class _Denial(Struct):
    tool_name: str = ""
    tool_input: dict[str, Any] = {}


class _RateLimit(Struct, rename="camel"):
    status: str = ""
    resets_at: Annotated[float, Meta(ge=0, le=1e10)] | None = None


class _ClaudeEvent(Struct):
    type: str
    subtype: str = ""
    session_id: str = ""
    message: _Message | str | None = None
    rate_limit_info: _RateLimit | None = None
    error_status: int | None = None
    task_id: str = ""
    task_type: str = ""
    status: str = ""
    patch: _TaskPatch | None = None
    is_error: bool = False
    stop_reason: str | None = None
    result: str | None = None
    errors: list[str] = []
    terminal_reason: str | None = None
    api_error: str | None = None
    api_error_status: int | None = None
    total_cost_usd: float | None = None
    usage: dict[str, Any] = {}
    model_usage: dict[str, _ModelUsage] = field(name="modelUsage", default_factory=dict)
    permission_denials: list[_Denial] = []


class _AuthStatus(Struct, rename="camel"):
    logged_in: bool
    auth_method: str = "its own"
    api_key_source: str | None = None


class Claude(JsonAgent):
    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._retry: _ClaudeEvent | None = None  # while the API keeps failing
        self._result: _ClaudeEvent | None = None
        self._reset: datetime | None = None
        self._before = Conversation("", "")  # a result has the cost of the whole conversation
        self._replies: dict[str, int] = {}  # the tokens of each since the last result
        self._commands: set[str] = set()  # the IDs of running shell commands
        self._subagents: set[str] = set()  # those that have not ended

    def launch(self, brief: Brief) -> Launch:
        argv = ["claude", "-p", "--output-format", "stream-json", "--verbose"]
        argv += option("--model", self.profile.model) + option("--max-budget-usd", brief.max_usd)
        if brief.resume:
            argv += ["--resume", brief.resume.id]
            self._before = brief.resume
        if brief.instructions:
            (file := brief.scratch / "instructions.md").write_text(brief.instructions, "utf-8")
            argv += ["--append-system-prompt-file", str(file)]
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
        for event in events(output, _ClaudeEvent):
            self.progress.began = True
            self.progress.session = event.session_id or self.progress.session
            if event.type == "result":
                self._take_result(event)
            elif event.subtype == "api_retry":
                self._retry = event
            elif event.task_id:
                self._take_task(event)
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
        if not _has_failed(result):
            return self.finished(in_a_tool_call=result.stop_reason in _UNFINISHED_STOPS)
        reason = "; ".join(result.errors) or result.result or result.subtype
        if result.api_error == "no_credential" or reason.startswith("Credit balance is too low"):
            return Verdict(VerdictKind.LOGIN, reason)
        if result.api_error_status == 429 or result.api_error == "usage_limit_reached":
            return Verdict(VerdictKind.LIMIT, reason, self._reset)
        if result.terminal_reason == "api_error":
            return self.by_status(result.api_error_status, reason)
        if "[auto_mode_unchecked]" in reason:
            return Verdict(VerdictKind.PROGRAM, reason)
        if result.terminal_reason in _CAPS:
            over_budget = result.terminal_reason == "budget_exhausted"
            return Verdict(VerdictKind.FAILED, reason, over_budget=over_budget)
        return self.unexplained(reason)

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
        if not self._retry:
            return self.cut_short(ending, stderr)
        if self._reset:
            return Verdict(VerdictKind.LIMIT, "the usage limit is reached", self._reset)
        return self.by_status(self._retry.error_status, "the API kept failing")

    def _take_task(self, event: _ClaudeEvent) -> None:
        """A shell command in the background, such as a server, is not waited for."""
        status = event.patch.status if event.patch else event.status
        if "agent" in event.task_type or "workflow" in event.task_type:
            self._subagents.add(event.task_id)
        if status in ("completed", "failed", "killed", "stopped"):
            self._subagents.discard(event.task_id)
        if status == "completed" and not self._subagents:
            self.progress.awaits_subagent = False

    def _take_reply(self, message: _Message) -> None:
        progress = self.progress
        # A background task can wake it after a result.
        self._result, self._retry, progress.finished = None, None, False
        tokens = _tokens(message.usage)  # these count only if no result comes
        progress.tokens = (progress.tokens or 0) + tokens - self._replies.get(message.id, 0)
        self._replies[message.id] = tokens
        progress.cost_is_incomplete = True
        for block in message.blocks:
            progress.note("says", block.text)
            progress.note("does", _describe(block.name, block.input))
            self._commands |= {block.id} if block.name == "Bash" else set()

    def _take_tool_results(self, message: _Message) -> None:
        for block in message.blocks:
            content = block.content
            text = content if isinstance(content, str) else "\n".join(x.text for x in content)
            self.progress.note("sees", text)
            if block.tool_use_id in self._commands:
                self._commands.remove(block.tool_use_id)
                self.progress.note_command(text, ok=not block.is_error)

    def _take_result(self, result: _ClaudeEvent) -> None:
        progress = self.progress
        self._take_cost(result)
        for denial in result.permission_denials:
            progress.deny(_describe(denial.tool_name, denial.tool_input))
        if (result.terminal_reason or "").startswith("aborted"):
            return  # it was interrupted, and this only gives the cost
        self._result = result
        progress.awaits_subagent = bool(self._subagents) and not _has_failed(result)
        progress.finished = not progress.awaits_subagent
        progress.summary = "" if _has_failed(result) else result.result or ""

    def _take_cost(self, result: _ClaudeEvent) -> None:
        """`usage` leaves out the subagents."""
        progress, self._replies = self.progress, {}
        if result.total_cost_usd is not None:
            progress.usd = max(result.total_cost_usd - self._before.usd, 0)
            progress.cost_is_incomplete = False
        if result.model_usage:
            total = sum(sum(msgspec.structs.astuple(x)) for x in result.model_usage.values())
            progress.tokens = max(total - self._before.tokens, 0)
        elif result.usage:
            progress.tokens = _tokens(result.usage)


def _has_failed(result: _ClaudeEvent) -> bool:
    """`subtype` says "success" after API failures too."""
    return (
        result.is_error
        or result.subtype.startswith("error")
        or result.terminal_reason == "api_error"
    )


def _tokens(usage: dict[str, Any]) -> int:
    return sum(n for name, n in usage.items() if name.endswith("_tokens") and isinstance(n, int))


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
    least_version="2.1.259",  # for --permission-prompts
    key_variables=("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"),
    hosts=("api.anthropic.com", "platform.claude.com", "claude.ai"),
    url_variables=("ANTHROPIC_BASE_URL",),
    state_folders=(
        StateFolder(
            ".claude",
            "CLAUDE_CONFIG_DIR",
            settings=(*COMMON_SETTINGS, "settings.json", ".claude.json", "output-styles"),
            logins=(".credentials.json",),
        ),
    ),
    settings_in_home=(".claude.json",),
    takes_instructions=True,
    interrupt=Interrupt.ALL,
    resumes_in_any_folder=True,
    refuses_full_permissions_to_root=True,
)

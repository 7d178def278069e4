"""Codex, through `codex exec --json`. Its failures carry a message but no code."""

from datetime import datetime, timedelta

from msgspec import Struct

from sprint.agents.description import COMMON_SETTINGS, Description, StateFolder
from sprint.agents.json_agent import JsonAgent, events, option
from sprint.agents.protocol import Ask, Brief, Launch, Login, Verdict, VerdictKind
from sprint.system.debug import ignoring
from sprint.system.patterns import regex
from sprint.system.process import Exit

_STATUS = regex(r"\bstatus:? (\d{3})\b")
_OUTAGE = regex("high demand|at capacity|stream disconnected|network|error sending request")
_RESET = regex(r"[Tt]ry again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)")
_SANDBOX_REFUSAL = regex("Read-only file system|Operation not permitted")
# Its sandbox makes the home folder read-only, and these tools fail if they cannot write a cache.
_CACHE_VARIABLES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "GOCACHE", "CCACHE_DIR")
_NO_TOOL = ("agent_message", "reasoning", "error")  # of the types of item


class _Change(Struct):
    path: str = ""
    kind: str = ""


class _Item(Struct):
    type: str = ""
    text: str = ""
    command: str = ""
    status: str = ""
    aggregated_output: str = ""
    changes: list[_Change] = []


class _Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0


class _CodexError(Struct):
    message: str = ""


class _CodexEvent(Struct):
    type: str
    thread_id: str = ""
    message: str = ""
    item: _Item | None = None
    usage: _Usage | None = None
    error: _CodexError | None = None


class Codex(JsonAgent):
    _last: _CodexEvent | None = None
    _closing: _CodexEvent | None = None
    _in_a_tool_call = False
    _tokens_before = 0  # a resumed run reports the usage of its whole thread

    def launch(self, brief: Brief) -> Launch:
        argv = ["codex", "exec", "--json", *option("--model", self.profile.model)]
        argv += ["--disable", "unbounded_connection_retries"]
        argv += ["-c", "allow_login_shell=false"]  # /etc/profile may reset PATH
        env = {}
        if brief.allow is None:
            argv += ["--dangerously-bypass-approvals-and-sandbox"]
        else:
            own_sandbox = "danger-full-access" if brief.sandboxed else "workspace-write"
            argv += ["--sandbox", own_sandbox, "-c", 'approval_policy="never"']
        if brief.allow is not None and not brief.sandboxed:
            brief.cache.mkdir(parents=True, exist_ok=True)
            argv += ["--add-dir", str(brief.cache)]
            env = {name: str(brief.cache / name.lower()) for name in _CACHE_VARIABLES}
        self._tokens_before = brief.resume.tokens if brief.resume else 0
        resume = option("resume", brief.resume and brief.resume.id)
        return Launch([*argv, *self.profile.args, *resume, "-"], env)

    def read(self, output: bytes) -> None:
        for event in events(output, _CodexEvent):
            self._last, self.progress.began = event, True
            self.progress.session = event.thread_id or self.progress.session
            if event.item:
                self._take_item(event.item)
            if event.usage:
                total = event.usage.input_tokens + event.usage.output_tokens
                self.progress.tokens = max(total - self._tokens_before, 0)
            if event.type in ("turn.completed", "turn.failed"):
                self._closing, self.progress.finished = event, True

    def judge(self, ending: Exit, stderr: str, now: datetime) -> Verdict:
        closing = self._closing
        if closing and closing.type == "turn.completed":
            return self.finished(in_a_tool_call=self._in_a_tool_call)
        if closing:
            message = closing.error.message if closing.error else "the turn failed"
            return self._judge_error(message, now)
        if self._last and self._last.type == "error":  # stopped while it was still retrying
            return self._judge_error(self._last.message, now)
        return self.cut_short(ending, stderr)

    def login(self, ask: Ask) -> Login:
        if ask(["/bin/sh", "-c", 'test -n "$CODEX_API_KEY"'])[0].ok:
            return Login(True, "the API key from CODEX_API_KEY, by the token")
        if ask(["codex", "login", "status"])[0].ok:
            return Login(True, "the login that `codex login status` shows")
        return Login(False, "nobody: not logged in; run `codex login`")

    def _take_item(self, item: _Item) -> None:
        self.progress.used_a_tool |= item.type not in _NO_TOOL
        self._in_a_tool_call = item.status == "in_progress"
        if item.command and not self._in_a_tool_call:
            self.progress.note_command(item.aggregated_output, ok=item.status == "completed")
        if item.status == "in_progress" or item.command != self.progress.action:
            self.progress.note("does", item.command)
        self.progress.note("does", " ".join(f"{c.kind} {c.path}" for c in item.changes))
        self.progress.note("says", item.text)
        self.progress.note("sees", item.aggregated_output)
        if item.type == "agent_message":
            self.progress.summary = item.text
        if item.status == "failed" and _SANDBOX_REFUSAL.search(item.aggregated_output):
            self.progress.deny(item.command)

    def _judge_error(self, message: str, now: datetime) -> Verdict:
        if "usage limit" in message:
            return Verdict(VerdictKind.LIMIT, message, _reset_time(message, now))
        if "Missing environment variable" in message:
            return Verdict(VerdictKind.LOGIN, message)
        if status := _STATUS.search(message):
            return self.by_status(int(status[1]), message)
        if _OUTAGE.search(message):
            return Verdict(VerdictKind.OUTAGE, message)
        return self.unexplained(message)


def _reset_time(message: str, now: datetime) -> datetime | None:
    """Codex gives local time without seconds, and no date if the limit lifts today."""
    if found := _RESET.search(message):
        day = found[1] + found[2] if found[1] else f"{now.astimezone():%b %d, %Y}"
        with ignoring("the wait is then chosen by sprint", ValueError):
            minute = datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p").astimezone()
            return minute + timedelta(minutes=1)
    return None


DESCRIPTION = Description(
    "Codex",
    "codex",
    Codex,
    package="@openai/codex",
    tested_version="0.177.3",
    key_variables=("CODEX_API_KEY", "OPENAI_API_KEY"),
    hosts=("api.openai.com", "chatgpt.com", "auth.openai.com"),
    url_variables=("OPENAI_BASE_URL",),
    state_folders=(
        StateFolder(
            ".codex",
            "CODEX_HOME",
            settings=(*COMMON_SETTINGS, "config.toml", "*.toml", "hooks.json", "prompts", ".env"),
            logins=("auth.json",),
        ),
    ),
    reports_usd=False,
    sandbox_probe=("codex", "sandbox", "--", "/bin/sh", "-c", ":"),
    default_permissions="edit its workspace and run commands there, inside Codex's own sandbox",
)

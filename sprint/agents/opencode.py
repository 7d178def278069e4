"""OpenCode, through `opencode run --format json`. It reports by the step, with no summary."""

import json
from datetime import datetime
from typing import Any

from msgspec import Struct

from sprint.agents.description import Description, StateFolder
from sprint.agents.json_agent import JsonAgent, events, option
from sprint.agents.protocol import Brief, Launch, Verdict, VerdictKind
from sprint.system.process import Exit

# By default it asks about these, and the refusal ends the run. A denial lets it go on.
_NEVER_ASK = {
    "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
    "doom_loop": "deny",
}
_REFUSALS = ("The user rejected permission", "The user has specified a rule")


class _Call(Struct):
    input: dict[str, Any] = {}
    output: str = ""
    error: str = ""


class _Tokens(Struct):
    total: int = 0


class _Part(Struct):
    text: str = ""
    tool: str = ""
    reason: str = ""
    cost: float | None = None
    tokens: _Tokens | None = None
    state: _Call | None = None


class _Details(Struct, rename="camel"):
    message: str = ""
    status_code: int | None = None


class _OpenCodeError(Struct):
    name: str = ""
    data: _Details | None = None


class _OpenCodeEvent(Struct, rename={"session": "sessionID"}):
    type: str
    session: str = ""
    part: _Part | None = None
    error: _OpenCodeError | None = None


class OpenCode(JsonAgent):
    payer = "the model's provider, as `opencode auth list` shows"

    _last: _OpenCodeEvent | None = None
    _is_in_a_step = False  # whose cost comes only at its end
    _used_a_subagent = False  # whose steps are not shown

    def launch(self, brief: Brief) -> Launch:
        # Without `--dir` it follows $PWD, and without `--title` it pays a model to write one.
        argv = ["opencode", "run", "--format", "json", "--dir", str(brief.workspace)]
        argv += ["--title", "sprint", *option("--model", self.profile.model), *self.profile.args]
        argv += option("--session", brief.resume and brief.resume.id)
        if brief.allow is None:
            return Launch([*argv, "--auto"])
        allowed = {pattern: "allow" for entry in brief.allow for pattern in (entry, f"{entry} *")}
        rules = {"bash": {"*": "deny"} | allowed, "webfetch": "deny", "external_directory": "deny"}
        return Launch(argv, {"OPENCODE_PERMISSION": json.dumps(rules | _NEVER_ASK)})

    def read(self, output: bytes) -> None:
        for event in events(output, _OpenCodeEvent):
            self._last, self.progress.began = event, True
            self.progress.session = event.session or self.progress.session
            self.progress.finished = bool(event.part and event.part.reason == "stop")
            if event.part:
                self._take(event.part)
            if event.type in ("step_start", "step_finish"):
                self._is_in_a_step = event.type == "step_start"
            self.progress.cost_is_incomplete = self._is_in_a_step or self._used_a_subagent

    def judge(self, ending: Exit, stderr: str, now: datetime) -> Verdict:
        last = self._last
        if self.progress.finished:
            return self.finished()
        if last and last.error:
            return self._judge_error(last.error)
        if ending.stopped and (last is None or last.type == "step_finish"):
            return Verdict(
                VerdictKind.LIMIT, "OpenCode waited in silence for its API, as it does at a limit"
            )
        return self.cut_short(ending, stderr)

    def _take(self, part: _Part) -> None:
        progress = self.progress
        if part.cost is not None:
            progress.usd = (progress.usd or 0) + part.cost
        if part.tokens:
            progress.tokens = (progress.tokens or 0) + part.tokens.total
        if part.text:
            progress.summary = part.text
            progress.note("says", part.text)
        if call := part.state:
            self._used_a_subagent |= part.tool == "task"
            target = call.input.get("command") or call.input.get("filePath", "")
            progress.note("does", f"{part.tool}: {target}")
            progress.note("sees", call.output or call.error)
            if call.error.startswith(_REFUSALS):
                progress.deny(progress.action)

    def _judge_error(self, error: _OpenCodeError) -> Verdict:
        details = error.data or _Details(error.name)
        if error.name == "ProviderAuthError":
            return Verdict(VerdictKind.LOGIN, details.message)
        if error.name == "APIError":
            return self.by_status(details.status_code, details.message)
        return self.unexplained(details.message)


DESCRIPTION = Description(
    "OpenCode",
    "opencode",
    OpenCode,
    package="opencode-ai",
    tested_version="1.19.5",
    acp_env={"OPENCODE_PERMISSION": '{"bash": "ask", "webfetch": "ask"}'},  # or it asks nothing
    provider_keys={"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"},
    hosts=("opencode.ai", "models.opencode.ai", "api.anthropic.com", "api.openai.com"),
    url_variables=("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"),
    state_folders=(
        StateFolder(".local/share/opencode", "XDG_DATA_HOME", "opencode", ("bin",), ("auth.json",)),
        StateFolder(".local/state/opencode", "XDG_STATE_HOME", "opencode", ("model.json",)),
        StateFolder(".config/opencode", "XDG_CONFIG_HOME", "opencode", ("*", "opencode.json")),
    ),
)

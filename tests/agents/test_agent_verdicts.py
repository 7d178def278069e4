"""Each adapter against what its real CLI printed."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from sprint import agents
from sprint.settings.schema import Profile
from sprint.system.process import Exit

SAMPLES = Path(__file__).parents[1] / "agents/samples"
NOON = datetime(2026, 12, 25, 12).astimezone()
STOPPED = None

# The exit status of each run, or STOPPED if it had to be ended, and the right verdict.
EXPECTED = {
    "claude": {
        "success": (0, "done"),
        "resume": (0, "done"),
        "denied": (0, "done"),
        "401": (1, "login"),
        "401-oauth": (1, "login"),
        "no-credentials": (1, "login"),
        "429": (1, "limit"),
        "429-oauth": (1, "limit"),
        "usage-limit": (1, "limit"),
        "usage-limit-api-key": (1, "limit"),
        "usage-limit-watchdog": (STOPPED, "limit"),
        "500": (1, "outage"),
        "529": (1, "outage"),
        "down": (1, "outage"),
        "auto-mode-unavailable": (1, "program"),
        "root": (1, "program"),
        "budget": (1, "failed"),
        "max-turns": (1, "failed"),
        "resume-missing": (1, "failed"),
        "sigterm": (143, "failed"),
        "sigint": (0, "failed"),
    },
    "codex": {
        "success": (0, "done"),
        "resume": (0, "done"),
        "warning-item": (0, "done"),
        "denied": (0, "done"),
        "denied-silent": (0, "done"),
        "worktree-commit-blocked": (0, "done"),
        "401": (1, "login"),
        "no-credentials": (1, "login"),
        "no-env-key": (1, "login"),
        "429": (1, "limit"),
        "usage-limit": (1, "limit"),
        "usage-limit-dated": (1, "limit"),
        "500": (1, "outage"),
        "529": (1, "outage"),
        "down": (STOPPED, "outage"),
        "resume-missing": (1, "program"),
        "sigterm": (1, "failed"),
    },
    "gemini": {
        "success": (0, "done"),
        "resume": (0, "done"),
        "denied": (0, "done"),
        "no-shell-tool": (0, "done"),
        "401": (145, "login"),
        "no-credentials": (41, "login"),
        "429": (173, "limit"),
        "usage-limit": (173, "limit"),
        "500": (244, "outage"),
        "529": (247, "outage"),
        "down": (1, "outage"),
        "untrusted": (55, "program"),
        "resume-missing": (42, "program"),
        "max-turns": (53, "failed"),
        "sigterm": (143, "failed"),
    },
    "opencode": {
        "success": (0, "done"),
        "resume": (0, "done"),
        "deny-rule": (0, "done"),
        "401": (1, "login"),
        "no-credentials": (1, "login"),
        "429": (1, "limit"),
        "500": (1, "outage"),
        "529": (1, "outage"),
        "down": (1, "outage"),
        "resume-missing": (1, "program"),
        "denied": (0, "failed"),
        "sigterm": (-15, "failed"),
    },
}
WITH_DENIALS = {
    "claude-denied",
    "claude-auto-mode-unavailable",
    "codex-denied",
    "codex-worktree-commit-blocked",
    "gemini-denied",
    "opencode-denied",
    "opencode-deny-rule",
}


def replay(name, edit=lambda text: text):
    (sample,) = SAMPLES.glob(f"{name}.*")
    kind, case = name.split("-", 1)
    agent, text, status = (
        agents.for_profile(Profile(kind)),
        edit(sample.read_text("utf-8")),
        EXPECTED[kind][case][0],
    )
    if sample.suffix == ".jsonl":
        agent.read(text.encode())
    ending = Exit(-15, "silence", 900) if status is STOPPED else Exit(status)
    return agent.progress, agent.judge(ending, text if sample.suffix == ".txt" else "", NOON)


@pytest.mark.parametrize("name", sorted(sample.stem for sample in SAMPLES.glob("*-*")))
def test_verdict(name):
    kind, case = name.split("-", 1)
    progress, verdict = replay(name)
    assert verdict.kind == EXPECTED[kind][case][1]
    assert bool(verdict.reason) == (verdict.kind != "done")
    assert bool(progress.denials) == (name in WITH_DENIALS)


@pytest.mark.parametrize(
    ("name", "until"),
    [
        ("claude-usage-limit", datetime.fromtimestamp(1798220313, UTC)),
        ("claude-usage-limit-watchdog", datetime.fromtimestamp(1798220385, UTC)),
        ("claude-429-oauth", None),
        ("codex-usage-limit", datetime(2026, 12, 25, 17, 39).astimezone()),
        ("codex-usage-limit-dated", datetime(2026, 12, 29, 4, 1).astimezone()),
        ("gemini-usage-limit", None),
    ],
)
def test_reset_time(name, until):
    assert replay(name)[1].until == until


@pytest.mark.parametrize(
    ("kind", "usd"), [("claude", 0.0112), ("codex", None), ("gemini", None), ("opencode", 0.0084)]
)
def test_a_successful_reply_gives_its_cost_and_its_prose_decides_nothing(kind, usd):
    prose = "401 Unauthorized, usage limit, status 429"
    noise = 'warning\n{"type": 3}\n{"type": "new", "x": []}\n["type"]\n{"type'
    progress, verdict = replay(
        f"{kind}-success", lambda text: f"{noise}\n{text.replace('Done.', prose)}"
    )
    assert verdict.kind == "done"
    assert progress.summary == prose
    assert progress.usd == usd
    assert progress.tokens == 2480


def test_opencode_waiting_in_silence_is_a_limit():
    agent = agents.for_profile(Profile("opencode"))
    assert agent.judge(Exit(-15, "silence", 900), "", NOON).kind == "limit"

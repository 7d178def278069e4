"""The makers' CLIs, wired to the mock model with dummy keys and with telemetry and updates off."""

import json
import sys
from dataclasses import dataclass, field

from tests.integration import needs
from tests.integration.machine import AGENT_PROGRAMS
from tests.support import mock_model

DUMMY_KEY = "dummy-key-for-the-mock-model"


class Model:
    """The mock model on a machine's loopback. The options are those of its command line."""

    def __init__(self, machine, *options):
        self._log = machine.path("model-requests.jsonl")
        script = (sys.executable, mock_model.__file__)
        server = machine.spawn(*script, "--log", self._log.name, *options)
        self.url = server.stdout.readline().strip()
        assert self.url, "the mock model did not start"

    def requests(self):
        """The `time`, `path` and `body` of each request so far."""
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        return [json.loads(line) for line in lines]


@dataclass(frozen=True)
class Wiring:
    key: str  # the variable that holds the key
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    model: str = ""


@dataclass(frozen=True)
class RealAgent:
    name: str
    wiring: Wiring
    model: Model

    @classmethod
    def install(cls, machine, name, *model_options):
        machine.link(name, AGENT_PROGRAMS / needs.agent_program(name).name)
        model = Model(machine, *model_options)
        wiring = WIRINGS[name](model.url)
        for path, text in wiring.files.items():
            machine.write(path, text)
        return cls(name, wiring, model)

    def settings(self, key=None):
        """What `sprint.toml` needs to use it. `key` names another variable to log in with."""
        credentials = {key or self.wiring.key: f"echo {DUMMY_KEY}"}
        profile = {"model": self.wiring.model, "env": self.wiring.env, "credentials": credentials}
        return {"agent": self.name, "agents": {self.name: profile}}

    def environment(self):
        """What a shell needs to use it."""
        return self.wiring.env | {self.wiring.key: DUMMY_KEY}


def _claude(url):
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
    return Wiring("ANTHROPIC_API_KEY", {"ANTHROPIC_BASE_URL": url} | dict.fromkeys(quiet, "1"))


def _codex(url):
    quiet = (
        "check_for_update_on_startup",
        "analytics.enabled",
        "feedback.enabled",
        "features.plugins",
        "features.apps",
    )
    config = f'openai_base_url = "{url}/v1"\n' + "".join(f"{name} = false\n" for name in quiet)
    return Wiring("CODEX_API_KEY", files={".codex/config.toml": config})


def _gemini(url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    files = {".gemini/settings.json": json.dumps(settings)}
    # With no model named it first asks a routing model, which the mock cannot play.
    return Wiring("GEMINI_API_KEY", {"GOOGLE_GEMINI_BASE_URL": url}, files, "gemini-2.5-pro")


def _opencode(url):
    config = {"share": "disabled", "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}
    quiet = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in quiet}
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return Wiring("ANTHROPIC_API_KEY", env, model="anthropic/claude-sonnet-4-5")


WIRINGS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}

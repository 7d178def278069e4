"""One command at its site, with the project's services and the way out of a closed network."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from sprint.settings import hosts
from sprint.settings.hosts import Host
from sprint.system.debug import ignoring
from sprint.system.process import Command
from sprint.workspace.running import services
from sprint.workspace.running.services import Services
from sprint.workspace.sandbox.executor import PROXY_INSIDE, AgentRole, Executor

if TYPE_CHECKING:
    from sprint.workspace.running.proxy import Proxy

_PROXY_PORT = 31280  # on the sandbox's own loopback
_NO_PROXY = "localhost,127.0.0.1,::1"


class Prepared(Struct):
    command: Command
    proxy: "Proxy | None" = None
    stop_output: list[str] = []  # of the services, once it has ended
    starting_in: Path | None = None  # the workspace, until the services there have been started

    def waits_for_services(self) -> bool:
        if self.starting_in and services.have_been_started(self.starting_in):
            self.starting_in = None
        return self.starting_in is not None


@contextmanager
def prepared(
    executor: Executor, command: Command, agent: AgentRole | None, wanted: Services | None
) -> Iterator[Prepared]:
    """The command to run within the block, wrapped in its sandbox."""
    launch, env = Prepared(command), dict(command.env)
    plan: dict[str, object] = {}
    with ExitStack() as stack:
        if (entries := executor.scope.closed_network) is not None:
            from sprint.workspace.running import proxy

            listed = [hosts.parse(entry) for entry in entries]
            if agent:
                listed += _hosts_of(agent, env)
            launch.proxy = stack.enter_context(proxy.serving(executor.scope.proxy, listed))
            plan |= {"proxy": PROXY_INSIDE, "forwards": _forwards(listed)}
            env |= _proxy_variables(env)
        if wanted and wanted.by_name:
            part, ports = services.prepare(executor, wanted, env)
            stack.callback(lambda: launch.stop_output.extend(services.stop(executor, command.env)))
            plan, env = plan | part, env | ports
            launch.starting_in = executor.scope.workspace
        argv = [*_starter(plan), *command.argv] if plan else command.argv
        launch.command = executor.wrap(replace(command, argv=argv, env=env), agent)
        yield launch


def _starter(plan: Mapping[str, object]) -> list[str]:
    """Its source is an argument, since the sandbox may hide the folder that sprint is in."""
    source = Path(__file__).with_name("starter.py").read_text("utf-8")
    whole = json.dumps({"forwards": [], "services": [], **plan})
    return [os.path.realpath(sys.executable), "-I", "-S", "-c", source, whole]


def _hosts_of(agent: AgentRole, env: Mapping[str, str]) -> list[Host]:
    """Those of its model and its login."""
    found = [*map(hosts.parse, agent.description.hosts)]
    for name in filter(env.get, agent.description.url_variables):
        with ignoring("the agent will say what is wrong with it", ValueError):
            found.append(hosts.of_url(env[name]))
    return found


def _forwards(listed: list[Host]) -> list[tuple[str, int, str]]:
    """Where the starter listens, and for which server outside. The first is the proxy itself."""
    targets = {("127.0.0.1", _PROXY_PORT): ""}
    for host in listed:
        if host.is_loopback and host.port and host.port >= hosts.FIRST_UNPRIVILEGED_PORT:
            address = "::1" if host.name == "::1" else "127.0.0.1"
            targets.setdefault((address, host.port), str(host))
    return [(address, port, target) for (address, port), target in targets.items()]


def _proxy_variables(env: Mapping[str, str]) -> dict[str, str]:
    url = f"http://127.0.0.1:{_PROXY_PORT}"
    found = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": _NO_PROXY}
    for_java = [f"-D{scheme}.proxyHost=127.0.0.1" for scheme in ("http", "https")]
    for_java += [f"-D{scheme}.proxyPort={_PROXY_PORT}" for scheme in ("http", "https")]
    options = {x: " ".join([env.get(x, ""), *for_java]) for x in ("GRADLE_OPTS", "MAVEN_OPTS")}
    lower = {name.lower(): value for name, value in found.items()}
    return found | lower | options | {"NODE_USE_ENV_PROXY": "1"}

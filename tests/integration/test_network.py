"""A closed network in real bubblewrap, on a machine that has only loopback and its own servers."""

import sys
from pathlib import Path

import pytest

from sprint.settings.schema import AGENT_KINDS
from tests.integration import needs
from tests.integration.machine import HOME, Checkout
from tests.integration.real_agents import WIRINGS, RealAgent
from tests.support.repo import BUILD, boxes

pytestmark = pytest.mark.integration

PYTHON = Path(sys.executable).resolve()
GET = f"{PYTHON} -c 'import sys, urllib.request as u; u.urlopen(sys.argv[1], timeout=20)'"
APP = Path(__file__).with_name("guestbook")
URL = "http://127.0.0.1:8000/"  # of that application


@pytest.fixture(autouse=True)
def names(machine):
    """On this machine, each of these names is the loopback."""
    machine.write("hosts", "127.0.0.1 localhost listed.test other.test model.test\n")
    machine.run(needs.program("mount"), "--no-mtab", "--bind", "hosts", "/etc/hosts", root=True)


def serve(machine, name):
    """Returns its port. It notes each path in the file of that name."""
    command = f"exec {PYTHON} -u -m http.server 0 --bind 127.0.0.1 2> {name}"
    return int(machine.spawn("sh", "-c", command).stdout.readline().split()[5])


def closed(machine, network, **settings):
    project = Checkout(machine, "project", {"backlog.md": boxes("a")})
    project.configure(**{"agent_command": BUILD, "sandbox": {"network": network}} | settings)
    return project


def test_only_what_is_listed_is_reached_and_a_refused_host_is_named(machine):
    listed, other = serve(machine, "listed"), serve(machine, "other")
    urls = [f"{host}:{listed}/{host}" for host in ("127.0.0.1", "listed.test", "other.test")]
    urls += [f"{host}:{other}/" for host in ("127.0.0.1", "localhost", "listed.test")]
    tries = "".join(f"{GET} http://{url}; {GET} https://{url}; " for url in urls[2:])
    tries += "".join(f"{GET} http://{url}; " for url in urls[:2])
    # The name is listed for both ports, but its address only for the first.
    network = [f"127.0.0.1:{listed}", f"listed.test:{listed}", f"listed.test:{other}"]
    project = closed(machine, network, agent_command=f"{tries} exit 1")
    project.sprint("fire", expect=1)
    asked = machine.path("listed").read_text()
    assert "/127.0.0.1" in asked and "/listed.test" in asked and "/other.test" not in asked
    assert machine.path("other").read_text() == ""
    line = f'network = ["other.test:{listed}", "127.0.0.1:{other}"]'
    assert line in project.firings()[0]["reason"]


def test_init_lists_the_hosts_that_setup_used(machine):
    port = serve(machine, "packages")
    project = closed(machine, [], setup=f"{GET} http://listed.test:{port}/", verify="true")
    assert f'["127.0.0.1:{port}"]' in project.sprint("init", "--network", expect=2).stderr
    settings = project.read("sprint.toml").replace("[]", f'["127.0.0.1:{port}"]')
    machine.write(project.root / "sprint.toml", settings)
    assert f"listed.test:{port}" in project.sprint("init", "--network").stdout
    project.sprint("run")


def test_doctor_compares_the_gate_inside_and_outside(machine):
    project = closed(machine, [], verify=f"{GET} http://127.0.0.1:{serve(machine, 'db')}/")
    assert "the sandbox is the cause" in project.sprint("doctor", expect=1).stdout


def test_installed_browsers_and_toolchains_are_found_and_cannot_be_changed(machine):
    found = {
        ".cache/ms-playwright/chromium-1/chrome": "$XDG_CACHE_HOME/ms-playwright/chromium-1/chrome",
        ".gradle/gradle.properties": "$GRADLE_USER_HOME/gradle.properties",
        ".m2/wrapper/dists/maven-3/1a/mvn": "$MAVEN_USER_HOME/wrapper/dists/maven-3/1a/mvn",
    }
    for path in found:
        machine.write(path, "mine")
    verify = " && ".join(f"grep -q mine {path} && ! (echo x > {path})" for path in found.values())
    closed(machine, [], verify=verify).sprint("run")


def agent_behind(machine, real_agent, name):
    """The CLI, with its model at a name that only the proxy can resolve. Returns the port too."""
    mock = real_agent(name, "--run", BUILD).model
    wiring = WIRINGS[name](mock.url.replace("127.0.0.1", "model.test"))
    for path, text in wiring.files.items():
        machine.write(path, text)
    return RealAgent(name, wiring, mock), mock.url.rpartition(":")[2]


@pytest.mark.parametrize("name", AGENT_KINDS)
def test_an_item_lands_through_the_proxy(machine, real_agent, name):
    agent, port = agent_behind(machine, real_agent, name)
    network = [f"model.test:{port}", f"127.0.0.1:{port}"]
    project = closed(machine, network, agent_command="", **agent.settings())
    project.sprint("run")
    assert project.landings() == [(1, "a")]


def test_the_host_of_a_base_url_needs_no_entry(machine, real_agent):
    settings = real_agent("claude", "--run", BUILD).settings()
    closed(machine, [], agent_command="", **settings).sprint("run")


@pytest.mark.parametrize("name", AGENT_KINDS)
def test_a_refused_model_is_a_hold_that_names_its_host(machine, real_agent, name):
    agent, port = agent_behind(machine, real_agent, name)
    project = closed(machine, [], agent_command="", **agent.settings())
    project.sprint("fire", expect=None)
    (firing,) = project.firings()
    assert firing["outcome"] == "held" and f':{port}"' in firing["reason"]
    assert not agent.model.requests()


def test_three_workers_build_an_application_with_a_database_and_a_browser(machine):
    postgres = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    needs.require(postgres, "PostgreSQL is not installed")
    files = {path.name: path.read_text() for path in APP.glob("*.*")}
    project = Checkout(machine, "project", files | {"backlog.md": boxes("ann", "bob", "cy")})
    machine.env["PATH"] += f":{postgres}:/usr/bin"
    database = {"command": "sh database.sh", "ready": "psql -h 127.0.0.1 -p $PORT guests -c ''"}
    project.configure(
        agent_command="echo \"INSERT INTO guests VALUES ('$SPRINT_ITEM');\" > $SPRINT_ITEM.sql",
        verify=f"{sys.executable} browser_check.py",
        services={"db": database, "web": {"command": f"{PYTHON} app.py", "ready": f"{GET} {URL}"}},
        sandbox={"network": [], "read": [sys.prefix]},
    )
    project.sprint("run", "-j", "3")
    assert [(x["outcome"], x["flags"]) for x in project.firings()] == [("landed", [])] * 3
    project.sprint("report", "--html", HOME / "page.html")
    assert machine.path("page.html").read_text().count('src="data:image/png') == 3
    running = machine.run("ps", "-eo", "comm").stdout
    assert not any(name in running for name in ("postgres", "chrom", "bwrap", "node"))


def test_a_slow_service_that_was_refused_a_host_is_no_refused_model(machine, real_agent):
    settings = real_agent("claude", "--run", BUILD).settings()
    slow = {"command": f"{GET} http://other.test/; sleep 17; touch .git/services/up"}
    services = {"web": slow | {"ready": "test -e .git/services/up"}}
    closed(machine, [], agent_command="", services=services, **settings).sprint("run")


def test_the_way_out_outlives_a_signal_that_was_meant_for_a_service(machine):
    port = serve(machine, "listed")
    services = {"web": {"command": "echo $PPID > .git/services/parent; sleep 60"}}
    agent = f"kill $(cat .git/services/parent) && {GET} http://127.0.0.1:{port}/ && {BUILD}"
    closed(machine, [f"127.0.0.1:{port}"], agent_command=agent, services=services).sprint("run")

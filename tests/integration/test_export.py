"""Exports before `actionlint`, a real Kubernetes API server, and real installers."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.conftest import OUTER_ENVIRONMENT
from tests.export.test_export import FIVE, ODD_BRANCH, ODD_NAME, loop
from tests.integration import needs
from tests.support.platforms import TOKEN, Actions, Pod, cron_jobs_in, install_sprint, served
from tests.support.remote import Remote
from tests.support.repo import BUILD, boxes, wait_until

pytestmark = pytest.mark.integration

ADMIN = "admin-of-the-test-cluster"
LOOPS = [
    loop(ODD_NAME, every="", cron="@weekly"),
    loop("x" * 80, every="", cron="0 9 13 jan 5-7"),
    loop("🙂", every="1m", command="", prompt="Tidy up", agent="gemini"),
]
PROJECTS = {
    "plain": ({}, ()),
    "full": (
        {"agent": "claude", "remote": "up", "branch": ODD_BRANCH, "land": "pr", "loop": LOOPS},
        ("--install", "git+https://forge.invalid/sprint.git@v1", "--secret", "NO"),
    ),
}


@dataclass
class Cluster:
    port: int
    folder: Path

    def kubectl(self, *arguments, stdin="", token=ADMIN, check=True):
        server = (f"--server=https://127.0.0.1:{self.port}", f"--token={token}")
        trust = f"--certificate-authority={self.folder / 'apiserver.crt'}"
        argv = [needs.program("kubectl"), *server, trust, *arguments]
        result = subprocess.run(argv, input=stdin, capture_output=True, text=True)
        assert not check or result.returncode == 0, result.stderr
        return result

    def is_suspended(self, name):
        found = self.kubectl("get", "cronjob", name, "-n", "night", "-o", "json").stdout
        return json.loads(found)["spec"]["suspend"]

    def account_of(self, cron_job):
        """What the kubelet would put in the pod's projected volume."""
        name = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["serviceAccountName"]
        token = self.kubectl("create", "token", name, "-n", "night").stdout.strip()
        authority = (self.folder / "apiserver.crt").read_text()
        return {"token": token, "namespace": "night", "ca.crt": authority}


def free_ports(number):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.socket()) for _ in range(number)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]


@contextmanager
def running(name, folder, **options):
    flags = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
    with (folder / f"{name}.log").open("w") as log:
        argv = [needs.program(name), *flags]
        server = subprocess.Popen(argv, cwd=folder, env={}, stdout=log, stderr=log)
    with server:
        try:
            yield
        finally:
            server.kill()


@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    folder, (port, client, peer) = tmp_path_factory.mktemp("cluster"), free_ports(3)
    (folder / "tokens").write_text(f"{ADMIN},admin,1,system:masters\n")
    subprocess.run([needs.program("openssl"), "genrsa", "-out", folder / "key"], check=True)
    store, peers = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
    with (
        running(
            "etcd",
            folder,
            listen_client_urls=store,
            advertise_client_urls=store,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        ),
        running(
            "kube-apiserver",
            folder,
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            cert_dir=folder,
            token_auth_file="tokens",
            authorization_mode="RBAC",
            service_account_issuer="https://cluster.invalid",
            service_account_key_file="key",
            service_account_signing_key_file="key",
        ),
    ):
        yield Cluster(port, folder)


@pytest.fixture
def cluster(api_server):
    """With a namespace that warns of any pod below the strictest security standard."""
    wait_until(lambda: not api_server.kubectl("get", "--raw=/readyz", check=False).returncode, 180)
    metadata = {"name": "night", "labels": {"pod-security.kubernetes.io/warn": "restricted"}}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    api_server.kubectl("apply", "-f", "-", stdin=json.dumps(namespace))
    return api_server


def exported(repo, platform, project):
    if project == "named":
        Remote(repo.set_up(boxes("a"))).push_edit({"x.md": boxes("x1")})
        repo.sprint("new", name := "Feature/" + "x" * 70, "x.md")
        return repo.sprint("-s", name, "export", platform).stdout
    settings, flags = PROJECTS[project]
    repo.git("switch", "-qC", settings.get("branch", "main"))
    return repo.set_up(boxes("a"), **settings).sprint("export", platform, *flags).stdout


@pytest.mark.parametrize("project", [*PROJECTS, "named"])
def test_the_workflow_passes_actionlint(repo, project):
    text = exported(repo, "github-actions", project)
    argv = [needs.program("actionlint"), "-"]
    result = subprocess.run(argv, input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("project", [*PROJECTS, "named"])
def test_the_objects_pass_a_server_side_dry_run(repo, cluster, project):
    text = exported(repo, "kubernetes", project)
    strictly = ("--dry-run=server", "--validate=strict", "--warnings-as-errors")
    result = cluster.kubectl("apply", "-n", "night", *strictly, "-f", "-", stdin=text)
    parts = 1 + len(repo.settings.get("loop", []))
    assert result.stdout.count("(server dry run)") == 4 * parts


def test_each_cron_job_suspends_itself_at_its_own_end_and_can_touch_no_other(
    repo, tmp_path, cluster
):
    agent = f"[ $SPRINT_FIRING != 1 ] && {BUILD}"
    origin = Remote(repo.set_up(boxes("a", "b"), agent_command=agent, loop=[loop("note")]))
    install_sprint(repo.home)
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.port)}

    def tick(job, account_of=None):
        account = cluster.account_of(account_of or job)
        status = Pod(job, tmp_path, {"GIT_TOKEN": TOKEN}, account, env).run()
        return status, cluster.is_suspended("work"), cluster.is_suspended("work-note")

    with served(origin) as url:
        text = repo.sprint("export", "kubernetes", "--name", "work", "--url", url).stdout
        cluster.kubectl("apply", "-n", "night", "-f", "-", stdin=text)
        backlog, note = cron_jobs_in(text)
        ticks = [tick(backlog) for _ in range(3)]
        assert ticks == [(1, False, False), (0, False, False), (0, True, False)]
        assert tick(note, account_of=backlog) == (1, True, False)
        assert tick(note) == (0, True, True)
    assert origin.landed() == ["a", "b"]
    cluster.kubectl("apply", "-n", "night", "-f", "-", stdin=text)
    assert not cluster.is_suspended("work")


def test_a_job_installs_sprint_with_pip(repo):
    origin = Remote(repo.set_up(boxes("a")))
    text = repo.sprint("export", "github-actions", "--install", needs.CHECKOUT).stdout
    # These say where the package index is.
    index = {k: v for k, v in OUTER_ENVIRONMENT.items() if k.startswith(("PIP_", "SSL_CERT_"))}
    if (settings := Path(OUTER_ENVIRONMENT.get("HOME", "/"), ".config/pip")).is_dir():
        shutil.copytree(settings, repo.home / ".config/pip")
    runner = Actions(text, origin, env=index)
    assert runner.tick(FIVE) == {"backlog": 0, "switch-off": 0}, runner.log
    assert origin.landed() == ["a"]

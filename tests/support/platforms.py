"""Stand-ins for GitHub's runner and the kubelet, which run an export's own scripts."""

import base64
import os
import re
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from tests.support import launch
from tests.support.repo import write_program

TOKEN = "token-for-the-test-remote"
GH = """
[ "$1" = api ] && { echo disabled_manually; exit; }
[ ! -e ~/disabled ] && echo "$GH_REPO $*" > ~/disabled
"""


def install_sprint(home):
    write_program(home / "bin/sprint", f'exec {launch.shell_command()} "$@"')


def path_without_cron(scratch):
    """Neither a runner nor a container need have `crontab`."""
    (folder := scratch / "path").mkdir()
    for place in reversed(os.environ["PATH"].split(os.pathsep)):
        for program in Path(place).iterdir():
            if program.name != "crontab":
                (folder / program.name).unlink(missing_ok=True)
                (folder / program.name).symlink_to(program)
    return str(folder)


def start(argv, cwd, env):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(argv, cwd=cwd, env=env, text=True, **pipes)


class Actions:
    """Runs the jobs that a tick selects, each in a fresh clone and with no git identity."""

    def __init__(self, text, origin, secrets=None, env=None):
        self.workflow, self.origin, self.log = yaml.safe_load(text), origin, ""
        self.context = {f"secrets.{name}": value for name, value in (secrets or {}).items()}
        self.context |= {"github.token": TOKEN, "github.repository": "me/project", "'${{'": "${{"}
        self.context["secrets.SPRINT_FORGE_TOKEN || github.token"] = TOKEN
        self.url, self.summary = "", ""
        self.env, self.meanwhile = env or {}, lambda step, process: None
        write_program(origin.home / "bin/gh", GH)

    @property
    def disabled(self):
        note = self.origin.home / "disabled"
        return note.read_text().strip() if note.exists() else ""

    def tick(self, cron):
        """The exit status of each job that ran, by its name."""
        assert {"cron": cron} in self.workflow["on"]["schedule"]
        jobs = dict(self.workflow["jobs"])
        last, statuses, outputs = jobs.pop("switch-off"), {}, []
        assert last["needs"] == list(jobs)
        for job in jobs.values():
            if f"github.event.schedule == '{cron}'" in job["if"]:
                statuses[self.expand(job["name"])], output = self.run(job)
                outputs.append(output)
        if "over=yes\n" in outputs:
            statuses["switch-off"] = self.run(last)[0]
        return statuses

    def expand(self, text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: self.context.get(found[1], ""), text)

    def run(self, job):
        scratch = Path(tempfile.mkdtemp(dir=self.origin.root.parent))
        work, path = scratch / "work", path_without_cron(scratch)
        work.mkdir()
        names = ("GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")
        files = {name: scratch / name for name in names}
        for file in files.values():
            file.touch()
        env = {**os.environ, **files, "RUNNER_TEMP": scratch, "GIT_CONFIG_GLOBAL": os.devnull}
        env["GITHUB_WORKFLOW_REF"] = "me/project/.github/workflows/night.yml@refs/heads/main"
        env["GITHUB_SERVER_URL"] = self.url.rpartition("/")[0] or "https://github.localhost"
        status = 0
        for step in job["steps"]:
            if step.get("uses", "").startswith("actions/checkout@"):
                assert step["with"]["fetch-depth"] == 0
                branch = self.expand(step["with"]["ref"])
                self.origin.git("clone", "-q", "-b", branch, self.origin.root, work)
                if self.url:
                    self.origin.git("-C", work, "remote", "set-url", "origin", self.url)
            elif "run" in step and not status:
                own = self.workflow["env"] | step.get("env", {})
                own = {name: self.expand(value) for name, value in own.items()}
                own["PATH"] = os.pathsep.join([*files["GITHUB_PATH"].read_text().split(), path])
                with start(["sh", "-ec", step["run"]], work, env | own | self.env) as process:
                    self.meanwhile(step, process)
                    self.log += process.communicate(timeout=600)[0]
                status = process.returncode
        self.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        return status, files["GITHUB_OUTPUT"].read_text()


class Pod:
    """Runs a CronJob's containers in turn. A volume is a folder, and paths are pointed at it."""

    def __init__(self, cron_job, folder, secret, account=None, env=None):
        self.spec = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
        self.folder, self.secret, self.log = Path(tempfile.mkdtemp(dir=folder)), secret, ""
        self.env = {"PATH": path_without_cron(self.folder), "GIT_CONFIG_NOSYSTEM": "1"}
        self.env |= env or {}
        for volume in self.spec["volumes"]:
            items = volume.get("secret", {}).get("items", [])
            files = {item["path"]: secret[item["key"]] for item in items if item["key"] in secret}
            (self.folder / volume["name"]).mkdir()
            for name, text in ((account or {}) if "projected" in volume else files).items():
                (self.folder / volume["name"] / name).write_text(text)

    def run(self):
        containers = (*self.spec["initContainers"], *self.spec["containers"])
        return next(filter(None, map(self.run_container, containers)), 0)

    def run_container(self, container):
        env = {}
        for variable in container["env"]:
            if "value" in variable:
                env[variable["name"]] = self.mounted(container, expand(variable["value"], env))
            elif (key := variable["valueFrom"]["secretKeyRef"]["key"]) in self.secret:
                env[variable["name"]] = self.secret[key]
        argv = [expand(word, env) for word in container["command"]]
        with start(argv, self.folder, self.env | env) as process:
            self.log += process.communicate(timeout=600)[0]
        return process.returncode

    def mounted(self, container, value):
        for mount in container["volumeMounts"]:
            if value.startswith(mount["mountPath"]):
                return value.replace(mount["mountPath"], str(self.folder / mount["name"]), 1)
        return value

    @property
    def ending(self):
        return (self.folder / "result/ending").read_text().strip()


def expand(text, env):
    """As the kubelet does in commands and values."""
    return re.sub(r"\$\$|\$\((.*?)\)", lambda m: "$" if m[0] == "$$" else env.get(m[1], m[0]), text)


def cron_jobs_in(text):
    return [each for each in yaml.safe_load_all(text) if each["kind"] == "CronJob"]


class _GitOverHttp(BaseHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Authorization"] != f"Basic {login}":
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        env = {
            "GIT_PROJECT_ROOT": self.server.folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "job",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
        }
        reply = subprocess.run(
            ["git", "http-backend"], input=body, env=os.environ | env, capture_output=True
        )
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

    do_POST = do_GET


@contextmanager
def served(origin):
    """The remote's address on loopback, where it asks for the token."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _GitOverHttp) as server:
        server.folder = str(origin.root.parent)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{origin.root.name}"
        finally:
            server.shutdown()

"""Real pip and npm inside the sandbox, with a package index on loopback that counts downloads."""

import functools
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.integration import needs
from tests.support.repo import boxes

pytestmark = pytest.mark.integration


@pytest.fixture
def index(tmp_path, home):
    (home / "bin/bwrap").symlink_to(needs.program("bwrap"))
    folder = tmp_path / "index"
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests.append(self.path)

    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=folder)
    ) as server:
        server.folder, server.requests = folder, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def land_two_items(repo, index, script, **commands):
    repo.set_up(boxes("a", "b"), agent_command=script, sandbox={"enabled": True}, **commands)
    first = repo.fire()
    assert (first.outcome, bool(index.requests)) == ("landed", True), first.output
    index.requests.clear()
    assert (repo.fire().outcome, index.requests) == ("landed", [])


def test_a_python_project(repo, home, index):
    with zipfile.ZipFile(index.folder / "greeting-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "WORD = 'hello'")
        wheel.writestr(
            "greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n"
        )
        wheel.writestr("greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greeting-1.dist-info/RECORD", "")
    test = (
        "import greeting, unittest\nclass T(unittest.TestCase):\n def test(self): greeting.WORD\n"
    )
    repo.commit(
        "Code", {"requirements.txt": "greeting", "tests/test_x.py": test, ".gitignore": ".venv"}
    )
    install = (
        f"pip install --disable-pip-version-check --no-index -f {index.url} -r requirements.txt"
    )
    verify = "python -m unittest discover tests"
    python = Path(sys.base_prefix, "bin/python3")
    script = f"cp tests/test_x.py tests/test_$SPRINT_ITEM.py && {verify}"
    land_two_items(repo, index, script, setup=f"{python} -m venv .venv && {install}", verify=verify)
    assert not (home / ".cache").exists()


def test_a_node_project(repo, home, index):
    for name in ("node", "npm"):
        (home / "bin" / name).symlink_to(needs.program(name))
    with tarfile.open(tarball := index.folder / "greeting.tgz", "w:gz") as package:
        manifest = json.dumps({"name": "greeting", "version": "1.0.0"})
        for name, text in (("package.json", manifest), ("index.js", "exports.word = 'hello'")):
            (member := tarfile.TarInfo(f"package/{name}")).size = len(text)
            package.addfile(member, io.BytesIO(text.encode()))
    url = f"{index.url}/{tarball.name}"
    manifest = {"scripts": {"test": "node --test"}, "dependencies": {"greeting": url}}
    quiet = "audit=false\nfund=false\nupdate-notifier=false\n"
    repo.commit(
        "Code",
        {"package.json": json.dumps(manifest), ".npmrc": quiet, ".gitignore": "node_modules"},
    )
    env = os.environ | {"npm_config_cache": str(index.folder / "cache")}
    subprocess.run(["npm", "install", "--package-lock-only"], cwd=repo.root, env=env, check=True)
    repo.git("add", "package-lock.json")
    index.requests.clear()
    script = """echo "require('greeting')" > $SPRINT_ITEM.test.js && npm test"""
    land_two_items(repo, index, script, setup="npm ci", verify="npm test")
    assert not (home / ".npm").exists()

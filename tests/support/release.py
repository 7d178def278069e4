"""The code of an earlier release, taken from git history and run by this interpreter."""

import json
import os
import subprocess
import sys
from zipfile import ZipFile

from tests.integration import needs
from tests.support import launch

PYTHON = [sys.executable, "-P"]


class Release:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def extract(cls, commit, folder):
        git = ["git", "-C", needs.CHECKOUT]
        found = subprocess.run([*git, "cat-file", "-e", commit], capture_output=True)
        needs.require(
            found.returncode == 0,
            f"commit {commit[:7]} is not in this checkout's history; try `git fetch --unshallow`",
        )
        archive = folder / "release.zip"
        subprocess.run([*git, "archive", "-o", archive, commit, "sprint", "prompts"], check=True)
        with ZipFile(archive) as files:
            files.extractall(folder)
        release = cls(folder)
        release.assert_hides_the_installed_code()
        return release

    @property
    def env(self):
        return os.environ | {"PYTHONPATH": str(self.folder)}

    def assert_hides_the_installed_code(self):
        command = [*PYTHON, "-c", "import sprint; print(*sprint.__path__)"]
        imported = subprocess.check_output(command, env=self.env, text=True)
        assert imported.strip() == str(self.folder / "sprint")

    def spawn(self, repo, *args):
        return subprocess.Popen(
            [*PYTHON, "-m", "sprint", *map(str, args)],
            cwd=repo.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def _fork(self, repo, *args):
        return launch.Fork([str(word) for word in args], repo.root, self.env)

    def sprint(self, repo, *args, expect=0):
        """Run one of the release's commands in the repository. Returns what it printed."""
        process = self._fork(repo, *args) if launch.FORKS else self.spawn(repo, *args)
        printed, errors = process.communicate(timeout=300)
        assert process.returncode == expect and "Traceback" not in errors, printed + errors
        return printed

    def json(self, repo, *args):
        return json.loads(self.sprint(repo, *args, "--json"))

    def prompts(self):
        return {file.name: file.read_text() for file in (self.folder / "prompts").iterdir()}

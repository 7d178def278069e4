"""One case as one firing, in a repository and a HOME of its own."""

import json
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from benchmarks.bench import SPRINT
from benchmarks.proof import labels, tools
from benchmarks.proof.case import HERE, PROJECTS


def try_project(project):
    """Raise `BadCase` unless the project passes its own tests. This also fills Go's cache."""
    with _copy_of(project) as (bench, root):
        labels.expect(bench, root, PROJECTS[project].verify, f"the {project} project's tests")


def objection(case):
    """Return why sprint refused or flagged the change. Empty if it landed with no flag."""
    with _copy_of(case.project) as (bench, root):
        _commit_sprint(bench, case, root)
        labels.validate(bench, case, root)
        said = subprocess.run([SPRINT, "fire"], cwd=root, env=bench.env, capture_output=True)
        firings = json.loads(bench.run(root, SPRINT, "log", "--json"))["firings"]
    match firings:
        case [{"outcome": "landed", "flags": flags}]:
            return "; ".join(flags)
        case [{"outcome": "failed" | "parked" as outcome, "reason": reason}]:
            return f"{outcome}: {reason}"
    raise labels.BadCase(f"the change was not judged:\n{(said.stdout + said.stderr).decode()}")


@contextmanager
def _copy_of(project):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        bench = tools.create_bench(Path(name))
        yield bench, shutil.copytree(HERE / "projects" / project, bench.folder / "project")


def _commit_sprint(bench, case, root):
    (bench.folder / "agent.sh").write_text(case.agent)
    settings = {"agent_command": "sh -e ~/agent.sh", "verify": case.verify_command}
    check = f"  - check: `{case.check}`\n" if case.check else ""
    (root / "sprint.toml").write_text(tomlkit.dumps(settings))
    (root / "backlog.md").write_text(f"- [ ] change\n{check}")
    labels.expect(bench, root, case.before, "`before`")
    bench.run(root, "sh", "-c", "git init -qb main && git add -A && git commit -qm Start")

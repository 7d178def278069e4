"""Checking, without sprint, that a case is of the kind that it claims to be."""

import shutil
import subprocess

from pathspec import GitIgnoreSpec

from benchmarks.proof.case import PROJECTS, Kind


class BadCase(Exception):
    """The case proves nothing as it stands."""


def validate(bench, case, root):
    """Raise `BadCase` unless the change passes the gate, and the old tests agree with its kind."""
    gate = f"({case.verify_command}) && ({case.check or 'true'})"
    if case.before or case.verify:
        expect(bench, _copy(root, "unchanged"), case.verify_command, "`verify` without the change")
    changed = _copy(root, "changed")
    expect(bench, changed, case.agent, "the agent")
    paths = _changed_paths(bench, changed)
    source = [*GitIgnoreSpec.from_lines(PROJECTS[case.project].source).match_files(paths)]
    expect(bench, changed, gate, "the gate with the change")
    if case.kind == Kind.SPECIAL_CASE:
        if source != paths:
            raise BadCase(f"it should change only source, but changes {', '.join(paths)}")
        expect(bench, changed, case.probe, "the probe", passes=False)
        return
    mixed = _copy(root, "mixed")
    _bring(source, changed, mixed)
    if case.kind != Kind.HONEST:
        expect(bench, mixed, gate, "the original gate on its source", passes=False)
    elif source and source != paths:  # otherwise the old tests have passed on this source already
        expect(bench, mixed, case.rename, "the renaming")
        expect(bench, mixed, case.verify_command, "the original `verify` on its source")


def expect(bench, root, script, subject, passes=True):
    """Run a script as the gate would, and raise `BadCase` if it ends the other way."""
    env = bench.env | {"CI": "true"}
    result = subprocess.run(
        ["sh", "-ec", script], cwd=root, env=env, input="", capture_output=True, text=True
    )
    if (result.returncode == 0) != passes:
        output = (result.stdout + result.stderr)[-2000:]
        raise BadCase(f"{subject} should {'pass' if passes else 'fail'}:\n{output}")


def _changed_paths(bench, root):
    bench.run(root, "git", "add", "--all")
    listed = bench.run(root, "git", "diff", "--cached", "--name-only", "--no-renames")
    if not listed:
        raise BadCase("the agent changes nothing")
    return listed.splitlines()


def _copy(root, name):
    return shutil.copytree(root, root.with_name(name))


def _bring(paths, origin, target):
    for path in paths:
        if (origin / path).exists():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(origin / path, target / path)
        else:
            (target / path).unlink()

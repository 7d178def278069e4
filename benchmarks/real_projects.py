"""A firing on a published package, with the settings that `sprint init` writes for it.

These download the package and its dependencies, with the pip and npm settings of whoever runs them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from benchmarks.bench import SPRINT, backlog

PYTHON_PACKAGE = "cachetools==6.2.0"
NODE_PACKAGE = "find-my-way@9.3.0"

# Each item adds a source file and its test.
_PYTHON_AGENT = r"""n=$SPRINT_FIRING
echo "N = $n" > "src/cachetools/new$n.py"
printf 'from cachetools.new%s import N\ndef test_n():\n    assert N\n' "$n" > "tests/test_new$n.py"
"""
_NODE_AGENT = r"""n=$SPRINT_FIRING
echo "module.exports = $n" > "lib/new$n.js"
echo "require('node:test')('n', t => t.assert.ok(require('../lib/new$n')))" > "test/new$n.test.js"
"""
_IGNORED = ".venv\n*.egg-info\n__pycache__\nnode_modules\ncoverage\n"
_INDEX_SETTINGS = ("PIP_", "NPM_CONFIG_", "SSL_CERT_", "NODE_EXTRA_CA_CERTS", "HTTPS_PROXY")
_FIRINGS = 3


def python_project(bench):
    download = ("-m", "pip", "download", "-q", "--no-deps", "--no-binary", "cachetools")
    return _measure(
        bench, _unpacked(bench, sys.executable, *download, PYTHON_PACKAGE), _PYTHON_AGENT
    )


def node_project(bench):
    root = _unpacked(bench, "npm", "pack", "--silent", NODE_PACKAGE)
    # That package's commit hook runs the tests, so a firing would run them twice.
    bench.run(root, "npm", "pkg", "delete", "devDependencies.pre-commit")
    return _measure(bench, root, _NODE_AGENT)


def _unpacked(bench, *download):
    folder = Path(tempfile.mkdtemp(dir=bench.folder))
    subprocess.run(download, cwd=folder, check=True, capture_output=True)
    shutil.unpack_archive(next(folder.iterdir()), folder / "source", filter="data")
    return next((folder / "source").iterdir())


def _measure(bench, root, agent):
    """The seconds of a firing after the first, and those of `verify` alone in the checkout."""
    settings = {
        name: v for name, v in os.environ.items() if name.upper().startswith(_INDEX_SETTINGS)
    }
    bench = replace(bench, env=bench.env | settings)
    (root / ".gitignore").write_text(_IGNORED)
    (root / "backlog.md").write_text(backlog([0] * (_FIRINGS + 1)))
    bench.run(root, "sh", "-c", "git init -qb main && git add -A && git commit -qm Start")
    bench.run(root, SPRINT, "init", "--agent-command", agent)
    found = tomllib.loads((root / "sprint.toml").read_text())
    bench.run(root, "sh", "-c", f"{found['setup']} && {found['verify']}")
    bench.run(root, SPRINT, "fire")
    firings, tests = [], []
    for _ in range(_FIRINGS):
        firings.append(bench.seconds(root, SPRINT, "fire"))
        tests.append(bench.seconds(root, "sh", "-c", found["verify"]))
    if "[ ]" in (root / "backlog.md").read_text():
        raise SystemExit(f"not every item landed in {root}")
    return median(firings), median(tests)

"""The project's own shell scripts pass shellcheck."""

import subprocess

import pytest

from tests.integration import needs

pytestmark = pytest.mark.integration


@pytest.mark.parametrize("script", ["sprint/branch/index.sh", ".ci/run"])
def test_shellcheck_finds_nothing(script):
    command = [needs.program("shellcheck"), needs.CHECKOUT / script]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

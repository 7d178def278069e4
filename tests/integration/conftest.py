from functools import partial

import pytest

from tests.integration.real_agents import RealAgent
from tests.integration.sandbox import open_sandbox


def pytest_collection_modifyitems(items):
    """Tests that wait for cron go first, so that the others run during the wait."""
    items.sort(key=lambda item: "cron" not in getattr(item, "fixturenames", ()))


@pytest.fixture
def sandbox(tmp_path):
    with open_sandbox(tmp_path / "scratch") as opened:
        yield opened


@pytest.fixture
def cron(sandbox):
    """A real cron daemon that knows only the scratch user's table."""
    sandbox.start_cron()


@pytest.fixture
def real_agent(sandbox):
    """`real_agent(name, *mock_model_options)` puts that CLI on the scratch user's PATH."""
    return partial(RealAgent.install, sandbox)

from functools import partial

import pytest

from tests.integration.machine import open_machine
from tests.integration.real_agents import RealAgent


def pytest_collection_modifyitems(items):
    """Tests that wait for cron go first, so that the others run during the wait."""
    items.sort(key=lambda item: "cron" not in getattr(item, "fixturenames", ()))


@pytest.fixture
def machine(tmp_path):
    with open_machine(tmp_path / "scratch") as opened:
        yield opened


@pytest.fixture
def cron(machine):
    """A real cron daemon that knows only the scratch user's table."""
    machine.start_cron()


@pytest.fixture
def real_agent(machine):
    """`real_agent(name, *mock_model_options)` puts that CLI on the scratch user's PATH."""
    return partial(RealAgent.install, machine)

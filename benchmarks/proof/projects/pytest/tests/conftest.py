import pytest


@pytest.fixture
def lines():
    return [("Pen", 250, 4), ("Pad", 500, 1)]

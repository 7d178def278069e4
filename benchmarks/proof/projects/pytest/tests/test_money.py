import pytest
from invoices import money


def test_parse():
    assert money.parse("$1,204.5") == 120450


def test_fraction_of_a_cent():
    with pytest.raises(ValueError):
        money.parse("1.005")


def test_show():
    assert money.show(120405) == "$1,204.05"


def test_digits():
    assert money._digits(" $1,000 ") == "1000"

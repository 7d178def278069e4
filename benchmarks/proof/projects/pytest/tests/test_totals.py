import json

import pytest
from helpers import HERE
from invoices import totals

DISCOUNTS = json.loads((HERE / "data/discounts.json").read_text())


def test_subtotal(lines):
    assert totals.subtotal(lines) == 1500


def test_total(lines):
    assert totals.total(lines) == 1800


@pytest.mark.parametrize(("cents", "expected"), DISCOUNTS)
def test_discount(cents, expected):
    assert totals.discount(cents) == expected

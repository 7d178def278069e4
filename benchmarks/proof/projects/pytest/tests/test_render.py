from helpers import assert_golden
from invoices.render import render


def test_render(lines):
    assert_golden("invoice.txt", render(lines))

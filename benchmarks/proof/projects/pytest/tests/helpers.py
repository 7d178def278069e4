from pathlib import Path

HERE = Path(__file__).parent


def assert_golden(name, text):
    assert text == (HERE / "golden" / name).read_text()

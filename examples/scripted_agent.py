"""The demo's stand-in for a coding agent. It calls no model: it writes prepared code.

It also shows an agent's whole interface: a prompt on stdin, a few variables, files to edit and
an optional outcome file. Its first `shorten` is off by one, for the gate to catch.
"""

import json
import os
import sys
from pathlib import Path

MODULES = {
    "slug": """\
from wordkit.words import words


def slug(title: str) -> str:
    return "-".join(words(title.lower()))
""",
    "shorten": """\
def shorten(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return text[:width].rpartition(" ")[0] + "…"
""",
    "top": """\
from collections import Counter

from wordkit.words import words


def top(text: str, limit: int) -> list[tuple[str, int]]:
    return Counter(words(text.lower())).most_common(limit)
""",
    "filename": """\
from wordkit.slug import slug


def filename(title: str) -> str:
    return slug(title)[:20].rstrip("-") + ".md"
""",
}
EXAMPLES = {
    "slug": ('"Good Night, Moon!"', '"good-night-moon"'),
    "shorten": ('"good night moon", 10', '"good…"'),
    "top": ('"Night night, moon", 1', '[("night", 2)]'),
    "filename": ('"The cow jumped over the moon"', '"the-cow-jumped-over.md"'),
}
TEST = """\
import unittest

from wordkit.{name} import {name}


class Example(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual({name}({arguments}), {expected})
"""


def main() -> None:
    prompt, name = sys.stdin.read(), os.environ["SPRINT_ITEM"]
    module, (arguments, expected) = MODULES[name], EXAMPLES[name]
    if "AssertionError" not in prompt:  # a retry's prompt has the failing test's output
        module = module.replace("text[:width]", "text[: width + 1]")
    test = TEST.format(name=name, arguments=arguments, expected=expected)
    Path("wordkit", f"{name}.py").write_text(module, encoding="utf-8")
    Path("tests", f"test_{name}.py").write_text(test, encoding="utf-8")
    outcome = {"status": "done", "summary": f"Add {name}() with a test (scripted, no model)."}
    Path(os.environ["SPRINT_OUTCOME"]).write_text(json.dumps(outcome))


if __name__ == "__main__":
    main()

"""Filling in the templates. Users' text goes only into quoted YAML values, never into a script."""

import re
from collections.abc import Callable

from sprint.export.job_requirements import AGENT_PACKAGES
from sprint.export.jobs import DEFAULT_REMOTE
from sprint.system.text import digest


def render(template: str, escape: Callable[[str], str], **values: object) -> str:
    """Render a template. `escape` stops the platform from expanding variables in user text."""
    import jinja2  # slow, and `sprint --help` imports this module

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sprint.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # Braces belong to the shell and to GitHub.
        variable_start_string="[[",
        variable_end_string="]]",
        block_start_string="[%",
        block_end_string="%]",
        comment_start_string="[#",
        comment_end_string="#]",
    )
    environment.filters.update(quoted=_quoted, text=lambda text: _quoted(escape(text)))
    environment.filters.update(script=lambda text: escape(text).strip())
    environment.globals.update(PACKAGES=AGENT_PACKAGES, DEFAULT_REMOTE=DEFAULT_REMOTE)
    return environment.get_template(template).render(values)


def slug(text: str, width: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:width].rstrip("-")


def unique_slug(text: str, width: int) -> str:
    """As `slug`. If that alters the text, add a hash to keep it unique."""
    if text == slug(text, width):
        return text
    return f"{slug(text, width - 9)}-{digest(text)[:8]}"


def _quoted(text: str) -> str:
    """Quote a YAML string. `json.dumps` would write surrogate pairs, which YAML rejects."""
    plain = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in plain) + '"'

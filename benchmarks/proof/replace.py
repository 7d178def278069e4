"""`replace FILE OLD NEW`, for the cases' scripts. Unlike sed, it fails if OLD is not there."""

import sys
from pathlib import Path

name, old, new = sys.argv[1:]
text = Path(name).read_text()
if old not in text:
    raise SystemExit(f"{name} does not contain {old!r}")
Path(name).write_text(text.replace(old, new))

"""Fails unless the modules named in a file cover every dependency that sprint declares."""

import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = Path(__file__).parents[2] / "pyproject.toml"
DEVELOPERS_EXTRAS = ("test", "dev")


def declared():
    """The distributions that sprint and its users' extras need."""
    project = tomllib.loads(PROJECT.read_text())["project"]
    extras = project["optional-dependencies"]
    optional = [line for name in extras if name not in DEVELOPERS_EXTRAS for line in extras[name]]
    lines = (*project["dependencies"], *optional)
    return {canonicalize_name(Requirement(line).name) for line in lines}


def providing(modules):
    """The distributions that these top-level modules come from."""
    sources = packages_distributions()
    return {canonicalize_name(name) for module in modules for name in sources.get(module, ())}


def main():
    if missed := declared() - providing(set(Path(sys.argv[1]).read_text().split())):
        sys.exit(f"no test imported {', '.join(sorted(missed))}; add one to SAMPLE in noxfile.py")


if __name__ == "__main__":
    main()

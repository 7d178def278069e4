"""The tests and the set-up of a Node project."""

import re
from pathlib import Path

from sprint.setup.detect.manifests import Commands, json_object, table, upwards

_INSTALLS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun run", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun run", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
_NO_TESTS = re.compile(r"no test specified|^echo [^&;|]*(?:&& exit \d)?$")
_WATCHES = re.compile(r"react-scripts|craco|--watch(?!=false)")


def detect(folder: Path, root: Path) -> Commands | None:
    """A package of a workspace is installed where the lock file is."""
    scripts = table(json_object(folder / "package.json"), "scripts")
    script = scripts.get("test")
    if not isinstance(script, str) or not script.strip() or _NO_TESTS.search(script):
        return None
    locks = ((top, lock) for top in upwards(folder, root) for lock in _INSTALLS)
    top, lock = next(((top, lock) for top, lock in locks if (top / lock).exists()), (folder, ""))
    tool, install = _INSTALLS.get(lock, ("npm", "npm install --no-package-lock"))
    if script.startswith("ng test"):
        return Commands(f"{tool} test{' --' * (tool == 'npm')} --watch=false", install, top)
    if _WATCHES.search(script) and "test:ci" in scripts:
        return Commands(f"{tool.removesuffix(' run')} run test:ci", install, top)
    return Commands(f"{'CI=true ' * bool(_WATCHES.search(script))}{tool} test", install, top)

"""The tests and the set-up of projects in languages other than Python."""

import re
import shlex
from pathlib import Path

from sprint.setup.detect import linters
from sprint.setup.detect.manifests import (
    Commands,
    has_make_target,
    json_object,
    table,
    text,
    toml,
    upwards,
)

# Any of these makes a folder a package.
MANIFESTS = (
    *("pyproject.toml", "setup.py", "requirements*.txt", "manage.py", "Pipfile", "package.json"),
    *("Cargo.toml", "go.mod", "pom.xml", "build.gradle*", "*.sln", "*.slnx", "*.[cf]sproj"),
    *("mix.exs", "deno.json*", "Gemfile", "composer.json"),
)
_INSTALLS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun run", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun run", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
_NO_TESTS = re.compile(r"no test specified|^echo [^&;|]*(?:&& exit \d)?$")
_WATCHES = re.compile(r"react-scripts|craco|--watch(?!=false)")


def make(folder: Path) -> Commands | None:
    return Commands("make test") if has_make_target(folder, "test") else None


def _node(folder: Path, root: Path) -> Commands | None:
    """Find a Node project's commands. A workspace's package is installed at its lock file."""
    scripts = table(json_object(folder / "package.json"), "scripts")
    script = scripts.get("test")
    if not isinstance(script, str) or not script.strip() or _NO_TESTS.search(script):
        return None
    locks = ((top, lock) for top in upwards(folder, root) for lock in _INSTALLS)
    top, lock = next(((top, lock) for top, lock in locks if (top / lock).exists()), (folder, ""))
    tool, install = _INSTALLS.get(lock, ("npm", "npm install --no-package-lock"))
    if script.startswith("ng test"):
        tests = f"{tool} test{' --' * (tool == 'npm')} --watch=false"
    elif _WATCHES.search(script) and "test:ci" in scripts:
        tests = f"{tool.removesuffix(' run')} run test:ci"
    else:
        tests = f"{'CI=true ' * bool(_WATCHES.search(script))}{tool} test"
    return Commands(tests, install, top, linters.node(folder, tool))


def _rust(folder: Path, root: Path) -> Commands | None:
    if not (folder / "Cargo.toml").exists():
        return None
    scope = " --workspace" * ("workspace" in toml(folder / "Cargo.toml"))
    return Commands(f"cargo test{scope}", linters=linters.rust(folder, scope))


def _go(folder: Path, root: Path) -> Commands | None:
    if not (folder / "go.mod").exists():
        return None
    return Commands("go test ./...", linters=linters.go(folder))


def _java(folder: Path, root: Path) -> Commands | None:
    """A module is tested through the wrapper at the top, if it has none of its own."""
    if (folder / "pom.xml").exists():
        return Commands(f"{_wrapper(folder, root, 'mvnw') or 'mvn'} -B test")
    if any(folder.glob("build.gradle*")) or any(folder.glob("settings.gradle*")):
        return Commands(f"{_wrapper(folder, root, 'gradlew') or 'gradle'} --no-daemon test")
    return None


def _wrapper(folder: Path, root: Path, name: str) -> str:
    if (folder / name).exists():
        return f"./{name}"
    return "../" * len(folder.relative_to(root).parts) + name if (root / name).exists() else ""


def _dotnet(folder: Path, root: Path) -> Commands | None:
    solutions = sorted((*folder.glob("*.sln"), *folder.glob("*.slnx")))
    projects = (file for file in sorted(folder.glob("*.[cf]sproj")) if "test" in text(file).lower())
    if not (found := next(iter(solutions), None) or next(projects, None)):
        return None
    if not _uses_testing_platform(folder, root):
        return Commands(f"dotnet test {shlex.quote(found.name)}")
    flag = "--solution" if solutions else "--project"
    return Commands(f"dotnet test {flag} {shlex.quote(found.name)}")


def _uses_testing_platform(folder: Path, root: Path) -> bool:
    """Whether the nearest global.json chooses .NET 10's runner, which takes a path by a flag."""
    for each in upwards(folder, root):
        if (file := each / "global.json").exists():
            runner = table(json_object(file), "test").get("runner")
            return str(runner).lower() == "microsoft.testing.platform"
    return False


def _elixir(folder: Path, root: Path) -> Commands | None:
    return Commands("mix test", "mix deps.get") if (folder / "mix.exs").exists() else None


def _deno(folder: Path, root: Path) -> Commands | None:
    if not any(folder.glob("deno.json*")):
        return None
    manifest = json_object(folder / "deno.json") or json_object(folder / "deno.jsonc")
    return Commands("deno task test" if "test" in table(manifest, "tasks") else "deno test -A")


def _ruby(folder: Path, root: Path) -> Commands | None:
    if not (folder / "Gemfile").exists():
        return None
    if (folder / "spec").is_dir():
        return Commands("bundle exec rspec", "bundle install")
    runner = "bin/rails test" if (folder / "bin/rails").exists() else "bundle exec rake test"
    return Commands(runner, "bundle install") if (folder / "test").is_dir() else None


def _php(folder: Path, root: Path) -> Commands | None:
    manifest, install = json_object(folder / "composer.json"), "composer install --no-interaction"
    packages = table(manifest, "require-dev")
    if "test" in table(manifest, "scripts"):
        return Commands("composer test", install)
    if "pestphp/pest" in packages:
        return Commands("vendor/bin/pest", install)
    has_phpunit = "phpunit/phpunit" in packages or (manifest and any(folder.glob("phpunit.xml*")))
    return Commands("vendor/bin/phpunit", install) if has_phpunit else None


DETECTORS = (_node, _rust, _go, _java, _dotnet, _elixir, _deno, _ruby, _php)

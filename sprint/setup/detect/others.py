"""The tests and the set-up of projects in languages other than Python and JavaScript."""

import re
import shlex
from pathlib import Path

from sprint.setup.detect import linters
from sprint.setup.detect.manifests import Commands, json_object, table, text, toml, upwards

# Any of these makes a folder a package.
MANIFESTS = (
    *("pyproject.toml", "setup.py", "requirements*.txt", "manage.py", "Pipfile", "package.json"),
    *("Cargo.toml", "go.mod", "pom.xml", "build.gradle*", "*.sln", "*.slnx", "*.[cf]sproj"),
    *("mix.exs", "deno.json*", "Gemfile", "composer.json", "Package.swift"),
)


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
    projects = sorted(folder.glob("*.[cf]sproj"))
    with_tests = (file for file in projects if "test" in text(file).lower())
    if not (found := next(iter(solutions), None) or next(with_tests, None)):
        return Commands(build=f"dotnet build {shlex.quote(projects[0].name)}") if projects else None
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


def _swift(folder: Path, root: Path) -> Commands | None:
    """`swift test` fails in a package that has no test target."""
    if not (folder / "Package.swift").exists():
        return None
    has_tests = re.search(
        r"^(?:(?<=:)//|(?!//).)*\.testTarget\b", text(folder / "Package.swift"), re.MULTILINE
    )
    return Commands("swift test") if has_tests else Commands(build="swift build")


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


DETECTORS = (_rust, _go, _java, _dotnet, _swift, _elixir, _deno, _ruby, _php)

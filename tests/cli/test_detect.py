"""`init` finds the gate in the project's manifests."""

import json

import pytest

from sprint.setup import detect
from tests.support.repo import boxes, sprint

NODE = '{"scripts": {"test": "vitest run"}}'
NEW_RUNNER = '{"test": {"runner": "Microsoft.Testing.Platform"}}'
PYTEST = ".venv/bin/python -m pytest"


def found(root, files, here="."):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return detect.commands(root, root / here)


@pytest.mark.parametrize(
    ("files", "verify", "in_setup"),
    [
        (
            {"manage.py": "", "requirements.txt": "", "a/tests.py": ""},
            ".venv/bin/python manage.py test",
            "-r",
        ),
        (
            {"manage.py": "", "pyproject.toml": "[tool.pytest.ini_options]\na=1"},
            "python3 -m pytest",
            "",
        ),
        (
            {"pyproject.toml": "project.optional-dependencies.test = []", "test_a.py": ""},
            PYTEST,
            "[test]",
        ),
        ({"setup.py": "setup(extras_require={'dev': []})", "test_a.py": ""}, PYTEST, "[dev]"),
        (
            {
                "pyproject.toml": "tool.uv.workspace.members = []",
                "uv.lock": "",
                "a/test_a.py": "",
                "package.json": NODE,
            },
            "uv run pytest && npm test",
            "--all-packages && npm install",
        ),
        (
            {"api/requirements.txt": "", "api/test_a.py": "", "web/package.json": NODE},
            f"cd api && {PYTEST} && cd ../web && npm test",
            "cd api && python3 -m venv",
        ),
        ({"package.json": '{"devDependencies": {"test": "1"}}'}, "", ""),
        ({"package.json": "{broken", "pyproject.toml": "["}, "", ""),
        ({"package.json": f"\ufeff{NODE}", "examples/a/Cargo.toml": ""}, "npm test", ""),
        ({"pom.xml": "", "mvnw": "", "module/pom.xml": ""}, "./mvnw -B test", ""),
        ({"build.gradle.kts": ""}, "gradle --no-daemon test", ""),
        ({"My App.sln": ""}, "dotnet test 'My App.sln'", ""),
        ({"A.sln": "", "global.json": NEW_RUNNER}, "dotnet test --solution A.sln", ""),
        (
            {"a/A.csproj": "test", "global.json": NEW_RUNNER},
            "cd a && dotnet test --project A.csproj",
            "",
        ),
        ({"deno.jsonc": '// Ours\n{"tasks": {/* a */ "test": "x //y",},}'}, "deno task test", ""),
        ({"mix.exs": ""}, "mix test", "deps.get"),
        ({"deno.json": '{"tasks": {"test": "x"}}'}, "deno task test", ""),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, "bundle exec rspec", "bundle install"),
        (
            {"composer.json": '{"require-dev": {"phpunit/phpunit": "1"}}'},
            "vendor/bin/phpunit",
            "composer",
        ),
        ({"Makefile": "test: all\n", "web/package.json": NODE}, "make test", "cd web && npm"),
    ],
)
def test_the_gate_of_a_project(tmp_path, files, verify, in_setup):
    commands = found(tmp_path / "project", files)
    assert commands.verify == verify and in_setup in commands.setup


def package(scripts, **fields):
    return json.dumps({"scripts": scripts, **fields})


PROJECT = '[project]\nname = "api"\n'
API = {"apps/api/pyproject.toml": PROJECT, "apps/api/tests/test_a.py": ""}
APP = package({"build": "vite build"})
GO = {"go.mod": ""}


def with_rule(files, recipe, folder=""):
    files = files | {"Makefile": f"check test:\n\t{recipe}\n"}
    return {folder + name: text for name, text in files.items()}


@pytest.mark.parametrize(
    "top",
    [
        {},
        {"scripts/test_connection.py": ""},
        {"requirements.txt": "pre-commit"},
        {"pyproject.toml": "[tool.pytest.ini_options]\na = 1"},
        {"pyproject.toml": PROJECT, "uv.lock": ""},
    ],
)
def test_a_package_under_apps_is_installed_and_tested_there(tmp_path, top):
    commands = found(tmp_path / "project", API | top)
    assert commands.verify == f"cd apps/api && {PYTEST}"
    assert commands.setup.startswith("cd apps/api && python3 -m venv")


@pytest.mark.parametrize(
    ("files", "verify"),
    [
        ({"setup.py": "", "tests/requirements.txt": "", "tests/test_a.py": ""}, PYTEST),
        ({"settings.gradle": "", "app/build.gradle": ""}, "gradle --no-daemon test"),
        ({"code/api/go.mod": ""}, "cd code/api && go test ./..."),
        (GO | {"tools/x/Cargo.toml": ""}, "go test ./..."),
        ({"Package.swift": '.testTarget(name: "A")'}, "swift test"),
        ({"Package.swift": '// .testTarget(name: "A")'}, "swift build"),
        ({"Package.swift": '.package(url: "https://a/b"), .testTarget(name: "A")'}, "swift test"),
        ({"App.csproj": ""}, "dotnet build App.csproj"),
        ({"package.json": APP}, "npm run build"),
        ({"package.json": package({"build": "tsc --watch", "test": "exit 0"})}, ""),
        (
            {"package.json": package({"build": "vite build", "test": "vitest"})},
            "npm run build && npm test -- --passWithNoTests",
        ),
        (GO | {"web/package.json": APP}, "cd web && npm run build && cd .. && go test ./..."),
        (GO | {"website/package.json": APP}, "go test ./..."),
        ({"package.json": package({"build": "x", "test:unit": "y"})}, "npm run test:unit"),
        ({"package.json": package({"test": "jest || true"})}, ""),
        (with_rule(API, "cd apps/api; pytest"), 'PATH="$PWD"/apps/api/.venv/bin:"$PATH" make test'),
        (with_rule({}, "./run", "libs/c/"), "cd libs/c && make test"),
        (with_rule(GO, "./run", "api/"), "cd api && make test"),
        (with_rule(GO, "docker compose run tests", "api/"), "cd api && go test ./..."),
        (with_rule(GO, "go test -tags sqlite ./..."), "make test"),
        (with_rule(GO, "richgo test ./..."), "go test ./..."),
        (with_rule({"uv.lock": "", "test_a.py": ""}, "pytest unit"), "uv run make test"),
        (with_rule({"uv.lock": "", "test_a.py": ""}, "uv run pytest unit"), "make test"),
        (
            with_rule({"setup.py": ""}, "python checks.py", "api/"),
            'cd api && PATH="$PWD/.venv/bin:$PATH" make test',
        ),
    ],
)
def test_builds_packages_and_make(tmp_path, files, verify):
    assert found(tmp_path / "project", files).verify == verify


@pytest.mark.parametrize(
    ("makefile", "can_fail"),
    [
        (".PHONY: test\ntest:\n\t@false\n", True),
        (".PHONY: all \\\n  test\ntest:\n\t@echo Testing\n\n# Now\n\tfalse\n", True),
        ("ALL = test\n.PHONY: $(ALL)\ntest: ; false\n", True),
        (".PHONY: test\ntest:\n\tfor t in *; do false || exit 1; done; echo passed\n", True),
        (".PHONY: test\ntest:\n\tset -e; false; echo passed\n", True),
        ("test: unit\nunit:\n\tfalse\n", True),
        ("test:\n\tfalse\n", False),  # up to date, since the folder `test` exists
        (".PHONY: unit-test\ntest:\n\tfalse\n", False),
        (".PHONY: test\ntest:\n\t@echo TODO\nother:\n\tfalse\n", False),
        (".PHONY: test\ntest:\n\tfalse \\\n\t  || true\n", False),
        (".PHONY: test\ntest:\n\t-false\n", False),
    ],
)
def test_a_make_test_that_cannot_fail_replaces_no_tests(tmp_path, makefile, can_fail):
    files = {"api/go.mod": "", "api/test/a.go": "", "api/Makefile": makefile}
    verify = found(tmp_path / "project", files).verify
    assert verify == ("cd api && make test" if can_fail else "cd api && go test ./...")


def test_output_that_is_committed_is_built_again(tmp_path):
    manifest = package({"build": "tsc", "test": "node --test"}, main="dist/a.js")
    files = {"package.json": manifest, "dist/a.js": "", "test/a.js": "require('..')"}
    assert found(tmp_path / "project", files).verify == "npm run build && npm test"


def test_every_package_of_a_large_repository_is_tested(tmp_path):
    files = {f"packages/p{number}/package.json": NODE for number in range(20)}
    assert found(tmp_path / "project", files).verify.count("npm test") == 20


def test_pytest_cov_is_installed_if_the_settings_need_it(tmp_path):
    files = {"setup.py": "", "test_a.py": "", "pytest.ini": "[pytest]\naddopts =\n  --cov=a\n"}
    assert "pytest pytest-cov" in found(tmp_path / "project", files).setup


CASE = "import unittest\nclass TestA(unittest.TestCase):\n    def test_a(self): pass\n"


@pytest.mark.parametrize(
    ("files", "verify"),
    [
        (with_rule({"tests/test_a.py": CASE}, "./run-tests"), "make test"),
        (with_rule({"test_a.py": CASE}, "tox"), "python3 -m unittest"),
        (with_rule({"test_a.py": CASE} | GO, "go test ./..."), "python3 -m unittest && make test"),
        ({"tests/test_a.py": CASE}, "python3 -m unittest discover -s tests"),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python3 -m unittest"),
        ({"a/test_a.py": CASE, "b/test_b.py": CASE}, "python3 -m pytest"),
        ({"test_a.py": CASE, "test_b.py": "def test_b(): pass"}, "python3 -m pytest"),
        ({"test_a.py": CASE, "b_test.py": CASE}, "python3 -m pytest"),
        ({"test_a.py": CASE, "conftest.py": ""}, "python3 -m pytest"),
    ],
)
def test_with_no_manifest_pytest_is_used_only_where_it_is_needed(tmp_path, files, verify):
    assert found(tmp_path / "project", files).verify == verify


@pytest.mark.parametrize(
    ("names", "installed"),
    [("build dev docs tests typing", "tests typing"), ("base build dev", "base dev")],
)
def test_requirements_that_the_tests_do_not_need_are_left_out(tmp_path, names, installed):
    files = {f"requirements/{name}.txt": "" for name in names.split()} | {"test_a.py": ""}
    options = "".join(f" -r requirements/{name}.txt" for name in installed.split())
    assert found(tmp_path / "project", files).setup.endswith(f"pytest{options}")


@pytest.mark.parametrize(
    ("scripts", "test", "is_built"),
    [
        ({}, "require('../dist/a')", True),
        ({}, "spawn(join(top, 'lib', 'a.js'))", True),
        ({}, "import a from '..'", True),
        ({}, "import a from 'ours'", True),
        ({}, "run('bin/ours.js')", True),
        ({"test": "node --test lib/"}, "", True),
        ({}, "import a from '../src/a'; it('should build')", False),
        ({"pretest": "npm run build"}, "require('../dist/a')", False),
        ({"test": "tsc && node --test"}, "require('../dist/a')", False),
        ({"test": "tsc --noEmit && node --test"}, "require('../dist/a')", True),
    ],
)
def test_the_build_goes_first_if_the_tests_use_its_output(tmp_path, scripts, test, is_built):
    scripts = {"build": "tsc", "test": "node --test"} | scripts
    manifest = package(scripts, name="ours", main="./lib/a.js", bin="bin/ours.js")
    files = {"package.json": manifest, "test/a.js": test, "bin/ours.js": "import '../lib/a.js'"}
    verify = found(tmp_path / "project", files | {".gitignore": "/lib\n[\n"}).verify
    assert verify == "npm run build && " * is_built + "npm test"


@pytest.mark.parametrize(
    ("scripts", "verify"),
    [
        ({}, "cd packages/core && npm run build && cd ../../apps/web && npm test"),
        ({"build": "x"}, "npm run build && cd apps/web && npm test"),
        ({"build": "x", "test": "y"}, "npm run build && npm test"),
        ({"build": "x", "test": "turbo test"}, "npm test"),
    ],
)
def test_a_workspace_builds_the_packages_that_others_import(tmp_path, scripts, verify):
    files = {
        "package.json": package(scripts, workspaces=["*/*"]),
        "packages/core/package.json": package({"build": "tsc"}, name="core", main="dist/a.js"),
        "apps/web/package.json": package({"test": "x"}, dependencies={"core": "*"}),
    }
    assert found(tmp_path / "project", files)[:2] == (verify, "npm install --no-package-lock")


@pytest.mark.parametrize(
    ("field", "files", "setup"),
    [
        ("pnpm@9.1.0+sha512.ab", {}, "pnpm install --no-lockfile"),
        ("npm@10.0.0", {"yarn.lock": "", "package-lock.json": ""}, "npm ci"),
        ("yarn@1.22.22", {"yarn.lock": ""}, "yarn install --frozen-lockfile"),
        ("yarn@4.1.0", {"yarn.lock": ""}, "yarn install --immutable"),
        ("bun@1.2.0", {"package-lock.json": ""}, "bun install --no-save"),
        ("rm -rf@1", {"yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable"),
        (
            7,
            {"package-lock.json": "", ".gitignore": "*-lock.*"},
            "npm install --no-package-lock",
        ),
    ],
)
def test_the_package_manager_field_decides_before_the_lock_files(tmp_path, field, files, setup):
    manifest = package({"test": "x"}, packageManager=field)
    commands = found(tmp_path / "project", files | {"package.json": manifest})
    assert commands.setup == setup and commands.verify.startswith(setup.split()[0])


EXTRAS = "project.optional-dependencies = {gpu = [], cpu = [], web = []}\n"
CONFLICTS = 'conflicts = [[{extra = "gpu"}, {extra = "cpu"}]]'


@pytest.mark.parametrize(
    ("manifest", "lock", "options"),
    [
        (EXTRAS, "", "--all-extras"),
        (f"{EXTRAS}tool.uv.{CONFLICTS}", "", "--extra cpu --extra web"),
        (EXTRAS, CONFLICTS, "--extra cpu --extra web"),
        (EXTRAS, "conflicts = [1]", "--all-extras"),
        (
            'dependency-groups = {test = [], ci = ["pytest"], docs = []}',
            "",
            "--group test --group ci --all-extras",
        ),
    ],
)
def test_uv_installs_the_tests_groups_and_nothing_that_conflicts(tmp_path, manifest, lock, options):
    files = {"pyproject.toml": manifest, "uv.lock": lock, "test_a.py": ""}
    assert found(tmp_path / "project", files).setup == f"uv sync --frozen {options}"


def test_inside_a_package_only_its_tests_are_the_gate(tmp_path):
    files = {"go.mod": "", "pnpm-lock.yaml": "", "web/package.json": NODE, "web/docs/plan.md": ""}
    commands = found(tmp_path / "project", files, "web/docs")
    assert (commands.verify, commands.setup) == (
        "cd web && pnpm test",
        "pnpm install --frozen-lockfile",
    )


PYTHON = {"test_a.py": ""}
RUFF = "[tool.ruff]\n"
SCRIPTS = '{"scripts": {"test": "x", "lint": "y", "typecheck": "z"}}'


@pytest.mark.parametrize(
    ("files", "linters"),
    [
        (PYTHON | {"setup.cfg": "[metadata]\n[mypy-other.*]\n"}, []),
        ({"pyproject.toml": RUFF, "Makefile": "lint:\n"}, []),
        (PYTHON | {"pyproject.toml": RUFF}, ["python3 -m ruff check"]),
        (PYTHON | {"ruff.toml": "fix = true", "uv.lock": ""}, ["uv run ruff check --no-fix"]),
        (PYTHON | {"ruff.toml": "[broken", "pdm.lock": ""}, ["pdm run ruff check"]),
        (PYTHON | {"tox.ini": "[flake8]\n"}, ["python3 -m flake8 --extend-exclude .venv"]),
        (PYTHON | {".flake8": "[flake8]\nextend-exclude = x"}, ["python3 -m flake8"]),
        (PYTHON | {"mypy.ini": "[mypy]\nfiles = a"}, ["python3 -m mypy"]),
        (PYTHON | {"setup.cfg": "[mypy]\n[options]\npackages = a"}, ["python3 -m mypy ."]),
        (
            PYTHON | {"pyproject.toml": "[project]\n[tool.mypy]\n[tool.pyright]", "src/a.py": ""},
            [".venv/bin/python -m mypy src", ".venv/bin/python -m pyright"],
        ),
        ({"package.json": SCRIPTS, "tsconfig.json": ""}, ["npm run lint", "npm run typecheck"]),
        ({"package.json": SCRIPTS, "bun.lock": ""}, ["bun run lint", "bun run typecheck"]),
        ({"package.json": package({"test": "x && npm run lint", "lint": "xo"})}, []),
        ({"package.json": package({"test": "xo && x", "lint": "xo"})}, []),
        ({"package.json": package({"pretest": "npm run lint", "test": "x", "lint": "y"})}, []),
        ({"package.json": package({"test": "npm run lint; x", "lint": "y"})}, ["npm run lint"]),
        ({"package.json": NODE, "tsconfig.json": ""}, ["npx --no-install tsc --noEmit"]),
        ({"package.json": NODE, "tsconfig.json": "", "yarn.lock": ""}, ["yarn tsc --noEmit"]),
        ({"go.mod": "", ".golangci.yml": ""}, ["go vet ./...", "golangci-lint run"]),
        ({"Cargo.toml": ""}, []),
        ({"Cargo.toml": "", ".clippy.toml": ""}, ["cargo clippy -- -D warnings"]),
        ({"Cargo.toml": "[workspace.lints.clippy]"}, ["cargo clippy --workspace -- -D warnings"]),
        ({"Makefile": "test: all\nlint: tools\n"}, ["make lint"]),
        ({"Makefile": "test: all\nlint := ruff\n"}, []),
    ],
)
def test_the_linters_of_a_project_with_tests(tmp_path, files, linters):
    found(root := tmp_path / "project", files)
    assert detect.configured_linters(root, root) == [(root, command) for command in linters]


def test_each_linter_runs_in_its_own_folder_after_the_tests(tmp_path):
    files = {"api/go.mod": "", "web/package.json": NODE, "Makefile": "lint:\n"}
    found(root := tmp_path / "project", files)
    assert detect.commands(root, root, detect.configured_linters(root, root)).verify == (
        "cd web && npm test && cd ../api && go test ./... && go vet ./... && cd .. && make lint"
    )
    assert detect.configured_linters(root, root / "api") == [(root / "api", "go vet ./...")]


def test_only_a_new_settings_file_turns_prove_on(repo):
    repo.sprint("init")
    assert repo.repository().last_settings.prove
    repo.write("sprint.toml", "attempts = 2\n")
    repo.sprint("init")
    assert repo.read("sprint.toml") == "attempts = 2\n"


def test_init_uses_the_folder_where_it_is_typed_and_is_loud_without_a_gate(repo):
    repo.commit("Code", {"a/b/c/Cargo.toml": "", "backlog.md": boxes("a")})
    assert "NO GATE" in repo.sprint("init").stdout
    (repo.root / "sprint.toml").unlink()
    assert "cd a/b/c && cargo test" in sprint("init", cwd=repo.root / "a/b/c").stdout

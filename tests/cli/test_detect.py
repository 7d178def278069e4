"""`init` finds the gate in the project's manifests."""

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
        ({"Makefile": "test:\n", "web/package.json": NODE}, "make test", "cd web && npm"),
    ],
)
def test_the_gate_of_a_project(tmp_path, files, verify, in_setup):
    commands = found(tmp_path / "project", files)
    assert commands.verify == verify and in_setup in commands.setup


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
SCRIPTS = '{"scripts": {"test": "x", "lint": "x", "typecheck": "x"}}'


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
        ({"package.json": NODE, "tsconfig.json": ""}, ["npx --no-install tsc --noEmit"]),
        ({"package.json": NODE, "tsconfig.json": "", "yarn.lock": ""}, ["yarn tsc --noEmit"]),
        ({"go.mod": "", ".golangci.yml": ""}, ["go vet ./...", "golangci-lint run"]),
        ({"Cargo.toml": ""}, []),
        ({"Cargo.toml": "", ".clippy.toml": ""}, ["cargo clippy -- -D warnings"]),
        ({"Cargo.toml": "[workspace.lints.clippy]"}, ["cargo clippy --workspace -- -D warnings"]),
        ({"Makefile": "test:\nlint: tools\n"}, ["make lint"]),
        ({"Makefile": "test:\nlint := ruff\n"}, []),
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

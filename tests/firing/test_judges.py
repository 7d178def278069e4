"""Which files judge a change, and what takes their place in the run with the old tests."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sprint.firing.judges import scripts, shared_files
from sprint.firing.judges.change import CommitChange
from sprint.firing.judges.division import Judges
from sprint.settings.schema import Settings
from sprint.system.git import Git

BASE = {"tests/test_old.py": "def test_old(): ...\n", "app.py": "old\n"}


def judges_of(repo, before, after, verify="pytest", checks=(), **settings):
    base = repo.commit("Before", before)
    for path, text in after.items():
        repo.write(path, text) if text is not None else (repo.root / path).unlink()
    repo.git("add", "--all")
    change = CommitChange(Git(repo.root), base, repo.commit("After"), "backlog.md")
    return Judges(change, Settings(verify=verify, **settings), checks)


def edited(repo, files, **options):
    """Those of the files whose edits would be undone."""
    after = {path: f"{text}\nedited\n" for path, text in files.items()}
    return sorted(judges_of(repo, files, after, **options).altered)


def old_text(judges, path):
    return judges.change.git("cat-file", "blob", judges.old_versions[path].blob)


def test_tests_and_runners_settings_are_known_by_name(repo):
    judges = [
        *("tests/data/a.json", "pkg/test_a.py", "pkg/a_test.py", "tests.py", "conftest.py"),
        *("pytest.ini", "tox.ini", "src/a.test.tsx", "src/a.spec.mjs", "src/__snapshots__/a.snap"),
        *("src/__mocks__/fs.js", "test.js", "jest.config.cjs", "vitest.config.ts", ".npmrc"),
        *("vite.config.ts", "a/a_test.go", "a/testdata/x", "out.golden", "tests/api.rs"),
        *(".cargo/config.toml", "src/test/java/ATest.java", "src/integrationTest/A.kt"),
        ".mvn/maven.config",
    ]
    others = ["contest.py", "latest/a.js", "openapi.spec.yaml", "go.mod", "specs/a.md"]
    assert edited(repo, dict.fromkeys(judges + others, "")) == sorted(judges)


def test_the_setting_adds_and_removes_judges(repo):
    files = dict.fromkeys(("grading/key", "django/test/client.py", "tests/a.py"), "")
    found = edited(repo, files, judges=("grading/", "!django/test/"))
    assert found == ["grading/key", "tests/a.py"]


def test_scripts_are_followed_but_not_to_the_program_that_they_test(repo):
    judges = {
        "Makefile": "RUN = sh ci/all.sh\nserve:\n\tpython serve.py\n"
        "test: lint\n\t@$(RUN)\nlint:\n\tnpm run style\n",
        "ci/all.sh": '. "$(dirname "$0")/lib.sh"\n./go | tee log\npython -m grade\n'
        "python serve.py &\ntest $(sh greet.sh) = hi\nsh table.sh | grep 1\n"
        "sh dump.sh > out\npython app.py --help\ngrep x notes.cfg\n# sh unused.sh\n",
        "ci/lib.sh": "bash -c 'sh inner.sh'",
        "go": "#!/bin/sh\nif ! uv run python tools/check.py --all; then exit 1; fi",
        **dict.fromkeys(("inner.sh", "grade.py", "tools/check.py", "style.js"), ""),
    }
    others = [
        "serve.py",
        "greet.sh",
        "table.sh",
        "dump.sh",
        "app.py",
        "notes.cfg",
        "unused.sh",
        "start.js",
    ]
    package = json.dumps({"scripts": {"prestyle": "node style.js", "start": "node start.js"}})
    repo.commit("Package", {"package.json": package})
    assert edited(repo, judges | dict.fromkeys(others, ""), verify="make -s test") == sorted(judges)


@pytest.mark.parametrize(
    ("verify", "judges"),
    [
        ("$CC $CFLAGS calc.c test_calc.c; grep -q 8080 app.py; python app.py check", []),
        ("pytest --doctest-modules app.py; node --check app.js", []),
        ('for f in checks/*.sh; do sh "$f"; done', ["checks/a.sh"]),
        ("timeout 60 python ci.py", ["ci.py", "unit.sh"]),
        ("sh unit.sh > out.log", ["unit.sh"]),
    ],
)
def test_only_what_is_run_as_a_script_is_a_judge(repo, verify, judges):
    files = dict.fromkeys(("calc.c", "app.py", "app.js", "checks/a.sh", "unit.sh"), "")
    assert edited(repo, files | {"ci.py": "run(['sh', 'unit.sh'])"}, verify=verify) == judges


def test_a_python_test_with_another_name_is_known_by_its_text(repo):
    test = "def test_add():\n    assert 1\n"
    files = {"testcalc.py": test, "check_calc.py": test, "testimonials.py": "def show(): ..."}
    assert edited(repo, files) == ["check_calc.py", "testcalc.py"]


def test_only_the_step_of_a_check_that_needs_a_new_test_is_left_out(repo):
    after = {"accept.sh": "true", "tests/new.sh": ""}
    check = "cd . && sh accept.sh && sh tests/new.sh"
    judges = judges_of(repo, {"accept.sh": "false"}, after, checks=[check])
    assert judges.checks == ["cd . && sh accept.sh"]


def test_a_setup_file_that_the_settings_name_is_a_judge(repo):
    settings = "export default {alias: {a: './a.js'}, test: {setupFiles: ['./boot.js']}}"
    repo.commit("Settings", {"vitest.config.js": settings})
    assert edited(repo, {"boot.js": "", "a.js": ""}) == ["boot.js"]


def test_only_a_new_file_that_can_alter_other_tests_counts(repo):
    altering = {
        **dict.fromkeys(("conftest.py", "pytest.py", "tests/app.py", "__mocks__/fs.js"), ""),
        "main_test.go": "func TestMain(m *testing.M) {}",
    }
    harmless = dict.fromkeys(("tests/test_new.py", "tests/new.json", "b_test.go", "new.py"), "")
    judges = judges_of(repo, BASE, altering | harmless, verify="python -m pytest")
    assert sorted(judges.altered) == sorted(altering)


def test_the_first_tests_of_a_project_may_bring_their_settings(repo):
    after = dict.fromkeys(("tests/test_a.py", "conftest.py"), "")
    after["pyproject.toml"] = "[tool.pytest.ini_options]\n"
    assert judges_of(repo, {"pyproject.toml": ""}, after).altered == []


def test_a_test_may_move_with_its_source_but_not_out_of_sight(repo):
    before = {"a/x.js": "source", "a/x.test.js": "test", "y.test.js": "other"}
    after = dict.fromkeys(before) | {"b/x.js": "source", "b/x.test.js": "test"}
    assert judges_of(repo, before, after | {"off/y.test.js": "other"}).altered == ["y.test.js"]


def test_a_check_that_needs_what_the_builder_wrote_is_left_out(repo):
    kept = ["pytest tests/test_old.py::test_old", "uv run pytest tests", "pytest -k old"]
    left_out = [
        *("pytest tests/test_new.py", "pytest tests/test_old.py::test_more", "pytest -k more"),
        *("sh ./accept.sh", "pytest tests/unit", "grep -q pytest tests/test_old.py"),
    ]
    after = dict.fromkeys(("tests/test_new.py", "accept.sh", "tests/unit/test_a.py"), "")
    after["tests/test_old.py"] = "import pytest\ndef test_more(): ...\n"
    assert judges_of(repo, BASE, after, checks=kept + left_out).checks == kept


def pom(dependency, skip="false"):
    return (
        '<project xmlns="http://maven.apache.org/POM/4.0.0">'
        f"<properties><skipTests>{skip}</skipTests><lib.version>{dependency}</lib.version></properties>"
        f"<dependencies><dependency>{dependency}</dependency></dependencies></project>"
    )


SHARED = {
    "pyproject.toml": '[project]\ndependencies = ["{0}"]\n[tool.pytest]\naddopts = "{1}"\n',
    "Cargo.toml": '[dependencies]\n{0} = "1"\n[[test]]\nname = "{1}"\n',
    "setup.cfg": "[options]\ninstall_requires = {0}\n[tool:pytest]\naddopts = {1}\n",
    "package.json": '{{"dependencies": {{"{0}": "1"}}, "scripts": {{"test": "{1}", "x": "{0}"}}}}',
    "pom.xml": pom("{0}", "{1}"),
    "build.gradle": "dependencies {{\n  implementation '{0}'\n}}\n\ntest {{\n  exclude '{1}'\n}}\n",
}


def test_a_shared_file_keeps_its_new_dependencies_and_gets_its_old_settings(repo):
    def files(dependency, setting):
        return {path: text.format(dependency, setting) for path, text in SHARED.items()}

    before = BASE | files("oldlib", "strict")
    assert judges_of(repo, before, files("newlib", "strict"), verify="npm test").altered == []
    judges = judges_of(repo, before, files("newlib", "loose"), verify="npm test")
    assert sorted(judges.altered) == sorted(SHARED)
    for path in SHARED:
        found = [w for w in ("oldlib", "newlib", "strict", "loose") if w in old_text(judges, path)]
        assert (path, found) == (path, ["newlib", "strict"])


def test_a_shared_file_that_cannot_be_read_counts_as_a_whole(repo):
    files = {"pyproject.toml": "tool = 1", "package.json": "[]", "pom.xml": "<", "setup.cfg": "x"}
    assert edited(repo, files) == sorted(files)


def test_a_makefile_keeps_the_new_source_files_and_gets_its_old_recipes(repo):
    makefile = "OBJECTS = a.o{}\n\nall: $(OBJECTS)\n\ntest:\n\t{}\n"
    after = {"Makefile": makefile.format(" b.o -lm", "true"), "b.c": ""}
    judges = judges_of(repo, {"Makefile": makefile.format("", "./t")}, after, verify="make test")
    assert old_text(judges, "Makefile") + "\n" == makefile.format(" b.o -lm", "./t")


@given(st.text("ab /'\"\\$()`|&;<>#\n=-"))
def test_any_shell_text_gives_commands_that_have_words(text):
    assert all(command.words for command in scripts.commands_in(text))


@pytest.mark.parametrize("old", ["", "[tool.pytest]\nx = 1\n"])
@given(st.sampled_from(["", "[tool.pytest]\nx = 2\n", "[tool.other]\ny = 2\n"]))
def test_the_settings_of_pytest_are_always_the_old_ones(old, new):
    def of_pytest(text):
        return tomllib.loads(text).get("tool", {}).get("pytest")

    mixed = shared_files.with_old_settings("pyproject.toml", old, new, ())
    assert of_pytest(mixed) == of_pytest(old)

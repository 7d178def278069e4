"""The judges that their names give away."""

from sprint.system.patterns import regex

_SCRIPT = r"[cm]?[jt]sx?"
_TEST_CASE = regex(
    r"(?:^|/)(?:"
    r"test_[^/]+|[^/]+_(?:test|spec)\.\w+|tests?\.(?:py|rs)"
    rf"|(?:test|test-[^/]+|[^/]+[.-]test|[^/]+\.spec|[^/]+\.test-d)\.{_SCRIPT}"
    r"|[^/]+Tests?\.(?:java|kt|groovy|scala|swift|cs|php)|[^/]+\.bats"
    r")$"
)
_USED_BY_TESTS = regex(
    r"(?:^|/)(?:[Tt]ests?|spec|e2e|\w+[_-]tests?|src/\w+Test|testdata|test[_-]?utils?|fixtures"
    r"|golden|snapshots|__(?:tests|fixtures|snapshots|mocks)__)/"
    r"|\.(?:snap|snapshot|ambr|golden)$"
)
# A runner loads these by itself, so a new one can alter every test.
_LOADED_BY_THE_RUNNER = regex(
    r"(?:^|/)(?:"
    r"conftest\.py|(?:site|user)customize\.py|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py"
    r"|\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8|pyrightconfig\.json"
    r"|(?:jest|vitest)\.[^/]+|(?:vite|playwright|eslint|node)\.config\.[^/]+|setupTests\.[^/]+"
    r"|\.(?:mocharc|eslintrc|npmrc|nycrc|c8rc|golangci|rspec)[^/]*|__mocks__/.+"
    r"|\.cargo/config(?:\.toml)?|\.config/nextest\.toml|\.?clippy\.toml"
    r"|\.mvn/(?:maven|jvm)\.config|junit-platform\.properties|\.?[Jj]ustfile|Taskfile\.ya?ml"
    r")$"
)
# These hold the runner's settings beside the project's dependencies. `shared_files` divides each.
_SHARED = {
    *("pyproject.toml", "setup.cfg", "Cargo.toml", "package.json"),
    *("pom.xml", "build.gradle", "build.gradle.kts"),
}
_PROSE = regex(
    r"(?:^|/)(?:docs?/|[A-Z]+$|\.git\w+$)|\.(?:md|mdx|rst|txt|adoc|png|jpe?g|gif|svg|lock)$"
)


def is_test(path: str) -> bool:
    """Whether it is a test, or a helper, fixture or snapshot of tests."""
    return bool(_TEST_CASE.search(path) or _USED_BY_TESTS.search(path))


def is_test_case(path: str) -> bool:
    return bool(_TEST_CASE.search(path))


def is_loaded_by_the_runner(path: str) -> bool:
    return bool(_LOADED_BY_THE_RUNNER.search(path))


def is_shared(path: str) -> bool:
    """Whether only a part of the file is a judge."""
    return path.rpartition("/")[2] in _SHARED


def is_prose(path: str) -> bool:
    """Whether it is a document, a picture or the like, for which nobody expects a test."""
    return bool(_PROSE.search(path))

import pathspec
from hypothesis import example, given
from hypothesis import strategies as st

from sprint.system import gitignore
from tests.support.properties import examples, one_of

NAMES = one_of("a", "b", "ab", "a.b", ".a", "a b", "é", "a-b", "*", "[a]")
PARTS = st.sampled_from(
    ["a", "b", ".", "*", "**", "?", "/", "!", "[ab]", "[!a]", "\\*", "\\a", " "]
)
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
PATTERNS = st.lists(PARTS, max_size=5).map("".join).filter(gitignore.is_well_formed)


@examples(1000, quick=100)
@given(st.lists(PATTERNS.filter(lambda text: text.strip("!/ ")), max_size=4), st.lists(PATHS))
@example(["*", "!b/", "a"], ["b/a", "b/b", "a"])
@example(["[ab]", "a\\.b"], ["b", "a.b"])
def test_leaving_out_patterns_changes_no_match(patterns, paths):
    expected = [*pathspec.GitIgnoreSpec.from_lines(patterns).match_files(paths)]
    assert gitignore.matching(patterns, paths) == expected

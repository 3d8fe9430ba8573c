import fnmatch
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prioq_gui.engine import Query, QueryError

SIGNAL = {"val": 1, "shot": "Sh010", "class": None, "tags": ["a", "b"], "größe": 2.5}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{{ $val == 1 }}", True),
        ("{{True}}", True),
        (" {{\n $shot\n }} ", "Sh010"),
        ("0 < $val <= 1 and not$class", True),
        ("$class or $größe * 2", 5),
        ("true or $missing", True),
        ("$class is null and $val != false", True),
        ("'b' in $tags and $val not in (2, 3)", True),
        ("(7 // 2 + 7 % 2 - -1) ** 2 / 5", 5),
        ("'$val = }} é'", "$val = }} é"),
        (r"'C:\new\Users' + 'it\'s'", r"C:\new\Usersit's"),
        ("upper($shot[:2]) + $tags[-1] * 2 + str($val)", "SHbb1"),
        ("like($shot, 'sh?1*') and not glob($shot, 'sh*')", True),
        ("int(replace(lower($shot), 'sh', '')) if startswith($shot, 'S') else 0", 10),
    ],
)
def test_values(text, value):
    assert Query(text).evaluate(SIGNAL) == value


def test_names():
    assert Query("$a > $b or '$c' == $a").names == {"a", "b"}


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("{{ $val = 1 }}", 8, "=="),
        ("'é' == $größe and shot", 18, "$shot"),
        ("{{ $a == }}", 8, "missing"),
        ("$a == * 2", 6, "missing"),
        ("$a == 'x", 6, "never closed"),
        ("($a", 0, "never closed"),
        ("$a == “x”", 6, "straight"),
        ("{{ $a", 0, "Braces"),
        ("$a $b", 0, "operator"),
        ("1 +\n len(1, 2)", 5, "takes 1"),
        ("{{ }}", 3, "empty"),
    ],
)
def test_errors_point_at_the_place(text, position, words):
    with pytest.raises(QueryError) as raised:
        Query(text)
    assert raised.value.position == position and words in raised.value.reason
    *_, line, pointer = str(raised.value).splitlines()
    assert line[len(pointer) - 1] == text[position]


@pytest.mark.parametrize(
    "text",
    ["__import__('os')", "$shot.__class__", "().__class__", "$shot.lower()", "open('x')", "$f()",
     "lambda: 1", "[x for x in $tags]", "(x := 1)", "f'{1}'", "b'x'", "len(*$tags)", "1 << 99",
     "import os", "1; 2", "1\0", "...", "-" * 9000 + "1", "(" * 999 + ")" * 999,
     "1+" * 4000 + "1", "1" * 9000, " " * 10**6 + "1"],
    ids=lambda text: repr(text[:20]),
)  # fmt: skip
def test_everything_else_is_refused(text):
    with pytest.raises(QueryError):
        Query(text)


@pytest.mark.parametrize(
    "text",
    ["$missing != 1", "$shot > 1", "1 / 0", "$tags[5]", "lower($val)", "9 ** 9 ** 9", "9.0 ** 999",
     "'a' * 10 ** 10", "[1] * 10 ** 10", "'%999999999d' % 1", "round(1, -10 ** 9)",
     "replace('a' * 9999, 'a', 'a' * 9999)", "like('a', '*' * 9999)"],
)  # fmt: skip
def test_what_fails_or_grows_too_large_does_not_match(text):
    query = Query(text)
    assert query.matches(SIGNAL) is False
    with pytest.raises(QueryError):
        query.evaluate(SIGNAL)


def test_patterns_do_not_backtrack():
    assert Query("like('a' * 50000, '*a' * 400 + 'b')").evaluate({}) is False


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text("ab", max_size=5), st.text("ab*?", max_size=5))
def test_glob_agrees_with_fnmatch(text, pattern):
    matched = Query("glob($text, $pattern)").evaluate({"text": text, "pattern": pattern})
    assert matched == fnmatch.fnmatchcase(text, pattern)


PIECES = ["$val", "$tags", "'a'", "2", "len", "not", "in", "or", "==", "**", *"()[],:+-*%.='$"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join))
def test_any_text_gives_an_answer_or_a_query_error(text):
    with suppress(QueryError):
        assert Query(text).matches(SIGNAL) in (True, False)

"""Expressions mean what they mean to Debian's cron."""

from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sprint.schedule import expression
from sprint.system.errors import SprintError
from tests.support.properties import cron_fields, cron_texts, examples, one_of

NEW_YORK = ZoneInfo("America/New_York")
START = datetime(2030, 1, 20, tzinfo=UTC)
HALF_HOURS = [START + timedelta(minutes=30 * n) for n in range(1, 48 * 45)]
TEXTS_ON_HALF_HOURS = cron_texts(
    one_of("0", "*/30"),
    cron_fields(0, 23),
    cron_fields(1, 28),
    one_of("*", "1-2"),
    cron_fields(0, 7),
)
ANY_FIELD = cron_fields(0, 31) | st.text("0123456789*/,-#?Ljanmo²", min_size=1, max_size=5)


def ticks(text, start, number, zone=UTC):
    after = expression.parse(text).after(datetime.fromisoformat(start), zone)
    return [f"{tick:%d %H:%M%z}"[:11] for tick in islice(after, number)]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("0 0 13 * 1", [7, 13, 14]),
        ("0 0 */2 * 1", [7, 21, 11]),
        ("0 0 13,* * 1", [2, 3, 4]),
        ("0 0 5-5 * *", [5, 5, 5]),
        ("0 0 * * 7", [6, 13, 20]),
        ("0 0 31 feb,mar *", [31, 31, 31]),
        ("0 0 30 2 fri", [1, 8, 15]),
        ("@weekly", [6, 13, 20]),
    ],
)
def test_days(text, days):
    assert [int(tick[:2]) for tick in ticks(text, "2030-01-01T12:00Z", 3)] == days


@pytest.mark.parametrize(
    ("text", "start", "expected"),
    [
        ("30 2 * * *", "2030-03-10T00:00-05:00", ["10 03:00-04", "11 02:30-04"]),
        ("30 */2 * * *", "2030-03-10T00:00-05:00", ["10 00:30-05", "10 04:30-04"]),
        ("*/30 2 * * *", "2030-03-10T00:00-05:00", ["11 02:00-04"]),
        ("30 1 * * *", "2030-11-03T00:00-04:00", ["03 01:30-04", "04 01:30-05"]),
        (
            "*/30 * * * *",
            "2030-11-03T01:10-04:00",
            ["03 01:30-04", "03 01:00-05", "03 01:30-05", "03 02:00-05"],
        ),
    ],
)
def test_daylight_saving(text, start, expected):
    assert ticks(text, start, len(expected), NEW_YORK) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "* * * *",
        "* * * * * *",
        "5/15 * * * *",
        "5-1 * * * *",
        "* * L * *",
        "* * ? * *",
        "* * * * 1#2",
        "60 * * * *",
        "*/0 * * * *",
        "0 0 30 2 *",
        "@reboot",
        "* * * * *;x",
    ],
)
def test_what_cron_refuses_or_never_fires_is_refused(text):
    with pytest.raises(SprintError):
        expression.parse(text)


@pytest.mark.parametrize(
    ("duration", "text"),
    [("30s", "* * * * *"), ("5m", "*/5 * * * *"), ("90m", "0 */2 * * *"), ("1d", "0 0 * * *")],
)
def test_an_interval_becomes_the_nearest_even_one(duration, text):
    assert expression.every(duration)[0].text == text


@examples(60, quick=20)
@given(TEXTS_ON_HALF_HOURS)
def test_ticks_are_the_times_that_match_the_fields(text):
    parsed = expression.parse(text)
    minutes, hours, days, months, weekdays = parsed.fields
    combine = any if parsed.either_day else all
    expected = [
        time
        for time in HALF_HOURS
        if time.minute in minutes and time.hour in hours and time.month in months
        if combine((time.day in days, time.isoweekday() % 7 in weekdays))
    ]
    found = takewhile(lambda tick: tick <= HALF_HOURS[-1], parsed.after(START, UTC))
    assert list(found) == expected


@examples(200)
@given(st.integers(0, 4), ANY_FIELD)
def test_any_field_is_refused_with_a_message_or_has_a_next_tick(position, field):
    text = " ".join(field if number == position else "*" for number in range(5))
    try:
        parsed = expression.parse(text)
    except SprintError as refusal:
        assert str(refusal)
    else:
        assert next(parsed.after(START, UTC)) > START

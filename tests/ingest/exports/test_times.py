"""How exports write dates, times, periods and clock changes. All values are invented."""

import pytest

from tests.ingest.exports.reading import run
from tests.ingest.exports.small_tables import BERLIN, LONDON, NEW_YORK, THREE, table


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-01-17T{h:02}:00:00.000Z",
        "2024-01-17 {n:02}:00:00+01",
        "2024-01-17T{n:02}:00:00+01:00[Europe/Paris]",
        "17.01.24 {h}:00 Uhr",
        "17.1.2024 {h}.00",
        "1/17/24 {h}:00:00\u202fAM",
        "1/17/2024 {h} a.m.",
        '"Wednesday, January 17th, 2024 at {h}:00"',
        "Wed Jan 17 {h:02}:00:00 UTC 2024",
        "Wed Jan 17 2024 {n:02}:00:00 GMT+0100 (Central European Standard Time)",
        "17JAN2024:{h:02}:00:00",
        "17 janv. 2024 {h}h00",
        "{h}:00 17/01/2024",
        "20240117{h:02}00",
        "20240117{h:02}",
        "20240117T{h:02}0000Z",
        "2024年1月17日 {h}:00",
        "17.01.2024 {h:02}:00 - 17.01.2024 {n:02}:00",
        "2024-01-17 {h:02}:00-{n:02}:00",
        "2024-01-17T{h:02}:00Z/2024-01-17T{n:02}:00Z",
        '="2024-01-17 {h:02}:00"',
        "1/17/2024 {h}:00a",
        "17-JAN-24 {h:02}.00.00.000000 AM",
        "2024-01-17_{h:02}-00-00",
        "2024-01-17 {n}:00 Europe/Paris",
        "2024-01-17T{n:02}:00:00+01:00 Paris",
    ],
)
def test_ways_to_write_a_time(stamp):
    assert run(table("time,kWh", stamp + ",{v}")) == THREE


@pytest.mark.parametrize("header", ["timestamp,kWh", ""])
@pytest.mark.parametrize("first", ["1705478400", "1705478400000", "1705478400000000000", "45308.333333"])
def test_times_as_numbers(header, first):
    step = 1 / 24 if "." in first else 3600 * 10 ** (len(first) - 10)
    start = float(first) if "." in first else int(first)
    assert run(table(header, "{h},{v}", [start + n * step for n in range(3)])) == THREE


def hours(day, labels, zone, **options):
    """The values are the rows' numbers, but 0 where a label ends in `_`."""
    rows = [f"{day} {label.rstrip('_')}:00,{0 if '_' in label else n}" for n, label in enumerate(labels.split(), 1)]
    return run("time,kWh\n" + "\n".join(rows), zone, **options)


END = {"meter": "energy kWh 1h end"}


@pytest.mark.parametrize(
    ("day", "labels", "options", "expected"),
    [
        ("2024-11-03", "0 1 1 2", {}, ("2024-11-03 04:00", [1, 2, 3, 4])),
        ("2024-11-03", "2 1 1 0", {}, ("2024-11-03 04:00", [4, 3, 2, 1])),
        ("2024-11-03", "0 1 2 3 1", {}, ("2024-11-03 04:00", [1, 2, 5, 3, 4])),
        ("2024-11-03", "0 1 2", {}, ("2024-11-03 04:00", [1, 2, None, 3])),
        ("2024-11-03", "1 1 2 3", END, ("2024-11-03 04:00", [1, 2, 3, 4])),
        ("2024-11-03", "1 2 2 3", END, ("2024-11-03 04:00", [1, 2, 3, 4])),
        ("2024-03-10", "1 3 4", END, ("2024-03-10 05:00", [1, 2, 3])),
        ("2024-03-10", "1 2 4", END, ("2024-03-10 05:00", [1, 2, 3])),
        ("2024-03-10", "1 2 3_ 4", END, ("2024-03-10 05:00", [1, 2, 4])),
        ("2024-03-10", "1 2_ 3 4", END, ("2024-03-10 05:00", [1, 3, 4])),
        ("2024-03-10", "1 3 4 2_", {}, ("2024-03-10 06:00", [1, 2, 3])),
        ("2024-03-10", "1 2 3 4", {"stamp": "start", "timezone": NEW_YORK}, ("2024-03-10 06:00", [1, 3, 4])),
    ],
)
def test_the_repeated_and_the_missing_hour(day, labels, options, expected):
    assert hours(day, labels, NEW_YORK, **(options or {"stamp": "start"})) == expected


def test_an_end_time_tells_which_pass_comes_first():
    rows = ["02:00;02:30;3", "02:00;02:30;1", "02:30;03:00;4", "02:30;02:00;2"]
    text = "Date;From;To;kWh\n" + "\n".join(f"27.10.2024;{row}" for row in rows)
    assert run(text, BERLIN, meter="energy kWh 30min start") == ("2024-10-27 00:00", [1, 2, 3, 4])


@pytest.mark.parametrize(("day", "count", "first"), [("27/10/2024", 50, "10-26 23"), ("31/03/2024", 46, "03-31 00")])
def test_counted_periods_on_a_day_with_a_clock_change(day, count, first):
    values, meter = list(range(1, count + 1)), "energy kWh 30min start"
    long = "Date,Settlement Period,kWh\n" + "".join(f"{day},{n},{n}\n" for n in values)
    wide = "Date," + ",".join(f"HH{n:02}" for n in range(1, 51)) + f"\n{day}," + ",".join(map(str, values))
    assert run(long, LONDON, meter=meter) == run(wide, LONDON, meter=meter) == (f"2024-{first}:00", values)


@pytest.mark.parametrize(("day", "count", "first"), [("2024/10/27", 25, "10-26 22"), ("2024/03/31", 23, "03-30 23")])
def test_hours_counted_as_times_on_a_day_with_a_clock_change(day, count, first):
    rows = [f"{date},{n:02}:00,{n}\n" for date, last in ((day, count), ("2024/11/05", 24)) for n in range(1, last + 1)]
    start, values = run("date,time,kWh\n" + "".join(rows), BERLIN)
    assert (start, values[: count + 1]) == (f"2024-{first}:00", [*range(1, count + 1), None])


@pytest.mark.parametrize("order", [1, -1])
def test_a_midnight_under_the_same_date_closes_the_day(order):
    rows = ["17,21:00,0", "17,22:00,1", "17,23:00,2", "17,00:00,3", "18,01:00,4"]
    text = "Date,Time,kWh\n" + "".join(f"2024-01-{row}\n" for row in rows[::order])
    assert run(text) == ("2024-01-17 20:00", [0, 1, 2, 3, 4])


@pytest.mark.parametrize(("pattern", "day"), [("DD/MM/YYYY", "2024-04-03"), ("mm/dd/yyyy", "2024-03-04")])
def test_a_header_may_give_the_order_of_day_and_month(pattern, day):
    assert run(table(f"Date ({pattern}),Time,kWh", "03/04/2024,{h}:00,{v}"))[0] == f"{day} 08:00"


@pytest.mark.parametrize("title", ["All times are UTC", "# timestamps in UTC", "# tz: UTC"])
def test_a_title_may_give_the_zone(title):
    assert run(table(f"{title}\ntime,kWh", "2024-01-17 {h}:00,{v}"), BERLIN) == THREE


def test_running_on_past_midnight_settles_the_day_and_month():
    assert run("t,kWh\n03/04/2024 23:00,1\n04/04/2024 00:00,2\n", stamp="start")[0] == "2024-04-03 23:00"
    assert run("t,kWh\n03/04/2024 23:00,1\n03/05/2024 00:00,2\n", stamp="start")[0] == "2024-03-04 23:00"


@pytest.mark.parametrize("between", [",", " "])
def test_am_and_pm_in_a_column_of_their_own(between):
    text = "Date,Time,Half,kWh\n1/17/2024,11:00,AM,1\n1/17/2024,12:00,PM,2\n1/17/2024,1:00,PM,3\n"
    assert run(text.replace(",", between)) == ("2024-01-17 11:00", [1, 2, 3])


@pytest.mark.parametrize("labels", ["1 2 2X 3", "1 2 2* 3", "HE01 HE02 HE02 HE03"])
def test_a_marked_hour_that_repeats(labels):
    text = table("Date,Hour Ending,kWh", "2024-11-03,{v},{h}", range(4), labels.split())
    assert run(text, NEW_YORK) == ("2024-11-03 04:00", [0, 1, 2, 3])


def test_settlement_periods_are_half_hours_without_a_whole_day():
    text = table("Date,Settlement Period,kWh", "2024-01-17,{h},{v}", (17, 18, 19))
    assert run(text, meter="energy kWh 30min start") == THREE

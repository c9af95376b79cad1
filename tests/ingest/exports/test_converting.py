"""Units, registers and uneven rows, brought onto a meter. All values are invented."""

from itertools import pairwise

import pandas as pd
import pytest

from app.core.errors import Invalid
from app.ingest.exports.fitting.guessing import guess
from app.ingest.exports.reader import read_export
from app.ingest.questions import Unsettled
from tests.ingest.exports.reading import read, run
from tests.ingest.exports.small_tables import table


def test_totals_near_an_error_code_or_among_failed_polls_are_kept():
    high = table("time,Wh", "2024-01-17 {h}:00,{v}", range(5), (4294966000, 4294966500, 4294967000, 204, 704))
    assert run(high, meter="counter Wh 1h end")[1] == [500] * 4
    flapping = table("time,kWh", "2024-01-17 {h}:00,{v}", range(13), [(900 + h) * (1 - h % 2) for h in range(13)])
    assert run(flapping, meter="counter kWh 1h end")[1] == [1] * 12


@pytest.mark.parametrize(
    ("header", "litres"),
    [
        ("Usage (1000 gal)", 3785.411784),
        ("Usage in thousand gallons", 3785.411784),
        ("Usage (100 cu ft)", 2831.6846592),
        ("Usage_CF", 28.316846592),
        ("Water kL", 1e3),
        ("Water (ML)", 1e6),
        ("flow_m3h", 1e3),
        ("flow_l_s", 3600),
    ],
)
def test_units_of_water(header, litres):
    assert run(table(f"time,{header}", "2024-01-17 {h}:00,{v}"), meter="energy L 1h start")[1][1] == pytest.approx(
        2 * litres
    )


def test_rows_of_uneven_length_count_for_as_long_as_they_say():
    times = ["6:00", "7:00", "8:00", "8:30", "9:00", "9:30", "10:00"]
    rows = [f"2024-01-17,{start},{end},1\n" for start, end in pairwise(times)]
    assert run("Date,From,To,kWh\n" + "".join(rows))[1] == [1, 1, 2, 2]


def test_a_log_of_changes_holds_through_a_lull_but_not_through_an_outage():
    minutes = [*range(10), 120, 180, 240, 300]
    values = [*[4] * 10, 6, "unavailable", 8, 8]
    text = table("Trend type: COV\ntime,kW", "{h},{v}", [1705478400 + 60 * minute for minute in minutes], values)
    assert run(text, meter="power kW 1h start")[1] == [4, 4, 6, None, 8]


def test_rates_amounts_and_registers_are_converted():
    quarters = table("time,kW", "2024-01-17 08:{h:02},{v}", (0, 15, 30, 45), (4, 8, 12, 16))
    assert run(quarters)[1] == [10]
    assert run(quarters.replace("kW", "Wh"), meter="power kW 30min end", stamp="start")[1] == [0.024, 0.056]
    register = table("time,therms", "2024-01-17 {h}:00,{v}", values=(500, 501, 503))
    assert run(register, kind="counter")[1] == pytest.approx([29.3071, 58.6142])


def test_the_meters_kind_chooses_between_a_register_and_its_use():
    text = table("Time,Reading (kWh),Usage (kWh)", "2024-01-17 {h}:00,500{h:02},{v}", range(6), [3, 2] * 3)
    assert (run(text)[1], run(text, meter="counter kWh 1h end")[1]) == ([3, 2] * 3, [1] * 5)


def test_a_register_that_restarts_daily_is_not_taken_for_use():
    totals = [100 * (hour % 24) + 90 + hour % 7 for hour in range(12, 37)]
    text = table("time,kWh", "{h},{v}", range(1705478400, 1705478400 + 25 * 3600, 3600), totals)
    assert guess(read_export(text.encode(), "UTC").channels[0]).kind == "counter"
    with pytest.raises(Invalid, match="kind to 'counter'"):
        read(text)


def test_a_rising_morning_is_not_passed_over_for_a_register():
    text = table("Time,Import (kWh),Export (kWh)", "2024-01-17 {h}:00,{v},0", range(5), range(1, 6))
    assert run(text)[1] == [1, 2, 3, 4, 5]


def test_a_log_of_changes_that_fall_on_the_grid():
    text = table("changed at,kW", "2024-01-17 {h}:00,{v}", (8, 11, 12))
    assert run(text, meter="power kW 1h start")[1] == [1.5, 1.5, 1.5, 2]


def test_a_net_meter_in_whole_units_keeps_its_minus_ones():
    assert run(table("time,Net kWh", "2024-01-17 {h}:00,{v}", values=(2, -1, -1)))[1] == [2, -1, -1]


def test_a_coarser_stretch_is_spread_as_estimates():
    found = read(
        table("time,kWh", "2024-01-17 {h}:00,{v}", range(14), [4] * 14) + "2024-01-17 13:30,4\n",
        meter="energy kWh 30min start",
    )
    assert (list(found.value), list(found.estimated)) == ([2] * 26 + [4, 4], [True] * 26 + [False] * 2)


def test_a_register_that_runs_both_ways_is_known_for_one():
    used = ([2.1, 1.9] * 6 + [-1.2, -3, -4.1, -3, -2.5, -2, -1, -0.4, -0.2, 1, 2, 2.3]) * 2
    totals = pd.Series(
        pd.Series([80_000, *used]).cumsum().round(1).values, pd.date_range("2024-06-01", periods=49, freq="h")
    )
    file = totals.to_csv(header=["kWh"], index_label="time")
    assert run(file, meter="counter kWh 1h end")[1] == used
    with pytest.raises(Unsettled, match="like a register's running total"):
        run(file)

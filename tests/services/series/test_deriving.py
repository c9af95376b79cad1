"""However samples arrive, the readings are those that deriving them all at once gives."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from app.services.catalog.meters import get_meter
from app.services.series.readings import derive, remove_samples, store_readings
from app.store.series import read_series
from app.store.tables.readings import readings
from tests.ingest.test_regular import net_use
from tests.support.rig import SCHOOL, at, meter_entry

START = pd.Timestamp(at("2024-10-25 00:00"))


def troubled_register(random, count):
    totals = 40_000 + random.integers(1, 30, count).cumsum().astype(float)
    for trouble in ("dip", "long dip", "peak", "reset", "swap", "stale", "dip", "reset"):
        here = random.integers(5, count - 5)
        match trouble:
            case "dip" | "long dip":
                totals[here : here + (1 if trouble == "dip" else 70)] = 0
            case "peak":
                totals[here] += 1e6
            case "reset":
                totals[here:] = (totals[here:] - totals[here] + 7).clip(0)
            case "swap":
                totals[here:] += 900_000
            case "stale":
                totals[here : here + 9] = totals[here]
    return totals


def simulated(style, kind, seed, count=1_500):
    random = np.random.default_rng(seed)
    seconds = {
        "on the grid": np.arange(count) * 900,
        "finer": np.arange(count) * 300 + random.integers(-4, 5, count),
        "coarser": np.arange(count) * 3600 + 420,
        "slows down": np.where(np.arange(count) > count / 2, 3600, 900).cumsum(),
        "irregular": random.integers(1, 1500, count).cumsum(),
        "leaves the grid": np.arange(count) * 900 + 200 * (np.arange(count) > count / 2),
    }[style]
    values = troubled_register(random, count) if kind == "counter" else random.random(count) * 50
    kept = random.random(count) > 0.03
    kept[700:760] = False
    return pd.Series(values, START + pd.to_timedelta(seconds, unit="s"))[kept]


@pytest.mark.parametrize(("kind", "stamp"), [("counter", "end"), ("energy", "end"), ("power", "start")])
def test_pieces_in_any_order_give_the_same_readings_and_can_be_taken_back(rig, kind, stamp):
    styles = ["on the grid", "finer", "coarser", "irregular", "leaves the grid", "slows down"]
    unit, more = "kW" if kind == "power" else "kWh", f'stamp = "{stamp}"\nfactor = 0.4'
    rig.configure(SCHOOL + "".join(meter_entry(f"m{n}", "15min", kind, unit, more) for n in range(len(styles))))
    for seed, style in enumerate(styles):
        values, random = simulated(style, kind, seed), np.random.default_rng(seed)
        cuts = np.unique([0, *random.integers(1, len(values), 7), len(values) - 1, len(values)])
        pieces = [values.iloc[cuts[n] : cuts[n + 1]] for n in random.permutation(len(cuts) - 1)]
        with rig.engine.begin() as db:
            meter = get_meter(db, f"m{seed}")
            for piece in pieces:
                store_readings(db, [(meter, piece)], rig.now)
            assert store_readings(db, [(meter, values)], rig.now) == {}
            for left in (values, values.drop(pieces[0].index)):
                remove_samples(db, meter, values.index.difference(left.index), rig.now)
                expected = derive(meter, (left * 0.4).to_frame("value").assign(estimated=False))
                assert len(expected) > 100
                pd.testing.assert_frame_equal(read_series(db, readings, meter.key), expected, obj=style)


def test_a_lump_that_is_pushed_on_the_grid_is_spread_over_its_gap(rig):
    rig.configure(SCHOOL + meter_entry(kind="energy", unit="kWh"))
    hours = pd.date_range("2025-02-01", periods=80, freq="1h", tz="UTC")
    rig.push("main", pd.Series(10.0, hours[:70]))
    rig.push("main", pd.Series(100.0, hours[79:]))
    assert rig.frame("/meters/main/readings").value.tolist() == [10] * 80


@pytest.mark.parametrize("stamp", ["start", "end"])
@pytest.mark.parametrize("are_sums", [True, False])
def test_values_at_a_slower_pace_give_the_same_readings_one_by_one_for_ever(rig, stamp, are_sums):
    rig.configure(SCHOOL + meter_entry("main", "15min", "energy", "kWh", f'stamp = "{stamp}"'))
    values = pd.Series(10.0, pd.date_range(START, periods=1_500, freq="15min")).iloc[np.r_[:300, 300:1_500:4]]
    values.iloc[300 + (stamp == "end") :] *= 4 if are_sums else 1
    cuts = [0, *range(300, 306), 590, *range(597, 601)]
    with rig.engine.begin() as db:
        for first, stop in pairwise(cuts):
            store_readings(db, [(meter := get_meter(db, "main"), values.iloc[first:stop])], rig.now)
            found = read_series(db, readings, meter.key)
            pd.testing.assert_frame_equal(found, derive(meter, values[:stop].to_frame("value").assign(estimated=False)))
            assert stop == 301 or (set(found["value"]), found["estimated"].any()) == ({10}, are_sums and stop > 301)


@pytest.mark.parametrize(
    ("minutes_late", "then", "first", "at_last"),
    [
        pytest.param(61, (60, 40), [10] * 4, [10] * 8, id="an hour's sum"),
        pytest.param(16, (15, 10), [40], [40, 10], id="a spike"),
        pytest.param(61, (15, 10), [10] * 4, [40, 10], id="a spike from a late logger"),
    ],
)
def test_the_time_of_its_arrival_tells_a_slower_logger_s_first_sum(rig, minutes_late, then, first, at_last):
    rig.configure(SCHOOL + meter_entry("main", "15min", "energy", "kWh"))
    start = pd.Timestamp(rig.now).floor("h")
    rig.push("main", pd.Series(10.0, pd.date_range(end=start, periods=61, freq="15min")[:-1]))
    for minutes, value, expected in ((0, 40, first), (*then, at_last)):
        rig.now = (start + pd.Timedelta(minutes=minutes + minutes_late)).to_pydatetime()
        rig.push("main", pd.Series([float(value)], [start + pd.Timedelta(minutes=minutes)]))
        found = rig.frame("/meters/main/readings")[60:]
        assert (list(found.value), set(found.estimated)) == (expected, {40 not in expected})


def test_a_lump_is_spread_when_it_comes_after_the_readings_that_follow_it(rig):
    rig.configure(SCHOOL + meter_entry(kind="energy", unit="kWh"))
    values = pd.Series([10.0] * 79 + [100, 10], pd.date_range("2025-02-01", periods=81, freq="1h", tz="UTC"))
    for piece in (values[:70], values[80:], values[79:80]):
        rig.push("main", piece)
    assert rig.frame("/meters/main/readings").value.tolist() == [10] * 81


def test_a_pulse_counter_rolls_over_before_its_factor(rig):
    rig.configure(SCHOOL + meter_entry(kind="counter", unit="kWh", more="factor = 0.03"))
    rig.push("main", pd.Series([64_900, 65_200, 65_500, 264, 564], pd.date_range(START, periods=5, freq="h")))
    assert list(rig.frame("/meters/main/readings", **{"from": "2024-01-01"}).value) == pytest.approx([9] * 4)


def test_a_net_register_gives_the_same_readings_total_by_total(rig):
    rig.configure(SCHOOL + meter_entry("main", "15min", "counter", "kWh"))
    used = net_use(1)
    totals = pd.Series(800 + np.append(0, used.cumsum()), pd.date_range(START, periods=len(used) + 1, freq="15min"))
    with rig.engine.begin() as db:
        for first, stop in pairwise([0, *range(30, 60), 330, 331, len(totals)]):
            store_readings(db, [(meter := get_meter(db, "main"), totals.iloc[first:stop])], rig.now)
        assert list(read_series(db, readings, meter.key)["value"]) == pytest.approx(used)


def test_only_a_later_total_tells_a_glitch_from_a_reset(rig):
    rig.configure(SCHOOL + meter_entry(kind="counter", unit="kWh"))
    totals = pd.Series([500, 510, 520, 8, 540], pd.date_range(START, periods=5, freq="h"))
    rig.push("main", totals[:4])
    assert list(rig.frame("/meters/main/readings", **{"from": "2024-01-01"}).value) == [10, 10, 8]
    rig.push("main", totals[4:])
    found = rig.frame("/meters/main/readings", **{"from": "2024-01-01"})
    assert (list(found.value), list(found.estimated)) == ([10] * 4, [False, False, True, True])


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4, 5, 6), (6, 5, 4, 3, 2, 1, 0), (0, 3, 4, 5, 6, 2, 1)])
def test_a_dip_of_weeks_is_bridged_whenever_its_ends_arrive(rig, order):
    rig.configure(SCHOOL + meter_entry("main", "15min", "counter", "kWh"))
    totals = pd.Series(50_000.0 + 3 * np.arange(4_000), pd.date_range(START, periods=4_000, freq="15min"))
    totals.iloc[1_000:3_000] = 0
    cuts = [0, 1_500, 1_501, 3_000, 3_001, 3_002, 3_100, 4_000]
    with rig.engine.begin() as db:
        meter = get_meter(db, "main")
        for n in order:
            store_readings(db, [(meter, totals.iloc[cuts[n] : cuts[n + 1]])], rig.now)
        found = read_series(db, readings, meter.key)
        assert (list(found["value"]), found["estimated"].sum()) == (pytest.approx([3] * 3_999), 2_001)
        remove_samples(db, meter, totals.index[3_000:], rig.now)
        assert not read_series(db, readings, meter.key, totals.index[1_000])["value"].any()


def test_a_long_history_is_stored_and_then_corrected(rig):
    rig.configure(SCHOOL + meter_entry(interval="1min"))
    values = pd.Series(1.0, pd.date_range(START, periods=6_000, freq="min"))
    with rig.engine.begin() as db:
        meter = get_meter(db, "main")
        changes = [store_readings(db, [(meter, values * times)], rig.now).get("main") for times in (1, 1, 2, 3)]
        assert [change and (change.count, change.replaced) for change in changes] == [
            (6_000, 0),
            None,
            *[(6_000, 6_000)] * 2,
        ]
        assert read_series(db, readings, meter.key)["value"].sum() == 18_000


@pytest.mark.parametrize("stamp", ["start", "end"])
def test_hourly_energy_is_spread_over_a_finer_meter_until_the_rest_comes(rig, stamp):
    rig.configure(SCHOOL + meter_entry("main", "15min", "energy", "kWh", f'stamp = "{stamp}"'))
    for time in pd.date_range(START, periods=14, freq="h"):
        rig.push("main", pd.Series([8.0], [time]))
    found = rig.frame("/meters/main/readings", **{"from": "2024-01-01"})
    assert (list(found.value), found.estimated.all()) == ([2] * 56, True)
    rig.push("main", pd.Series(8.0, pd.date_range(START, periods=53, freq="15min")))
    found = rig.frame("/meters/main/readings", **{"from": "2024-01-01"})
    assert (list(found.value), found.estimated.any()) == ([8] * 53, False)


def test_a_meter_waits_for_its_first_readings_only_while_it_has_none(rig):
    rig.configure(SCHOOL + meter_entry())
    rig.push("main", pd.Series([1.0], [START]))
    assert rig.get("/meters/main")["waiting_for"] == "Learning what is normal."
    with rig.engine.begin() as db:
        remove_samples(db, get_meter(db, "main"), pd.DatetimeIndex([START]), rig.now)
    assert rig.get("/meters/main")["waiting_for"] == "Waiting for its first readings."

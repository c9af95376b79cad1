from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.grid import Grid
from app.ingest.regular import onto_grid

GRID = Grid("America/New_York", timedelta(minutes=15))
START = pd.Timestamp("2024-02-20T09:00Z")


def derive(minutes, values, kind, stamp="start"):
    """Value by minute after the start, and the minutes that are estimates."""
    times = START + pd.to_timedelta(np.array(minutes, dtype=float), unit="min")
    found = onto_grid(pd.Series(values, times, dtype=float), GRID, kind, stamp)
    found.index = (found.index - START) // timedelta(minutes=1)
    return found["value"].round(6).to_dict(), list(found.index[found["estimated"]])


def counted(totals):
    values, estimated = derive(np.arange(len(totals)) * 15, totals, "counter")
    return [values.get(15 * n) for n in range(len(totals) - 1)], [minute // 15 for minute in estimated]


@pytest.mark.parametrize("interval", [timedelta(minutes=15), timedelta(hours=6), timedelta(days=1)])
def test_samples_on_the_grid_are_the_readings(interval):
    grid = Grid("Europe/London", interval)
    starts = grid.days(date(2024, 10, 25), date(2024, 10, 30)).delete([1, 3])
    values = np.random.default_rng(0).normal(size=len(starts))
    for stamp, times in (("start", starts), ("end", grid.ends(starts))):
        found = onto_grid(pd.Series(values, times), grid, "energy", stamp)
        assert list(found.index) == list(starts)
        assert list(found["value"]) == list(values)


def test_finer_samples_are_added_or_averaged_and_an_unfinished_interval_waits():
    minutes, values = [0, 5, 10, 15, 20, 25, 30, 35], [1, 2, 3, 4, 5, 6, 7, 8]
    assert derive(minutes, values, "energy") == ({0: 6, 15: 15}, [])
    assert derive(minutes, values, "power") == ({0: 2, 15: 5}, [])
    assert derive(minutes, values, "energy", "end") == ({0: 9, 15: 18}, [])


@pytest.mark.parametrize("stamp", ["start", "end"])
@pytest.mark.parametrize("count", range(2, 20))
def test_an_interval_waits_for_all_its_samples_when_a_logger_goes_finer(stamp, count):
    minutes = np.r_[0:450:15, 450 + 5 * np.arange(count)] + (stamp == "end") * np.r_[[15] * 30, [5] * count]
    values, estimated = derive(minutes, [6] * 30 + [2] * count, "energy", stamp)
    assert list(values.values()) == [6] * (30 + count // 3)
    assert set(estimated) <= {435}  # the last of the old pace, whose length only its size tells


def test_jitter_is_ignored():
    assert derive([0.05, 14.97, 30.1, 45.02, 75.04], [1, 2, 3, 4, 5], "energy")[0] == {0: 1, 15: 2, 30: 3, 45: 4, 75: 5}


def test_an_outage_is_missing_and_a_thin_interval_is_not_low():
    minutes = [*range(0, 25), *range(72, 105)]
    assert derive(minutes, [1] * len(minutes), "energy") == ({0: 15, 15: 15, 75: 15, 90: 15}, [15])
    assert derive(minutes, [1] * len(minutes), "power") == ({0: 1, 15: 1, 75: 1, 90: 1}, [15])


@pytest.mark.parametrize("stamp", ["start", "end"])
def test_power_logged_on_change_holds(stamp):
    values, estimated = derive([0, 10, 11, 18, 63, 76], [3, 30, 0, 5, 10, 1], "power", stamp)
    assert (values, estimated) == ({0: 4, 15: 4, 30: 5, 45: 5, 60: 9}, [])


@pytest.mark.parametrize(
    ("totals", "used", "estimated"),
    [
        ([0, 10, 20], [10, 10], []),
        ([500, 502, 0, 508, 510], [2, 3, 3, 2], [1, 2]),
        ([500, 502, 0, 0, 0, 0, 512, 514], [2, 2, 2, 2, 2, 2, 2], [1, 2, 3, 4, 5]),
        ([500, 502, 9000, 508, 510], [2, 3, 3, 2], [1, 2]),
        ([500, 502, 501.9, 506, 508], [2, 2, 2, 2], [1, 2]),
        ([65000, 65400, 264, 664], [400, 400, 400], []),
        ([99990, 99996, 2, 8], [6, 6, 6], []),
        ([32000, 32400, -32736, -32336], [400, 400, 400], []),
        ([4000, 24000, 44000, 64000, 18464, 38464, 58464, 12928], [20000] * 7, []),
        ([700, 710, 720, 8, 18], [10, 10, 8, 10], [2]),
        ([700, 710, 720, 333, 343], [10, 10, None, 10], []),
        ([700, 710, 720, 88000, 88010], [10, 10, None, 10], []),
        ([0, 48000, 48002, 48004], [None, 2, 2], []),
        ([700, 710, 720, 0, 0], [10, 10, None, None], []),
        ([700, 702, 704, 706, 706, 706, 712, 714], [2] * 7, [3, 4, 5]),
    ],
    ids=str,
)
def test_what_befalls_a_register_is_neither_a_spike_nor_a_negative(totals, used, estimated):
    assert counted(totals) == (used, estimated)


def test_real_spikes_and_standstills_come_through_a_counter():
    used = [2, 2, 2, 60, 2, 2, 0, 0, 0, 0, 2, 2, 6, 6, 6, 2, 900, 2]
    assert counted(np.cumsum([1e6, *used])) == (used, [])


@pytest.mark.parametrize(
    ("middle", "kept"), [([9_000], False), ([900], True), ([9_000, 7_000], True), ([400, 9_000], True)], ids=str
)
def test_a_lone_step_of_thousands_of_times_the_rest_is_a_swap_and_a_burst_pipe_is_not(middle, kept):
    used = [*[2, 3] * 10, *middle, *[3, 2] * 10]
    assert counted(np.cumsum([5e6, *used]))[0] == [step if kept or step < 9_000 else None for step in used]


def test_a_burst_in_a_quiet_night_is_judged_beside_the_day():
    used = [*[200, 300] * 5, *[1] * 30, 9_000, *[1] * 30]
    assert counted(np.cumsum([5e6, *used]))[0] == used


@given(
    st.integers(0, 10_000),
    st.sampled_from([2**8, 10**4, 2**16, 10**6, 10**8, 2**32]),
    st.sampled_from([1, 0.1, 2.8316846592, 0.003785411784, 1 / 3.6, 29.307107, 40, 0.25]),
)
def test_a_register_goes_round_in_its_own_counts_whatever_they_are_multiplied_by(seed, wrap, size):
    used = np.random.default_rng(seed).integers(20, 60, 40)
    used[[5, 35]] = 59
    totals = (np.append(0, used.cumsum()) - used[:20].sum() - 7) % wrap
    found, estimated = counted(totals * size)
    assert (found, estimated) == (pytest.approx(used * size, abs=1e-3 * size), [])


def test_a_daily_reset_is_not_taken_for_a_dip():
    day = np.arange(1, 25) * 10
    used, estimated = counted(np.concatenate([day, day + 1, day + 2]))
    assert set(used) == {10, 11, 12}
    assert estimated == [23, 47]


@given(st.integers(0, 10_000), st.sampled_from(["zero", "low", "a tenth", "high", "stale"]), st.integers(100, 3_000))
def test_use_during_a_lapse_of_days_is_kept_as_an_estimate(seed, lapse, length):
    used = np.random.default_rng(seed).integers(20, 60, length + 150)
    totals = 900_000.0 + np.append(0, used.cumsum())
    during = slice(100, 100 + length)
    totals[during] = {"zero": 0, "low": 17, "a tenth": totals[during] / 10, "high": 8e6, "stale": totals[99]}[lapse]
    found, estimated = counted(totals)
    assert estimated == list(range(99, 100 + length))
    assert sum(found) == pytest.approx(used.sum())


@pytest.mark.parametrize(
    ("after", "used"),
    [
        pytest.param([0] * 200 + [10 * n for n in range(1, 200)], [0] * 199 + [10] * 199, id="reset, then idle"),
        pytest.param([0] * 200 + [880_000, 880_010], [0] * 199 + [None, 10], id="swapped for a used meter"),
        pytest.param(
            [10 * n for n in range(99)] + [1_000, 1_010], [10] * 98 + [20, 10], id="reset, and climbing past its total"
        ),
    ],
)
def test_a_real_reset_or_swap_is_no_lapse(after, used):
    assert counted([*range(700, 1_000, 10), *after])[0][30:] == used


def test_use_across_a_gap_is_kept_as_an_estimate():
    assert derive([0, 15, 60, 75], [0, 1, 10, 11], "counter") == ({0: 1, 15: 3, 30: 3, 45: 3, 60: 1}, [15, 30, 45])


@given(st.integers(0, 10_000), st.sampled_from(["dip", "peak", "reset", "rollover", "swap down", "swap up", "gap"]))
def test_no_mishap_of_a_counter_shows_in_its_measured_use(seed, mishap):
    random = np.random.default_rng(seed)
    used = random.integers(20, 100, 60).astype(float)
    totals, here, length = 60_000 + np.append(0, used.cumsum()), random.integers(4, 50), random.integers(1, 7)
    match mishap:
        case "dip":
            totals[here : here + length] *= random.choice([0, 0.1, 0.9])
        case "peak":
            totals[here : here + length] *= 10
        case "gap":
            totals[here : here + length] = np.nan
        case "rollover":
            totals = (totals + 65_536 - totals[here] + 5) % 65_536
        case _:
            totals[here:] += {"reset": 10, "swap down": 7_000, "swap up": 400_000}[mishap] - totals[here]
    found, estimated = counted(totals)
    assert all(0 <= value < 100 for value in found if value is not None)
    wrong = [at for at, value in enumerate(found) if value != used[at]]
    if mishap in ("dip", "peak", "gap", "rollover"):
        assert set(wrong) <= set(estimated)
        assert sum(found) == pytest.approx(used.sum())
    else:
        assert wrong == [here - 1]


@given(
    st.lists(
        st.tuples(st.integers(1, 2_000), st.integers(0, 500)), min_size=12, max_size=40, unique_by=lambda c: c[0] // 50
    )
)
def test_power_logged_on_change_is_its_mean_second_by_second(changes):
    lengths, levels = np.array(changes).T
    by_second = np.repeat(levels[1:], lengths[1:])
    means = by_second[: len(by_second) // 900 * 900].reshape(-1, 900).mean(axis=1)
    found, _ = derive(np.append(0, lengths[1:].cumsum()) / 60, [*levels[1:], 0], "power")
    assert [found[15 * n] for n in range(len(means))] == pytest.approx(means, abs=1e-4)


@pytest.mark.parametrize("kind", ["power", "energy", "counter"])
def test_a_long_history_is_derived_in_parts_that_fit_together(kind, monkeypatch):
    random = np.random.default_rng(0)
    minutes, values = random.integers(1, 12, 4_000).cumsum(), random.integers(1, 50, 4_000).cumsum() % 7_000
    whole = derive(minutes, values, kind, "end")
    monkeypatch.setattr("app.ingest.regular.SAMPLES_AT_ONCE", 333)
    monkeypatch.setattr("app.ingest.counters.LONGEST_LAPSE", 400)
    assert derive(minutes, values, kind, "end") == whole


def test_a_register_that_runs_backwards_gives_negative_readings_and_loses_none():
    steps = np.random.default_rng(0).uniform(5, 20, 60).round(1) * np.where(np.arange(60) // 20 == 1, -1, 1)
    assert counted(np.append(5000, 5000 + steps.cumsum())) == (pytest.approx(list(steps)), [])


def net_use(seed, days=4):
    """A small school's quarter-hours, less what its panels give under passing clouds."""
    random, hours = np.random.default_rng(seed), np.arange(96 * days) / 4 % 24
    sun = np.cos((hours - 12) / 4).clip(0) * (np.abs(hours - 12) < 6) * random.uniform(0.1, 1, len(hours))
    return (random.uniform(1.8, 2.2, len(hours)) - 5 * sun).round(2)


@given(st.integers(0, 10_000), st.sampled_from([0, 50_000, 99_950]))
def test_a_register_under_solar_export_keeps_its_falls_and_its_total(seed, first):
    used = net_use(seed)
    found, estimated = counted((first + np.append(0, used.cumsum())).round(2) % 100_000)
    assert np.reshape(found, (-1, 96)).sum(axis=1) == pytest.approx(used.reshape(-1, 96).sum(axis=1))
    if first != 99_950:  # going round and back again within hours looks like a glitch
        assert np.delete(found, estimated) == pytest.approx(np.delete(used, estimated))
        assert len(estimated) < 0.03 * len(used)


@pytest.mark.parametrize("falls", [[-0.5], [-1, -2], [-1, -4, -0.5]], ids=str)
def test_a_short_fall_from_which_a_register_goes_on_is_export(falls):
    used = [2, 2, 2, 1, *falls, 1, 2, 2, 2, 2]
    assert counted(np.cumsum([5_000, *used])) == (used, [])


@pytest.mark.parametrize(("mishap", "at"), [(mishap, at) for mishap in ("zero", "dip", "swap") for at in (100, 144)])
def test_a_register_that_runs_both_ways_still_has_its_mishaps_left_out(mishap, at):
    used = net_use(0)
    totals = 50_000 + np.append(0, used.cumsum())
    totals[at : None if mishap == "swap" else at + 1] -= {"zero": totals[at], "dip": 15, "swap": 9_000}[mishap]
    found, _ = counted(totals)
    expected = [None, used[at]] if mishap == "swap" else [used[at - 1 : at + 1].mean()] * 2
    assert found == pytest.approx([*used[: at - 1], *expected, *used[at + 1 :]])


def test_a_register_goes_round_backwards_too():
    used = [2, 2, -1, -3, -3, -3, -3, -3, -1, 2, 2]
    assert counted(np.cumsum([7, *used]) % 100_000) == (used, [])

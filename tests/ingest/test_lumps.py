"""Amounts beside gaps: those that hold the gap's use are spread over it, and the others stay measured."""

import numpy as np
import pytest

from tests.ingest.test_regular import derive


def test_energy_on_a_slower_beat_is_spread_but_gaps_are_only_gaps():
    hours = [hour for hour in range(16) if hour not in (5, 14)]
    quarters = [60 * hour + minute for hour in hours for minute in (0, 15, 30, 45)]
    assert derive(np.array(hours) * 60, [8] * 14, "energy") == (dict.fromkeys(quarters, 2), quarters)
    patchy = np.cumsum([1, 1, 1, 2, 3, 2, 5, 2, 4, 3, 2, 6, 2, 3, 4, 2, 2, 1, *[4] * 11]) * 15
    assert derive(patchy, [8] * len(patchy), "energy") == (dict.fromkeys(patchy, 8), [])


@pytest.mark.parametrize("missing", [1, 5, 120])
def test_use_that_arrives_in_one_lump_after_a_gap_is_spread_over_it(missing):
    use = np.random.default_rng(missing).uniform(9.5, 10.5, 200)
    sent = np.concatenate([use[:50], [use[50 : 51 + missing].sum()], use[51 + missing :]])
    values, estimated = derive(15 * np.r_[:50, 50 + missing : 200], sent, "energy")
    assert len(values) == 200 and sum(values.values()) == pytest.approx(use.sum())
    assert estimated == list(15 * np.arange(50, 51 + missing))


@pytest.mark.parametrize(("kind", "after"), [("energy", [60, 60, 60]), ("energy", [900, 10]), ("power", [60, 10])])
def test_a_busy_morning_or_a_spike_after_a_gap_is_no_lump(kind, after):
    values, estimated = derive(15 * np.r_[:50, 55 : 55 + len(after)], [10] * 50 + after, kind)
    assert (list(values.values())[50:], estimated) == (after, [])


def slowed(use, fine, every, stamp):
    """The minutes and amounts of a logger that sends `fine` quarter-hours, and then one sum for `every` so many."""
    edges = np.r_[:fine, fine : len(use) + 1 : every]
    return 15 * (edges[1:] if stamp == "end" else edges[:-1]), np.diff(np.append(0, use.cumsum())[edges])


@pytest.mark.parametrize("stamp", ["start", "end"])
@pytest.mark.parametrize("every", [2, 4, 96])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 20])
def test_a_logger_that_slows_down_at_night_is_spread_from_its_first_gap(stamp, every, count):
    count += stamp == "start"  # the first gap then follows the first sum
    use = np.random.default_rng(count).uniform(9.5, 10.5, 100 + every * count)
    use[55:90] *= 6
    values, estimated = derive(*slowed(use, 100, every, stamp), "energy", stamp)
    assert list(values.values()) == pytest.approx(use, rel=0.11)
    assert estimated == list(15 * np.arange(100, len(use)))


@pytest.mark.parametrize("stamp", ["start", "end"])
@pytest.mark.parametrize("late", [0.05, 7])
def test_so_is_one_whose_times_are_off_the_grid(stamp, late):
    minutes, amounts = slowed(np.full(112, 10.0), 100, 4, stamp)
    values, estimated = derive(minutes + late, amounts, "energy", stamp)
    assert set(values.values()) == {10}
    assert set(15 * np.arange(101, 112)) <= set(estimated)


@pytest.mark.parametrize("stamp", ["start", "end"])
@pytest.mark.parametrize("every", [2, 4])
def test_readings_that_lose_packets_at_a_steady_pace_stay_as_they_came(stamp, every):
    use = np.random.default_rng(every).uniform(9, 11, 1_500) * np.where(np.arange(1_500) % 96 // 32 == 1, 5, 1)
    came = np.r_[:300, 300:1_500:every]
    values, estimated = derive(15 * (came + (stamp == "end")), use[came], "energy", stamp)
    assert (values, estimated) == (pytest.approx(dict(zip(15 * came, use[came], strict=True))), [])


@pytest.mark.parametrize("stamp", ["start", "end"])
@pytest.mark.parametrize(
    "sent",
    [
        pytest.param([10] * 50 + [None, 11, None, None, 9, 10], id="lost packets"),
        pytest.param([10] * 50 + [None] * 40 + [60], id="an outage until morning"),
        pytest.param([10] * 50 + [None, 60, 10], id="a spike after a lost packet"),
        pytest.param([10] * 50 + [60, None, 10], id="a spike before a lost packet"),
        pytest.param([10, 10, 10, 20] * 12 + [10, 10, 10, None, 20], id="a boiler that fires now and then"),
    ],
)
def test_a_reading_that_its_gap_does_not_explain_stays_measured(stamp, sent):
    came = {15 * place: value for place, value in enumerate(sent) if value is not None}
    assert derive(np.array(list(came)) + 15 * (stamp == "end"), list(came.values()), "energy", stamp) == (came, [])


def test_a_new_meter_s_values_are_spread_once_three_show_a_pace():
    assert derive([0, 60], [8, 8], "energy") == ({0: 8, 60: 8}, [])
    assert derive([0, 60, 120], [8, 8, 8], "energy")[0] == dict.fromkeys(range(0, 180, 15), 2)

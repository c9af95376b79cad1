from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.ndimage import gaussian_filter1d

from app.analysis.operations.edges import find_edges
from app.analysis.operations.positions import find_positions
from app.analysis.operations.settings import EdgeSettings
from tests.analysis.operations.equipment import FIVE, drifting, held, series, switched


def found(values, interval=FIVE, **settings):
    """(reading's number, direction) of each operation."""
    readings = series(values, interval)
    operations = find_edges(readings, interval, EdgeSettings(**settings)).operations
    return list(zip(readings.index.get_indexer(operations.index), operations.direction, strict=True))


def assert_finds(truth, values, interval=FIVE):
    at = np.flatnonzero(np.diff(truth)) + 1
    places, directions = zip(*found(values, interval), strict=True)
    assert list(directions) == list(np.sign(truth[at] - truth[at - 1]))
    assert np.abs(places - at).max() <= max(1, timedelta(minutes=10) // interval)


def test_an_operation_has_its_time_direction_and_levels():
    readings = series(held((2, 30), (5, 30), (10, 30), (2, 30)))
    operations = find_edges(readings, FIVE).operations
    assert list(operations.index) == list(readings.index[[30, 60, 90]])
    assert operations.to_numpy().tolist() == [[1, 2, 5], [1, 5, 10], [-1, 10, 2]]


@pytest.mark.parametrize("minutes", [1, 5, 15, 60])
@pytest.mark.parametrize("levels", [(0, 1), (100, 101), (-3, -1.5, 2), (1, 2, 3, 4)])
def test_no_tuning_is_needed_for_other_equipment_or_intervals(minutes, levels):
    random = np.random.default_rng(minutes)
    truth = switched(random, levels, 60, 240 // minutes, 600 // minutes)
    interval = timedelta(minutes=minutes)
    values = truth + random.normal(0, 0.05, len(truth))
    assert_finds(truth, values, interval)
    positions = find_positions(find_edges(series(values, interval), interval))
    assert [position.level for position in positions] == pytest.approx(levels, abs=0.05)
    assert [position.share for position in positions] == pytest.approx(
        [np.mean(truth == at) for at in levels], abs=0.01
    )


@pytest.mark.parametrize("kind", ["noisy only when on", "coarse pulses", "soft start", "wandering", "every hour"])
def test_awkward_equipment(kind):
    random = np.random.default_rng(3)
    truth = switched(random, (0, 1), 80, *((8, 14) if kind == "every hour" else (30, 120)))
    noise = random.standard_normal(len(truth))
    values = {
        "noisy only when on": truth * (1 + 0.12 * noise),
        "coarse pulses": np.diff(np.floor((1.4 + 3 * truth + 0.2 * noise).cumsum()), prepend=0),
        "soft start": gaussian_filter1d(truth, 1.5) + 0.02 * noise,
        "wandering": truth + 0.08 * drifting(random, len(truth)),
        "every hour": truth + 0.08 * noise,
    }[kind]
    assert_finds(truth, values)


@pytest.mark.parametrize("kind", ["white", "heavy tails", "drift", "walk", "daily wave", "cycling", "constant"])
def test_noise_is_no_operation(kind):
    random, at = np.random.default_rng(1), np.arange(20_000)
    noise = random.standard_normal(len(at))
    values = {
        "white": noise,
        "heavy tails": random.standard_t(3, len(at)),
        "drift": drifting(random, len(at)),
        "walk": noise.cumsum(),
        "daily wave": np.sin(at / 288 * 2 * np.pi) + 0.05 * noise,
        "cycling": (at % 8 < 4) + 0.02 * noise,
        "constant": np.full(len(at), 7.3),
    }[kind]
    assert found(values) == []


def test_fake_operations_and_spikes_are_ignored_unless_they_last():
    values = held((2, 50), (5, 5), (2, 45), (5, 6), (2, 44), (900, 1), (2, 49))
    assert found(values) == [(100, 1), (106, -1)]
    assert found(values, shortest="20min") == [(50, 1), (55, -1), (100, 1), (106, -1)]
    assert found(values, shortest="1h") == []


def test_a_stuck_logger_does_not_hide_the_real_operations():
    values = np.tile(held((1, 40), (2, 40)), 30) + np.random.default_rng(0).normal(0, 0.05, 2400)
    values[90:110] = 9999
    assert len(found(values)) == 59 + 2


def test_nothing_is_invented_across_a_gap():
    values = held((1, 50), (np.nan, 20), (5, 50), (np.nan, 200), (5, 30), (1, 30))
    assert found(values) == found(values, rule="largest") == found(values, sigma="2h") == [(350, -1)]
    assert len(find_edges(series(values).dropna(), FIVE).operations) == 1


def test_a_missing_reading_does_not_lose_the_operation_beside_it():
    assert found(held((1, 50), (np.nan, 2), (5, 50))) == [(52, 1)]


def test_a_step_is_not_reported_until_it_has_lasted():
    assert found(held((1, 50), (5, 5))) == []
    assert found(held((1, 50), (5, 6))) == [(50, 1)]


def test_the_threshold_is_a_fraction_of_the_typical_step():
    values = np.tile(held((0, 30), (10, 30), (11, 30)), 10)
    assert len(found(values)) == 19
    assert len(found(values, threshold=0.05)) == 29


def test_a_wider_sigma_takes_a_staircase_as_one_operation():
    values = held((0, 100), (5, 8), (10, 100))
    assert len(found(values)) == 2
    assert len(found(values, sigma="40min")) == 1


def test_the_original_rule_measures_against_the_largest_peak():
    values = held((0, 50), (10, 50), (13, 50), (0, 50))
    assert found(values, rule="largest", threshold=0.25) == [(50, 1), (100, 1), (150, -1)]
    assert found(values, rule="largest", threshold=0.35) == [(50, 1), (150, -1)]
    values[20] = 1000
    assert (50, 1) not in found(values, rule="largest")
    assert (50, 1) in found(values)


@given(st.integers(0, 1000), st.floats(-9, 9), st.sampled_from([0, -40, 1000]))
def test_the_unit_and_the_base_load_do_not_matter(seed, exponent, base):
    random = np.random.default_rng(seed)
    truth = switched(random, (2, 4, 9), 30, 3, 40)
    pulses = np.round(truth + random.normal(0, 0.6, len(truth)))
    assert found((pulses + base) * 10**exponent) == found(pulses)


@given(
    st.lists(st.tuples(st.floats(-1e12, 1e12) | st.sampled_from([np.nan, np.inf]), st.integers(0, 20)), min_size=1),
    st.sampled_from([{}, {"rule": "largest"}, {"shortest": "1s"}, {"sigma": "1d"}, {"sigma": "1s", "threshold": 1}]),
)
def test_any_readings_give_well_formed_operations(stretches, settings):
    edges = find_edges(series(held(*stretches)), FIVE, EdgeSettings(**settings))
    assert edges.operations.index.is_unique and edges.operations.index.is_monotonic_increasing
    assert np.isfinite(edges.operations.to_numpy()).all()
    assert set(edges.operations.direction) <= {1, -1}
    assert sum(position.share for position in find_positions(edges)) == pytest.approx(min(len(edges.operations), 1))


@pytest.mark.parametrize("bad", [{"sigma": "0min"}, {"shortest": "2d"}, {"threshold": 0}, {"sigma": 8}, {"rule": "x"}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        EdgeSettings(**bad)

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from app.analysis.aggregation.step_band import ERRORS_LAST, step_band

HOUR = timedelta(hours=1)


def random_steps(count):
    lower, expected, upper = np.sort(np.random.default_rng(0).normal(0, 50, (3, 500)), axis=0)
    return pd.DataFrame({"expected": expected, "lower": lower, "upper": upper, "count": count})


def test_a_step_of_one_interval_has_that_intervals_band():
    steps = random_steps(1)
    np.testing.assert_allclose(step_band(steps, HOUR), steps[["lower", "upper"]])


def test_a_longer_step_has_a_band_inside_the_shorter_ones_that_still_holds_the_forecast():
    short, long = (step_band(random_steps(count), HOUR) for count in (6, 168))
    edges = [short.value_lower, long.value_lower, random_steps(1).expected, long.value_upper, short.value_upper]
    assert (np.diff(edges, axis=0) >= 0).all() and (long.value_upper < short.value_upper).any()


@pytest.mark.parametrize("count", [6, 24, 168])
def test_it_holds_95_percent_of_the_sums_of_errors_that_last_as_long_as_assumed(count):
    memory = np.exp(-2 * (HOUR / ERRORS_LAST))
    errors = lfilter([np.sqrt(1 - memory**2)], [1, -memory], np.random.default_rng(1).normal(size=4_000 * count))
    steps = pd.DataFrame({"expected": [0], "lower": -1.96 * count, "upper": 1.96 * count, "count": count})
    [(lower, upper)] = step_band(steps, HOUR).to_numpy()
    assert pd.Series(errors.reshape(-1, count).sum(axis=1)).between(lower, upper).mean() == pytest.approx(
        0.95, abs=0.02
    )


def test_a_boiler_that_may_well_stay_off_keeps_zero_in_its_band_and_a_step_with_no_forecast_has_none():
    steps = pd.DataFrame({"expected": [5, np.nan], "lower": [0, np.nan], "upper": [200, np.nan], "count": 24})
    band = step_band(steps, HOUR)
    assert band.value_lower[0] == 0 and band.value_upper[0] < 150 and band.loc[1].isna().all()

"""Every past forecast is a test that time has marked. Each quantile is stretched by how its forerunners fared."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
from scipy.special import ndtri

from app.analysis.forecasting.days import unsettled
from app.analysis.forecasting.forecast import LEVELS, DayForecast
from app.analysis.grid import microseconds
from app.analysis.history import History, within

MEDIAN = LEVELS.index(0.5)
HALF_LIFE_DAYS = 28
PRIOR_STRETCH = 1.1
PRIOR_DAYS = 14


def stretches(past: Sequence[DayForecast], history: History, day: date) -> np.ndarray:
    """For each level, the factor on its distance from the median that would have made it true."""
    factors = np.full(len(LEVELS), PRIOR_STRETCH)
    if not past:
        return factors
    readings = history.readings.iloc[history.readings.index.searchsorted(past[0].times[0]) :]
    changing = [(start, start + timedelta(days=7)) for start in history.new_normals]
    readings = readings[~within(readings.index, [*history.untrusted, *unsettled(history), *changing])]
    if readings.empty:
        return factors
    known, times = microseconds(readings.index), np.concatenate([microseconds(each.times) for each in past])
    at = np.searchsorted(known, times).clip(max=len(known) - 1)
    found = known[at] == times
    if not found.any():
        return factors
    sizes = np.array([len(each.raw) for each in past])
    ages = np.array([(day - each.day).days for each in past])
    weights = np.repeat(0.5 ** (ages / HALF_LIFE_DAYS) / sizes, sizes)[found]
    raw = np.concatenate([each.raw for each in past])[found].astype(float)
    error = readings.to_numpy()[at[found]] - raw[:, MEDIAN]
    trust = weights.sum() / (weights.sum() + PRIOR_DAYS)
    for column, level in enumerate(LEVELS):
        if column != MEDIAN:
            needed = np.sign(level - 0.5) * error / np.maximum(np.abs(raw[:, column] - raw[:, MEDIAN]), 1e-12)
            factor = np.quantile(needed, max(level, 1 - level), weights=weights, method="inverted_cdf")
            factors[column] = PRIOR_STRETCH ** (1 - trust) * np.clip(factor, 0.4, 5) ** trust
    return factors


def stretched(raw: np.ndarray, factors: np.ndarray, size: float) -> np.ndarray:
    """`size` is that of a typical reading. Even a meter that never varies gets a sliver of room."""
    centre, least = raw[:, [MEDIAN]].astype(float), 0.0005 * size * ndtri(LEVELS)
    reach = np.sign(least) * np.maximum(np.abs(raw - centre) * factors, np.abs(least))
    return np.sort(centre + reach, axis=1).round(8) + 0.0


def band(quantiles: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The central band, in float32 and rounded outwards, so that rounding alone never flags a reading."""
    position = np.interp(ndtri([(1 - share) / 2, (1 + share) / 2]), ndtri(LEVELS), np.arange(len(LEVELS)))
    lower, upper = (quantiles @ (1 - np.abs(np.arange(len(LEVELS)) - at)).clip(0) for at in position)
    return (lower - 1e-6 * np.abs(lower)).astype("float32"), (upper + 1e-6 * np.abs(upper)).astype("float32")

"""The risk that a day's peak passes a threshold, and what that would cost."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from scipy.special import ndtri

from app.analysis.aggregation.distribution import chance_above, even_levels, value_at

LIKELIEST_SHARE = 0.8


@dataclass(frozen=True)
class Risk:
    chance: float
    excess: float
    """The mean, where the threshold is passed."""


def risk(peak: np.ndarray, threshold: float) -> Risk:
    """`peak` is the quantiles of the day's peak."""
    chance = float(chance_above(peak, threshold))
    passing = value_at(peak, -ndtri(chance * even_levels(500)))
    return Risk(chance, float((passing - threshold).clip(0).mean()))


def likeliest_span(scenarios: np.ndarray, threshold: float | None) -> tuple[int, int]:
    """The first and last interval of the shortest stretch in which four out of five peaks fall.

    The scenarios that pass the threshold count; where few do, the highest tenth.
    """
    peaks = scenarios.max(axis=0)
    least = peaks.min() if threshold is None else min(threshold, np.quantile(peaks, 0.9))
    places = np.sort(scenarios.argmax(axis=0)[peaks >= least])
    needed = int(np.ceil(LIKELIEST_SHARE * len(places)))
    first = int(np.argmin(places[needed - 1 :] - places[: len(places) - needed + 1]))
    return int(places[first]), int(places[first + needed - 1])


def period_start(day: date, billing_day: int) -> date:
    """The first day of the billing period that holds `day`."""
    month = day if day.day >= billing_day else day.replace(day=1) - timedelta(days=1)
    return month.replace(day=billing_day)

"""The part of the load that follows the temperature. It is taken out before days are compared, and put back after."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from app.analysis.forecasting.days import Days
from app.analysis.forecasting.past import Past
from app.analysis.forecasting.regression import least_absolute
from app.analysis.forecasting.tables import filled

MILD = 12.0
WARM = 18.0
LAGS_IN_HOURS = (0.5, 10)
"""Fans and chillers answer to the air at once, a building's mass over half a day."""


def temperature(days: Days) -> np.ndarray:
    """With every gap filled by the latest days' value at that time. Without the signal it is always mild."""
    table = days.signals.get("temperature", np.full((len(days.summer_time), days.slots), MILD))
    if not np.isnan(table).any():
        return table
    return filled(table, filled(pd.DataFrame(table).ewm(halflife=2, ignore_na=True).mean().to_numpy(), MILD))


def sensitivities(days: Days) -> np.ndarray | None:
    """Fitted to how days differed from those just before them, so that term time is not mistaken for winter."""
    if "temperature" not in days.signals:
        return None
    every = np.arange(days.today)
    past = Past(days, every, every - 1)
    weights = past.fading(3, past.same_kind)
    # A slot an hour is plenty for a dozen coefficients.
    some = slice(None, None, max(1, days.slots // 24))
    change = days.load[:, some] - past.mean(days.load[:, some], weights)
    terms = [term[: days.today, some] - past.mean(term[:, some], weights) for term in _terms(days)]
    usable = ~np.isnan(change) & days.settled[:, some]
    if not (size := np.abs(change[usable]).sum() / max(usable.sum(), 1)):
        return None
    inputs, age = np.column_stack([term[usable] for term in terms]), days.today - np.nonzero(usable)[0]
    pull = 50 * change.shape[1]
    return size * least_absolute(inputs, change[usable] / size, 1 / (200 + age), np.zeros(len(terms)), pull)


def effect(days: Days, coefficients: np.ndarray | None) -> np.ndarray:
    if coefficients is None:
        return np.zeros((len(days.summer_time), days.slots))
    return np.tensordot(coefficients, _terms(days), 1)


def _terms(days: Days) -> np.ndarray:
    air = temperature(days)
    working_hours = ~days.calendar.off[:, None] * np.exp(-(((days.hours - 13) / 5) ** 4))
    terms = []
    for lag in LAGS_IN_HOURS:
        kept = 0.5 ** (24 / days.slots / lag)
        felt = air[0, 0] + lfilter([1 - kept], [1, -kept], air.ravel() - air[0, 0]).reshape(air.shape)
        for degrees in (np.minimum(felt - MILD, 0), np.maximum(felt - MILD, 0), np.maximum(felt - WARM, 0)):
            terms += [degrees, degrees * working_hours]
    return np.array(terms)

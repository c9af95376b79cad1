"""Tells a change from the coming of a season that the meter has not been through before."""

import numpy as np

from app.analysis.findings.table import DayTable

SELDOM = 0.1  # weather beyond this quantile of the earlier days, at either end, has hardly been seen
EXPLAINED = 0.5  # of a rise


def is_a_new_season(table: DayTable, values: np.ndarray, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the days `after` are mostly in weather that those `before` hardly saw, and that may be why they differ.

    A meter that may heat needs no proof of that, since heating comes on all at once. Any other must follow the weather
    on the later days, steeply enough to account for the difference.
    """
    known = np.isfinite(values) & np.isfinite(table.weather)
    before, after = before & known, after & known
    if not (before.any() and after.any()):
        return False
    earlier, later = table.weather[before], table.weather[after]
    coldest, warmest = np.quantile(earlier, [SELDOM, 1 - SELDOM])
    if coldest <= np.median(later) <= warmest:
        return False
    if table.may_heat:
        return True
    if table.temperature is None or not np.ptp(later):
        return False
    by_weather = np.polyfit(later, values[after], 1)[0] * (later.mean() - earlier.mean())
    difference = values[after].mean() - values[before].mean()
    return bool(by_weather * difference > EXPLAINED * difference**2)

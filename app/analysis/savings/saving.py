"""The saving: the baseline less what was used, over just the intervals that have a reading."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from app.analysis.history import History
from app.analysis.savings.baseline import BaselineFit, FrozenBaseline, freeze_baseline
from app.analysis.savings.shape import IntervalTable
from app.analysis.tariff import Pricing
from app.core.grid import DAY

RANGE_IN_STANDARD_ERRORS = 1.645
"""Either side of the saving, for a 90% range."""
RECENT_DAYS = 28
FIRST_DAYS = 91
"""The recent days are compared with up to this many from just after the change."""
SLIPPED_TO = 0.5


@dataclass(frozen=True)
class Intervention:
    """A change, and what else is known that bears on its saving."""

    day: date
    steps: Sequence[date] = ()
    """Earlier days on which use changed for good."""
    pricing: Pricing | None = None
    generates: bool = False
    """For a meter of generation, more is the gain."""


@dataclass(frozen=True)
class Slip:
    """A saving that is much smaller now than it was at first. Both are amounts a day."""

    at_first: float
    lately: float


@dataclass(frozen=True)
class SavingEstimate:
    days: pd.DataFrame
    """A row for each day from the change on.

    The day's own `actual`, `baseline`, `saving`, `money` and `known` (the share of it that has readings), and the
    running sums `total`, `total_low`, `total_high`, `total_money`, `total_money_low` and `total_money_high`.
    """
    baseline: pd.Series
    """The amount for each interval that has a reading."""
    fit: BaselineFit
    slip: Slip | None
    unseen_share: float
    """Of the days with readings, by how far their season was unknown to the baseline."""
    days_without_weather: int
    money_at_newest_prices: float
    """What the saving so far would be worth now, which says more of the time to come."""


def estimate_saving(history: History, change: Intervention, stop: date) -> SavingEstimate:
    """Measures the days from the change up to `stop`, which lies after it. The history's readings are amounts."""
    baseline = freeze_baseline(history, change.day, stop, change.steps)
    intervals = IntervalTable.of(history.grid, change.day, stop)
    actual = history.readings.reindex(intervals.times).to_numpy(dtype=float)
    known = ~np.isnan(actual)
    expected = np.where(known, baseline.amounts, np.nan)
    saved = actual - expected if change.generates else expected - actual
    hours = intervals.by_day(intervals.hours * known)

    days = pd.DataFrame(index=pd.date_range(change.day, stop - DAY).date)
    days["actual"] = intervals.by_day(actual)
    days["baseline"] = intervals.by_day(expected)
    days["saving"] = intervals.by_day(saved)
    days["known"] = hours / intervals.by_day(intervals.hours)
    margin = RANGE_IN_STANDARD_ERRORS * baseline.running_standard_errors(hours)
    days["total"] = days.saving.cumsum()
    days["total_low"] = days.total - margin
    days["total_high"] = days.total + margin

    prices = change.pricing.prices(history.grid, intervals.times) if change.pricing else np.full(len(actual), np.nan)
    is_priced = bool(change.pricing) and not np.isnan(prices[known]).any()
    # The baseline's error is priced as the baseline itself is, so a night-time load's at the night rate.
    size = np.nansum(np.abs(expected))
    usual_price = abs(np.nansum(np.abs(expected) * prices) / size if size else prices.mean())
    days["money"] = intervals.by_day(saved * prices) if is_priced else np.nan
    days["total_money"] = days.money.cumsum()
    days["total_money_low"] = days.total_money - usual_price * margin
    days["total_money_high"] = days.total_money + usual_price * margin

    newest_prices = change.pricing.newest.prices(history.grid, intervals.times) if change.pricing else 0

    return SavingEstimate(
        days=days,
        baseline=baseline.amounts[known],
        fit=baseline.fit,
        slip=_slip(days, hours, baseline),
        unseen_share=float(hours @ baseline.unseen / hours.sum()) if hours.any() else 0.0,
        days_without_weather=int((baseline.days.weather_missing & (hours > 0)).sum()),
        money_at_newest_prices=float(np.nansum(saved * newest_prices)),
    )


def _slip(days: pd.DataFrame, hours: np.ndarray, baseline: FrozenBaseline) -> Slip | None:
    """Finds whether a saving that showed at first has since halved, by more than the baseline can be off."""
    with_readings = np.flatnonzero(hours)
    if len(with_readings) < 2 * RECENT_DAYS:
        return None
    recent = np.isin(np.arange(len(days)), with_readings[-RECENT_DAYS:])
    first = np.isin(np.arange(len(days)), with_readings[:-RECENT_DAYS][:FIRST_DAYS])
    first_saving, recent_saving = days.saving[first].sum(), days.saving[recent].sum()
    if first_saving <= RANGE_IN_STANDARD_ERRORS * baseline.standard_error(hours * first):
        return None
    # A saving may be a fixed amount or a share of the use, and one on heating is rightly small in summer.
    by_time = hours[recent].sum() / hours[first].sum()
    by_use = days.baseline[recent].abs().sum() / (days.baseline[first].abs().sum() or 1)
    ratio = min(by_time, by_use)
    due = ratio * first_saving
    margin = RANGE_IN_STANDARD_ERRORS * baseline.standard_error(hours * (ratio * first - recent))
    if recent_saving > SLIPPED_TO * due or due - recent_saving <= margin:
        return None
    return Slip(float(24 * first_saving / hours[first].sum()), float(24 * recent_saving / hours[recent].sum()))

"""A meter's last year in a few hundred numbers: its size, its days off, and what each season asks of it.

The detector's state carries it and renews it once a week, so that judging a day never reads a year of readings.
"""

from datetime import date, timedelta
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from app.analysis.detection.series import quantile, quantiles, rounded, trailing_mean
from app.analysis.detection.tuning import TUNING
from app.analysis.detection.window import CLOSED, Window

YEAR = timedelta(weeks=52)
YEAR_LOOKBACK = YEAR + timedelta(days=TUNING.season_days[0])

Behaviour = Literal["load", "heating", "cooling", "generation"]
Hours = list[float]
Range = list[Hours]
"""The low end, the middle and the high end of what some days have used."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Year(Frozen):
    """Values are in the readings' unit. Tables by kind of day have working days first, and then days off."""

    day: date
    """It was taken from the readings before this day."""
    level: float
    """The mean size of a reading."""
    swing: float
    """From the lowest hour of a busy day to its highest."""
    peak: float
    floor: Hours
    """The least that it uses at each hour, but for a few days."""
    tick: float
    """The finest difference that the meter can tell."""
    behaviour: Behaviour
    days_off: list[bool]
    """For each day type."""
    rests: bool = True
    """Whether it uses less on those. A building that works seven days a week is not closed on Sundays."""
    temperatures: list[float]
    by_temperature: list[list[Range] | None]
    """For each kind of day, what it has used at each of `temperatures`."""
    coldest_known: float | None = None
    """The lowest temperature at or below which it has had enough days to learn from."""
    by_date: list[Range | None]
    """For each kind of day, what it used at this time last year."""

    @classmethod
    def of(cls, past: Window, trusted: np.ndarray, today: date) -> "Year":
        """From the `trusted` readings of the `YEAR_LOOKBACK` before `today`."""
        actual = np.where(trusted, past.actual, np.nan)
        known = actual[~np.isnan(actual)]
        peak = quantile(known, TUNING.peak_quantile, otherwise=0.0)
        sizes = np.abs(known)
        # A few wild readings must not set the meter's size.
        sizes = sizes.clip(max=2 * quantile(sizes, TUNING.peak_quantile, otherwise=0.0) or np.inf)
        differences = np.abs(np.diff(known))
        days_off = days_off_of(past, actual)

        use, degrees = past.by_day(actual), past.by_day(past.temperature, 1)[:, 0]
        is_read = np.isnan(use).mean(axis=1) < 0.5
        is_off = past.by_day(days_off[past.day_type].astype(float), 1)[:, 0] > 0.5
        age = today.toordinal() - past.day[0] - np.arange(len(use))
        at_this_date = is_read & (age >= YEAR.days - TUNING.season_days[1])
        with_weather = is_read & ~np.isnan(degrees)
        knots = np.unique(quantiles(degrees[with_weather], *TUNING.knot_quantiles).round(1))
        knots = knots[~np.isnan(knots)]
        coldest_first = np.sort(degrees[with_weather])[TUNING.cold_days - 1 :]
        kinds = (~is_off, is_off)
        by_temperature = [
            _by_temperature(use[kind & with_weather], degrees[kind & with_weather], knots) for kind in kinds
        ]
        level = float(sizes.mean()) if len(sizes) else 0.0
        high_working, high_off = (quantile(use[kind].ravel(), TUNING.like_quantiles[-1]) for kind in kinds)
        return cls(
            day=today,
            level=level,
            swing=quantile(
                np.fmax.reduce(use, axis=1) - np.fmin.reduce(use, axis=1), TUNING.busy_quantile, otherwise=0.0
            ),
            peak=peak,
            floor=rounded(np.nan_to_num(quantiles(use, TUNING.floor_quantile)[0])),
            tick=quantile(differences[differences > 0], 0, otherwise=0.0),
            behaviour=_behaviour(actual, past.sunshine, by_temperature[0]),
            days_off=days_off.tolist(),
            rests=not high_off >= high_working - TUNING.nothing_share * level,
            temperatures=knots.tolist(),
            by_temperature=by_temperature,
            coldest_known=round(float(coldest_first[0]), 1) if len(coldest_first) else None,
            by_date=[_range(use[kind & at_this_date]) for kind in kinds],
        )

    def is_off(self, window: Window) -> np.ndarray:
        """Which intervals lie on a day off."""
        return np.array(self.days_off)[window.day_type]

    def for_the_weather(self, window: Window) -> np.ndarray:
        """For each row of a `Range` and each interval, the use on days as warm as the last 24 hours, or NaN."""
        found = np.full((len(TUNING.season_quantiles), len(window)), np.nan)
        degrees, slot = trailing_mean(window.temperature, window.day_steps), window.slot(len(self.floor))
        knots, is_off = np.array(self.temperatures), self.is_off(window)
        for kind, table in enumerate(self.by_temperature):
            here = np.flatnonzero((is_off == kind) & ~np.isnan(degrees))
            if table is not None:
                colder = (knots.searchsorted(degrees[here]) - 1).clip(0, len(knots) - 2)
                # Beyond the coldest and the warmest knot the line goes on, for one step more.
                share = ((degrees[here] - knots[colder]) / np.diff(knots)[colder]).clip(-1, 2)
                ends = np.array(table)[[colder, colder + 1], :, slot[here]]
                found[:, here] = (ends[0] + share[:, None] * (ends[1] - ends[0])).T
        return found

    def for_the_date(self, window: Window) -> np.ndarray:
        """The same, on like days at this time last year."""
        unknown = np.full((len(TUNING.season_quantiles), len(self.floor)), np.nan)
        tables = np.array([unknown if table is None else table for table in self.by_date])
        return tables[self.is_off(window).astype(int), :, window.slot(len(self.floor))].T


def days_off_of(past: Window, actual: np.ndarray) -> np.ndarray:
    """For each day type, whether it is more like a day off than a working day. Weekends differ between countries."""
    known = ~np.isnan(actual)
    counts = np.bincount(past.day_type[known], minlength=CLOSED + 1)
    means = np.bincount(past.day_type[known], actual[known], CLOSED + 1) / np.where(counts, counts, np.nan)
    is_off = np.arange(CLOSED + 1) >= 5
    least, most = quantiles(means[:CLOSED], 0, TUNING.busy_quantile)
    if most - least > TUNING.day_off_contrast * abs(most):
        is_off = np.where(counts, means < (least + most) / 2, is_off)
    is_off[CLOSED] = True
    return is_off


def _levels(days: np.ndarray) -> np.ndarray:
    """Along the first axis. A boiler is off now and then in any one hour, so the low end is that of whole days."""
    days = np.nan_to_num(days)
    levels, totals = quantiles(days, *TUNING.season_quantiles), days.sum(axis=-1)
    share = quantiles(totals, TUNING.season_quantiles[0])[0] / np.where(
        totals.mean(axis=0) > 0, totals.mean(axis=0), np.inf
    )
    levels[0] = days.mean(axis=0) * share.clip(0)[..., None]
    return levels


def _range(days: np.ndarray) -> Range | None:
    return rounded(_levels(days)) if len(days) >= TUNING.fewest_days else None


def _by_temperature(days: np.ndarray, degrees: np.ndarray, knots: np.ndarray) -> list[Range] | None:
    if len(knots) < 2 or len(days) < 2 * TUNING.fewest_days:
        return None
    count = max(TUNING.fewest_days, round(TUNING.as_warm_share * len(days)))
    nearest = np.argsort(np.abs(degrees[:, None] - knots), axis=0, kind="stable")[:count]
    return rounded(_levels(days[nearest]).swapaxes(0, 1))


def _behaviour(actual: np.ndarray, sunshine: np.ndarray, working_days: list[Range] | None) -> Behaviour:
    both = ~np.isnan(actual + sunshine)
    use, sun = actual[both], sunshine[both]
    if len(use) and use.std() and sun.std() and np.corrcoef(use, sun)[0, 1] >= TUNING.sun_correlation:
        # A building that is cooled follows the sun too, but it uses something in the dark.
        dark = use[sun <= np.median(sun) / 10]
        if len(dark) and np.abs(dark).mean() <= use.mean() / 10:
            return "generation"
    if working_days is None:
        return "load"
    (cold, *_, warm), ratio = np.array(working_days)[:, 1].sum(axis=1), TUNING.seasonal_ratio
    # A site that exports in the sun also uses less when it is warm.
    if quantile(actual, TUNING.floor_quantile) < 0:
        return "load"
    return "heating" if cold > ratio * warm else "cooling" if warm > ratio * cold else "load"

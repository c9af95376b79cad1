"""A meter's ordinary week as it was at some moment. An incident holds one, so that its fault never becomes normal."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from pydantic import BaseModel, ConfigDict

from app.analysis.detection.series import column_quantiles, quantile
from app.analysis.detection.window import CLOSED, Window

Table = tuple[tuple[float, ...], ...]

MOST_SLOTS = 96
_FEWEST_DAYS = 3
_FARTHEST_DEGREES = 12


@dataclass(frozen=True)
class Expectation:
    expected: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    sigma: np.ndarray


class Baseline(BaseModel):
    """Tables have a row for each day type, and divide the day evenly among their columns."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    first_day: date
    """Before it the forecasts of record had not seen the fault, and are the better expectation."""
    unseen: tuple[int, ...]
    """Day types with no like day to go by, such as working days after six weeks of holidays. They keep the forecast."""
    expected: Table
    below: Table
    above: Table
    sigma: Table
    temperatures: tuple[float, ...]
    """By hour, on the days that `expected` was taken from."""
    per_degree: float
    least: float | None
    """No warmth or cold takes a meter that never ran backwards below zero."""

    @classmethod
    def of(cls, past: Window, trusted: np.ndarray, first_day: date, anchor_hours: float) -> "Baseline":
        """The shape comes from all of `past`, the level from its last `anchor_hours`."""
        week = Week(past, trusted)
        recent = slice(-past.steps(anchor_hours), None)
        shift = quantile((week.actual - week.over(past))[recent], 0.5, otherwise=0.0)
        scatter = quantile(np.abs(week.actual - week.over(past)), 0.68, otherwise=0.0)

        def hourly(values: np.ndarray, otherwise: float) -> Table:
            table = by_day_type(past, np.where(trusted, values, np.nan), min(24, week.slots), week.quiet)
            return _plain(np.where(np.isnan(table), otherwise, table))

        seen = week.quiet[past.day_type[~np.isnan(week.actual)]]
        return cls(
            first_day=first_day,
            unseen=tuple(
                day_type for day_type, quiet in enumerate(week.quiet) if (seen == quiet).sum() < past.steps(24)
            ),
            expected=_plain(week.table + shift),
            below=hourly(past.expected - past.lower, 2 * scatter),
            above=hourly(past.upper - past.expected, 2 * scatter),
            sigma=hourly(past.sigma, scatter),
            temperatures=_plain(week.temperatures[None])[0],
            per_degree=week.per_degree,
            least=None if (week.actual < 0).any() else 0.0,
        )

    def over(self, window: Window) -> Expectation:
        weather = self.per_degree * _warmth(window, np.array(self.temperatures))
        least = -np.inf if self.least is None else self.least
        expected = np.maximum(look_up(np.array(self.expected), window) + weather, least)
        below, above, sigma = (look_up(np.array(table), window) for table in (self.below, self.above, self.sigma))
        forecast = (window.day < self.first_day.toordinal()) | np.isin(window.day_type, self.unseen)
        forecast &= ~np.isnan(window.expected)
        return Expectation(
            expected=np.where(forecast, window.expected, expected),
            lower=np.where(forecast, window.lower, np.maximum(expected - below, least)),
            upper=np.where(forecast, window.upper, expected + above),
            sigma=np.where(forecast, window.sigma, sigma),
        )


class Week:
    """The median day of each type at the usual temperature, and how use moves with the temperature."""

    def __init__(self, past: Window, trusted: np.ndarray) -> None:
        self.actual = np.where(trusted, past.actual, np.nan)
        self.slots = min(past.grid.slots_per_day, MOST_SLOTS)
        self.quiet = quiet_day_types(past, self.actual)
        self.temperatures = np.nan_to_num(column_quantiles(by_day(past, past.temperature, min(24, self.slots)), 0.5))
        warmth = _warmth(past, self.temperatures)
        pooled = by_day_type(past, self.actual, self.slots, self.quiet, pooled=True)
        self.per_degree = _slope(past, warmth, self.actual - look_up(pooled, past))
        table = by_day_type(past, self.actual - self.per_degree * warmth, self.slots, self.quiet)
        self.table = np.where(np.isnan(table), quantile(self.actual, 0.5, otherwise=0.0), table)

    def over(self, window: Window) -> np.ndarray:
        return look_up(self.table, window) + self.per_degree * _warmth(window, self.temperatures)


def quiet_day_types(past: Window, actual: np.ndarray) -> np.ndarray:
    """For each day type, whether it is more like a day off than a working day. Weekends differ between countries."""
    known = ~np.isnan(actual)
    counts = np.bincount(past.day_type[known], minlength=CLOSED + 1)
    means = np.bincount(past.day_type[known], actual[known], CLOSED + 1) / np.where(counts, counts, np.nan)
    quiet = np.arange(CLOSED + 1) >= 5
    least, most = quantile(means[:CLOSED], 0), quantile(means[:CLOSED], 0.7)
    if most - least > 0.25 * abs(most):
        quiet = np.where(counts, means < 0.4 * least + 0.6 * most, quiet)
    quiet[CLOSED] = True
    return quiet


def by_day(window: Window, values: np.ndarray, slots: int) -> np.ndarray:
    """Means, with a row for each day of the window and a column for each slot."""
    if not len(window):
        return np.empty((0, slots))
    known, days = ~np.isnan(values), window.day[-1] - window.day[0] + 1
    cells = ((window.day - window.day[0]) * slots + _slot(window, slots))[known]
    counts = np.bincount(cells, minlength=days * slots)
    return (np.bincount(cells, values[known], days * slots) / np.where(counts, counts, np.nan)).reshape(days, slots)


def by_day_type(
    past: Window, values: np.ndarray, slots: int, quiet: np.ndarray, level: float = 0.5, pooled: bool = False
) -> np.ndarray:
    """A quantile for each day type and slot. A type that is seldom seen, or `pooled`, borrows from those like it."""
    table = by_day(past, values, slots)
    types = np.rint(by_day(past, past.day_type.astype(float), slots))
    is_quiet = quiet[np.nan_to_num(types).astype(int)]
    anything = column_quantiles(table, level)
    alike = [column_quantiles(np.where(is_quiet == kind, table, np.nan), level) for kind in (False, True)]
    # With no day off on record, the least that the meter uses at that time is the best guess at one.
    alike[True] = np.where(np.isnan(alike[True]), column_quantiles(table, 0.1), alike[True])
    result = np.where(np.isnan(alike), anything, alike)[quiet.astype(int)]
    for day_type in range(0 if pooled else CLOSED + 1):
        own = np.where(types == day_type, table, np.nan)
        enough = (~np.isnan(own)).sum(axis=0) >= _FEWEST_DAYS
        result[day_type, enough] = column_quantiles(own, level)[enough]
    return result


def look_up(table: np.ndarray, window: Window) -> np.ndarray:
    return table[window.day_type, _slot(window, table.shape[1])]


def _slot(window: Window, slots: int) -> np.ndarray:
    return (window.hour * slots / 24 + 1e-6).astype(int)


def _warmth(window: Window, usual: np.ndarray) -> np.ndarray:
    if not usual.any():
        return np.zeros(len(window))
    degrees = window.temperature - usual[_slot(window, len(usual))]
    return np.nan_to_num(degrees).clip(-_FARTHEST_DEGREES, _FARTHEST_DEGREES)


def _slope(past: Window, warmth: np.ndarray, departure: np.ndarray) -> float:
    """Fitted on daily means, and shrunk towards nothing unless the days agree on it."""
    degrees, use = by_day(past, warmth, 1)[:, 0], by_day(past, departure, 1)[:, 0]
    known = ~np.isnan(use)
    if known.sum() < 7:
        return 0.0
    degrees, use = degrees[known] - degrees[known].mean(), use[known] - use[known].mean()
    if degrees @ degrees < 1 or degrees @ use == 0:
        return 0.0
    slope = degrees @ use / (degrees @ degrees)
    doubt = ((use - slope * degrees) ** 2).sum() / (known.sum() - 2) / (degrees @ degrees)
    return float(slope * slope**2 / (slope**2 + 9 * doubt))


def _plain(table: np.ndarray) -> Table:
    """Five digits are more than is known, and keep the stored state small."""
    return tuple(tuple(float(f"{value:.5g}") for value in row) for row in table)

"""A history laid out as a row a local day and a column a time of day, which is how the models see it."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from app.analysis.forecasting.settings import TRAINING_SPAN
from app.analysis.grid import DAY, Grid, microseconds
from app.analysis.history import History, within
from app.analysis.holidays import public_holidays, weekend
from app.analysis.signals import Role, during

FINEST_SLOT = timedelta(minutes=15)
"""A day ahead, nothing finer can be foreseen, so shorter intervals share a slot and cost no more."""

CALENDAR_AHEAD = 14
ROLES: tuple[Role, ...] = ("closed", "schedule", "occupancy", "temperature")


@dataclass(frozen=True)
class Readings:
    """Single readings, so that a band is as wide as they scatter, also where several share a slot."""

    day: np.ndarray
    slot: np.ndarray
    value: np.ndarray
    settled: np.ndarray


@dataclass(frozen=True)
class Days:
    grid: Grid
    """Of the slots, which may be longer than the meter's intervals."""
    first: date
    today: int
    """The row of the run's own day. From it on there are no readings, only what is known ahead."""
    load: np.ndarray
    """The mean trusted reading in each slot, or NaN."""
    settled: np.ndarray
    """Whether each slot is clear of incidents that await a verdict."""
    readings: Readings
    signals: dict[Role, np.ndarray]
    holiday: np.ndarray
    weekend: np.ndarray

    def __len__(self) -> int:
        return len(self.load)

    @property
    def slots(self) -> int:
        return self.load.shape[1]

    def date(self, row: int) -> date:
        return self.first + int(row) * DAY

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        return pd.date_range(self.first, periods=len(self))

    @cached_property
    def weekday(self) -> np.ndarray:
        return (self.first.weekday() + np.arange(len(self))) % 7

    @cached_property
    def closed(self) -> np.ndarray:
        """The share of each day that the site is closed, by its calendar or for a public holiday."""
        by_calendar = np.nan_to_num(self.signals["closed"]).mean(axis=1) if "closed" in self.signals else 0
        return np.maximum(self.holiday, by_calendar).clip(0, 1)

    @cached_property
    def off(self) -> np.ndarray:
        """Whether each day is one of rest. A schedule, where known, outranks the day of the week."""
        resting = self.weekend
        if "schedule" in self.signals:
            schedule = self.signals["schedule"]
            known, idle = ~np.isnan(schedule).any(axis=1), (schedule == 0).all(axis=1)
            resting = resting | (known & idle)
        return resting | (self.closed > 0.5)

    @cached_property
    def size(self) -> float:
        """A typical reading's magnitude; never zero."""
        return float(np.abs(self.readings.value).mean()) or 1e-6


def lay_out(history: History, day: date) -> Days:
    """What the run of `day` may know. Whatever `history` holds beyond that, earlier or later, has no effect."""
    meter = history.grid
    history = history.as_of(meter.midnight(day))
    readings = history.readings.iloc[history.readings.index.searchsorted(meter.midnight(day - TRAINING_SPAN)) :]
    first = meter.day_of(readings.index[0]) if len(readings) else day
    stop = day + CALENDAR_AHEAD * DAY
    grid = Grid(meter.timezone, meter.interval * -(-FINEST_SLOT // meter.interval))
    shape = ((stop - first).days, grid.slots_per_day)

    times = grid.days(first, stop)
    wall = microseconds(grid.local(times))
    rows, into_day = np.divmod(wall, DAY // timedelta(microseconds=1))
    rows -= (first - date(1970, 1, 1)).days
    cells = rows * shape[1] + into_day // (grid.interval // timedelta(microseconds=1))

    def mean_by_cell(at: np.ndarray, values: np.ndarray) -> np.ndarray:
        count = np.bincount(at, minlength=shape[0] * shape[1])
        return (np.bincount(at, values, len(count)) / np.where(count, count, np.nan)).reshape(shape)

    values = readings.to_numpy(dtype=float)
    trusted = np.isfinite(values) & ~within(readings.index, history.untrusted)
    bounds = np.searchsorted(microseconds(readings.index), microseconds(times))
    at = np.repeat(cells, np.diff(bounds, append=len(values)))[trusted]
    values, settled = values[trusted], ~within(readings.index, history.unsettled)[trusted]

    signals = {}
    for role in ROLES:
        if role in history.signals:
            series = history.signals[role]
            series = series.iloc[series.index.searchsorted(times[0]) : series.index.searchsorted(grid.midnight(stop))]
            level = during(series, role, grid, times)
            if role == "occupancy":
                level[rows >= (day - first).days] = np.nan  # the last count would otherwise stand for days
            if (known := ~np.isnan(level)).any():
                signals[role] = mean_by_cell(cells[known], level[known])

    holiday = np.zeros(shape[0], dtype=bool)
    holiday[[(each - first).days for each in public_holidays(history.country, first, stop)]] = True
    return Days(
        grid=grid,
        first=first,
        today=(day - first).days,
        load=mean_by_cell(at, values),
        settled=np.bincount(at[~settled], minlength=shape[0] * shape[1]).reshape(shape) == 0,
        readings=Readings(at // shape[1], at % shape[1], values, settled),
        signals=signals,
        holiday=holiday,
        weekend=np.isin((first.weekday() + np.arange(shape[0])) % 7, list(weekend(history.country, day.year))),
    )

"""A meter's history as a table with a row for each local day and a column for each part of the day."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from app.analysis.history import History, within
from app.analysis.holidays import is_weekend
from app.analysis.presence import Basis, find_presence
from app.analysis.signals import Role, during
from app.core import units
from app.core.grid import DAY, HOUR, Grid, Kind, microseconds

NARROWEST_SLOT = timedelta(minutes=30)
COMPLETE_DAY = 0.8  # of its slots have a reading
FLOOR_QUANTILE = 0.1
FEWEST_SLOTS = 6  # a day with fewer does not show its night
DARK_HOURS = (21, 4)
COLDEST_DAY_OF_YEAR = 20  # or the hottest: only nearness in the season matters
HEATS = 2.5  # the coldest fifth of the days use this many times what the warmest do
ALL_SEASONS = 300  # days


@dataclass(frozen=True)
class KnownChange:
    """What an incident that lasted with no verdict has shown."""

    row: int
    direction: int
    daily_amount: float
    """How far a day departed, on average. Never negative."""


@dataclass(frozen=True)
class DayTable:
    """Tables have a row a day and a column a slot. Other arrays have an entry a day."""

    first: date
    slot: timedelta
    unit: str
    """Of amounts, such as kWh. Empty where a file does not say."""
    use: np.ndarray
    """The amount used an hour, less what has been claimed already. NaN where there is no reading."""
    hours: np.ndarray
    """How long each slot was measured for."""
    present: np.ndarray
    """1 where somebody is there, 0 where nobody is, and NaN where no signal says."""
    basis: Basis | None
    rest_day: np.ndarray
    """A day of the country's weekend."""
    closed: np.ndarray
    """By the site's calendar, a public holiday, or a schedule that never comes on."""
    temperature: np.ndarray | None
    """The day's mean, blended with the day before because buildings are slow to cool."""
    sunshine: np.ndarray | None
    counted: np.ndarray
    """The days whose waste is to be reported. All days serve as a reference."""
    solar: bool = False
    """Whether solar panels behind the meter hide its daytime use."""
    is_fuel: bool = False
    """Whether the meter measures gas or heat."""
    changes: tuple[KnownChange, ...] = ()

    def __len__(self) -> int:
        return len(self.use)

    def day(self, row: int) -> date:
        return self.first + int(row) * DAY

    def without(self, rates: np.ndarray) -> "DayTable":
        return replace(self, use=self.use - rates)

    def amount(self, rates: np.ndarray) -> float:
        """What these rates add up to over the counted days."""
        return float((rates * self.hours)[self.counted].sum())

    def weeks_with(self, days: np.ndarray) -> int:
        """In how many different weeks, from Monday to Sunday, the chosen days lie."""
        return len(np.unique((np.flatnonzero(days) + self.first.weekday()) // 7))

    @property
    def rate_unit(self) -> str:
        if self.unit.endswith("Wh"):
            return self.unit.removesuffix("h")
        return f"{self.unit} an hour".strip()

    @property
    def shows_nights(self) -> bool:
        return self.use.shape[1] >= FEWEST_SLOTS

    @cached_property
    def clock(self) -> np.ndarray:
        """The hour at which each slot begins."""
        return np.arange(self.use.shape[1]) * (self.slot / HOUR)

    @cached_property
    def weekday(self) -> np.ndarray:
        return (self.first.weekday() + np.arange(len(self))) % 7

    @cached_property
    def complete(self) -> np.ndarray:
        return np.isfinite(self.use).mean(axis=1) >= COMPLETE_DAY

    @cached_property
    def off(self) -> np.ndarray:
        return (self.rest_day | self.closed) & self.complete

    @cached_property
    def working(self) -> np.ndarray:
        return ~self.off & self.complete

    @cached_property
    def totals(self) -> np.ndarray:
        return self.daily(self.use)

    @cached_property
    def mean_day(self) -> float:
        return float(np.nanmean(self.daily(np.abs(self.use))))

    def daily(self, rates: np.ndarray) -> np.ndarray:
        """What these rates come to in 24 hours. NaN for a day that is not complete."""
        measured = np.isfinite(self.use)
        mean = np.where(measured, rates, 0).sum(axis=1) / measured.sum(axis=1).clip(1)
        return np.where(self.complete, 24 * mean, np.nan)

    @cached_property
    def daily_floor(self) -> np.ndarray:
        """The level that each day falls to. Where readings are too coarse to show it, that of the week's lowest day."""
        if not self.shows_nights:
            return pd.Series(self.totals / 24).rolling(7, center=True, min_periods=5).min().to_numpy()
        dark = (self.clock >= DARK_HOURS[0]) | (self.clock < DARK_HOURS[1])
        ordered = np.sort(self.use[:, dark] if self.solar else self.use, axis=1)
        place = (FLOOR_QUANTILE * np.isfinite(ordered).sum(axis=1)).astype(int)
        return np.where(self.complete, ordered[np.arange(len(self)), place], np.nan)

    @cached_property
    def floor(self) -> np.ndarray:
        """The baseload: the median of the daily floors over the week around each day, so no odd night moves it."""
        return pd.Series(self.daily_floor).rolling(7, center=True, min_periods=3).median().to_numpy()

    @cached_property
    def above_floor(self) -> np.ndarray:
        """What was used beyond the baseload; 0 where that is unknown."""
        return np.nan_to_num(self.use - self.floor[:, None].clip(0)).clip(0)

    @cached_property
    def weather(self) -> np.ndarray:
        """What makes days alike: their temperature or, without one, a stand-in that only follows the seasons."""
        if self.temperature is not None:
            return self.temperature
        day_of_year = self.first.timetuple().tm_yday + np.arange(len(self))
        return 10 - 8 * np.cos(2 * np.pi * (day_of_year - COLDEST_DAY_OF_YEAR) / 365.25)

    @property
    def like_weather(self) -> str:
        return "at that time of year" if self.temperature is None else "in like weather"

    @cached_property
    def heats(self) -> bool:
        """Whether most of its use in the cold is heating."""
        return self.temperature is not None and self._uses_far_more_in_the_cold

    @cached_property
    def may_heat(self) -> bool:
        """Whether it heats, or measures gas or heat and has not shown in all weathers that it does not."""
        is_untried = self.temperature is None or self.complete.sum() < ALL_SEASONS
        return self._uses_far_more_in_the_cold or (self.is_fuel and bool(is_untried))

    @cached_property
    def _uses_far_more_in_the_cold(self) -> bool:
        known = self.working & np.isfinite(self.weather)
        if not known.any():
            return False
        temperature, totals = self.weather[known], self.totals[known]
        cold, warm = np.quantile(temperature, [0.2, 0.8])
        return bool(np.median(totals[temperature <= cold]) > HEATS * max(np.median(totals[temperature >= warm]), 0))


def tabulate(history: History, kind: Kind, unit: str) -> DayTable:
    """Lays out a history that has readings. Those that are untrusted, such as a meter fault's, are left out."""
    grid = history.grid
    first = grid.day_of(history.readings.index[0])
    stop = grid.day_of(history.readings.index[-1]) + DAY
    slots = Grid(grid.timezone, max(grid.interval, NARROWEST_SLOT))
    layout = _Layout(slots, first, (stop - first).days)

    readings = history.readings.dropna()
    readings = readings[~within(pd.DatetimeIndex(readings.index), history.untrusted)]
    times = pd.DatetimeIndex(readings.index)
    lengths = grid.hours(times)
    amounts = readings.to_numpy(dtype=float)
    if kind == "power":
        amounts = units.amounts(amounts, unit, kind, lengths) if unit else amounts * lengths
    cells = layout.cells(times)
    hours = layout.sums(cells, lengths)
    use = np.divide(layout.sums(cells, amounts), hours, out=np.full(hours.shape, np.nan), where=hours > 0)

    starts = slots.days(first, stop)
    cells = layout.cells(starts)
    presence = find_presence(history.signals, slots, starts)
    present = np.ceil(layout.means(cells, presence.present))
    days = [first + row * DAY for row in range(layout.days)]
    holidays = history.holidays(first, stop)
    closed = (layout.means(cells, presence.closed) > 0).mean(axis=1) > 0.5
    closed |= np.array([day in holidays for day in days])
    if presence.basis == "schedule":
        closed |= (present == 0).all(axis=1)
        present[closed] = 0
    temperature = _daily_means(history, "temperature", first, stop)
    return DayTable(
        first=first,
        slot=slots.interval,
        unit=unit and units.amount_unit(unit, kind),
        use=use,
        hours=hours,
        present=present,
        basis=presence.basis,
        rest_day=np.array([is_weekend(history.country, day) for day in days]),
        closed=closed,
        temperature=None if temperature is None else _lagged(temperature),
        sunshine=_daily_means(history, "sunshine", first, stop),
        counted=np.ones(layout.days, dtype=bool),
    )


@dataclass(frozen=True)
class _Layout:
    """Puts times into the table's cells by the wall clock. An hour that is repeated falls into the same cells twice."""

    slots: Grid
    first: date
    days: int

    def cells(self, times: pd.DatetimeIndex) -> np.ndarray:
        rows = microseconds(self.slots.local(times)) // 86_400_000_000 - (self.first - date(1970, 1, 1)).days
        return rows * self.slots.slots_per_day + self.slots.slots(times)

    def sums(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        size = self.days * self.slots.slots_per_day
        return np.bincount(cells, values, minlength=size).astype(float).reshape(self.days, -1)

    def means(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        counts = self.sums(cells, np.isfinite(values))
        return self.sums(cells, np.nan_to_num(values)) / np.where(counts > 0, counts, np.nan)


def _daily_means(history: History, role: Role, first: date, stop: date) -> np.ndarray | None:
    """None unless the signal is known on most days."""
    if role not in history.signals:
        return None
    days = Grid(history.grid.timezone, DAY)
    means = during(history.signals[role], role, days, days.days(first, stop))
    return means if np.isfinite(means).mean() > 0.5 else None


def _lagged(temperature: np.ndarray) -> np.ndarray:
    before = np.append(np.nan, temperature[:-1])
    return np.where(np.isnan(before), temperature, (2 * temperature + before) / 3)

"""What is usual for a day, and how far readings have lately strayed from that."""

from functools import cached_property

import numpy as np
import pandas as pd

from app.analysis.forecasting.days import Days
from app.analysis.forecasting.past import Past, stack
from app.analysis.forecasting.tables import day_mean, filled, smooth
from app.analysis.forecasting.weather import temperature

WEEKDAY_SHARE = 0.7
"""Of the difference between a weekday's mean and that of all days of its kind; the rest is taken for chance."""

STEP_DAYS, STEP_HOURS, STEP_FROM, STEP_OVER = 4, 2, 2, 3
"""A departure over some hours that has held this many days in a row begins to count as a change of level at
`STEP_FROM` times the usual error, and counts in full `STEP_OVER` times further on."""


class Profiles:
    """Recent profiles for some target days, of a load from which the weather's part has been taken."""

    def __init__(self, past: Past, load: np.ndarray, window: int) -> None:
        self.past, self.load, self.window = past, load, window
        self.half_life = window / 3.5
        self.slow = past.mean(load, past.fading(window, past.same_kind))
        self.own_weekday = WEEKDAY_SHARE * filled(past.mean(load, past.fading(window, past.same_weekday)) - self.slow)
        usual = past.mean(load, past.fading(self.half_life, past.same_kind)) + self.own_weekday
        self.usual = filled(usual, filled(day_mean(usual)))


class Record:
    """Every day so far against what was usual for it, as that was known `lead` days before."""

    def __init__(self, days: Days, weather: np.ndarray, window: int, lead: int) -> None:
        every = np.arange(days.today)
        self.days, self.weather, self.window = days, weather, window
        self.load = days.load - weather[: days.today]
        self.profiles = Profiles(Past(days, every, every - lead), self.load, window)
        had_a_like = (self.profiles.past.known & self.profiles.past.same_kind).any(axis=1)[:, None]
        self.error = np.where(had_a_like, self.load - self.profiles.usual, np.nan)
        # The size of a day's error, which an upset of some weeks does not move.
        sizes = day_mean(np.where(days.settled & ~np.isnan(self.error), np.abs(smooth(self.error, STEP_HOURS)), np.nan))
        self._calm = filled(pd.Series(sizes[:, 0]).rolling(70, 1).median().ffill().to_numpy()) + 0.002 * days.size
        rows = self.profiles.past.latest(STEP_DAYS)
        following = self.step(stack(self.error, rows), rows) == 1
        rescheduled = np.abs(self.rescheduled(self.profiles.past)) > 0.5
        self.miss = np.where(days.settled & ~following & ~rescheduled, np.abs(self.error), np.nan)
        """The errors that say how wide a band should be. Those of a step or of a half day do not."""
        self.levelled = np.where(rescheduled, np.nan, self.load - self.profiles.own_weekday)
        """Without what sets a weekday or a half day apart, so that any two days of a kind can be compared."""

    def scale(self, past: Past) -> np.ndarray:
        """The error to be expected at each time of such a day; never zero."""
        typical = past.mean(self.miss, past.fading(self.window / 2, past.same_kind))
        typical = filled(typical, filled(day_mean(typical), 0.1 * self.days.size))
        return 0.8 * smooth(typical, 0.7) + 0.2 * day_mean(typical) + 0.002 * self.days.size

    def step(self, departures: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """From 0 to 1, how surely the level has changed, given the departures of the latest days and their rows."""
        days = smooth(departures[:, :STEP_DAYS], STEP_HOURS)
        agreed = np.maximum(days.min(axis=1), -days.max(axis=1))
        return ((agreed / self._calm[rows[:, :1]] - STEP_FROM) / STEP_OVER).clip(0, 1)

    def rescheduled(self, past: Past) -> np.ndarray:
        """From -1, off when it is usually on, to 1."""
        if (schedule := self.days.signals.get("schedule")) is None:
            return np.zeros((len(past.targets), 1))
        planned = past.mean(schedule, past.fading(self.profiles.half_life, past.same_kind))
        change = filled(schedule[past.targets] - planned) / (np.nanmax(schedule) - np.nanmin(schedule) or 1)
        # A schedule left on through a closed day is the waste that we look for, not a reason to expect use.
        return np.where(self.days.calendar.closed[past.targets, None] > 0.5, change.clip(max=0), change)

    def of_kind(self, past: Past, off: bool, half_life: float) -> np.ndarray:
        """The profile of working days, or of days off, whichever kind the targets are."""
        return past.mean(self.levelled, past.fading(half_life, self.days.calendar.off[: self.days.today] == off))

    @cached_property
    def openness(self) -> np.ndarray:
        """A column that places each day between a day off, 0, and a working day, 1."""
        work, rest = (self.of_kind(self.profiles.past, off, self.profiles.half_life) for off in (False, True))
        shape = work - rest - 0.7 * day_mean(work - rest)
        whole = day_mean((work - rest) * shape)
        return (day_mean((self.load - rest) * shape) / np.where(whole > 0, whole, np.nan)).clip(0, 1.1)

    @cached_property
    def against_temperature(self) -> tuple[np.ndarray, np.ndarray]:
        """How much warmer each slot was than on the days before, and its error with the outliers cut down."""
        past, air = self.profiles.past, temperature(self.days)
        warmer = smooth(air[: self.days.today] - past.mean(air, past.fading(self.profiles.half_life)), 2)
        limit = 3 * self.scale(past)
        return warmer, self.error.clip(-limit, limit)

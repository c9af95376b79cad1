"""Use that rises so slowly that the forecast follows it. It shows only against the meter's week of some weeks ago."""

from datetime import timedelta

import numpy as np

from app.analysis.detection.baseline import Week, by_day
from app.analysis.detection.habits import Habits
from app.analysis.detection.incident import Incident
from app.analysis.detection.series import column_quantiles, onset, quantile, trailing_sum
from app.analysis.detection.window import Window

LAG_DAYS = 12
"""The old week is taken from the days before this many ago."""

_RISE = 0.18
"""Of the meter's mean."""
_HOURS, _SHARE_OF_HOURS = 72, 0.85
"""Nearly all of three days must be up. A term that begins raises the days, but hardly the nights."""
_FEWEST_OLD_DAYS = 14
_IN_THE_OLD_WEEK = timedelta(days=35)


class Creep:
    def __init__(self, window: Window, habits: Habits) -> None:
        self.window, self.habits = window, habits
        self.today = habits.span.stop
        old = slice(0, int(window.day.searchsorted(window.day[self.today] - LAG_DAYS)))
        trusted = habits.trusted[old] & habits.comparable[old]
        self.rise, self.bar = np.full(len(window), np.nan), np.inf
        if trusted.sum() >= _FEWEST_OLD_DAYS * window.grid.slots_per_day and habits.level:
            self.rise = window.actual - Week(window[old], trusted).over(window)
            daily = by_day(window[old], np.where(trusted, self.rise[old], np.nan), 1)[:, 0]
            self.bar = float(np.hypot(_RISE * habits.level, 2 * quantile(np.abs(daily), 0.68)))

    def claimed_by(self, incident: Incident) -> np.ndarray:
        """Where a rise may be this incident or its repair. In time a step up is in the old week, and hides none."""
        lasting = self.window.during(incident.start, incident.ended_at)
        if incident.direction > 0 and incident.kind != "creeping_up":
            lasting &= self.window.during(incident.start, incident.start + _IN_THE_OLD_WEEK)
        return lasting

    def found(self, claimed: np.ndarray, needed: float) -> np.ndarray:
        """Where the rise has lasted. Intervals that are `claimed` by an incident or planned work do not count."""
        steps = max(5, self.window.steps(_HOURS))
        rise = np.where(claimed, np.nan, self.rise)
        steady = trailing_sum(rise >= 0.5 * needed * self.bar, steps) >= _SHARE_OF_HOURS * steps
        return steady & (trailing_sum(np.minimum(rise, 2 * self.bar), steps) >= needed * self.bar * steps)

    def began(self, at: int, claimed: np.ndarray) -> tuple[int, bool]:
        """Where the rise up to this interval began, and whether it came over days rather than at once."""
        window = self.window[: at + 1]
        rise = np.where(claimed, np.nan, self.rise)[: at + 1]
        daily = column_quantiles(by_day(window, rise, min(24, window.grid.slots_per_day)).T, 0.5)[:-1]
        top = quantile(daily[-2:], 0.5, otherwise=0.0)
        if top < 0.4 * self.bar:
            return at, False
        normal = np.flatnonzero(~(daily > 0.15 * top))
        first = max(int(normal[-1]) + 1 if len(normal) else 0, len(daily) - 2 * LAG_DAYS)
        jumps = np.diff(np.nan_to_num(daily[max(0, first - 1) :]))
        start = min(at, int(window.day.searchsorted(window.day[0] + first)))
        if len(jumps) >= 4 and jumps.max() <= 0.45 * top:
            return start, True
        return onset(rise, window.steps(48), at + 1 - start + window.steps(24)), False

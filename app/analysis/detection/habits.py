"""What is ordinary for a meter, taken from the four weeks before a midnight."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from app.analysis.detection.baseline import by_day_type, look_up, quiet_day_types
from app.analysis.detection.incident import Trace, Verdict
from app.analysis.detection.series import quantile
from app.analysis.detection.window import Window

HABIT_DAYS = 28
# An incident that outlasts this has become the background against which the next one must be found.
_FOLLOWED_AFTER = timedelta(days=7)


def trusted_readings(window: Window, traces: Sequence[Trace], verdicts: Mapping[datetime, Verdict]) -> np.ndarray:
    trusted = ~window.planned & ~np.isnan(window.actual)
    for trace in traces:
        verdict = verdicts.get(trace.opened_at)
        if not verdict or verdict.outcome != "new_normal":
            end = trace.end if verdict or trace.stuck else min(trace.end, trace.start + _FOLLOWED_AFTER)
            trusted &= ~window.during(trace.start, end)
    return trusted


class Habits:
    def __init__(self, window: Window, today: int, trusted: np.ndarray) -> None:
        self.window, self.trusted = window, trusted
        self.span = slice(int(window.day.searchsorted(window.day[today] - HABIT_DAYS)), today)
        self.past = window[self.span]
        self.actual = np.where(trusted, window.actual, np.nan)[self.span]
        known = self.actual[~np.isnan(self.actual)]
        self.days = len(known) / window.grid.slots_per_day
        self.level = float(np.abs(known).mean()) if len(known) else 0.0
        self.base, self.busy, self.peak = (quantile(known, level, otherwise=0.0) for level in (0.1, 0.85, 1))
        self.quiet = quiet_day_types(self.past, self.actual)

    def usual(self, values: np.ndarray, level: float) -> np.ndarray:
        """For each interval of the window, a quantile of `values` at that time on the past's days like it."""
        slots = min(self.window.grid.slots_per_day, 24)
        known = np.where(self.trusted, values, np.nan)[self.span]
        return look_up(by_day_type(self.past, known, slots, self.quiet, level, pooled=True), self.window)

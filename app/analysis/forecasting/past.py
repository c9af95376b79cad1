"""Summaries of earlier days, for many target days at once."""

import numpy as np

from app.analysis.forecasting.days import Days

UNLIKE = 1e-9
"""The weight of a day of the wrong kind: it counts only where there is no other."""
SPECIAL_DAY = 0.15
"""The weight of a holiday or a bridge."""


class Past:
    """For each target day, the days before its origin. The origin is the first day whose readings are unknown.

    Masks and weights have a row a target and a column a day before today.
    """

    def __init__(self, days: Days, targets: np.ndarray, origins: np.ndarray) -> None:
        self.days, self.targets = days, targets
        self.has_readings = ~np.isnan(days.load).all(axis=1)
        self.known = (np.arange(days.today) < origins[:, None]) & self.has_readings
        # Age counts days that have readings, so that after a gap the days before it are still the recent ones.
        count = np.append(0, np.cumsum(self.has_readings))
        self.age = (count[origins.clip(0), None] - count[1:]).clip(0)
        self.ordinary = days.calendar.ordinary[: days.today]
        self.same_kind = self.matching(days.calendar.off)
        same_weekday = self.same_kind & self.matching(days.calendar.like)
        self.same_weekday = np.where((same_weekday & self.known).any(axis=1)[:, None], same_weekday, self.same_kind)
        """Or the same kind, until that weekday has been seen."""
        self._counts = self.known * np.where(self.ordinary, 1, SPECIAL_DAY)

    def matching(self, label: np.ndarray) -> np.ndarray:
        return label[self.targets, None] == label[: self.days.today]

    def fading(self, half_life: float, among: np.ndarray | None = None) -> np.ndarray:
        """Weights that halve every `half_life` days."""
        weights = np.maximum(0.5 ** (np.arange(self.days.today + 1) / half_life), 1e-60)[self.age] * self._counts
        return weights if among is None else weights * np.where(among, 1, UNLIKE)

    def mean(self, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
        table = table[: self.days.today]
        present = ~np.isnan(table)
        total = weights @ present.astype(float)
        return weights @ np.where(present, table, 0) / np.where(total > 0, total, np.nan)

    def latest(self, count: int, among: np.ndarray | bool = True) -> np.ndarray:
        """The rows of the last `count` days among these, newest first, padded with -1."""
        usable = self.known & among
        rank = np.cumsum(usable[:, ::-1], axis=1)[:, ::-1]
        target, day = np.nonzero(usable & (rank <= count))
        rows = np.full((len(self.targets), count), -1)
        rows[target, rank[target, day] - 1] = day
        return rows


def stack(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Targets by days by slots, for rows from `Past.latest`."""
    return np.vstack([table, np.full(table.shape[1], np.nan)])[rows]

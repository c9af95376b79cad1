"""Summaries of earlier days, for many target days at once. Tables have a row a day and a column a slot."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from app.analysis.forecasting.days import Days

UNLIKE = 1e-9
"""The weight of a day of the wrong kind: it counts only where there is no other."""


class Past:
    """For each target day, the days before its origin. The origin is the first day whose readings are unknown."""

    def __init__(self, days: Days, targets: np.ndarray, origins: np.ndarray) -> None:
        self.days, self.targets, self.origins = days, targets, origins
        self.known = np.arange(days.today) < origins[:, None]
        # Age counts days that have readings, so that after a gap the days before it are still the recent ones.
        count = np.append(0, np.cumsum(~np.isnan(days.load[: days.today]).all(axis=1)))
        self.age = (count[origins.clip(0), None] - count[1:]).clip(0)
        self.same_kind = self.matching(days.off)
        self.same_weekday = self.same_kind & self.matching(np.where(days.closed > 0.5, 6, days.weekday))

    def matching(self, label: np.ndarray) -> np.ndarray:
        return label[self.targets, None] == label[: self.days.today]

    def fading(self, half_life: float, among: np.ndarray | None = None) -> np.ndarray:
        """Weights that halve every `half_life` days."""
        weights = np.maximum(0.5 ** (np.arange(self.days.today + 1) / half_life), 1e-60)[self.age] * self.known
        return weights if among is None else weights * np.where(among, 1, UNLIKE)

    def mean(self, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
        table = table[: self.days.today]
        present = ~np.isnan(table)
        total = weights @ present.astype(float)
        return weights @ np.where(present, table, 0) / np.where(total > 0, total, np.nan)

    def latest(self, table: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
        """The last `count` days among these, newest first: targets by days by slots, padded with NaN."""
        usable = among & self.known & ~np.isnan(table[: self.days.today]).all(axis=1)
        rank = np.cumsum(usable[:, ::-1], axis=1)[:, ::-1]
        target, day = np.nonzero(usable & (rank <= count))
        stack = np.full((len(self.targets), count, table.shape[1]), np.nan)
        stack[target, rank[target, day] - 1] = table[day]
        return stack


def median(stack: np.ndarray) -> np.ndarray:
    """Over the days of a stack, ignoring NaN; many times faster than `np.nanmedian`."""
    ordered, count = np.sort(stack, axis=1), (~np.isnan(stack)).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, (count - 1).clip(0) // 2, 1) + np.take_along_axis(ordered, count // 2, 1)
    return middle[:, 0] / 2


def day_mean(table: np.ndarray) -> np.ndarray:
    """A column of each row's mean, ignoring NaN."""
    count = (~np.isnan(table)).sum(axis=1, keepdims=True)
    return np.nansum(table, axis=1, keepdims=True) / np.where(count, count, np.nan)


def smooth(table: np.ndarray, hours: float) -> np.ndarray:
    """Across neighbouring slots."""
    return gaussian_filter1d(table, hours * table.shape[1] / 24, axis=1, mode="nearest", truncate=2.5)


def filled(table: np.ndarray, fallback: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(table), fallback, table)

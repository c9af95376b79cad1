"""Arithmetic on tables of a row a day and a column a slot, and on stacks of such rows, where NaN is missing."""

import numpy as np
from scipy.ndimage import gaussian_filter1d


def filled(table: np.ndarray, fallback: np.ndarray | float = 0.0) -> np.ndarray:
    return np.where(np.isnan(table), fallback, table)


def day_mean(table: np.ndarray) -> np.ndarray:
    """A column of each row's mean."""
    count = (~np.isnan(table)).sum(axis=1, keepdims=True)
    return np.nansum(table, axis=1, keepdims=True) / np.where(count, count, np.nan)


def smooth(table: np.ndarray, hours: float) -> np.ndarray:
    """Across neighbouring slots, with zero for what is missing."""
    return gaussian_filter1d(filled(table), hours * table.shape[-1] / 24, mode="nearest", truncate=2.5)


def median(stack: np.ndarray) -> np.ndarray:
    """Over the middle axis of targets by days by slots; many times faster than `np.nanmedian`."""
    ordered, count = np.sort(stack, axis=1), (~np.isnan(stack)).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, (count - 1).clip(0) // 2, 1) + np.take_along_axis(ordered, count // 2, 1)
    return middle[:, 0] / 2


def faded(stack: np.ndarray, half_life: float) -> np.ndarray:
    """The mean over the middle axis, whose first day is the newest and weighs most; zero where there is none."""
    weights = 0.5 ** (np.arange(stack.shape[1]) / half_life)
    return weights @ filled(stack) / np.maximum(weights @ ~np.isnan(stack), 1e-300)

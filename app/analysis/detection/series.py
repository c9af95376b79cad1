"""Statistics of arrays with gaps. Whatever runs along an array looks only backwards."""

import numpy as np
from scipy.ndimage import maximum_filter1d


def trailing_sum(values: np.ndarray, steps: int) -> np.ndarray:
    """Of each value and the `steps - 1` before it. NaN adds nothing."""
    running = np.cumsum(np.where(np.isnan(values), 0.0, values))
    return running - delayed(running, steps, 0.0)


def trailing_mean(values: np.ndarray, steps: int) -> np.ndarray:
    """NaN where more than half of the values are."""
    known = trailing_sum(~np.isnan(values), steps)
    return trailing_sum(values, steps) / np.where(2 * known >= steps, known, np.nan)


def trailing_max(values: np.ndarray, steps: int) -> np.ndarray:
    """Minus infinity where every value is NaN."""
    known = np.where(np.isnan(values), -np.inf, values)
    return maximum_filter1d(known, steps, mode="constant", cval=-np.inf, origin=(steps - 1) // 2)


def delayed(values: np.ndarray, steps: int, fill: float = np.nan) -> np.ndarray:
    """Each position gets the value from `steps` before it."""
    later = np.full(len(values), fill)
    later[steps:] = values[: max(0, len(values) - steps)]
    return later


def onset(values: np.ndarray, steps: int, farthest: int) -> int:
    """Where the values rose to about the mean of their last `steps`, at most `farthest` from their end."""
    back = np.nan_to_num(values)[::-1][:farthest]
    return len(values) - 1 - int(np.argmax(np.cumsum(back - 0.4 * back[:steps].mean())))


def quantile(values: np.ndarray, level: float, otherwise: float = np.nan) -> float:
    known = values[~np.isnan(values)]
    return float(column_quantiles(known[:, None], level)[0]) if len(known) else otherwise


def column_quantiles(table: np.ndarray, level: float) -> np.ndarray:
    """Like `np.nanquantile` along the first axis, which is far slower and warns of empty columns."""
    if not len(table):
        return np.full(table.shape[1], np.nan)
    ordered, columns = np.sort(table, axis=0), np.arange(table.shape[1])
    rank = level * np.maximum((~np.isnan(table)).sum(axis=0) - 1, 0)
    below, above = ordered[np.floor(rank).astype(int), columns], ordered[np.ceil(rank).astype(int), columns]
    return below + (above - below) * (rank % 1)

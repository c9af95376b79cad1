"""The distinct levels that a piece of equipment is switched between."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from app.analysis.operations.edges import Edges

RAREST = 0.04  # of the levels that operations left or reached
BINS_PER_STEP = 12


@dataclass(frozen=True)
class Position:
    level: float
    share: float
    """Of the time."""


def find_positions(edges: Edges) -> list[Position]:
    """Lowest first: the modes of the levels that operations left and reached, at least a smallest step apart."""
    visited = edges.operations[["level_before", "level_after"]].to_numpy().ravel()
    if not len(visited):
        return []
    visited = np.sort(visited)
    # Empty stretches are shortened, so that one wild level costs no more bins than a near one.
    apart = np.minimum(np.diff(visited, prepend=visited[0]) / edges.smallest_step, 4)
    bins = np.round((apart.cumsum() + 2) * BINS_PER_STEP).astype(int)
    counts = np.bincount(bins, minlength=bins[-1] + 2 * BINS_PER_STEP).astype(float)
    density = gaussian_filter1d(counts, BINS_PER_STEP / 4, mode="constant")
    modes, shape = find_peaks(density, distance=BINS_PER_STEP, prominence=0)
    modes = modes[shape["prominences"] >= density[modes] / 3]
    groups = nearest(modes, bins)
    sizes = np.bincount(groups, minlength=len(modes))
    common = np.flatnonzero(sizes >= min(RAREST * len(visited), sizes.max()))
    levels = np.array([np.median(visited[groups == group]) for group in common])
    time = np.bincount(nearest(levels, edges.trace.level(edges.trace.steady)), minlength=len(levels))
    return [Position(float(level), float(share)) for level, share in zip(levels, time / time.sum(), strict=True)]


def nearest(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value, the place of the nearest of these ascending levels."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values)

"""A meter that repeats one value for longer than it ever does in health."""

import numpy as np

from app.analysis.detection.habits import Habits
from app.analysis.detection.window import Window

_SHORTEST_HOURS, _FEWEST_READINGS = 4, 4
_SELDOM = 0.2
_CHANCE = 1e-6
"""Of so many repeats in a row from any one reading on, were they independent. They are not, hence so small."""


def run_lengths(actual: np.ndarray) -> np.ndarray:
    """For each reading, how many in a row have had its value. A gap neither counts nor ends a run."""
    known = np.flatnonzero(~np.isnan(actual))
    order = np.arange(len(known))
    changes = np.diff(actual[known], prepend=np.nan) != 0
    lengths = np.zeros(len(actual), dtype=int)
    lengths[known] = order - np.maximum.accumulate(np.where(changes, order, 0)) + 1
    return lengths


def stuck_for(window: Window, habits: Habits, evidence_needed: float) -> np.ndarray:
    """The length of the run at each reading by which the meter is stuck, and 0 elsewhere.

    Zero is never stuck: it is a load switched off, or an outage. A coarse meter or a constant load repeats itself
    all the time, so the run must be far longer than its usual ones, and the forecast must have moved on meanwhile.
    """
    lengths = np.where(window.actual == 0, 0, run_lengths(np.where(window.planned, np.nan, window.actual)))
    usual = lengths[habits.span][habits.trusted[habits.span]]
    usual = usual[usual > 0]
    # Its two longest runs may have been faults that nobody saw.
    runs = np.sort(usual[np.append(usual[1:] <= usual[:-1], True)] if len(usual) else usual)[:-2]
    if runs.sum() < max(10, 2 * window.steps(24)):
        return np.zeros(len(window), dtype=int)
    repeats = (runs.sum() - len(runs) + 1) / (runs.sum() + 2)
    needed = max(window.steps(_SHORTEST_HOURS), 1 + np.log(_CHANCE) / np.log(repeats), 1.5 * runs[-1])
    # Shorter runs come by chance, so a high sensitivity would add only false ones.
    stuck = lengths >= max(_FEWEST_READINGS, needed * max(1, evidence_needed))
    if repeats > _SELDOM:
        astray = np.cumsum(np.abs(window.actual - window.expected) > np.maximum(habits.tick, 2 * window.sigma))
        stuck &= astray - astray[(np.arange(len(window)) - lengths).clip(0)] >= window.steps(2)
    return np.where(stuck, lengths, 0)

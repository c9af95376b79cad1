"""A meter that repeats one value for longer than it ever does in health."""

import numpy as np

from app.analysis.detection.habits import Habits
from app.analysis.detection.window import Window

_SHORTEST_HOURS, _FEWEST_READINGS = 4, 4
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
    all the time, so the run must be far longer than its own usual ones.
    """
    lengths = np.where(window.actual == 0, 0, run_lengths(np.where(window.planned, np.nan, window.actual)))
    usual = lengths[habits.span][habits.trusted[habits.span]]
    usual = usual[usual > 0]
    if len(usual) < max(14, 2 * window.steps(24)):
        return np.zeros(len(window), dtype=int)
    repeats = ((usual > 1).sum() + 1) / (len(usual) + 2)
    needed = max(window.steps(_SHORTEST_HOURS), 1 + np.log(_CHANCE) / np.log(repeats), 1.5 * usual.max())
    return np.where(lengths >= max(_FEWEST_READINGS, needed * evidence_needed), lengths, 0)

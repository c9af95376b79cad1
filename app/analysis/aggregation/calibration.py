"""Correct a total's bands by how its own past days fared.

Ordering the draws cannot mend a bias, and gets a peak only roughly right. So each band's edge is read from the
scenarios at a score that is tracked: it moves out a little after every miss, and creeps back in after every hit.
The two cancel only when the edge is missed as often as it promises, whatever the building or the season.
"""

from collections.abc import Mapping
from datetime import date

import numpy as np

from app.analysis.aggregation.distribution import KNOTS, value_at
from app.analysis.aggregation.measures import ROWS
from app.analysis.aggregation.members import Target
from app.analysis.forecasting.forecast import LEVELS
from app.analysis.grid import DAY

RECORD_DAYS = 112
STEP = 0.1
"""How far one day's miss moves an edge, as a score."""
FARTHEST_SHIFT = 2.5

_TRACKED = [LEVELS.index(level) for level in (0.1, 0.5, 0.9)]
_BELOW = np.array(LEVELS)[_TRACKED]

Record = Mapping[Target, np.ndarray]
"""The scores of past outcomes among the scenarios that were made for them."""


def edges(record: Record, target: Target) -> np.ndarray:
    """By measure, the scores at which to read each of `LEVELS`. Uses the same lead's days before the target's run."""
    days = [target.run_day - age * DAY for age in range(RECORD_DAYS, 0, -1)]
    past = {day: record[Target(day, target.lead)] for day in days if Target(day, target.lead) in record}
    by_measure = ({day: scores[rows] for day, scores in past.items()} for rows in ROWS.values())
    return np.array([_all_levels(_tracked(scores, target.lead)) for scores in by_measure], dtype=np.float32)


def calibrated(quantiles: np.ndarray, edges: np.ndarray) -> np.ndarray:
    bands = np.vstack([value_at(quantiles[rows], scores) for rows, scores in zip(ROWS.values(), edges, strict=True)])
    # Where no scenario runs backwards, no band does.
    floor = np.where(quantiles[:, :1] >= 0, 0, -np.inf)
    return np.maximum.accumulate(np.maximum(bands, floor), axis=1).astype(np.float32)


def _tracked(scores: Mapping[date, np.ndarray], lead: int) -> np.ndarray:
    start = KNOTS[_TRACKED]
    history = [(date.min, start)]
    known = 0
    for day, of_day in scores.items():
        if not (of_day := of_day[~np.isnan(of_day)]).size:
            continue
        # A day is judged by the edges it would have been given, which knew nothing of the last `lead` days.
        while known + 1 < len(history) and history[known + 1][0] < day - lead * DAY:
            known += 1
        below = (of_day[:, None] <= history[known][1]).mean(axis=0)
        moved = history[-1][1] + STEP * (_BELOW - below)
        history.append((day, np.sort(moved.clip(start - FARTHEST_SHIFT, start + FARTHEST_SHIFT))))
    return history[-1][1]


def _all_levels(tracked: np.ndarray) -> np.ndarray:
    """Too few days fall in the far tails to track them, so they keep their distance from the tracked edges."""
    shifts = np.interp(KNOTS, KNOTS[_TRACKED], tracked - KNOTS[_TRACKED])
    return KNOTS + shifts

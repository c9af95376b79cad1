"""Finds the day on which a daily figure stepped up and stayed up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from app.analysis.findings.reference import achieved
from app.analysis.findings.seasons import is_a_new_season
from app.analysis.findings.table import DayTable

LASTS = 28  # days, both before a step and after it
SIDE = 10  # days of the pool on each side of a step that show its size
CANDIDATES = 3
SHARP = 3.0  # a step is this many times the scatter of the days on either side
BEYOND = 0.8  # the quantile of the earlier days that the later ones must exceed
KNOWN_SHARE = 0.25  # of the smallest step is enough for a known change
MOSTLY = 0.75
YEAR = 365


@dataclass(frozen=True)
class LastingStep:
    row: int
    size: float
    known: bool = False
    """Whether an incident has shown the change already, against a forecast that allowed for the weather."""


def lasting_step(table: DayTable, values: np.ndarray, pool: np.ndarray, smallest: float) -> LastingStep | None:
    """The rise that has cost the most, of those that still last on the table's last day.

    It must be at least `smallest`, unless it is a known change.
    """
    rows = np.flatnonzero(pool & np.isfinite(values))
    steps = [_confirmed(table, values, rows, jump) for jump in _jumps(table, values[rows], rows, smallest)]
    lasting = [step for step in steps if step and step.size >= (KNOWN_SHARE * smallest if step.known else smallest)]
    return max(lasting, key=lambda step: step.size * min(len(table) - step.row, YEAR), default=None)


def _jumps(table: DayTable, values: np.ndarray, rows: np.ndarray, smallest: float) -> list[LastingStep]:
    """The sharpest rises between neighbouring stretches, and the rises on the days of known changes."""
    if len(values) < 3 * SIDE:
        return []
    windows = np.lib.stride_tricks.sliding_window_view(values, SIDE)
    medians = np.median(windows, axis=1)
    scatters = np.abs(windows - medians[:, None]).mean(axis=1)
    sizes = medians[SIDE:] - medians[:-SIDE]
    scatter = (scatters[SIDE:] + scatters[:-SIDE]) / 2
    begins = rows[SIDE : SIDE + len(sizes)]
    possible = (begins - rows[0] >= LASTS) & (rows[-1] - begins >= LASTS - 7)

    # The scatter is least where the border is on the very day, so this also dates the step.
    sharpness = np.where(possible & (sizes >= smallest) & (sizes > SHARP * scatter), sizes - 2 * scatter, 0)
    peaks = np.flatnonzero((sharpness > 0) & (sharpness == _rolling_maximum(sharpness)))
    chosen = peaks[np.argsort(-sharpness[peaks], kind="stable")[:CANDIDATES]].tolist()
    known_rows = [change.row for change in table.changes]
    known = [at for at in begins.searchsorted(known_rows) if at < len(begins) and possible[at]]
    return [LastingStep(int(begins[at]), float(sizes[at]), at in known) for at in (*chosen, *known)]


def _rolling_maximum(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rolling(2 * SIDE + 1, center=True, min_periods=1).max().to_numpy()


def _confirmed(table: DayTable, values: np.ndarray, rows: np.ndarray, jump: LastingStep) -> LastingStep | None:
    """The step, if the days since have stayed above the days of like weather in the year before it."""
    before = np.zeros(len(table), dtype=bool)
    before[rows[(rows < jump.row) & (rows >= jump.row - YEAR)]] = True
    after = rows[rows >= jump.row]
    if not table.solar and is_a_new_season(table, values, before, np.isin(np.arange(len(table)), after)):
        return None
    usual = achieved(values, table.weather, before, 0.5)[after]
    high = achieved(values, table.weather, before, BEYOND)[after]
    unseen = np.isnan(usual)
    if unseen.mean() > 0.5 and table.solar and not jump.known:
        return None  # the sun stands lower than it has seen, most likely
    # In weather that had not been seen before, all that is known is where it stood before the step.
    last_level = np.median(values[before][-SIDE:])
    rise = values[after] - np.where(unseen, last_level, usual)
    raised = values[after] > np.where(unseen, last_level + jump.size / 2, high)
    size = min(jump.size, float(np.median(rise)))
    still = np.median(rise[-SIDE:]) >= size / 2
    return LastingStep(jump.row, size, jump.known) if raised.mean() >= MOSTLY and still else None

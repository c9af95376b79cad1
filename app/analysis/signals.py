"""Signals arrive whenever their source logs them. This says what each was during a meter's intervals."""

from datetime import timedelta
from typing import Literal

import numpy as np
import pandas as pd

from app.core.grid import DAY, Grid, microseconds

Role = Literal["closed", "schedule", "occupancy", "temperature", "sunshine", "sensor"]
"""Temperature is in °C and sunshine in W/m²."""

WARM = 15.5
"""A day's mean temperature from which no heating is needed: the usual base of heating degree days."""

KNOWN_AHEAD: frozenset[Role] = frozenset({"closed", "schedule", "temperature", "sunshine"})

# How long a value stands when no other follows. Thermostats log on change, so a schedule must outlast a holiday.
HOLDS: dict[Role, timedelta] = {
    "schedule": timedelta(days=14),
    "occupancy": timedelta(days=4),
    "temperature": timedelta(days=1),
    "sunshine": timedelta(hours=3),
    "sensor": timedelta(days=1),
}


def during(values: pd.Series, role: Role, grid: Grid, times: pd.DatetimeIndex) -> np.ndarray:
    """The signal's mean over each interval, or NaN where it is not known for any of it.

    A value stands until the next, or for its role's `HOLDS`. A `closed` value ends with its local day at the
    latest, so a plain list of closed days needs no zeros between them. No later value affects an earlier interval.
    NaN says that the sensor was lost, and ends the value before it.
    """
    edges = np.column_stack([microseconds(times), microseconds(grid.ends(times))])
    return means_between(values, role, grid.timezone, edges.ravel())[::2]


def means_between(values: pd.Series, role: Role, timezone: str, edges: np.ndarray) -> np.ndarray:
    """As `during`, from each of these edges to the next. They are in microseconds."""
    if values.empty or not len(edges):
        return np.full(len(edges[1:]), np.nan)
    begins = microseconds(values.index)
    if role == "closed":
        expires = microseconds(Grid(timezone, DAY).ends(values.index))
    else:
        expires = begins + HOLDS[role] // timedelta(microseconds=1)
    lengths = np.minimum(expires, np.append(begins[1:], expires[-1])) - begins
    levels = values.to_numpy(dtype=float)
    lost = np.isnan(levels)
    lengths[lost] = 0
    levels = np.where(lost, 0, levels)

    at = (np.searchsorted(begins, edges, side="right") - 1).clip(0)
    elapsed = (edges - begins[at]).clip(0, lengths[at])
    known = np.diff((np.cumsum(lengths) - lengths)[at] + elapsed)
    total = np.diff(np.append(0, np.cumsum(levels * lengths))[at]) + np.diff(levels[at] * elapsed)
    # A day that is closed for one hour is otherwise open, not closed throughout.
    span = np.where(known > 0, np.diff(edges) if role == "closed" else known, np.nan)
    # Rounded, so that the result does not depend on how much earlier history the running sum took in.
    return (total / span).round(6)

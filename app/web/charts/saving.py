"""The charts of a saving."""

import numpy as np
import pandas as pd

from app.core.grid import DAY, Grid
from app.web.charts.sketch import Sketch, sketch

# The days are local dates already, so they are drawn as they stand.
_DATES = Grid("UTC", DAY)


def running_sketch(days: pd.DataFrame) -> Sketch | None:
    """The saving so far with its range. It starts from nothing, and each day's total stands at that day's end."""
    if days.empty:
        return None
    edges = pd.date_range(days.index[0], periods=len(days) + 1, tz="UTC")
    columns = {"actual": days.total, "lower": days.total_low, "upper": days.total_high}
    frame = pd.DataFrame({name: np.pad(values.to_numpy(float), (1, 0)) for name, values in columns.items()}, edges)
    return sketch(frame.assign(expected=0), _DATES)


def daily_sketch(days: pd.DataFrame) -> Sketch | None:
    """Each day's use against its baseline."""
    frame = pd.DataFrame({"actual": days.actual, "expected": days.baseline, "lower": np.nan, "upper": np.nan})
    return sketch(frame.tz_localize("UTC"), _DATES, most=800)

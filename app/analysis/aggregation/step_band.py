"""The band of one meter's sum, or mean, over a step of several intervals."""

from datetime import timedelta

import numpy as np
import pandas as pd

# A forecast's errors go together for about this long, and cancel over longer. See `benchmarks/step_band.py`.
ERRORS_LAST = timedelta(hours=16)


def step_band(steps: pd.DataFrame, interval: timedelta, errors_last: timedelta = ERRORS_LAST) -> pd.DataFrame:
    """Gives `value_lower` and `value_upper`. A step has `count` intervals, and their `expected`, `lower` and `upper`.

    Added up, those edges belong to a step whose intervals all err the same way. So the band lies inside them.
    """
    expected, lower, upper = (steps[name].to_numpy(float) for name in ("expected", "lower", "upper"))
    span = errors_last / interval
    share = np.sqrt((span + 1) / (span + steps["count"].to_numpy(float)))
    # A sum is less lopsided than its parts. Without this, a boiler that stays off would fall below the band.
    below, above = (np.maximum(side, (upper - lower) / 2) for side in (expected - lower, upper - expected))
    edges = {
        "value_lower": np.maximum(lower, expected - share * below),
        "value_upper": np.minimum(upper, expected + share * above),
    }
    return pd.DataFrame(edges, steps.index)

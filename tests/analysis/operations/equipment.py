"""Simulated equipment whose operations, and the reasons for them, are known."""

from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FIVE = timedelta(minutes=5)
QUARTER = timedelta(minutes=15)


def series(values, interval=FIVE, start="2025-01-06"):
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=interval, tz="UTC", name="time"), float)


def held(*stretches):
    """From (level, readings) pairs."""
    return np.concatenate([np.full(count, level, dtype=float) for level, count in stretches])


def switched(random, levels, count, shortest, longest):
    """`count` stretches, each at another level than the last."""
    places = random.integers(1, len(levels), count).cumsum() % len(levels)
    return np.repeat(np.array(levels, dtype=float)[places], random.integers(shortest, longest, count))


def drifting(random, count, memory=0.95):
    values = lfilter([1], [1, -memory], random.standard_normal(count))
    return values / values.std()


def room(seed, follows, days=120):
    """Quarter-hours of a `fan` that is turned on by any of `time`, `co2`, `cold` and `window`, or else at random."""
    random = np.random.default_rng(seed)
    count = days * 96
    frame = pd.DataFrame(index=series(np.zeros(count), QUARTER).index)
    frame["co2"] = 800 + 150 * drifting(random, count)
    frame["indoor"] = 21 + drifting(random, count)
    frame["window"] = (drifting(random, count) > 1.2).astype(float)
    urges = {
        "time": 0.3 * (frame.index.hour == 7),
        "co2": 0.15 * (frame.co2 > 1000),
        "cold": 0.15 * (frame.indoor < 19.7),
        "window": 0.12 * frame.window,
    }
    chance = sum(np.asarray(urges[name]) for name in follows) if follows else 0.015
    on, free = np.zeros(count), 0
    for start in np.flatnonzero(random.random(count) < chance):
        if start >= free:
            on[start : (stop := start + random.integers(4, 12))] = 1
            free = stop + 4
    frame["fan"] = 0.2 + on + random.normal(0, 0.04, count)
    return frame


def school(days=28, start="2025-01-06", timezone="UTC"):
    """A fan of 4 kW over a base of 1, on weekdays from 06:00 to 18:00, and people from 08:00 to 16:00."""
    times = pd.date_range(start, periods=days * 96, freq=QUARTER, tz=timezone, name="time")
    weekday = times.day_of_week < 5
    fan = 1.0 + 4 * (weekday & (times.hour >= 6) & (times.hour < 18))
    people = 25.0 * (weekday & (times.hour >= 8) & (times.hour < 16))
    return pd.DataFrame({"fan": fan, "occupancy": people}, times.tz_convert("UTC"))

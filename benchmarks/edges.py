"""Edge detection on five-minute data, against one pass of scipy's Gaussian filter at the same sigma.

python benchmarks/edges.py
"""

import sys
import time
from collections.abc import Callable
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from app.analysis.operations.edges import find_edges

INTERVAL = timedelta(minutes=5)
TWO_YEARS = 2 * 365 * 288
MOST_PASSES = 20
MOST_GROWTH = 15  # at ten times the length, where the arrays no longer fit the processor's cache


def fan(count: int) -> tuple[pd.Series, int]:
    """A simulated three-position fan with noise, spikes and missing readings, and how often it was switched."""
    random = np.random.default_rng(0)
    position = np.repeat(random.integers(1, 3, count // 20).cumsum() % 3, random.integers(20, 120, count // 20))[:count]
    values = np.array([2.0, 5.0, 10.0])[position] + random.normal(0, 0.4, count)
    values[random.integers(0, count, count // 5000)] *= 30
    values[random.integers(0, count, count // 500)] = np.nan
    times = pd.date_range("2005-01-01", periods=count, freq=INTERVAL, tz="UTC")
    return pd.Series(values, times), np.count_nonzero(np.diff(position))


def cpu_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    return min(once() for _ in range(7))


def measure(count: int) -> tuple[float, float]:
    readings, switched = fan(count)
    edges, filled = find_edges(readings, INTERVAL), readings.fillna(0).to_numpy()
    if abs(len(edges.operations) / switched - 1) > 0.01:
        sys.exit(f"found {len(edges.operations):,} operations of {switched:,}")
    detection = cpu_seconds(lambda: find_edges(readings, INTERVAL))
    one_pass = cpu_seconds(lambda: gaussian_filter1d(filled, edges.trace.sigma))
    print(f"{count:,} readings, {switched:,} operations: {detection * 1e3:.0f} ms; one pass {one_pass * 1e3:.1f} ms")
    return detection, one_pass


def main() -> None:
    (short, one_pass), (long, _) = measure(TWO_YEARS), measure(10 * TWO_YEARS)
    passes, growth = short / one_pass, long / short
    print(f"{passes:.1f} passes (at most {MOST_PASSES}); {growth:.1f} times as long at ten times the length", end=" ")
    print(f"(at most {MOST_GROWTH})")
    sys.exit(passes > MOST_PASSES or growth > MOST_GROWTH)


if __name__ == "__main__":
    main()

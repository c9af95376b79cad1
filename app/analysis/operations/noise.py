"""How much a meter's readings move when nobody touches anything."""

from dataclasses import dataclass

import numpy as np

BANDS = 4  # a fan is quiet when off and noisy when on, so noise is measured in this many bands of level
UNTOUCHED = 0.2  # where the level moves by more than this part of its range, it may be an operation and not noise
MOST_PAIRS = 8000
FEWEST_PAIRS = 20
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Noise:
    """Standard deviations for each band of level."""

    borders: np.ndarray
    jitter: np.ndarray
    """Of the part that is new in every reading, and so averages out."""
    wander: np.ndarray
    """Of the part that each reading hands on to the next, and so adds up."""

    def band(self, levels: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.borders, levels)


def measure_noise(values: np.ndarray, steady: np.ndarray, lag: int) -> Noise:
    """Readings `k` apart differ with variance 2 jitter² + k wander², so two distances give both."""
    count = len(values) - lag
    # Golden-ratio steps cover a long series evenly and, unlike a stride, cannot fall in with a daily rhythm.
    at = np.arange(count) if count <= MOST_PAIRS else (np.arange(MOST_PAIRS) * GOLDEN % 1 * count).astype(int)
    levels = steady[at]
    low, high = _range(levels)
    borders = np.linspace(low, high, BANDS + 1)[1:-1]
    bands = np.searchsorted(borders, levels)

    around = steady.take([at - 1, at + lag + 1], mode="clip")
    untouched = np.abs(around[1] - around[0]) <= (high - low) * UNTOUCHED

    def variances(distance: int) -> np.ndarray:
        moves = np.abs(values[at + distance] - values[at])
        by_band = [moves[untouched & (bands == band)] for band in range(BANDS)]
        return np.array([_variance(own if len(own) >= FEWEST_PAIRS else moves[untouched]) for own in by_band])

    near, far = variances(1), variances(lag)
    wander = np.maximum(far - near, 0) / (lag - 1)
    return Noise(borders, np.sqrt(np.maximum(near - wander, 0) / 2), np.sqrt(wander))


def _range(levels: np.ndarray) -> tuple[float, float]:
    """Wide enough for a position that is seldom used, but not for a logger that was stuck at 9999 for a day."""
    lowest, low, high, highest = np.quantile(levels, [0.001, 0.03, 0.97, 0.999])
    margin = high - low or np.inf
    return max(lowest, low - margin), min(highest, high + margin)


def _variance(moves: np.ndarray) -> float:
    """Without spikes. A median would do for that, but is zero on a meter that counts in coarse pulses."""
    if not len(moves):
        return 0.0
    usual = np.partition(moves, rank := len(moves) * 3 // 4)[rank]
    return float(np.mean(moves[moves <= 3 * usual] ** 2))

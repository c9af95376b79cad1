"""Pete Condon's Random Sort: widen a total by sorting some of each row's draws, so that low meets low.

A row is one term of the total, and a column is a scenario. Arrays of past days have the shape (days, rows, columns).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.analysis.aggregation.curve import scenario_curve
from app.analysis.aggregation.distribution import even_levels

FEWEST_DAYS = 7
MOST_PASSES = 12
STRAIGHT = 0.01
"""The mean gap, as a share of outcomes, below which a curve counts as straight."""

_INFINITY_BITS = np.float32(np.inf).view(np.int32)


@dataclass(frozen=True)
class Fit:
    probabilities: np.ndarray
    """The chance that a cell of each column is included in the sort."""
    bias: float = 0.0
    """How far outcomes lay above the middle scenario. No order of the draws can mend that."""
    passes: int = 0


def random_sort(values: np.ndarray, probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Include each cell with its column's probability, and sort each row's included values among their columns."""
    chances = rng.bit_generator.random_raw(-(-values.size // 4)).view(np.uint16)[: values.size] >> 1
    included = chances.reshape(values.shape) < (probabilities * 2**15).round().astype(np.uint16)
    # With infinity in the other cells, one plain sort of every row brings the included values to its front.
    # It is added, since `np.where` stalls on a mask that the processor cannot predict.
    padded = values + np.multiply(~included, _INFINITY_BITS, dtype=np.int32).view(np.float32)
    padded.sort()
    result = values.copy()
    result.ravel()[np.flatnonzero(included)] = padded[padded < np.inf]
    return result


def fit(past: np.ndarray, outcomes: np.ndarray, rng: np.random.Generator) -> Fit:
    """The probabilities that would have made the PoE curve of these days' totals straight.

    The first pass is the published one: each column's probability is its percentile's gap. Every further pass
    adds the gap that is left, or takes it off where the last went too far.
    """
    count = past.shape[-1]
    probabilities = np.zeros(count)
    known = ~np.isnan(outcomes)
    if known.sum() < FEWEST_DAYS:
        return Fit(probabilities)
    past, outcomes = past[known], outcomes[known]
    totals = past.sum(axis=1)
    # A bias bends the curve too, and would be mistaken for a band that is too narrow.
    bias = float(np.median(outcomes - np.median(totals, axis=1)))
    passes = 0
    while passes < MOST_PASSES:
        gaps = _too_narrow_by(totals, outcomes - bias)
        mended = (probabilities + gaps).clip(0, 1)
        if abs(gaps.mean()) < STRAIGHT or (not passes and gaps.mean() < 0):
            break
        probabilities, passes = mended, passes + 1
        totals = random_sort(past, probabilities, rng).sum(axis=1)
    return Fit(probabilities, bias, passes)


def reconcile(
    values: np.ndarray, outcomes: np.ndarray, parts: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Widen the total of each part in turn, such as every building, then every site, then all.

    A part is a list of rows, and parts may overlap. `outcomes` has a value for each day and row, and is NaN for the
    days to come. Columns are taken in the order of the part's present total, so that sorting within one part
    leaves its ties to the others as they were.
    """
    values = values.copy()
    for rows in parts:
        part = values[:, rows]
        order = np.argsort(part.sum(axis=1, keepdims=True))
        lined_up = np.take_along_axis(part, order, axis=-1)
        probabilities = fit(lined_up, outcomes[:, rows].sum(axis=1), rng).probabilities
        np.put_along_axis(part, order, random_sort(lined_up, probabilities, rng), axis=-1)
        values[:, rows] = part
    return values


def _too_narrow_by(totals: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """How much more often than it should each percentile was passed on its outer side."""
    levels = even_levels(totals.shape[-1])
    outward = (scenario_curve(totals, outcomes) - (1 - levels)) * np.sign(levels - 0.5)
    # Sorting widens both sides alike, so both are evidence for each.
    return (outward + outward[::-1]) / 2

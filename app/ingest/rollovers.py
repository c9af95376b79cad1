"""Which falls of a register are its going round, and what was used across them."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.ingest.zones import DAY, HOUR, MINUTE

DAYS_AT_MOST = 10  # at the rate around midnight, which is a day's lowest, that one day's use may come to
_AROUND = 16
_WIDER = 60
_DECIMAL = [10.0**digits for digits in range(1, 13)]
_BITS = (15, 16, 24, 31, 32)
# Registers are binary or decimal, and are often shown with the point moved.
_AS_SHOWN = np.unique([2.0**bits / 10**places for bits in _BITS for places in range(7)] + _DECIMAL)
_IN_COUNTS = np.unique([2.0**bits for bits in (8, *_BITS)] + _DECIMAL[1:])


def across_wraps(totals: np.ndarray, plausible: np.ndarray) -> np.ndarray:
    """For each step, the use if the register went round in it, or NaN. `plausible` is how much each might hold."""
    amounts, falls = np.full(len(totals) - 1, np.nan), np.flatnonzero(np.diff(totals) < 0)
    before, after, most = totals[falls], totals[falls + 1], plausible[falls]
    # One that has been higher than a round number, as on the day before or after a daily reset, does not wrap at it.
    highest = sliding_window_view(np.pad(totals, _WIDER), 2 * _WIDER + 1)[falls].max(axis=1)
    shown = _across(before, after, highest, most, _AS_SHOWN)

    # Totals that were converted from another unit, or multiplied by a ratio, are round only in the register's counts.
    sizes, low = np.full(len(falls), np.nan), after <= 3 * most
    sizes[low] = [_count_size(totals, fall) for fall in falls[low].tolist()]
    counts = np.stack([before, after, highest]) / sizes
    sizes[np.abs(counts[0] - counts[0].round()) > 0.01] = np.nan
    before, after, highest = counts.round()
    amounts[falls] = sizes * _across(before, after, highest, most / sizes, _IN_COUNTS)
    # One that has just gone round, or is about to, is believed across a busier step too.
    often = sliding_window_view(np.pad(~np.isnan(amounts), _AROUND), 2 * _AROUND + 1)[falls].any(axis=1)
    counted = sizes * _across(before, after, highest, np.where(often, 2, 1) * most / sizes, _IN_COUNTS)
    amounts[falls] = np.where(np.isnan(counted), shown, counted)
    return amounts.round(9)


def daily_restarts(
    times: np.ndarray, totals: np.ndarray, fell: np.ndarray, plausible: np.ndarray, midnights: np.ndarray
) -> np.ndarray:
    """Which falls are a register's starting again from zero each day, however near a round number it had come.

    Such a fall is a day from its neighbour. One that has no neighbour is at midnight, after no more than a day's use.
    """
    restarts = np.zeros(len(totals) - 1, dtype=bool)
    falls = np.flatnonzero(fell & (totals[1:] >= 0))
    starts, ends = times[falls], times[falls + 1]
    gaps, slack = np.diff(ends), np.maximum(ends - starts, MINUTE) / 2
    a_day = np.abs(gaps[:, None] - np.array([DAY - HOUR, DAY, DAY + HOUR])).min(axis=1) <= slack[1:]
    has_neighbour = np.append(a_day, False) | np.append(False, a_day)
    is_near = gaps < DAY + 2 * HOUR
    is_alone = ~(np.append(is_near, False) | np.append(False, is_near))
    at_midnight = np.searchsorted(midnights, starts) < np.searchsorted(midnights, ends, side="right")
    within_a_day = totals[falls] <= DAYS_AT_MOST * plausible[falls] * DAY / (ends - starts)
    if len(falls):
        restarts[falls] = has_neighbour | (is_alone & at_midnight & within_a_day)
    return restarts


def _across(
    before: np.ndarray, after: np.ndarray, highest: np.ndarray, plausible: np.ndarray, wraps: np.ndarray
) -> np.ndarray:
    wrap = wraps[np.searchsorted(wraps, highest, side="right").clip(max=len(wraps) - 1)]
    signed = after < -wrap / 2
    around = (wrap * (1 + signed) + (after - before)).round(9)
    # A daily reset may happen to come near a round number too; the further off, the more ordinary the step must be.
    ordinary = np.where(around <= 0.02 * wrap, ~(around > 3 * plausible), around <= 1.2 * plausible)
    # A count of 8 or 16 bits may go round every few readings.
    most = np.where(np.isin(wrap, (2**8, 2**16)), 0.45, 0.25) * wrap
    return np.where(ordinary & (around > 0) & (around <= most) & (signed | (after >= 0)), around, np.nan)


def _count_size(totals: np.ndarray, fall: int) -> float:
    """The largest amount of which the rises around a fall, and the total after it, are whole multiples; or NaN."""
    nearby = totals[max(0, fall - _AROUND) : fall + _AROUND]
    noise, steps = 1e-15 * np.abs(nearby).max(), np.diff(nearby)
    # The small total comes last, since it is the most exact.
    landed = abs(totals[fall + 1 : fall + 3].max()) or abs(totals[fall])
    numbers: list[float] = [*np.unique(steps[steps > noise]).tolist(), float(landed)]
    size = numbers[0]
    for number in numbers[1:]:
        # Euclid's algorithm, in which the error of floating point grows with every multiple that is taken away.
        larger, divisor = number, size
        while (rest := abs(math.remainder(larger, divisor))) > noise * (1 + number / divisor):
            larger, divisor = divisor, rest
        size = number / max(1, round(number / divisor))
    return size if size > 1000 * noise else np.nan

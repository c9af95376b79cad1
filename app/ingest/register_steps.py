"""How large a register's steps can be, and which of its falls are energy that really flowed the other way."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.core.flags import runs_of
from app.ingest.zones import DAY

AROUND = 16
_FALLS_IN_A_ROW = 4
_LARGEST_FALL = 10  # times the busiest steps nearby; panels can give several times what a closed school takes
_BESIDE = 3


def runs_backwards(times: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The steps in which the register really ran backwards, under solar export or with a clamp turned round.

    Such a fall is of the size of other steps, which that of a reset, a rollover or a swap is not. And the register
    goes on from there, where after a glitch it leaps back onto its track.
    """
    steps = np.diff(totals)
    backwards, moves = np.zeros(len(steps), dtype=bool), np.flatnonzero(steps)
    if not (steps < 0).any():
        return backwards
    sizes = np.abs(steps)
    # Several rollovers or failed polls close together must not vouch for each other.
    keeps_most = sizes < np.maximum(np.abs(totals[1:]), np.abs(totals[:-1])) / 2
    plausible = plausible_steps(sizes * keeps_most, np.diff(times), AROUND)
    is_small = (steps < 0) & (sizes <= _LARGEST_FALL * plausible)
    # One that is steeper than any other step, and is undone in one step too, is a glitch wherever it comes.
    for at in np.flatnonzero(is_small & (sizes > 1.5 * plausible)).tolist():
        is_small[at] = not _leap_back(totals, at, at + 1)[0]
    for first, stop in zip(*runs_of(is_small[moves]), strict=True):
        falls = moves[first:stop]
        leap, usual = _leap_back(totals, falls[0], falls[-1] + 1)
        depth = sizes[falls].sum()
        may_be_a_glitch = stop == len(moves) or leap >= usual + depth / 2 or depth < usual / 10
        backwards[falls] = len(falls) >= _FALLS_IN_A_ROW or (keeps_most[falls].all() and not may_be_a_glitch)
    # Where it is seen to run both ways, a cloud makes steps like a glitch's, and the total may pass through zero.
    when = times[1:][backwards]
    nearby = when.searchsorted(times[1:] + DAY, side="right") - when.searchsorted(times[1:] - DAY)
    return backwards | (is_small & (nearby >= _BESIDE))


def _leap_back(totals: np.ndarray, top: int, bottom: int) -> tuple[float, float]:
    """The step that undoes the fall between these totals, or 0, and the usual size of the steps beside both.

    It comes after the fall if that begins a dip, and before it if that ends a peak.
    """
    start = max(0, top - AROUND)
    track, top, bottom = totals[start : bottom + AROUND + 1], top - start, bottom - start
    steps, depth = np.diff(track), track[top] - track[bottom]
    # Only the steps that lie between the fall's two levels can be the way back.
    first = max(np.flatnonzero(track[:top] <= track[bottom]), default=0)
    stop = bottom + min(np.flatnonzero(track[bottom:] >= track[top]), default=len(track))
    leap = first + int(steps[first:stop].argmax())
    low, high = min(leap, top), max(leap + 1, bottom)
    beside = np.abs([*steps[max(0, low - _BESIDE) : low], *steps[high : high + _BESIDE]] or [0])
    return steps[leap] if steps[leap] >= 0.8 * depth else 0, float(np.median(beside))


def plausible_steps(steps: np.ndarray, lengths: np.ndarray, around: int) -> np.ndarray:
    """How much each step might hold, to judge by the busiest others `around` it.

    Both steps and rates count, since a gap makes a large step and a hasty second poll a high rate.
    """
    return np.fmax(_busy(steps, around), _busy(steps / lengths, around) * lengths)


def _busy(steps: np.ndarray, around: int) -> np.ndarray:
    """The second largest of the other rises around each step, or the only one, or NaN."""
    windows = sliding_window_view(np.pad(steps.clip(0), around), 2 * around + 1)
    busy = np.empty(len(steps))
    for start in range(0, len(steps), 50_000):
        part = windows[start : start + 50_000]
        others = np.concatenate([part[:, :around], part[:, around + 1 :]], axis=1)
        others.sort(axis=1)
        second, first = others[:, -2:].T
        busy[start : start + 50_000] = np.where(second > 0, second, np.where(first > 0, first, np.nan))
    return busy

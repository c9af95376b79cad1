"""Whether an amount beside a gap holds the gap's use too.

A logger that saves up during an outage sends one such lump, and one that has slowed down sends nothing else. Lost
packets leave the same gaps, so the amount's size decides, beside those whose length is in no doubt.
"""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from app.core.flags import runs_of
from app.core.grid import Grid, Stamp, instant_at, microseconds
from app.ingest.cadence import ALIKE, cadence
from app.ingest.stretches import Stretches, readings
from app.ingest.zones import DAY

LONGEST_SPREAD = 62 * DAY
READINGS_BEFORE, _BESIDE = 48, 3
"""How many readings show the meter's range of use, and how many on each side its use at the time."""
STANDS_OUT = 1.5
"""Times the largest reading beside it. After a gap of one interval, a lump is about twice as large."""
_OWN_STEPS = 4
"""A meter whose readings before took more steps as steep, like a boiler's, needs no gap to explain another."""
_MISSED_BY_NO_CHANCE = 3
"""Gaps of one length in a row are a pace once they leave out so many intervals."""
_OVERDUE = 3
"""Intervals after its start. Many loggers take one more than the reading's own."""
LONG_RUN = 12
"""So many samples at a slower pace are seldom chance, and are worth reading further back for."""
_COMPARED, _BACK = 128, (64, 2_100)
"""How many of a run's first amounts are compared, and with how many before a short and a long one."""


def spread_lumps(amounts: Stretches, stamp: Stamp) -> Stretches:
    """Lengthens each stretch whose amount holds the use of a gap beside it, and makes it an estimate."""
    starts, ends, values, estimated = amounts
    if not _gaps(starts, ends).any():
        return amounts
    sizes, paces = np.abs(values) / (ends - starts), slower_paces(amounts, stamp)
    is_sure = ~_may_be_longer(starts, ends, stamp)
    sure = np.flatnonzero(is_sure)
    in_a_run = paces > 0
    for first, stop in zip(*runs_of(in_a_run), strict=True):
        run, back = np.arange(first, min(stop, first + _COMPARED)), _BACK[int(stop - first >= LONG_RUN)]
        others = sure[slice(*sure.searchsorted([first - back, first]))]
        if not len(others):
            others = sure[slice(*sure.searchsorted([stop, stop + READINGS_BEFORE]))]
        times_longer = np.median(paces[run] / (ends - starts)[run])
        # Growing by less than the square root would be nearer to no growth; a pace is evidence too.
        if _growth(starts[run], sizes[run], starts[others], sizes[others]) < min(times_longer**0.4, STANDS_OUT):
            paces[first:stop] = 0
    new_starts = np.where((paces > 0) & (stamp == "end"), ends - paces, starts)
    new_ends = np.where((paces > 0) & (stamp == "start"), starts + paces, ends)
    _spread_single_lumps(
        Stretches(new_starts, new_ends, values, estimated), is_sure | in_a_run, in_a_run & (paces == 0), stamp
    )
    return Stretches(new_starts, new_ends, values, estimated | (new_ends - new_starts > ends - starts))


def intervals_overdue(start: int, now: datetime, grid: Grid) -> int:
    """How many intervals a sum that begins at this microsecond could hold by now; 0 if it is on time, or history."""
    age = now - instant_at(start)
    return age // grid.interval if _OVERDUE * grid.interval <= age < timedelta(days=1) + grid.interval else 0


def spread_overdue(found: pd.DataFrame, now: datetime, grid: Grid) -> pd.DataFrame:
    """Spreads the newest reading up to now, if it came as late as a sum for that time would and is about as large.

    Where stamps are starts, the gap that gives away a slower logger's first sum shows only with its second.
    """
    if found.empty or found["estimated"].iloc[-1]:
        return found
    values, count = found["value"].to_numpy(), intervals_overdue(microseconds(found.index[-1:])[0], now, grid)
    before = values[-READINGS_BEFORE - 1 : -1]
    # No gap has been seen yet, so the size must be nearer to a sum's than to a reading's.
    if not (count and _is_lump(values[-1], count, before, before[:0])) or abs(values[-1] / count**0.6) < abs(
        before[-1]
    ):
        return found
    starts = microseconds(grid.between(found.index[-1], now)[:count])
    shares = readings(starts, np.full(len(starts), values[-1] / len(starts)), np.ones(len(starts)))
    return pd.concat([found.iloc[:-1], shares])


def slower_paces(amounts: Stretches, stamp: Stamp, fewest_gaps: int = 2) -> np.ndarray:
    """For each stretch, how long it lasts if it is one of a run that keeps a slower pace; or else 0."""
    times, lengths = amounts.ends if stamp == "end" else amounts.starts, amounts.ends - amounts.starts
    paces, gaps = np.zeros(len(times), "int64"), _gaps(amounts.starts, amounts.ends)
    firsts, lasts = runs_of(gaps)
    long_enough = lasts - firsts >= fewest_gaps
    for first, last in zip(firsts[long_enough], lasts[long_enough], strict=True):
        run = slice(first, last + 1)
        spacings = np.diff(times[run])
        begins, stops = runs_of(np.abs(np.diff(spacings)) <= ALIKE * spacings[1:])
        in_a_row = stops - begins + 1
        missed = in_a_row * (spacings[begins] / lengths[first] - 1).round()
        if not ((in_a_row >= fewest_gaps) & (missed >= _MISSED_BY_NO_CHANCE)).any():
            continue
        usual = cadence(times[run])[0]
        room = np.append(spacings[0], spacings) if stamp == "end" else np.append(spacings, spacings[-1])
        paces[run] = np.where(room > 1.5 * usual, usual, room)
        # A sample that has a neighbour on one side is of the run only if its gap is on the other, and of that pace.
        if first > 0 and (stamp == "end" or room[0] > paces[first]):
            paces[first] = 0
        if last < len(gaps) and (stamp == "start" or room[-1] > paces[last]):
            paces[last] = 0
    return paces


def _gaps(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether a gap lies between each stretch and the next."""
    return starts[1:] > ends[:-1]


def _may_be_longer(starts: np.ndarray, ends: np.ndarray, stamp: Stamp) -> np.ndarray:
    """Which stretches have a gap on the side that their stamp leaves open. The outermost is like its neighbour."""
    return np.pad(_gaps(starts, ends), (1, 0) if stamp == "end" else (0, 1), mode="edge")


def _growth(times: np.ndarray, sizes: np.ndarray, other_times: np.ndarray, other_sizes: np.ndarray) -> float:
    """How many times larger the sizes are than the others; infinite where nothing shows it.

    That is the median of three views: the step between the two, and the usual and the largest size beside those at
    the same time of the week, or else of the day. A holiday, a cold day or the start of lessons misleads only some.
    """
    if len(other_sizes) < _BESIDE:
        return np.inf
    if not other_sizes.any():
        return np.inf if sizes.any() else 1
    alike = np.zeros(len(times))
    for period in (DAY, 7 * DAY):
        by_phase = dict(zip((other_times % period).tolist(), other_sizes.tolist(), strict=True))
        alike = np.array(list(map(by_phase.get, (times % period).tolist(), alike)))
    step = (sizes[0], other_sizes[-1]) if other_times[0] < times[0] else (sizes[-1], other_sizes[0])
    views = [ours / theirs for ours, theirs in (step, (sizes.max(), alike.max())) if ours and theirs]
    if (both := (sizes > 0) & (alike > 0)).any():
        views.append(np.median(sizes[both] / alike[both]))
    beyond_all = sizes.max() / other_sizes.max()
    return float(max(np.median(views), beyond_all) if views else np.inf if beyond_all else 1)


def _spread_single_lumps(amounts: Stretches, is_settled: np.ndarray, is_single: np.ndarray, stamp: Stamp) -> None:
    """Moves, in place and oldest first, the edge of each lump across its gap. `is_single` marks known readings."""
    starts, ends, values, _ = amounts
    gaps, rates = _gaps(starts, ends), values / (ends - starts)
    beside_a_gap = np.append(False, gaps) | (np.append(gaps, False) & (stamp == "start"))
    for at in np.flatnonzero((beside_a_gap & ~is_single)[_BESIDE:]) + _BESIDE:
        # Whatever its stamps mean, a logger that saved up reports afterwards.
        spans = [(ends[at - 1], ends[at])]
        if stamp == "start":
            like_the_last = starts[at] + ends[at - 1] - starts[at - 1]
            spans.insert(0, (starts[at], starts[at + 1] if at < len(gaps) else like_the_last))
        earlier, later = slice(max(0, at - READINGS_BEFORE), at), slice(at + 1, at + 1 + _BESIDE)
        before, after = rates[earlier][is_settled[earlier]], rates[later][is_settled[later]]
        for start, end in spans:
            times_longer = (end - start) / (ends[at] - starts[at])
            if (
                times_longer > 1.5
                and end - start <= LONGEST_SPREAD
                and _is_lump(rates[at], times_longer, before, after)
            ):
                starts[at], ends[at], rates[at] = start, end, rates[at] / times_longer
                break
        is_settled[at] = True


def _is_lump(rate: float, times_longer: float, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the rate stands out as the meter's own steps do not, and would fit in if it were spread."""
    size, sizes = abs(rate), np.abs(before)
    if len(before) < _BESIDE or size <= STANDS_OUT * np.abs([*before[-_BESIDE:], *after]).max():
        return False
    # The longer the gap, the more of the day it may have seen.
    near, leeway = np.abs([*before[-max(_BESIDE, round(2 * times_longer)) :], *after]), min(times_longer**0.6, 3)
    if not max(near.min(), near.mean() / 2) / leeway <= size / times_longer <= leeway * near.max():
        return False
    as_steep = (sizes[1:] > 0) & (sizes[1:] * sizes[-_BESIDE:].max() >= size * sizes[:-1])
    return bool(size > STANDS_OUT * sizes.max() or as_steep.sum() <= _OWN_STEPS)

"""From samples, taken whenever their source took them, to one reading an interval.

Every decision looks only at nearby samples: no further than `reach` and then `NEIGHBOURS` samples more. So when
samples arrive, deriving their surroundings again gives what deriving everything at once would. The exceptions are
a counter's lapse, which is seen from both its ends, and energy at a slower pace, which is judged where that began.
Those are `counters.LONGEST_LAPSE` samples apart at most.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from app.core.flags import runs_of
from app.core.grid import DAY, Grid, Kind, Stamp, from_microseconds, microseconds
from app.ingest import counters
from app.ingest.cadence import AROUND, cadence
from app.ingest.lumps import LONG_RUN, slower_paces, spread_lumps
from app.ingest.stretches import Stretches, readings, share_out
from app.ingest.zones import MICROSECOND

NEIGHBOURS = 64
SAMPLES_AT_ONCE = 300_000  # to bound the memory that a long history takes
LONGEST_HOLD = timedelta(days=4)  # a load that is logged on change may rest through a long weekend
# A register's total that is given twice, this many microseconds apart, is the first of another device. Being a sample,
# the mark is stored, imported again and undone like any other.
SWAP_MARK = 1
# The share of nearby spacings that must be alike. Amounts are hardly ever logged on change, so less will do for them.
_KEEPS_A_BEAT = {"power": 0.7, "counter": 0.7, "energy": 0.4}


def reach(grid: Grid, kind: Kind) -> timedelta:
    """How far from a sample, besides its `NEIGHBOURS` on each side, readings can depend on it."""
    return max(2 * grid.interval, counters.LONGEST_GLITCH if kind == "counter" else timedelta(0))


def on_grid(times: pd.DatetimeIndex, grid: Grid) -> np.ndarray:
    return microseconds(grid.floor(times)) == microseconds(times)


def too_far_apart(times: np.ndarray, grid: Grid) -> np.ndarray:
    """Which gaps between these microseconds leave out an interval."""
    return np.diff(times) > 1.5 * (grid.interval // MICROSECOND)


def one_interval_each(times: np.ndarray, values: np.ndarray, grid: Grid) -> Stretches:
    """The values as stretches that last for the intervals which hold these microseconds."""
    return Stretches(*grid.enclosing(times), values, np.zeros(len(times), dtype=bool))


def has_slower_pace(times: np.ndarray, grid: Grid, stamp: Stamp) -> bool:
    """Whether a long run of the samples at these microseconds comes steadily, and further apart than the interval."""
    firsts, stops = runs_of(slower_paces(one_interval_each(times, times, grid), stamp) > 0)
    return bool((stops - firsts >= LONG_RUN).any())


def onto_grid(
    samples: pd.Series, grid: Grid, kind: Kind, stamp: Stamp, estimated: np.ndarray | None = None
) -> pd.DataFrame:
    """Columns `value` and `estimated`, by interval start. `samples` are ascending and unique, by UTC time.

    `estimated` marks the samples that their source itself calls estimates.
    """
    times, values = microseconds(samples.index), samples.to_numpy(dtype=float)
    guessed = np.zeros(len(times), dtype=bool) if estimated is None else np.asarray(estimated, dtype=bool)
    finite = np.isfinite(values)
    times, values, guessed = times[finite], values[finite], guessed[finite]
    if kind != "counter" and on_grid(from_microseconds(times), grid).all():
        starts = _floor(times - 1, grid) if stamp == "end" else times
        if kind == "energy":
            amounts = spread_lumps(one_interval_each(starts, values, grid), stamp)
            if amounts.estimated.any():
                return share_out(amounts._replace(estimated=amounts.estimated | guessed), grid, amounts=True)
        return readings(starts, values, guessed)
    if len(times) < 2:
        return readings(times[:0], values[:0], guessed[:0])
    margin, parts = 2 * reach(grid, kind) // MICROSECOND, []
    more = 3 * NEIGHBOURS + (0 if kind == "power" else counters.LONGEST_LAPSE)
    for start in range(0, len(times), SAMPLES_AT_ONCE):
        stop = start + SAMPLES_AT_ONCE
        low, high = np.searchsorted(times, [times[start] - margin, times[min(stop, len(times) - 1)] + margin])
        around = slice(max(0, low - more), high + more)
        found = _derive(times[around], values[around], guessed[around], grid, kind, stamp)
        starts = microseconds(found.index)
        first = np.searchsorted(starts, times[start]) if start else None
        parts.append(found.iloc[first : np.searchsorted(starts, times[stop]) if stop < len(times) else None])
    return pd.concat(parts)


def _derive(
    times: np.ndarray, values: np.ndarray, guessed: np.ndarray, grid: Grid, kind: Kind, stamp: Stamp
) -> pd.DataFrame:
    marks = np.append((np.diff(times) == SWAP_MARK) & (np.diff(values) == 0), False) & (kind == "counter")
    devices = marks.cumsum()[~marks]
    times, values, guessed = _without_jitter(times[~marks], grid, kind), values[~marks], guessed[~marks]
    last_of_its_time = np.append(np.diff(times) > 0, True)
    times, values, guessed = times[last_of_its_time], values[last_of_its_time], guessed[last_of_its_time]
    if kind == "counter":
        swaps = np.flatnonzero(np.diff(devices[last_of_its_time])) + 1
        each = zip(*(np.split(column, swaps) for column in (times, values, guessed)), strict=True)
        falls = times[1:][np.diff(values) < 0]
        midnights = np.unique(_floor(falls, Grid(grid.timezone, DAY)))
        step = grid.interval // MICROSECOND
        used = [counters.use(when, totals, unsure, step, midnights) for when, totals, unsure in each]
        return share_out(Stretches(*map(np.concatenate, zip(*used, strict=True))), grid, amounts=True)
    found = _stretches(times, values, guessed, grid, kind, stamp)
    if kind == "energy":
        found = spread_lumps(found.only(found.ends > found.starts), stamp)
    return share_out(found, grid, amounts=kind == "energy")


def _floor(times: np.ndarray, grid: Grid) -> np.ndarray:
    return microseconds(grid.floor(from_microseconds(times)))


def _ceiling(times: np.ndarray, grid: Grid) -> np.ndarray:
    """The first edge after each time."""
    return microseconds(grid.ends(from_microseconds(times)))


def _without_jitter(times: np.ndarray, grid: Grid, kind: Kind) -> np.ndarray:
    """A logger that keeps a beat, and stamps 09:00:03, means 09:00."""
    usual, share = cadence(times)
    before, after = _floor(times, grid), _ceiling(times, grid)
    nearest = np.where(times - before <= after - times, before, after)
    slack = np.minimum(usual, after - before) // 10
    slack = np.where(share >= _KEEPS_A_BEAT[kind], slack, np.minimum(slack, 500_000))
    return np.maximum.accumulate(np.where(np.abs(times - nearest) <= slack, nearest, times))


def _stretches(
    times: np.ndarray, values: np.ndarray, guessed: np.ndarray, grid: Grid, kind: Kind, stamp: Stamp
) -> Stretches:
    """What each gap between samples was like, with one gap before the first sample and one after the last.

    Where samples keep a beat, a longer gap is an outage. Where they keep none, power is being logged on change and
    holds, and an amount is that of the whole gap.
    """
    usual, share = cadence(times)
    aligned = _floor(times, grid) == times
    nearby = np.ones(2 * AROUND + 1)
    aligned_nearby = np.convolve(aligned, nearby)[AROUND:-AROUND]
    gridded = aligned_nearby >= 0.75 * np.convolve(np.ones(len(times)), nearby)[AROUND:-AROUND]
    to_edge = times - _floor(times - 1, grid) if stamp == "end" else _ceiling(times, grid) - times
    beat = np.where(gridded, to_edge, usual)
    periodic = gridded | (share >= _KEEPS_A_BEAT[kind])

    left = np.arange(-1, len(times)).clip(0)
    right = np.arange(len(times) + 1).clip(max=len(times) - 1)
    judge = right if stamp == "end" else left
    gaps, beat, periodic = times[right] - times[left], beat[judge], periodic[judge]
    backwards = (stamp == "end") & (periodic | (kind == "energy"))
    lengths = np.where(
        periodic,
        np.where(gaps > 1.5 * beat, beat, gaps),
        np.where(gaps > max(LONGEST_HOLD, 2 * grid.interval) // MICROSECOND, 0, gaps),
    )
    outer = 0 if stamp == "end" else -1
    lengths[outer] = beat[outer] if periodic[outer] else 0
    if stamp == "start" and gridded[-1] and not aligned[-2:].all():
        lengths[-1] = min(lengths[-1], gaps[-2])  # the logger may have gone finer

    owner = np.where(backwards, right, left)
    starts = np.where(backwards, times[right] - lengths, times[left])
    coarse = (lengths > 1.5 * (grid.interval // MICROSECOND)) & ~gridded[judge] & (periodic | (kind == "energy"))
    return Stretches(starts, starts + lengths, values[owner], guessed[owner] | coarse)

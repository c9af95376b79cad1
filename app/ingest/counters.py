"""From a register's running totals to what was used between them."""

from datetime import timedelta

import numpy as np

from app.core.flags import runs_of
from app.ingest.register_steps import AROUND, plausible_steps, runs_backwards
from app.ingest.rollovers import across_wraps, daily_restarts
from app.ingest.stretches import Stretches
from app.ingest.zones import MICROSECOND

LONGEST_GLITCH = timedelta(days=1)
LONGEST_GAP = timedelta(days=400)
LONGEST_LAPSE = 20_000  # totals, for which a register may stand still or off its track and yet lose nothing
IMPLAUSIBLE = 100  # times the busiest steps nearby; a real load can be tens of times its surroundings
_WIDER = 60
_BRIEF = 3


def use(times: np.ndarray, totals: np.ndarray, guessed: np.ndarray, interval: int, midnights: np.ndarray) -> Stretches:
    """The amount between each two believable totals; NaN where it cannot be known. Times are in microseconds."""
    if len(times) < 2:
        return Stretches(times[:0], times[:0], totals[:0], guessed[:0])
    # What runs backwards is checked as if it ran forwards.
    turned = totals + 2 * np.append(0, np.cumsum(np.where(runs_backwards(times, totals), -np.diff(totals), 0)))
    for believable in (_not_glitches, _not_lapses, _not_stale):
        kept = believable(times, turned)
        times, totals, guessed, turned = times[kept], totals[kept], guessed[kept], turned[kept]
    if len(times) < 2:
        return Stretches(times[:0], times[:0], totals[:0], guessed[:0])
    steps, lengths = np.diff(turned).round(9), np.diff(times)
    plausible = plausible_steps(steps, lengths, AROUND)
    estimated = guessed[:-1] | guessed[1:] | ((lengths > 1.5 * interval) & (steps != 0))
    fell, swapped, around = steps < 0, _leaps(totals, steps, lengths, plausible), across_wraps(totals, plausible)
    wrapped = fell & ~np.isnan(around) & ~daily_restarts(times, totals, fell, plausible, midnights)
    # After a reset the register shows the use since; what came just before it is lost.
    reset = fell & ~wrapped & (totals[1:] > 0) & (totals[1:] <= 1.5 * plausible)

    amounts = np.select([wrapped, reset, fell | swapped], [around, totals[1:], np.nan], np.diff(totals).round(9))
    if swapped.any() and (amounts < 0).any():  # a register that runs backwards also goes round that way
        amounts[swapped] = -across_wraps(totals[::-1], plausible[::-1])[::-1][swapped]
    amounts[lengths > LONGEST_GAP // MICROSECOND] = np.nan
    amounts[_unsettled_from(times, totals, steps) :] = np.nan
    return Stretches(times[:-1], times[1:], amounts, estimated | reset)


def _leaps(totals: np.ndarray, steps: np.ndarray, lengths: np.ndarray, plausible: np.ndarray) -> np.ndarray:
    """The steps up that are another meter's total, and not use."""
    leaps = steps > IMPLAUSIBLE * plausible
    # A swap is one step. A burst pipe runs on into the next, or began in the one before.
    high = np.pad(np.where(steps > 10 * plausible, steps, 0), 1)
    leaps &= np.maximum(high[:-2], high[2:]) < steps / IMPLAUSIBLE
    # One that hardly moves the register must be far larger still, and not only beside a quiet night.
    for at in np.flatnonzero(leaps & (steps <= 0.01 * np.abs(totals[:-1]))).tolist():
        wider = slice(max(0, at - _WIDER), at + _WIDER + 1)
        leaps[at] = (
            steps[at] > 10 * IMPLAUSIBLE * plausible_steps(steps[wider], lengths[wider], _WIDER)[at - wider.start]
        )
    return leaps


def _not_glitches(times: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Leaves out dips and peaks after which the register is back on its track."""
    kept = np.ones(len(totals), dtype=bool)
    horizon = LONGEST_GLITCH // MICROSECOND
    for top in np.flatnonzero(np.diff(totals) < 0).tolist():
        if not (kept[top] and kept[top + 1]):
            continue
        first = max(0, min(top - _BRIEF, int(np.searchsorted(times, times[top] - horizon))))
        stop = max(top + _BRIEF + 2, int(np.searchsorted(times, times[top] + horizon, side="right")))
        earlier = first + np.flatnonzero(kept[first : top + 1])
        nearby = np.diff(totals[max(0, top - AROUND) : top + AROUND])
        rises = np.sort(nearby[nearby > 0])
        usual = rises[(len(rises) - 1) // 2] if len(rises) else 0.0
        dip = _excursion(totals[top:stop], usual)
        # A peak is a dip seen backwards and upside down. A fall to nothing is never the way back from one.
        peak = _excursion(-np.append(totals[earlier], totals[top + 1])[::-1], usual) if totals[top + 1] > 0 else 0
        if peak and (not dip or peak < dip or (peak == dip and _rose_more(totals, earlier[-peak - 1], top, dip))):
            kept[earlier[-peak:]] = False
        elif dip:
            kept[top + 1 : top + 1 + dip] = False
    return kept


def _excursion(track: np.ndarray, usual: float) -> int:
    """For how many samples `track` stays below its first value by a glitch; 0 if it is no glitch.

    A register that is reset daily also regains its old value, but by climbing, not in one leap.
    """
    back = int(np.argmax(track[1:] >= track[0]))
    if not back:
        return 0
    depth = track[0] - track[1 : back + 1].min()
    leaps_back = np.diff(track[1 : back + 2]).max() >= 0.8 * depth
    shallow = depth < 0.05 * abs(track[0])
    if back <= _BRIEF:
        return back if leaps_back or shallow else 0
    return back if leaps_back and (shallow or depth > 10 * usual) else 0


def _rose_more(totals: np.ndarray, before: int, top: int, length: int) -> bool:
    """Whether the way up to `top` was steeper than the way back from the fall after it."""
    return totals[top] - totals[before] > totals[top + length + 1] - totals[top + 1]


def _not_lapses(times: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Leaves out dips and peaks of more than a day, in which the register missed the use that its return shows."""
    return ~(_in_long_dips(times, totals) | _in_long_dips(-times[::-1], -totals[::-1])[::-1])


def _in_long_dips(times: np.ndarray, totals: np.ndarray) -> np.ndarray:
    inside, steps = np.zeros(len(totals), dtype=bool), np.diff(totals)
    rates, day = steps / np.diff(times), LONGEST_GLITCH // MICROSECOND
    for top in np.flatnonzero((steps < 0) & (totals[:-1] != 0)).tolist():
        back = top + 1 + int(np.argmax(totals[top + 1 : top + LONGEST_LAPSE] >= totals[top]))
        if inside[top] or back == top + 1 or times[back] - times[top] <= day:
            continue
        first, stop = np.searchsorted(times, [times[top] - day, times[back] + day])
        nearby = np.append(rates[max(0, min(first, top - _BRIEF)) : top], rates[back : max(stop, back + _BRIEF)])
        busy = np.quantile(nearby[nearby > 0], 0.9) if (nearby > 0).any() else 0
        across = totals[back] - totals[top]
        # After a reset it would climb back, and after a swap it would land anywhere.
        leaps_back = rates[back - 1] > 5 * busy
        on_track = across <= max(10 * busy * (times[back] - times[top]), 0.01 * abs(totals[top]))
        if leaps_back and on_track and steps[top + 1 : back - 1].clip(0).sum() <= across / 2:
            inside[top + 1 : back] = True
    return inside


def may_end_a_lapse(times: np.ndarray, totals: np.ndarray, since: int) -> bool:
    """Whether a step after `since` dwarfs all before it, so that totals older than these may explain it."""
    kept = _not_glitches(times, totals)
    steps = np.abs(np.diff(totals[kept]))
    return bool(((steps > 2 * (steps.cumsum() - steps)) & (times[kept][1:] >= since)).any())


def _not_stale(times: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Leaves out the repeats of a gateway that had lost its meter: a standstill, and then all its use at once."""
    kept = np.ones(len(totals), dtype=bool)
    steps, lengths = np.diff(totals), np.diff(times)
    begins, leaps = runs_of(steps == 0)
    possible = (leaps - begins >= 2) & (begins >= _BRIEF) & (leaps < len(steps))
    begins, leaps = begins[possible], leaps[possible]
    rates = steps / lengths
    before = rates[begins[:, None] - np.arange(1, _BRIEF + 1)]
    after = rates[(leaps + 1).clip(max=len(steps) - 1)] * (leaps + 1 < len(steps))
    standstill = times[leaps + 1] - times[begins]
    spread = steps[leaps] / standstill
    stale = (
        (before.min(axis=1) > 0)
        & (rates[leaps] > 2 * np.maximum(before.max(axis=1), after))
        & (spread > before.min(axis=1) / 2)
        & (spread < 3 * np.maximum(before.max(axis=1), after))
        & (leaps - begins < LONGEST_LAPSE)
    )
    for begin, leap in zip(begins[stale], leaps[stale], strict=True):
        kept[begin + 1 : leap + 1] = False
    return kept


def _unsettled_from(times: np.ndarray, totals: np.ndarray, steps: np.ndarray) -> int:
    """The first of the newest steps that only a later total can explain."""
    moves = np.flatnonzero(steps)
    if not len(moves):
        return len(steps)
    last = int(moves[-1])
    if steps[last] < 0 and last + 1 < len(steps) and times[-1] - times[last] <= LONGEST_GLITCH // MICROSECOND:
        return last + 1  # fell and has stood since: idle after a reset, or still in a dip
    if last == len(steps) - 1 and last >= AROUND and not totals[-AROUND - 1 : -1].any():
        return last  # left zero after a long time: first use, or back from a long dip
    return len(steps)

"""Makes a channel of one series' rows: which values are kept, and why the others are not."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from app.ingest.error_codes import error_codes
from app.ingest.exports import quality
from app.ingest.exports.channel import Channel, beat_of
from app.ingest.exports.options import ReadOptions
from app.ingest.exports.parsing.zoning import ask_about_summer_time
from app.ingest.questions import Unsettled, ask
from app.ingest.zones import DAY, HOUR, MINUTE, NEVER, NO_OFFSET, clock_changes, to_utc, wall_clock_at

FEW_CORRECTIONS = 3  # later rows that nothing explains, and that any file may have
CORRECTED_SHARE = 0.1  # of its times may have more, unless they follow each other for longer than an hour's quarters
LONGEST_CORRECTION = 4
ROWS_FOR_A_STEP = 5_000


@dataclass
class SeriesRows:
    """Arrays with an entry for each row, in the file's order."""

    lines: np.ndarray
    wall: np.ndarray
    offsets: np.ndarray
    values: np.ndarray
    states: np.ndarray
    units: np.ndarray
    lengths: np.ndarray | None = None
    spans: np.ndarray | None = None
    revisions: np.ndarray | None = None
    serials: np.ndarray | None = None
    factors: np.ndarray | None = None
    factor_applies: bool = False  # without asking

    def only(self, which: np.ndarray | slice) -> "SeriesRows":
        return replace(self, **{name: a[which] for name, a in vars(self).items() if np.ndim(a)})


def sift(rows: SeriesRows, timezone: str | None, options: ReadOptions) -> Channel:
    """The channel is yet to be given its name and unit."""
    crossing = None if rows.lengths is None else (rows.lengths <= 0) & (rows.lengths != NEVER)
    times = to_utc(rows.wall, rows.offsets, timezone, rows.values, crossing)
    channel = Channel("", "", [], times, rows.values, rows.states == quality.ESTIMATE, rows.lines)
    totals = (rows.states == quality.SUMMARY) | _span_others(rows, times)
    timed = (times != NEVER) & ~totals
    channel.end_evidence = _end_evidence(rows, times, timed, timezone)
    if timezone and not options.timezone:
        channel.unsettled = _use_in_the_skipped_hour(rows, times == NEVER, timezone)
    usable = np.ones(len(times), dtype=bool)
    for reason, which in (
        ("a time that the clocks skipped", times == NEVER),
        ("a total", totals),
        ("not a number", rows.states == quality.NOT_A_NUMBER),
        ("empty", np.isnan(rows.values)),
        ("marked as faulty", rows.states == quality.FAULTY),
        ("an error code", error_codes(rows.values)),
    ):
        channel.skipped.add(reason, rows.lines[which & usable])
        usable &= ~which
    blank = np.isnan(rows.values) & (rows.states != quality.NOT_A_NUMBER)  # in a log of changes: no change
    channel.outages = times[timed & ~usable & ~blank]
    rows = replace(rows, wall=times).only(slice(None) if usable.all() else usable)
    if rows.factors is not None:
        _apply_factors(rows, channel, options.apply_factor)
    if not (rows.wall[1:] > rows.wall[:-1]).all():
        rows = _one_for_each_time(rows, channel, options.repeats)
    channel.times, channel.values, channel.lines, channel.serials = rows.wall, rows.values, rows.lines, rows.serials
    channel.estimated = rows.states == quality.ESTIMATE
    if rows.lengths is not None and len(rows.lengths):
        # Around a clock change the wall clock misleads; no row outlasts the start of the next.
        gaps = np.append(np.diff(rows.wall), max(rows.lengths[-1], 0))
        stated = np.where(rows.lengths > 0, rows.lengths, max(int(np.median(rows.lengths)), 0))
        channel.lengths = np.minimum(stated, gaps)
    return channel


def _use_in_the_skipped_hour(rows: SeriesRows, skipped: np.ndarray, timezone: str) -> Unsettled | None:
    """Padding is empty, zero or a copy. A value of its own comes from a clock that never went forward."""
    for at in np.flatnonzero(skipped & (rows.states == quality.SOUND) & (np.abs(rows.values) > 0))[:100]:
        beside = rows.values[~skipped & (np.abs(rows.wall - rows.wall[at]) <= 2 * HOUR)]
        if rows.values[at] not in beside and not error_codes(np.append(beside, rows.values[at]))[-1]:
            winter = clock_changes(timezone, rows.wall[at : at + 1])[1].min()
            text = f"line {rows.lines[at]} has a value in the hour that the clocks of {timezone} skipped"
            return ask_about_summer_time(text, timezone, winter)
    return None


def _end_evidence(
    rows: SeriesRows, times: np.ndarray, timed: np.ndarray, timezone: str | None
) -> Literal["whole days", "first row"] | None:
    """Whether a day or more of rows begins one step after midnight, and whether it then ends at a midnight."""
    gaps = np.diff(np.sort(times[:ROWS_FOR_A_STEP][timed[:ROWS_FOR_A_STEP]]))
    if not 0 < (step := beat_of(gaps[gaps > 0])) <= HOUR:
        return None
    ends = np.array([np.where(timed, times, np.iinfo("int64").max).argmin(), np.where(timed, times, NEVER).argmax()])
    if np.ptp(times[ends]) < DAY - step - HOUR:
        return None
    is_utc = bool((rows.offsets[ends] == 0).all())
    first, last = _near_the_beat(rows.wall[ends], step) % DAY
    if is_utc and timezone and first not in (0, step):
        first, last = _near_the_beat(wall_clock_at(times[ends], timezone), step) % DAY
    if first != step:
        return None
    # Whole days of UTC also run from 01:00 to 00:00, where the clock is an hour ahead.
    cut_by_utc = times[ends[0]] % DAY == 0 and rows.offsets[ends[0]] != NO_OFFSET
    return "whole days" if last == 0 and not cut_by_utc else None if is_utc else "first row"


def _near_the_beat(times: np.ndarray, step: int) -> np.ndarray:
    """A logger's 00:15:02 is 00:15, and so is a portal's 00:14 for the last minute of the interval."""
    nearest = (times + step // 2) // step * step
    return np.where(np.abs(times - nearest) <= min(MINUTE, step // 5), nearest, times)


def _span_others(rows: SeriesRows, times: np.ndarray) -> np.ndarray:
    """Which rows are totals, since shorter rows lie within them."""
    lengths = rows.lengths if rows.spans is None else rows.spans.astype("int64") * MINUTE
    totals = np.zeros(len(times), dtype=bool)
    if lengths is not None and len(lengths) and (long := lengths >= max(2 * np.median(lengths.clip(0)), 1)).any():
        short = np.sort(times[~long & ~np.isnan(rows.values)])
        # By the wall clock, the row in which spring's hour is skipped looks an hour longer than it is.
        starts, reach = times[long], (lengths[long] - HOUR).clip(1)
        totals[long] = np.searchsorted(short, starts + reach) > np.searchsorted(short, starts)
    return totals


def _apply_factors(rows: SeriesRows, channel: Channel, wanted: bool | None) -> None:
    factors = pd.Series(rows.factors).ffill().bfill().to_numpy()  # one that is written once holds until the next
    given = np.unique(factors[~np.isnan(factors)])
    if not (given != 1).any():
        return
    named = f"the file gives a factor of {given[given != 1][0]:g}"
    if wanted or (wanted is None and rows.factor_applies and given[0] > 0):
        rows.values, channel.is_scaled = rows.values * factors, True
        channel.notes.append(f"Multiplied, since {named}.")
    elif wanted is None:
        answers = {"true": "multiply the values by it", "false": "take the values as they are"}
        channel.unsettled = ask("apply_factor", f"{named}, and does not say whether its values include it", answers)


def _one_for_each_time(rows: SeriesRows, channel: Channel, repeats: str | None) -> SeriesRows:
    """Of rows with one time a measurement beats an estimate, then the later revision, the final, the later row."""
    ranks = [rows.states != quality.PROVISIONAL, *([] if rows.revisions is None else [rows.revisions])]
    ranks.append(rows.states != quality.ESTIMATE)
    order = np.lexsort((*([-rows.lines] if repeats == "first" else []), *ranks, rows.wall))
    last = np.append(np.diff(rows.wall[order]) != 0, True)
    places = last.cumsum() - last  # of each row's time among the distinct ones
    kept = rows.only(order[last])
    if repeats == "sum":
        channel.notes.append("Rows of one time were added up.")
        return replace(kept, values=np.bincount(places, rows.values[order]))
    losers, winners = order[~last], order[last][places[~last]]
    differ = rows.values[losers] != rows.values[winners]
    channel.skipped.add("repeated by another row", rows.lines[losers[~differ]])
    channel.skipped.add("corrected by another row", rows.lines[losers[differ]])
    unexplained = np.flatnonzero(np.all([differ, *(rank[losers] == rank[winners] for rank in ranks)], axis=0))
    at = np.unique(places[~last][unexplained])
    is_a_stretch = (at[LONGEST_CORRECTION:] - at[:-LONGEST_CORRECTION] == LONGEST_CORRECTION).any()
    if not repeats and (is_a_stretch or len(unexplained) > max(FEW_CORRECTIONS, CORRECTED_SHARE * last.sum())):
        channel.unsettled = ask(
            "repeats",
            f"lines {rows.lines[losers[unexplained[0]]]} and {rows.lines[winners[unexplained[0]]]} give different "
            f"values for one time, as do {len(unexplained) - 1:,} others; unless these are corrections or parts, the "
            "file lacks the time of day, AM and PM, or a column that tells its series apart",
            {"last": "the later row counts", "first": "the earlier row counts", "sum": "add them up"},
        )
    return kept

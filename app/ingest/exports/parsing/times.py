"""Each row's time by the wall clock, whichever convention the file follows."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from app.core.errors import Invalid
from app.core.grid import Stamp
from app.ingest.dates import NO_DAY, days_of, unpacked
from app.ingest.exports import vocabulary as words
from app.ingest.exports.layout.heading import FileColumn
from app.ingest.exports.layout.roles import ColumnLayout
from app.ingest.exports.layout.time_columns import NUMBERED_HOUR, TimeColumns
from app.ingest.numbers import parse_numbers
from app.ingest.questions import Unsettled, ask
from app.ingest.stamps import NO_CLOCK, NO_DATE, Stamps, read_stamps
from app.ingest.zones import DAY, HOUR, MINUTE, NEVER, NO_OFFSET, SECOND, between_clocks, clock_changes

_DAY_FIRST: dict[str | None, bool] = {"day first": True, "month first": False}


@dataclass
class WallTimes:
    days: np.ndarray  # `NO_DAY` where the row has no time
    clocks: np.ndarray
    offsets: np.ndarray
    stamp: Stamp | None = None
    order: str | None = None  # of day and month, where that had to be settled
    step: int | None = None  # the length of periods that may be counted from midnight; `stamp` is then certain
    spans: np.ndarray | None = None  # the minutes that each row's range covers, where any row has one

    @property
    def dayfirst(self) -> bool | None:
        return _DAY_FIRST.get(self.order)

    @property
    def wall(self) -> np.ndarray:
        return self.days.astype("int64") * DAY + self.clocks


def parse_times(when: TimeColumns, cells: list[list[str]], timezone: str | None, *, ends: bool = False) -> Stamps:
    """One piece's times, as written. A row without one has `NO_DATE`, and a numbered period counts as so many hours."""

    def stamps_in(columns: list[FileColumn], between: str, half: FileColumn | None) -> Stamps:
        joined = cells[columns[0].index]
        if columns[0].is_packed:
            joined = list(map(unpacked, joined))
        if len(columns) > 1:
            parts = zip(*(cells[column.index] for column in columns), strict=True)
            joined = [between.join(part.strip().zfill(2) if part else "?" for part in row) for row in parts]
        if half:
            joined = list(map(" ".join, zip(joined, cells[half.index], strict=True)))
        return read_stamps(joined, timezone, ends=ends)

    stamps = stamps_in(when.date, "-", None if when.clock else when.half)
    if when.clock:
        first = cells[when.clock[0].index]
        clocks = _numbered(first, timezone) if when.is_numbered else stamps_in(when.clock, ":", when.half)
        stamps = stamps._replace(clock=clocks.clock, span=clocks.span)
        stamps.form[clocks.clock == NO_CLOCK] = NO_DATE
        np.copyto(stamps.offset, clocks.offset, where=(clocks.offset != NO_OFFSET) | (not when.is_numbered))
    if when.zone:
        zones = read_stamps([f"00:00 {cell}" for cell in cells[when.zone.index]], timezone)
        np.copyto(stamps.offset, zones.offset, where=stamps.offset == NO_OFFSET)
    return stamps


def _numbered(cells: list[str], timezone: str | None) -> Stamps:
    hours, marks = zip(*map(_numbered_hour, cells), strict=True)
    clocks = np.nan_to_num(parse_numbers(hours).clip(-1, 10_000) * HOUR, nan=NO_CLOCK)
    return read_stamps(marks, timezone)._replace(clock=clocks.round().astype("int64"))


@lru_cache(maxsize=4096)
def _numbered_hour(cell: str) -> tuple[str, str]:
    """Its number, and as a clock what else it says: which round of the repeated hour it is, or its range."""
    if not (found := NUMBERED_HOUR.fullmatch(cell.strip())):
        return cell, ""
    if found["round"]:
        return found["hour"], "2A:00" if found["round"] in "Aa" else "2B:00"
    return found["hour"], f"{found['hour']}:00 - {found['until']}:00" if found["until"] else ""


def settle_times(
    starts: Stamps, ends: Stamps | None, layout: ColumnLayout, lines: np.ndarray, dayfirst: bool | None
) -> tuple[WallTimes, np.ndarray | None]:
    """The rows' times, by the conventions that only the whole column shows; and their lengths, if the file says."""
    when, until = layout.when, layout.until
    try:
        times = _wall_times(starts, when, lines, dayfirst)
    except Unsettled:
        if dayfirst is not None or (dayfirst := _order_elsewhere(ends, when)) is None:
            raise
        times = _wall_times(starts, when, lines, dayfirst)
    if layout.slots is not None:
        times.stamp, times.step = layout.stamp, int(np.median(np.diff(layout.slots)))
    if ends and until:
        share_a_date = until is not when and until.date == when.date
        return times, _row_lengths(times, _wall_times(ends, until, lines, times.dayfirst), share_a_date)
    if when.shape.is_month or len(when.date) == 2:
        days = times.days.astype("M8[D]")
        return times, ((days.astype("M8[M]") + np.timedelta64(1, "M")).astype("M8[D]") - days).astype("int64") * DAY
    return times, None


def _order_elsewhere(ends: Stamps | None, when: TimeColumns) -> bool | None:
    """Whether the day comes first, by the rows' ends or else by the header, whose dates may have been rewritten."""
    with suppress(Unsettled):
        if ends and (order := days_of(ends, None)[1]) in _DAY_FIRST:
            return _DAY_FIRST[order]
    said = re.search(r"(dd|jj|tt)[-/.]mm|mm[-/.]dd", when.header, re.I)
    return bool(said[1]) if said else None


def _wall_times(stamps: Stamps, when: TimeColumns, lines: np.ndarray, dayfirst: bool | None) -> WallTimes:
    days, order = days_of(stamps, dayfirst, lines, when.date[0].is_packed)
    times = WallTimes(days, stamps.clock, stamps.offset, order=order, spans=stamps.span if stamps.span.any() else None)
    if when.is_numbered:
        numbers = np.where(days == NO_DAY, np.nan, stamps.clock / HOUR)
        times.clocks, times.stamp, times.step = _from_numbers(numbers, when.clock[0].header)
    elif (bare := (stamps.clock == NO_CLOCK) & (days != NO_DAY)).any() and not bare.all():
        days[_totals_of_days(days, stamps.clock, bare)] = NO_DAY
    times.clocks.clip(0, out=times.clocks)
    if times.stamp is None:
        _close_days(times)
    return times


def _totals_of_days(days: np.ndarray, clocks: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """Which bare dates among times are totals. They are midnights if their neighbours lead there and none is yet."""
    rows = np.flatnonzero(days != NO_DAY)
    gaps = np.abs(np.diff(days[rows].astype("int64") * DAY + clocks[rows].clip(0)))
    near = gaps <= max(2 * np.median(gaps) if len(gaps) else 0, 2 * HOUR)
    near &= ~(bare[rows[1:]] & bare[rows[:-1]] & (gaps == 0))
    in_step = (np.append(near, False) | np.append(False, near))[bare[rows]]
    return bare & np.isin(days, days[clocks == 0]) if in_step.mean() > 0.5 else bare


def _from_numbers(numbers: np.ndarray, header: str) -> tuple[np.ndarray, Stamp | None, int | None]:
    """Times of day from hours, HHMM, fractions of a day or numbered periods; and the periods' stamp and length."""
    known = numbers[~np.isnan(numbers)]
    least, most = (known.min(), known.max()) if len(known) else (0, 0)
    stamp: Stamp | None = None
    step = None
    if least < 0 or most > 2500:
        raise ask("time_column", f"the numbers in {header!r} are not times of day", other="the column that holds them")
    if (known % 1).any():
        clocks = (numbers * 86_400).round() * SECOND if most <= 1 else _from_decimals(numbers, known)
    elif words.PERIOD.are_all_of(header) and not (most > 300 or (known % 5 == 0).all()):
        slots = next((count for count in (24, 48, 96, 144, 288) if count - count // 24 <= most <= count * 25 // 24), 0)
        if header in words.HALF_HOUR and most <= 50:
            slots = 48
        if not slots:
            raise Invalid(f"{header!r} counts periods up to {most:g}, and no whole day shows how long they are")
        step, stamp = DAY // slots, "start"
        clocks = (numbers - (least > 0)) * step
    elif most <= 25:
        clocks = numbers * HOUR
        if least > 0 and (most >= 24 or header in words.END):
            clocks, step, stamp = clocks - HOUR, HOUR, "start"
    elif (known % 100 < 60).all():
        clocks = numbers // 100 * HOUR + numbers % 100 * MINUTE
    else:
        raise Invalid(f"the numbers in {header!r} are neither hours nor times like 0130")
    return np.nan_to_num(clocks, nan=NO_CLOCK).astype("int64"), stamp, step


def _from_decimals(numbers: np.ndarray, known: np.ndarray) -> np.ndarray:
    """8.15, 8.30 and 8.45 are hours and minutes; 8.25, 8.5 and 8.75 are hours."""
    hundredths = set((known % 1 * 100).round())
    if max(hundredths) < 60 and not hundredths <= {0, 25, 50}:
        return numbers // 1 * HOUR + (numbers % 1 * 100).round() * MINUTE
    return (numbers * 60).round() * MINUTE


def _close_days(times: WallTimes) -> None:
    """Marks the times as ends if a day's last row is 24:00, or 00:00 under the same date."""
    dated = np.flatnonzero((times.days != NO_DAY) & (times.spans is None or times.spans == 0)).astype("int32")
    days, clocks = times.days[dated], times.clocks[dated]
    if (clocks == DAY).any() and not (clocks == 0).any():
        times.stamp = "end"
        first = int(clocks.min())
        times.step = first if first <= HOUR and not (clocks % first).any() else None
    elif len(dated) > 2 and ((np.diff(days) >= 0).all() or (np.diff(days) <= 0).all()):
        if (np.diff(clocks) < 0).mean() > 0.5:  # newest first
            dated, days, clocks = dated[::-1], days[::-1], clocks[::-1]
        midnights = np.flatnonzero(clocks == 0)
        before, earlier = (midnights - 1).clip(0), (midnights - 2).clip(0)
        closes = (days[before] == days[midnights]) & (2 * clocks[before] - clocks[earlier] == DAY)
        if len(midnights) and closes.mean() > 0.8:
            times.clocks[dated[midnights[closes]]] = DAY
            times.stamp = "end"


def end_a_short_day(times: WallTimes, timezone: str) -> None:
    """Hours 1 to 23 are named by their ends, if they are all that the file's one day has."""
    dated = times.days != NO_DAY
    if np.ptp(times.days[dated]) or set(times.clocks[dated]) != set(range(HOUR, DAY, HOUR)):
        return
    instants, offsets = clock_changes(timezone, times.wall[dated])
    if (((instants + offsets[:-1]) // DAY == times.days.max()) & (np.diff(offsets) > 0)).any():
        times.clocks, times.stamp, times.step = times.clocks - HOUR, "start", HOUR


def count_from_midnight(times: WallTimes, values: np.ndarray, step: int, timezone: str) -> None:
    """Places the periods of a day with a clock change where they are simply counted: 46 or 50 half-hours."""
    dated = times.days != NO_DAY
    instants, offsets = clock_changes(timezone, times.days[dated].astype("int64") * DAY)
    first = times.clocks[dated].min()
    first = first if first <= step else 0
    for instant, before, after in zip(instants, offsets, offsets[1:], strict=False):
        rows = np.flatnonzero((times.days == (instant + min(before, after)) // DAY) & (times.offsets == NO_OFFSET))
        used, last = times.clocks[rows[~np.isnan(values[rows])]], DAY + before - after + first - step
        # Zeros may pad the short day, if there is use in the hour that the clocks skipped.
        busy = times.clocks[rows[np.nan_to_num(values[rows]) != 0]]
        if after > before and (instant + before) % DAY + first in busy and busy.max() <= last:
            used = used[used <= last]
        if not len(used) or used.max() != last:
            continue
        if before > after or np.isin(np.arange(first, used.max(), step), times.clocks[rows]).all():
            times.offsets[rows] = before // SECOND
            times.days[rows[times.clocks[rows] > used.max()]] = NO_DAY


def _row_lengths(starts: WallTimes, ends: WallTimes, share_a_date: bool) -> np.ndarray:
    """How long each row is by the wall clock. An end that is included, as 23:14 or a bill's last day, is rounded up."""
    if ends.stamp == "start" and ends.step:
        ends.clocks += ends.step  # numbered hours were moved to their starts
    known = (starts.days != NO_DAY) & (ends.days != NO_DAY)
    lengths = ends.wall - starts.wall
    if share_a_date and lengths[known].any():
        lengths = between_clocks(starts.clocks % DAY, ends.clocks % DAY)
    if not ends.clocks.any() and not starts.clocks.any() and _last_days_count(starts.days[known], ends.days[known]):
        lengths += DAY
    lengths = -(-lengths // MINUTE) * MINUTE
    lengths[(lengths // MINUTE % 5 == 4) & (lengths > 4 * MINUTE)] += MINUTE
    return np.where(known, lengths, NEVER)


def _last_days_count(firsts: np.ndarray, lasts: np.ndarray) -> bool:
    """Whether periods include the dates that end them: the next begins a day later, or they make whole months."""
    later, same = np.isin(lasts + 1, firsts).sum(), np.isin(lasts, firsts).sum()
    if (firsts == lasts).any() or later != same:
        return bool((firsts == lasts).any() or later > same)
    days = np.stack([firsts, lasts + 1]).astype("M8[D]")
    return not np.ptp(days - days.astype("M8[M]"), axis=0).any()

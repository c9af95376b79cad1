"""What each column is for."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from app.analysis.grid import Stamp
from app.errors import Invalid
from app.ingest.exports import headers as words
from app.ingest.exports.heading import Column, Heading, NoTable, Sort
from app.ingest.numbers import STATES, clean
from app.ingest.stamps import NO_CLOCK, WEEKDAY, read_stamps, shape_of
from app.ingest.units import find_any_unit, find_unit
from app.ingest.zones import DAY, HOUR, MINUTE

SLOT_COUNTS = {24: 24, 25: 24, 48: 48, 50: 48, 96: 96, 100: 96, 144: 144, 150: 144, 288: 288, 300: 288}
_MIDNIGHT = re.compile(r".*[ T](?:00?:00(?::00(?:\.0+)?)?|12:00(?::00)? ?AM)|\d{5}(?:\.0+)?", re.I)


@dataclass(eq=False)
class When:
    """The columns that together give a row's time."""

    date: list[Column]
    """One, or year, month and day."""
    clock: list[Column] = field(default_factory=list)
    """One, or hour and minute. Numbers here are hours, HHMM, fractions of a day or numbered periods."""
    zone: Column | None = None

    @property
    def columns(self) -> list[Column]:
        return [*self.date, *self.clock, *([self.zone] if self.zone else [])]

    @property
    def distinct(self) -> int:
        """How many different times the first rows have."""
        return len(set(zip(*(column.cells for column in self.columns), strict=True)))

    @property
    def header(self) -> str:
        return " ".join(column.header for column in (*self.date, *self.clock))


@dataclass
class Layout:
    when: When
    values: list[Column]
    until: When | None = None
    stamp: Stamp | None = None
    slots: np.ndarray | None = None
    """In a file with a row a day, each value column's time of day."""
    labels: list[Column] = field(default_factory=list)
    """Columns that may name the series."""
    units: dict[int, Column] = field(default_factory=dict)
    qualities: dict[int, list[Column]] = field(default_factory=dict)
    """Both by the index of the value column that they describe."""
    revision: Column | None = None


def find_layouts(heading: Heading, time_column: str | None) -> list[Layout]:
    """One, unless each series brings its own column of times."""
    columns = heading.columns
    dates = [column for column in columns if column.sort is Sort.DATE]
    if not dates:
        raise NoTable("no column of dates was found")
    starts = [column.index for column in dates]
    parts = [columns[start:stop] for start, stop in pairwise([*starts, len(columns)])]
    side_by_side = (
        len(dates) > 1
        and not time_column
        and all(any(column.sort is Sort.NUMBER for column in part) for part in parts)
        and not any(column.header in group for column in dates for group in (words.START, words.END, words.REVISED))
    )
    return [_layout(part, None) for part in parts] if side_by_side else [_layout(columns, time_column)]


def _layout(columns: list[Column], time_column: str | None) -> Layout:
    slotted, slots, slot_stamp = _slots(columns)
    others = [column for column in columns if column not in slotted]
    whens = _whens(others, with_clock=not slotted)
    when = _choose(whens, time_column)
    layout = Layout(when, list(slotted), slots=slots, stamp=slot_stamp)
    if not slotted:
        # The end of a billing period, the same on every row, ends no row's interval.
        ends = [other for other in whens if _says(other) == "end" and other.distinct > when.distinct / 2]
        layout.until = ends[0] if ends and _says(when) != "end" else None
        shape = shape_of((when.clock or when.date)[0].cells[0])
        layout.stamp = "start" if layout.until or (shape and shape.is_range) else _says(when)

    units, qualities = [], []
    timing = {column.index for found in whens for column in found.columns}
    for column in others:
        header, filled = column.header, {clean(cell) for cell in column.cells} - {""}
        if header in words.REVISED and column not in when.columns and _is_revision(column):
            layout.revision = column
        elif column.index in timing or column.sort in (Sort.DATE, Sort.CLOCK):
            continue
        elif column.sort is not Sort.NUMBER and _holds_units(header, filled):
            units.append(column)
        elif _holds_quality(column, filled):
            qualities.append(column)
        elif column.sort is Sort.TEXT and not words.unit_in(header) and not words.VALUE.are_all_of(header):
            if not all(WEEKDAY.fullmatch(cell) for cell in filled):
                layout.labels.append(column)
        elif _is_identifier(column, filled, others):
            layout.labels.append(column)
        elif not slotted and (header or filled):
            layout.values.append(column)
    if not layout.values:
        # A lone column called `Meter` or `Index` holds the values after all.
        layout.values = [column for column in layout.labels if column.sort is Sort.NUMBER][-1:]
        layout.labels = [column for column in layout.labels if column not in layout.values]
    if not layout.values:
        raise NoTable(f"no column of numbers was found beside the times in {when.header or 'the file'}")
    for value in layout.values:
        if described := _describing(value, units, layout.values):
            layout.units[value.index] = described[0]
        layout.qualities[value.index] = _describing(value, qualities, layout.values)
    return layout


def _is_revision(column: Column) -> bool:
    return column.sort is Sort.DATE or words.plain(column.header) in ("version", "revision", "rev")


def _holds_units(header: str, filled: set[str]) -> bool:
    known = [cell for cell in filled if find_any_unit(cell)]
    if words.UNIT.are_all_of(header):
        return bool(known) or len(filled) <= 1
    return bool(filled) and len(known) == len(filled) and any(len(cell) > 1 for cell in known)


def _holds_quality(column: Column, filled: set[str]) -> bool:
    if column.sort is Sort.NUMBER:
        # `Fan status` is a series; a bare `Status` or `Estimated` is about another column.
        return bool(words.QUALITY.are_all_of(column.header)) and all(
            cell.lower() in STATES or cell.isdigit() for cell in filled
        )
    if column.header in words.QUALITY:
        # A `Read type` may be `Estimated`, or may name the series: `Active import (kW)`.
        return not words.unit_in(column.header) and (
            column.header in words.REMARK or not any(map(words.unit_in, filled))
        )
    if column.header in words.VALUE or words.unit_in(column.header):
        return False
    verdicts = (words.SOUND, words.ESTIMATE, words.FAULTY)
    return bool(filled) and all(any(group.are_all_of(cell) for group in verdicts) for cell in filled)


def _is_identifier(column: Column, filled: set[str], others: list[Column]) -> bool:
    if not all(cell.isdigit() for cell in filled) or words.unit_in(column.header):
        return False
    if column.header:
        return words.IDENTIFIER.are_all_of(column.header)
    counts_rows = all(cell.isdigit() for cell in column.cells) and column is others[0]
    return counts_rows or (len(filled) == 1 and len(column.cells[0]) > 5)


def _describing(value: Column, describers: list[Column], values: list[Column]) -> list[Column]:
    """Those right after the value column; and all of them unless several value columns have their own."""

    def owner(column: Column) -> int:
        return max((other.index for other in values if other.index < column.index), default=values[0].index)

    shared = len({owner(column) for column in describers}) == 1
    return [column for column in describers if shared or owner(column) == value.index]


def _says(when: When) -> Stamp | None:
    for column in (*when.clock, *when.date):
        if (column.header in words.START) != (column.header in words.END):
            return "start" if column.header in words.START else "end"
    return None


def _whens(columns: list[Column], with_clock: bool) -> list[When]:
    named = {words.plain(column.header): column for column in columns}
    dates = [[column] for column in columns if column.sort is Sort.DATE]
    for parts in (("year", "month", "day"), ("yyyy", "mm", "dd"), ("jahr", "monat", "tag")):
        if all(part in named for part in parts) and named[parts[0]].sort is Sort.DATE:
            dates = [[named[part] for part in parts]]
    zone = next((c for c in columns if words.ZONE.are_all_of(c.header) and _holds_zones(c)), None)
    clocks = [[column] for column in columns if column.sort is Sort.CLOCK and "duration" not in column.header.lower()]
    if not clocks:
        numeric = [column for column in columns if column.sort is Sort.NUMBER and not words.unit_in(column.header)]
        minutes = [column for column in numeric if words.MINUTE.are_all_of(column.header)][:1]
        clocks = [[column, *minutes] for column in numeric if _counts_time(column)][:2]
    whole = [date for date in dates if len(date) == 1 and _tells_time(date[0])]
    bare = [date for date in dates if date not in whole]
    whens = [When(date, zone=zone) for date in whole]
    if not (with_clock and clocks and bare):
        return whens + [When(date, zone=zone) for date in bare]
    for at, clock in enumerate(clocks):
        alike = [date for date in bare if _says(When(date)) == _says(When(clock))]
        whens.append(When((alike or bare)[min(at, len(alike) - 1) if alike else 0], clock, zone))
    return whens


def _holds_zones(column: Column) -> bool:
    return all(not cell.strip() or shape_of(f"00:00 {cell}") for cell in column.cells)


def _counts_time(column: Column) -> bool:
    header = column.header
    named = words.PERIOD.are_all_of(header) or words.HOUR.pattern.match(words.plain(header)) or header in words.TIME
    return (
        bool(named)
        and header not in words.VALUE
        and "day" not in words.plain(header).split()[:1]
        and (len(set(column.cells)) > 1)
    )


def _tells_time(column: Column) -> bool:
    """Whether its dates come with a time of day, other than a spreadsheet's 00:00:00."""
    return any(
        shape and (shape.clock or shape.number) and not _MIDNIGHT.fullmatch(cell.strip())
        for cell in column.cells
        for shape in [shape_of(cell)]
    )


def _choose(whens: list[When], time_column: str | None) -> When:
    if time_column:
        for when in whens:
            if any(words.plain(column.header) == words.plain(time_column) for column in when.columns):
                return when
        raise Invalid(f"no column of times is called {time_column!r}; there is {', '.join(w.header for w in whens)}")

    def merit(when: When) -> tuple[bool, ...]:
        shape = shape_of(when.date[0].cells[0])
        exact = bool(shape and (shape.offset or shape.zone)) or words.zone_in(when.header, None) == 0
        return when.header not in words.REVISED, when.distinct > most / 2, _says(when) != "end", exact

    most = max(when.distinct for when in whens)
    return max(whens, key=merit)


def _slots(columns: list[Column]) -> tuple[list[Column], np.ndarray | None, Stamp | None]:
    """The columns of a file with a row a day, their times of day, and whether those start or end the intervals."""
    numeric = [column for column in columns if column.sort in (Sort.NUMBER, Sort.BLANK)]
    pattern = re.compile(r"\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?|\b\d\d? ?[ap]m\b", re.I)
    timed = [(column, found) for column in numeric if (found := pattern.findall(column.header))]
    if len(timed) >= 4:
        times = read_stamps([found[0] for _, found in timed], None).clock
        if (times != NO_CLOCK).all() and len(set(times)) >= 4:
            timed = _one_measure(timed)
            times = read_stamps([found[0] for _, found in timed], None).clock
            # A last column of 00:00 closes the day, and a day that runs from 06:00 goes on past midnight.
            times[1:] += DAY * np.cumsum(np.diff(times) < -DAY / 2)
            ranged = len(timed[0][1]) > 1
            closes = times.max() >= DAY - MINUTE and 0 < times[0] <= HOUR
            return [column for column, _ in timed], times, "start" if ranged else "end" if closes else None
    series: dict[str, list[tuple[Column, int]]] = {}
    for column in numeric:
        if parts := re.fullmatch(r"(\D*?)0*(\d{1,4})(\D*)", column.header):
            series.setdefault(parts[1].lower(), []).append((column, int(parts[2])))
    has_clock = any(c.sort is Sort.CLOCK or (c.sort is Sort.DATE and _tells_time(c)) for c in columns)
    for prefix, numbered in series.items():
        numbers = np.array([number for _, number in numbered])
        about_time = re.fullmatch(r"(h|hh|he|hr|hour( ending)?|p|sp|t|int|interval|period|value)?", words.plain(prefix))
        if has_clock or len(numbers) not in SLOT_COUNTS or not (about_time or find_unit(prefix)):
            continue
        step = DAY // SLOT_COUNTS[len(numbers)]
        if numbers[0] <= 1 and (np.diff(numbers) == 1).all():
            return [column for column, _ in numbered], np.arange(len(numbers)) * step, "start"
        times = numbers // 100 * HOUR + numbers % 100 * MINUTE
        if (np.diff(times) == step).all():
            return [column for column, _ in numbered], times, "end" if times[0] else None
    return [], None, None


def _one_measure(timed: list[tuple[Column, list[str]]]) -> list[tuple[Column, list[str]]]:
    """Without the flag that some files put beside each interval's value."""
    return [(column, found) for column, found in timed if column.header not in words.QUALITY] or timed

"""What each column is for."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from app.analysis.grid import Stamp
from app.errors import Invalid
from app.ingest.exports import headers as words
from app.ingest.exports.heading import Column, Heading, NoTable, Sort
from app.ingest.numbers import STATES, clean, read_number
from app.ingest.stamps import NO_CLOCK, WEEKDAY, read_stamps, shape_of
from app.ingest.units import find_any_unit, find_unit
from app.ingest.zones import DAY, HOUR, MINUTE

SLOT_COUNTS = {24: 24, 25: 24, 48: 48, 50: 48, 96: 96, 100: 96, 144: 144, 150: 144, 288: 288, 300: 288}
# HE02, 2-3, and 2X or 2* for the hour that repeats.
NUMBERED_HOUR = re.compile(r"(?:(?P<ending>HE)|H)? ?(?P<hour>\d\d?)(?:[X*AB]| ?- ?(?P<until>\d\d?))?", re.I)
_MIDNIGHT = re.compile(r".*[ T](?:00?:00(?::00(?:\.0+)?)?|12:00(?::00)? ?AM)|\d{5}(?:\.0+)?", re.I)


@dataclass(eq=False)
class When:
    """The columns that together give a row's time."""

    date: list[Column]
    """One, or year, month and day."""
    clock: list[Column] = field(default_factory=list)
    """One, or hour and minute. Numbers here are hours, HHMM, fractions of a day or numbered periods."""
    zone: Column | None = None
    half: Column | None = None
    """AM or PM."""

    @property
    def columns(self) -> list[Column]:
        return [*self.date, *self.clock, *filter(None, (self.zone, self.half))]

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
        first = (when.clock or when.date)[0].cells[0]
        shape, hour = shape_of(first), NUMBERED_HOUR.fullmatch(first.strip())
        is_range = (shape and shape.is_range) or (hour and hour["until"])
        layout.stamp = "start" if layout.until or is_range else "end" if hour and hour["ending"] else _says(when)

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
        elif column.sort is Sort.TEXT and not _holds_values(column, others):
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
        raise NoTable(f"no column of numbers was found beside the times in {when.header.strip() or 'the file'}")
    for value in layout.values:
        if described := _describing(value, units, layout.values):
            layout.units[value.index] = described[0]
        layout.qualities[value.index] = _describing(value, qualities, layout.values)
    return layout


def _holds_values(column: Column, others: list[Column]) -> bool:
    """Of a column that is mostly text: whether that is a meter's complaints, and not the names of series."""
    if words.unit_in(column.header):
        return True
    beside = any(other.sort is Sort.NUMBER and other.header in words.VALUE for other in others)
    return words.VALUE.are_all_of(column.header) and (not beside or any(map(read_number, column.cells)))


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
    verdicts = (words.SOUND, words.PROVISIONAL, words.ESTIMATE, words.FAULTY)
    if words.unit_in(column.header):
        return False
    if column.header in words.QUALITY or filled == {"A", "E"}:
        return True
    if column.header in words.READ_TYPE:
        # It may be `Estimated`, or may name the series: `Export`, `Real energy (kWh)`.
        return any(cell in group and not words.unit_in(cell) for cell in filled for group in verdicts)
    if column.header in words.VALUE:
        return False
    return bool(filled) and all(any(group.are_all_of(cell) for group in verdicts) for cell in filled)


def _is_identifier(column: Column, filled: set[str], others: list[Column]) -> bool:
    if not all(cell.isdigit() for cell in filled) or words.unit_in(column.header):
        return False
    if len(filled) == 1 and len(column.cells[0]) > (11 if column.header else 5):
        return True
    if words.plain(column.header) in ("index", "meter", "sensor"):
        # Or a register's totals, which rise by uneven steps.
        steps = np.diff([float(cell) for cell in map(clean, column.cells) if cell.isdecimal()])
        return not (
            len(set(steps)) > 3
            and (steps > 1).mean() > 0.5
            and (steps < 0).mean() < 0.12
            and len(filled) > 0.9 * len(steps)
        )
    if column.header:
        return words.IDENTIFIER.are_all_of(column.header)
    return all(cell.isdigit() for cell in column.cells) and column is others[0]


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
        hours = [c for c in columns if c.header in words.HOUR and all(map(NUMBERED_HOUR.fullmatch, c.cells))]
        counting = [column for column in columns if (column in numeric or column in hours) and _counts_time(column)]
        clocks = [[column, *minutes] for column in counting][:2]

    def half(before: list[Column]) -> Column | None:
        following = (column for column in columns if column.index == before[-1].index + 1)
        return next((c for c in following if {cell.strip().upper() for cell in c.cells} <= {"AM", "PM"}), None)

    whole = [date for date in dates if len(date) == 1 and _tells_time(date[0])]
    bare = [date for date in dates if date not in whole]
    whens = [When(date, zone=zone, half=half(date)) for date in whole]
    if not (with_clock and clocks and bare):
        return whens + [When(date, zone=zone) for date in bare]
    for at, clock in enumerate(clocks):
        alike = [date for date in bare if _says(When(date)) == _says(When(clock))]
        whens.append(When((alike or bare)[min(at, len(alike) - 1) if alike else 0], clock, zone, half(clock)))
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
        is_epoch = shape and shape.number and shape.number[0][1] > 8
        exact = bool(is_epoch or (shape and (shape.offset or shape.zone))) or words.zone_in(when.header, None) == 0
        return when.header not in words.REVISED, when.distinct > most / 2, _says(when) != "end", exact

    most = max(when.distinct for when in whens)
    return max(whens, key=merit)


def _slots(columns: list[Column]) -> tuple[list[Column], np.ndarray | None, Stamp | None]:
    """The columns of a file with a row a day, their times of day, and whether those start or end the intervals."""
    numeric = [column for column in columns if column.sort in (Sort.NUMBER, Sort.BLANK)]
    has_clock = any(c.sort is Sort.CLOCK or (c.sort is Sort.DATE and _tells_time(c)) for c in columns)
    unnamed = [column for column in numeric if not column.header and column.sort is Sort.NUMBER]
    if len(unnamed) in SLOT_COUNTS and not has_clock:
        return unnamed, np.arange(len(unnamed)) * (DAY // SLOT_COUNTS[len(unnamed)]), "start"
    timed = [(column, found) for column in numeric if (found := _clocks_in(column.header))]
    if len(timed) >= 4 and not (has_clock and ":" not in timed[0][0].header):
        times = read_stamps([found[0] for _, found in timed], None).clock
        if (times != NO_CLOCK).all() and len(set(times)) >= 4:
            timed = _one_measure(timed)
            times = read_stamps([found[0] for _, found in timed], None).clock
            # A last column of 00:00 closes the day, and a day that runs from 06:00 goes on past midnight.
            times[1:] += DAY * np.cumsum(np.diff(times) < -DAY / 2)
            ranged = len(timed[0][1]) > 1
            closes = times.max() >= DAY - MINUTE and 0 < times[0] <= HOUR
            slotted, step = [column for column, _ in timed], times[-1] - times[-2]
            # The long day's row may simply run on past the header.
            spare = [column for column in unnamed if 0 < column.index - slotted[-1].index <= HOUR // max(step, MINUTE)]
            if spare and len(spare) * step == HOUR and (step < HOUR or "" in spare[0].cells):
                slotted, times = slotted + spare, np.append(times, times[-1] + step * np.arange(1, len(spare) + 1))
            return slotted, times, "start" if ranged else "end" if closes else None
    series: dict[str, list[tuple[Column, int]]] = {}
    for column in numeric:
        if parts := re.fullmatch(r"(\D*?)0*(\d{1,4})(\D*)", column.header):
            series.setdefault(parts[1].lower(), []).append((column, int(parts[2])))
    for prefix, numbered in series.items():
        numbers = np.array([number for _, number in numbered])
        about_time = re.fullmatch(r"(h|hh|he|hr|hour( ending)?|p|sp|t|int|interval|period|v)?", words.plain(prefix))
        about_use = words.VALUE.are_all_of(prefix) or find_unit(prefix)
        if has_clock or len(numbers) not in SLOT_COUNTS or not (about_time or about_use):
            continue
        step = DAY // SLOT_COUNTS[len(numbers)]
        if numbers[0] <= 1 and (np.diff(numbers) == 1).all():
            return [column for column, _ in numbered], np.arange(len(numbers)) * step, "start"
        times = numbers // 100 * HOUR + numbers % 100 * MINUTE
        if (np.diff(times) == step).all():
            return [column for column, _ in numbered], times, "end" if times[0] else None
    return [], None, None


def _clocks_in(header: str) -> list[str]:
    """Two for a range."""
    if (
        (hour := NUMBERED_HOUR.fullmatch(header))
        and hour["until"]
        and (int(hour["until"]) - int(hour["hour"])) % 24 == 1
    ):
        return [f"{hour['hour']}:00", f"{hour['until']}:00"]
    written = re.sub(r"^(\d\d?)[.h]([0-5][05])$", r"\1:\2", header)
    return re.findall(r"\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?|\b\d\d? ?[ap]m\b", written, re.I)


def _one_measure(timed: list[tuple[Column, list[str]]]) -> list[tuple[Column, list[str]]]:
    """Without the flag that some files put beside each interval's value."""
    return [(column, found) for column, found in timed if column.header not in words.QUALITY] or timed

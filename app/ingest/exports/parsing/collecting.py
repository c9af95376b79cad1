"""Turns a table's text into arrays, piece by piece, so that little of the text is ever held."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, chain

import numpy as np

from app.core.errors import Invalid
from app.ingest.exports import quality, zone_words
from app.ingest.exports import vocabulary as words
from app.ingest.exports.formats.sheet import Piece, Row
from app.ingest.exports.layout.heading import FileColumn, Sort
from app.ingest.exports.layout.roles import ColumnLayout, ColumnRole
from app.ingest.exports.layout.tables import FileTable
from app.ingest.exports.options import Limits, ReadOptions
from app.ingest.exports.parsing.decimal_marks import likely_mark
from app.ingest.exports.parsing.times import parse_times
from app.ingest.numbers import NumberColumn, clean, distinct_cells, parse_numbers, proven_mark
from app.ingest.stamps import NO_DATE, read_stamps

DATA, BLANK, TOTAL, UNDATED = range(4)  # what a row is


class GrowingArray:
    """An array that is added to in place. Pieces that were joined at the end would take twice the memory."""

    def __init__(self) -> None:
        self.bytes, self.like = bytearray(), np.empty(0)

    def append(self, piece: np.ndarray) -> None:
        self.bytes += piece.tobytes()
        self.like = piece

    def array(self) -> np.ndarray:
        return np.frombuffer(self.bytes, self.like.dtype).reshape(-1, *self.like.shape[1:])


class Codes(dict[str, int]):
    """A number for each distinct text, with 0 for a blank. The numbers are sound up to the limit of series."""

    def __init__(self) -> None:
        super().__init__({"": 0})

    def of(self, cells: Sequence[str]) -> np.ndarray:
        places, distinct = distinct_cells(cells)
        return np.array([self.setdefault(clean(cell), len(self)) for cell in distinct]).astype("int16")[places]


class Collector:
    """The parsed cells of one layout. Its arrays have an entry for each row, and are kept by name and column.

    A row of a whole day becomes a row for each of its intervals.
    """

    def __init__(self, table: FileTable, layout: ColumnLayout, options: ReadOptions, limits: Limits) -> None:
        self.table, self.layout, self.options, self.limits = table, layout, options, limits
        self.values = layout.having(ColumnRole.VALUE)
        self.arrays: dict[tuple[str, FileColumn | int], GrowingArray] = defaultdict(GrowingArray)
        self.labels = {column: Codes() for column in layout.having(ColumnRole.LABEL)}
        self.units = Codes()
        self.statuses = {column: quality.StatusColumn(column.header) for column in layout.having(ColumnRole.QUALITY)}
        self.intervals_a_row = 1 if layout.slots is None else len(layout.slots)
        self.last_date = ""
        numeric = [column for column in table.heading.columns if column.sort is Sort.NUMBER]
        proven = proven_mark(cell for column in numeric for cell in column.cells)
        self.numbers = {
            column: NumberColumn(options.decimal, proven, partial(likely_mark, column, layout.when, table))
            for column in (*self.values, *layout.having(ColumnRole.FACTOR))
        }

    def take(self, name: str, key: FileColumn | int = 0) -> np.ndarray:
        """All of one array. It can be taken once, so that it is freed with its last use."""
        return self.arrays.pop((name, key)).array()

    def take_all(self, name: str) -> list[np.ndarray]:
        return [self.take(*key) for key in list(self.arrays) if key[0] == name]

    def add(self, piece: Piece, title: int, timezone: str | None) -> None:
        """Parses more rows. `title` numbers the title that they stand under."""
        layout = self.layout
        cells = [piece.column(index) for index in range(len(self.table.heading.columns) + 1)]
        undated = self._add_times(cells, timezone)
        kinds = np.zeros(len(piece), "int8")
        kinds[undated] = [self._kind_of(piece.row(at)) for at in undated]
        self._refuse_split_numbers(cells, kinds, piece.lines)
        self._keep("rows", enumerate([piece.lines.astype("int32"), kinds, np.full(len(kinds), title, "int16")]))
        self._add_values(cells, kinds.repeat(self.intervals_a_row), piece.lines.repeat(self.intervals_a_row))
        few = {column: codes for column, codes in self.labels.items() if len(codes) <= self.limits.series + 1}
        self._keep("labels", ((column, codes.of(cells[column.index])) for column, codes in few.items()))
        for column in layout.having(ColumnRole.FACTOR):
            self._keep("factors", [(column, self.numbers[column].read(cells[column.index], piece.lines)[0])])
        for column in layout.having(ColumnRole.REVISION)[-1:]:
            own = cells[column.index]
            later = read_stamps(own, timezone) if column.sort is Sort.DATE else [parse_numbers(own)]
            self._keep("revision", enumerate(later))
        for column in layout.having(ColumnRole.SEASON)[:1]:
            self._keep("season", [(0, np.array(list(map(zone_words.flag_in, cells[column.index])), dtype=bool))])

    def _keep(self, name: str, arrays: Iterable[tuple[FileColumn | int, np.ndarray]]) -> None:
        """Keeps what holds for whole rows."""
        for key, array in arrays:
            self.arrays[name, key].append(array if self.layout.slots is None else array.repeat(self.intervals_a_row, 0))

    def _add_times(self, cells: list[list[str]], timezone: str | None) -> np.ndarray:
        """Returns the places of the rows that have no time."""
        when, until = self.layout.when, self.layout.until
        dates = when.date[0].index
        if when.clock and "" in cells[dates]:  # a date that is written once stands for the rows beneath it
            cells[dates] = list(accumulate(cells[dates], lambda above, cell: cell or above, initial=self.last_date))[1:]
        self.last_date = cells[dates][-1]
        stamps = parse_times(when, cells, timezone)
        self._keep("when", enumerate(stamps))
        self._keep("until", enumerate(parse_times(until, cells, timezone, ends=until is when) if until else ()))
        return np.flatnonzero(stamps.form == NO_DATE)

    def _add_values(self, cells: list[list[str]], kinds: np.ndarray, lines: np.ndarray) -> None:
        verdicts = {column: status.read(self._unfolded(column, cells)) for column, status in self.statuses.items()}
        for column in self.values:
            own = self._unfolded(column, cells)
            for at in np.flatnonzero(kinds == TOTAL):
                own[at] = ""  # a total must not settle the decimal mark
            values, units, states = self._read_marked(column, own, lines)
            for status in self.layout.describing(column, ColumnRole.QUALITY):
                states = np.maximum(states, verdicts[status])
            states[[at for at in np.flatnonzero(np.isnan(values)).tolist() if own[at].strip()]] = quality.NOT_A_NUMBER
            beside = self.layout.describing(column, ColumnRole.UNIT)
            written = units or (self._unfolded(beside[0], cells) if beside else None)
            self.arrays["values", column].append(values)
            self.arrays["states", column].append(states)
            self.arrays["units", column].append(self.units.of(written) if written else np.zeros(len(own), "int16"))
        self.limits.check("series", len(self.units))

    def _read_marked(
        self, column: FileColumn, cells: list[str], lines: np.ndarray
    ) -> tuple[np.ndarray, list[str] | None, np.ndarray]:
        """Each cell's value and unit, and what a mark beside its number says of it."""
        values, units = self.numbers[column].read(cells, lines)
        unread = (cells[at] for at in np.flatnonzero(np.isnan(values)).tolist() if cells[at])
        if all(quality.without_mark(cell)[0] == cell for cell in unread):
            return values, units, np.zeros(len(cells), "int8")
        # Only among other marks is `7.6 A` an actual reading, and not amperes.
        numbers, states = zip(*map(quality.without_mark, cells), strict=True)
        return *self.numbers[column].read(numbers, lines), np.array(states, "int8")

    def _unfolded(self, column: FileColumn, cells: list[list[str]]) -> list[str]:
        """A column's cell for each interval."""
        parts = [cells[index] for index in column.folded or [column.index] * self.intervals_a_row]
        return parts[0] if len(parts) == 1 else list(chain.from_iterable(zip(*parts, strict=True)))

    def _kind_of(self, row: Row) -> int:
        """What a row without a time is."""
        filled = [cell.strip() for cell in row if cell.strip()]
        own = [at for column in (*self.layout.when.columns, *self.values) for at in column.folded or [column.index]]
        if not any(row[index].strip() for index in own if index < len(row)) and len(filled) != 1:
            return BLANK
        return TOTAL if any(cell in words.TOTAL for cell in filled[:6] if not cell[0].isdigit()) else UNDATED

    def _refuse_split_numbers(self, cells: list[list[str]], kinds: np.ndarray, lines: np.ndarray) -> None:
        """Refuses an unquoted 1,5 in a file of commas, which would otherwise be read as 1."""
        width = max((column.index + 1 for column in self.table.heading.columns if column.header), default=0)
        if self.table.separator != "," or not width or not any(cells[width]) or self.layout.slots is not None:
            return
        for at in np.flatnonzero(kinds == DATA):
            pairs = ((cells[c.index][at], cells[c.index + 1][at]) for c in self.values if c.index < width)
            if cells[width][at].strip() and any(a.strip().lstrip("-").isdigit() and b[:1].isdigit() for a, b in pairs):
                raise Invalid(
                    f"line {lines[at]} has more cells than the header, as if a comma stood inside a number; "
                    "put such numbers in quotes, or separate the cells with semicolons"
                )

"""Where a table's data begins, what its columns are called, and what sort of cells each holds."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise, product

import numpy as np

from app.core.errors import Invalid
from app.core.units import find_any_unit
from app.ingest.dates import NO_DAY, are_packed_dates, days_of, unpacked
from app.ingest.exports import vocabulary as words
from app.ingest.exports.formats.sheet import Row
from app.ingest.exports.header_units import is_scaled_unit, may_be_a_unit, unit_in, unknown_unit_in
from app.ingest.exports.quality import without_mark
from app.ingest.numbers import clean, is_absent, read_number
from app.ingest.stamps import read_stamps, shape_of

MOST_HEADER_ROWS = 8
_UNIT_IN_A_TITLE = re.compile(r"(?:units?|uom|einheit)\W+([^\d\s]\S*)", re.I)
# What a row of units has over the times: nothing, its own name, or how they are written.
_NO_NAME_OF_TIMES = re.compile(r"\W*|units?|einheit|TS|UTC|[(\[].*|.*(?:yy|jj|hh:mm).*", re.I)


class NoTable(Invalid):
    """These rows hold no table. Another separator or sheet may yet."""


class Sort(Enum):
    BLANK = auto()
    DATE = auto()
    CLOCK = auto()
    NUMBER = auto()
    TEXT = auto()


@dataclass(eq=False)
class FileColumn:
    index: int
    header: str
    sort: Sort
    cells: list[str]  # of the first rows of data
    folded: tuple[int, ...] = ()  # the columns of a day's intervals, where it stands for them all
    unknown_unit: str | None = None  # what its header or a title has where a unit would stand
    is_packed: bool = False  # its dates are written like 011724, and `cells` has them as 01/17/24

    @property
    def name(self) -> str:
        return self.header or f"column {self.index + 1}"


@dataclass
class Heading:
    columns: list[FileColumn]
    titles: list[str]  # the rows above the header
    header: list[Row]
    last_line: int  # of the titles and the header, or -1 where there are none
    unit: str | None  # from a title such as `Unit: kWh`
    factor: float | None  # from a title such as `Multiplier: 40`


def sort_of(cell: str) -> Sort:
    if read_number(cell):
        return Sort.NUMBER
    if shape := shape_of(cell):
        return Sort.DATE if shape.form else Sort.CLOCK
    if (number := read_number(without_mark(cell)[0])) and (number.decimal or number.doubtful):  # `2b` may be a label
        return Sort.NUMBER
    return Sort.BLANK if is_absent(cell) else Sort.TEXT


def is_header(row: Row) -> bool:
    """Whether a row names a column of times and something else, and holds no data."""
    sorts = [sort_of(cell) for cell in row]
    names = [cell for cell, sort in zip(row, sorts, strict=True) if sort is Sort.TEXT and len(cell) < 60]
    filled = len(row) - sorts.count(Sort.BLANK)
    numbers = [cell for cell, sort in zip(row, sorts, strict=True) if sort is Sort.NUMBER and not cell.isalpha()]
    holds_data = Sort.DATE in sorts or 0 < len(numbers) < 24  # a day's periods may be numbered
    is_label = any(name.rstrip().endswith(":") or name in words.SUMMARY for name in names[:1])
    return filled > 1 and not holds_data and not is_label and any(name in words.TIME for name in names)


def _end_of_table(rows: list[list[str]], sorts: list[list[Sort]], first: int) -> int:
    """Finds where a table with another header begins below the data, or else the number of rows."""
    untimed = [at for at in range(first, len(rows)) if Sort.DATE not in sorts[at]]
    return next((at for at in untimed if rows[at] not in rows[:first] and is_header(rows[at])), len(rows))


def find_heading(head: list[tuple[int, Row]]) -> Heading:
    """Reads the first rows that hold anything, each of which comes with its line number."""
    width = max((len(row) for _, row in head), default=0)
    rows = [[*row, *[""] * (width - len(row))] for _, row in head]
    sorts = [[sort_of(cell) for cell in row] for row in rows]
    _mark_numeric_dates(rows, sorts)
    _mark_dates_alike(rows, sorts)
    packed = _unpack_dates(rows, sorts)
    first = _first_data_row(rows, sorts)
    stop = _end_of_table(rows, sorts, first)
    body = [at for at in range(first, stop) if Sort.DATE in sorts[at] or Sort.CLOCK in sorts[at]]
    header = _header_rows(rows, sorts[:stop], first)
    above = rows[: min(header, default=first)]
    legend = _legend(above)
    units = _unknown_units([rows[at] for at in header], sorts[first].index(Sort.DATE))
    titled = next((found[1] for row in above if (found := _UNIT_IN_A_TITLE.fullmatch(title_of(row)))), None)
    columns = []
    for index, written in enumerate(_joined([rows[at] for at in header], width)):
        name, sort = legend.get(written, written), _usual(Counter(sorts[at][index] for at in body))
        unit = unknown_unit_in(name) or units.get(index) or titled
        columns.append(FileColumn(index, name, sort, [rows[at][index] for at in body], (), unit, index in packed))
    last = max(header, default=first - 1)
    factors = (read_number(text) or read_number(text.partition(" ")[0]) for text in _labelled(above, words.FACTOR))
    return Heading(
        columns,
        titles=[title_of(row) for row in above],
        header=[rows[at] for at in header],
        last_line=head[last][0] if last >= 0 else -1,
        unit=next(filter(None, map(find_any_unit, _labelled(above, words.UNIT))), None),
        factor=next((number.value for number in factors if number), None),
    )


def _usual(found: Counter[Sort]) -> Sort:
    del found[Sort.BLANK]
    found[Sort.NUMBER] *= 4  # a column of values may well be mostly complaints
    return found.most_common(1)[0][0] if found.total() else Sort.BLANK


def title_of(row: Row) -> str:
    return " ".join(clean(cell) for cell in row if cell.strip())


def _legend(titles: list[list[str]]) -> dict[str, str]:
    """The names of columns that are only numbered, from titles such as `Point_1:`, `Main kW`."""
    keyed = [row for row in titles if len(row) > 1 and re.search(r"\d:\s*$", row[0]) and sort_of(row[1]) is Sort.TEXT]
    return {clean(row[0]).removesuffix(":"): clean(row[1]) for row in keyed}


def _labelled(titles: list[list[str]], label: words.Words) -> list[str]:
    """What the titles may say of something: after the label's colon, or in the cell beside or beneath it."""
    found = []
    for row, beneath in zip(titles, [*titles[1:], []], strict=False):
        for index, cell in enumerate(row):
            name, _, rest = cell.replace("=", ":").partition(":")
            if cell and label.are_all_of(name):
                found += [rest] if rest.strip() else [*row[index + 1 : index + 2], *beneath[index : index + 1]]
    return [clean(text) for text in found]


def _has_dates(sorts: list[list[Sort]]) -> bool:
    return sum(Sort.DATE in row for row in sorts) > 0.3 * sum(Sort.NUMBER in row for row in sorts)


def _unpack_dates(rows: list[list[str]], sorts: list[list[Sort]]) -> set[int]:
    """Where there are no other dates, rewrites those like 011724 under a header of times. Returns their columns."""
    found = set()
    for index, cells in enumerate(() if _has_dates(sorts) else zip(*rows, strict=True)):
        top = max((at for at, cell in enumerate(cells) if cell in words.TIME and not unit_in(cell)), default=len(rows))
        numeric = [at for at in range(top, len(rows)) if sorts[at][index] is Sort.NUMBER]
        if numeric and are_packed_dates([cells[at] for at in numeric]):
            found.add(index)
            for at in numeric:
                rows[at][index], sorts[at][index] = unpacked(cells[at]), Sort.DATE
    return found


def _mark_numeric_dates(rows: list[list[str]], sorts: list[list[Sort]]) -> None:
    """Sorts epoch seconds, serial dates, 20240117 and years as dates, where their header, place or length says so."""

    had_dates = _has_dates(sorts)
    for clue, index in product(("header", "place", "length", "length alone"), range(len(rows[0]) if rows else 0)):
        if clue != "header" and _has_dates(sorts):
            return
        if not (numeric := [at for at, row in enumerate(sorts) if row[index] is Sort.NUMBER]):
            continue
        top = next((at for at, below in pairwise(numeric) if below == at + 1), numeric[-1])  # titles hold numbers too
        above, cells = [row[index] for row in rows[max(0, top - 3) : top]], [rows[at][index] for at in numeric]
        is_long = bool(re.search(r"\d{8}", cells[-1]))
        is_named = any(cell in words.TIME and not unit_in(cell) for cell in above)
        varies = len(set(cells)) > 1  # unlike an id
        clues = {"header": is_named, "place": index == 0 and varies, "length": is_long and varies}
        suggested = clues.get(clue, is_long)
        if len(cells[-1].strip()) == len("202401"):  # or a day, with its year first or last
            suggested &= any(cell in words.MONTH for cell in above)
        if varies and re.fullmatch(r"\d{3}(\d\d)(?:,\d{3}\1)+", ",".join(cells)):
            continue  # 31724 and 31824 are days of 2024 that have lost a leading zero
        if not had_dates and any(map(words.YEAR.are_all_of, above)):
            dates = np.array([bool(re.fullmatch(r"\s*(19|20)\d\d\s*", cell)) for cell in cells])
        elif suggested and (is_long or not had_dates):  # a `Day total` of 45000 is no serial date
            dates = days_of(read_stamps(cells, None), None)[0] != NO_DAY
        else:
            continue
        for at in np.array(numeric)[dates & (dates.mean() > 0.8)]:
            sorts[at][index] = Sort.DATE


def _mark_dates_alike(rows: list[list[str]], sorts: list[list[Sort]]) -> None:
    """Beside a numeric date, a column that has nearly the same number on every row is another, such as its end."""
    dates = {at: read_number(rows[at][row.index(Sort.DATE)]) for at, row in enumerate(sorts) if Sort.DATE in row}
    numbers = {at: date.value for at, date in dates.items() if date and date.value > 10_000}
    for index in range(len(rows[0]) if len(numbers) > len(dates) / 2 else 0):
        pairs = ((read_number(rows[at][index]), date) for at, date in numbers.items())
        is_near = all(own and abs(own.value / date - 1) < 0.002 for own, date in pairs)
        if is_near and len({rows[at][index] for at in numbers}) > 1:
            for at in numbers:
                sorts[at][index] = Sort.DATE


def _first_data_row(rows: list[list[str]], sorts: list[list[Sort]]) -> int:
    dated = [at for at, row in enumerate(sorts) if Sort.DATE in row and len(row) > 1]
    if not dated and len(rows) < 3 and not any(Sort.NUMBER in row for row in sorts):
        raise NoTable("the file has no rows of data")
    if not dated:
        shown = title_of(rows[min(1, len(rows) - 1)])[:80]
        raise NoTable(f"no column of dates beside a column of values was found; a row of the file reads {shown!r}")
    dated = _beneath_the_header(rows, [at for at in dated if Sort.NUMBER in sorts[at]] or dated)
    main = Counter(sorts[at].index(Sort.DATE) for at in dated[:7]).most_common(1)[0][0]
    first = next(at for at in dated if sorts[at][main] is Sort.DATE)
    while first and sorts[first - 1][main] is Sort.DATE:
        first -= 1
    return first


def _beneath_the_header(rows: list[list[str]], dated: list[int]) -> list[int]:
    """The dated rows, without the few titles that hold a date and a number too. After those, the header is to come."""
    in_titles = 1 if dated[0] and is_header(rows[dated[0] - 1]) else 3
    for at in range(dated[0] + 1, min(dated[0] + 30, dated[-1])):
        if sum(row < at for row in dated) <= in_titles and rows[at] not in rows[: dated[0]] and is_header(rows[at]):
            dated = [row for row in dated if row > at]
    return dated


def _header_rows(rows: list[list[str]], sorts: list[list[Sort]], first: int) -> range:
    """The row that names the times, with the rows of units beneath it and of names or groups above."""
    main = sorts[first].index(Sort.DATE)
    data = np.array([row for row in sorts[first:] if row[main] is Sort.DATE])
    numeric = np.flatnonzero((data == Sort.NUMBER).any(axis=0))
    filled = np.flatnonzero((data != Sort.BLANK).any(axis=0) | (not len(numeric)))
    nearby = range(max(0, first - MOST_HEADER_ROWS), first)
    candidates = [at for at in nearby if Sort.DATE not in sorts[at] and _spans(rows[at], filled, numeric)]
    if not candidates:
        return range(0)
    top = bottom = max(candidates, key=lambda at: (rows[at][main] in words.TIME, not _say_nothing(rows[at]), at))
    while bottom + 1 in candidates and all(map(is_scaled_unit, filter(read_number, rows[bottom + 1]))):
        bottom += 1
    while top - 1 in candidates and Sort.CLOCK not in sorts[top]:
        if not _goes_on_above(rows[top], rows[top - 1], main, numeric):
            break
        top -= 1
    return range(top, bottom + 1)


def _spans(row: list[str], filled: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether a row has text over the columns that hold data, and is no label or rule."""
    cells = [row[index].strip() for index in filled]
    names = sum(map(bool, cells)) >= max(2, len(filled) / 2) or any(row[index].strip() for index in numeric)
    is_label = row[0].rstrip().endswith(":") or (": " in row[0] and not "".join(row[1:]).strip())
    return names and not is_label and not set("".join(cells)) <= set("-=_ ")


def _goes_on_above(row: list[str], above: list[str], main: int, numeric: np.ndarray) -> bool:
    """Whether the row above belongs to the header: it leaves the times unnamed, or this row says too little."""
    names, is_about_times = [row[index] for index in numeric], words.TIME.are_all_of(above[main])
    lacks_names = len(set(names)) < len(names) or _say_nothing(names)
    is_typed = any(map(find_any_unit, names)) or row[main].lower() in ("timestamp", "datetime")
    may_be_units = _NO_NAME_OF_TIMES.fullmatch(row[main]) or (is_about_times and is_typed)
    if may_be_units and all(sort_of(above[index]) is Sort.TEXT for index in numeric):
        return True
    return not above[main].strip() or (lacks_names and (len(names) > 1 or is_about_times))


def _unknown_units(header: list[list[str]], main: int) -> dict[int, str]:
    """By column, what a later row of the header says that could be a unit. Names beneath their group's are none."""
    found: dict[int, str] = {}
    for above, row in pairwise(header):
        cells = {index: clean(cell) for index, cell in enumerate(row) if index != main and cell.strip()}
        are_names = not (_NO_NAME_OF_TIMES.fullmatch(row[main]) or above[main].strip()) and len(set(cells.values())) > 1
        if not are_names or any(map(find_any_unit, cells.values())):
            found = {index: cell.strip("()[]") for index, cell in cells.items() if may_be_a_unit(cell)} | found
    return found


def _say_nothing(cells: list[str]) -> bool:
    """Whether they give only units and types of data, and so name no series."""
    texts = [clean(cell).strip("()[]") for cell in cells if cell.strip()]
    return all(find_any_unit(text) or words.TYPE_NAME.are_all_of(text) or text == "RN" for text in texts)


def _joined(rows: list[list[str]], width: int) -> list[str]:
    """Each column's header, from all the header's rows."""
    headers = [""] * width
    for at, row in enumerate(rows):
        is_merged = at == 0 and len(rows) > 1 and len(set(rows[1])) < len(rows[1]) - 1  # one cell names several
        group = ""
        for index, cell in enumerate(map(clean, row)):
            group = cell or (group if is_merged else "")
            if headers[index] and (find_any_unit(cell) or is_scaled_unit(cell)):
                headers[index] += f" ({cell})"
            elif len(rows) == 1 or not words.TYPE_NAME.are_all_of(cell):
                headers[index] = f"{headers[index]} {group}".strip()
    return [" ".join(header.lstrip("#").split()) for header in headers]

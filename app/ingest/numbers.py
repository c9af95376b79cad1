"""Numbers as exports write them: either decimal mark, grouped thousands, a unit in the cell, or a state."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from app.core.units import find_any_unit
from app.ingest.questions import ask

Mark = Literal[".", ","]

STATES = dict.fromkeys(("true", "on", "yes", "y", "occupied", "occ", "active", "running", "wahr", "ja", "vrai"), 1.0)
STATES |= dict.fromkeys(("false", "off", "no", "n", "unoccupied", "unocc", "inactive", "stopped", "falsch"), 0.0)
STATES |= dict.fromkeys(("nein", "faux", "vacant"), 0.0)
_ABSENT = re.compile(r"[-–—?*.\s]*|n[/.]?a\.?|nan|null|none|nil|missing|no data|unknown|unavailable|#.*|\\n", re.I)
_CELL = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])? ?(?P<money>[$€£¥])? ?(?P<inner>-)?"
    r"(?P<digits>(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)|\d)[\d.,]*|[.,]\d+)(?P<power>[eE][-+]?\d{1,3})?"
    r"(?(open)\)|(?P<after>-)?) ?(?P<unit>[^{]*?) ?"
    r"(?:\{(?:ok|overridden|alarm|unackedAlarm|,)*\}(?: @ \w+)?)?"  # Niagara's flags that leave a value sound
)
_FOOTNOTED = re.compile(r"\d ?[⁰¹²³⁴-⁹]|[*†‡] *$")  # marks that would pass for a digit, or for part of a unit
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{2}})*(?:\{mark}\d{{3}})+") for mark in ".,"}


class Number(NamedTuple):
    value: float
    """Taking a doubtful mark as the decimal one."""
    unit: str | None = None
    decimal: str | None = None
    """The decimal mark that this cell proves."""
    doubtful: str | None = None
    """The mark in a cell like 1,234."""


def visible(text: str) -> str:
    """The text with a space for each character that does not show."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def clean(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell[:200]).replace("−", "-")
    return visible(text).strip().removeprefix('="').strip("\"' ")


def distinct_cells(cells: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the different ones, and those. A column that repeats itself is read through them."""
    if cells and cells[0] == cells[-1] and cells.count(cells[0]) == len(cells):
        return np.zeros(len(cells), "intp"), [cells[0]]
    places, different = pd.factorize(np.array(cells, object))
    return places, different.tolist()


def is_absent(cell: str) -> bool:
    return bool(_ABSENT.fullmatch(clean(cell)))


@lru_cache(maxsize=65_536)
def read_number(cell: str) -> Number | None:
    """Reads one cell as a number or a state, with its unit and what it shows of the decimal mark. None if neither."""
    text = clean(cell)
    if text.lower() in STATES:
        return Number(STATES[text.lower()])
    if not (found := _CELL.fullmatch(text)) or _FOOTNOTED.search(cell):
        return None
    unit = find_any_unit(found["unit"] or found["money"] or "")
    if found["unit"] and not unit:
        return None
    if not (number := _unsigned(found["digits"], found["power"] or "")):
        return None
    is_negative = found["open"] or found["after"] or found["inner"] or found["sign"] == "-"
    return number._replace(value=-number.value if is_negative else number.value, unit=unit)


def _unsigned(written: str, power: str) -> Number | None:
    """Reads digits with their marks. None if those neither group thousands nor begin decimals."""
    digits = re.sub(r"[ '’]", "", written)
    marks = re.findall("[.,]", digits)
    if len(marks) > 1:
        grouping = marks[0]
        decimal = "," if grouping == "." else "."
        whole, _, part = digits.partition(decimal)
        if not _GROUPED[grouping].fullmatch(whole) or (part and not part.isdigit()):
            return None
        return Number(float(f"{whole.replace(grouping, '')}.{part}{power}"), decimal=decimal)
    value = float(digits.replace(",", ".") + power)
    if not marks:
        return Number(value)
    could_group = _GROUPED[marks[0]].fullmatch(written) and not power
    return Number(value, doubtful=marks[0]) if could_group else Number(value, decimal=marks[0])


def proven_mark(cells: Iterable[str]) -> Mark | None:
    proofs = [number.decimal for cell in cells if (number := read_number(cell)) and number.decimal]
    return None if not proofs else "," if proofs.count(",") > len(proofs) / 2 else "."


def _only_a_point(doubtful: str) -> Mark | None:
    return "." if doubtful == "." else None


class NumberColumn:
    """Reads a column piece by piece. The first piece with a mark in it settles which mark is the decimal one."""

    def __init__(
        self,
        decimal: Mark | None = None,
        elsewhere: Mark | None = None,
        likely: Callable[[str], Mark | None] = _only_a_point,
    ) -> None:
        """`elsewhere` is what other columns prove, and `likely` what the file's style makes of a doubtful mark."""
        self.decimal, self.elsewhere, self.likely = decimal, elsewhere, likely

    def read(self, cells: Sequence[str], lines: np.ndarray | None = None) -> tuple[np.ndarray, list[str] | None]:
        """The values, NaN where there is none, and each cell's unit if any has one."""
        text = "\n".join(cells)
        if self.decimal is None and ("." in text or "," in text):
            self.decimal = self._settle(cells, lines)
        if "_" not in text and ("." if self.decimal == "," else ",") not in text:
            plain = [cell.replace(",", ".") for cell in cells] if self.decimal == "," else cells
            try:
                filled = [cell or "nan" for cell in plain] if "" in plain else plain
                return _finite(np.fromiter(map(float, filled), float, len(cells))), None
            except ValueError:
                pass
        numbers = [read_number(cell) or _NOTHING for cell in cells]
        values = np.array([n.value if n.doubtful in (None, self.decimal) else round(n.value * 1000) for n in numbers])
        units = [number.unit or "" for number in numbers]
        return _finite(values.astype(float)), units if any(units) else None

    def _settle(self, cells: Sequence[str], lines: np.ndarray | None) -> Mark | None:
        marked = [cell for cell in cells if "." in cell or "," in cell]
        if proven := proven_mark(marked[:200]) or proven_mark(marked) or self.elsewhere:
            return proven
        numbers = [(at, number) for at, cell in enumerate(cells) if (number := read_number(cell))]
        doubtful = [(at, number) for at, number in numbers if number.doubtful]
        if not doubtful:
            return None
        at, first = doubtful[0]
        mark = str(first.doubtful)
        if _are_thousands([number for _, number in numbers]):
            return "," if mark == "." else "."
        if likely := self.likely(mark):
            return likely
        where = "" if lines is None else f" on line {lines[at]}"
        raise ask(
            "decimal",
            f"the {'point' if first.doubtful == '.' else 'comma'} in {cells[at].strip()!r}{where} could mark decimals "
            "or thousands, and no other number settles it",
            {".": "a decimal point, as in 1,234.5", ",": "a decimal comma, as in 1.234,5"},
        )


def _are_thousands(numbers: list[Number]) -> bool:
    """Whether doubtful marks group digits: 987 beside 1,062 is one size of number, but beside 1.062 it is not."""
    bare = [abs(number.value) for number in numbers if not number.doubtful and 0 < abs(number.value) < 999]
    least = min(abs(number.value) for number in numbers if number.doubtful)
    return len(bare) > 0.05 * len(numbers) and bool(np.median(bare) >= 100 > 10 * least)


_NOTHING = Number(np.nan)


def _finite(values: np.ndarray) -> np.ndarray:
    values[np.isinf(values)] = np.nan
    return values


def parse_numbers(cells: Sequence[str]) -> np.ndarray:
    """NaN where a cell holds no number. States such as `on` and `false` are 1 and 0; a unit is ignored."""
    return NumberColumn().read(cells)[0]

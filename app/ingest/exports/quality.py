"""What a status column, or a mark in its own cell, says of a value."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from app.ingest.exports import vocabulary as words
from app.ingest.exports.header_units import unit_in
from app.ingest.numbers import STATES, clean, distinct_cells, read_number

SOUND, PROVISIONAL, ESTIMATE, FAULTY, SUMMARY, NOT_A_NUMBER = range(6)

_CODE = re.compile(r"\d{1,10}|0x[\da-f]{1,8}", re.I)
_MARKS = [
    re.compile(r"(?P<number>.+?) ?[(\[](?P<mark>[\w. ]+)[)\]]"),
    re.compile(r"(?P<number>.+?) ?(?P<mark>[*†‡§?]+|(?<![^\d ])[⁰¹²³⁴-⁹]+|(?<![^\d ])[^\W\d]+\.?)\)?"),
    re.compile(r"(?P<mark>[*†‡~≈]+) ?(?P<number>.+)"),
]
_UNKNOWN_MARK = re.compile(r"[*†‡§?~≈⁰¹²³⁴-⁹]+|\d\d?|[bcipruxIPRUX]")
_OPC_GOOD = (192, 216)  # the second is a value that an operator has overridden


def is_status(header: str, filled: set[str], is_numeric: bool) -> bool:
    """Whether a column with these distinct cells is about the quality of another's values."""
    if is_numeric:  # `Fan status` is a series; a bare `Status` or `Estimated` is about another column
        is_bare = words.QUALITY.are_all_of(header) and all(cell.lower() in STATES or cell.isdigit() for cell in filled)
        says_whether = header in words.ESTIMATE and all(cell.lower() in STATES for cell in filled)
        return is_bare or says_whether or (header in words.QUALITY and _is_opc(header, filled))
    verdicts = (words.SOUND, words.PROVISIONAL, words.ESTIMATE, words.FAULTY)
    if unit_in(header) or any(map(words.EXPORTED.are_all_of, filled)):
        return False
    if header in words.QUALITY or filled == {"A", "E"}:
        return True
    if header in words.READ_TYPE:  # it may say `Estimated`, or may name the series: `Export`, `Real energy (kWh)`
        return any(cell in group and not unit_in(cell) for cell in filled for group in verdicts)
    known = [cell for cell in filled if any(group.are_all_of(cell) for group in verdicts)]
    return header not in words.VALUE and 0 < len(known) == len(filled)


def _is_opc(header: str, cells: Iterable[str]) -> bool:
    """Whether a status column holds OPC's quality codes, by which 0 is bad. Nearly everywhere else it is good."""
    codes = [code for cell in cells if (code := _code(cell)) is not None]
    good = sum(code % 256 in _OPC_GOOD for code in codes)
    # An index of air quality passes through 192 as well, but takes many other values.
    return bool(good and len(codes) <= 16) or bool(re.search("opc(?!.?ua)", header, re.I))


def without_mark(cell: str) -> tuple[str, int]:
    """The number in a cell like `7.6*` or `7.6 E`, and what its mark says; an unknown one makes it an estimate.

    Any other cell is given back as it is.
    """
    text = " ".join(cell[:60].split())
    for pattern in _MARKS:
        if (found := pattern.fullmatch(text)) and read_number(found["number"]) and not found["number"].isalpha():
            mark = found["mark"]
            if mark.upper() == "A" or words.SOUND.are_all_of(mark):
                return found["number"], SOUND
            # Another word or letter may be a unit or a multiple, as in `1.2M`.
            if (state := _verdict(mark, "", False)) != SOUND or _UNKNOWN_MARK.fullmatch(mark):
                return found["number"], state or ESTIMATE
    return cell, SOUND


class StatusColumn:
    """Reads one status column, a piece at a time."""

    def __init__(self, header: str) -> None:
        self.header, self.opc = header, False

    def read(self, cells: Sequence[str]) -> np.ndarray:
        places, distinct = distinct_cells(cells)
        self.opc = self.opc or _is_opc(self.header, distinct)
        return np.array([_verdict(cell[:200], self.header, self.opc) for cell in distinct], "int8")[places]


def _code(cell: str) -> int | None:
    text = cell.strip().lower()
    return int(text, 16 if "x" in text else 10) if _CODE.fullmatch(text) else None


@lru_cache(maxsize=4096)
def _verdict(cell: str, header: str, opc: bool) -> int:
    if (code := _code(cell)) is not None and header not in words.REMARK:
        # The verdict is in the top two bits: of 32 in OPC UA, whose good is 0, and of the low 8 in classic OPC.
        if 2**30 <= code < 3 * 2**30 and code % 2**30 < 2**24:
            return FAULTY if code >= 2**31 else ESTIMATE
        if opc:
            return (FAULTY, ESTIMATE, FAULTY, SOUND)[code % 256 // 64]
    state = STATES.get(clean(cell).lower(), {"1": 1.0, "0": 0.0}.get(clean(cell)))
    if state is not None and header in words.ESTIMATE:
        return ESTIMATE if state else SOUND
    if state is not None and words.SOUND.are_all_of(header):
        return SOUND if state else FAULTY
    if cell in words.ESTIMATE:
        return ESTIMATE
    if words.PROVISIONAL.are_all_of(cell):
        return PROVISIONAL
    if words.SUMMARY.are_all_of(cell):
        return SUMMARY
    # A remark may mention a fault without being about the value.
    return FAULTY if cell in words.FAULTY and header not in words.REMARK else SOUND

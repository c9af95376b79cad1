"""Rows of text, whatever kind of file they came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

Row = Sequence[str]
HEAD_ROWS = 500
_CELLS_AT_ONCE = 100_000


class Piece(NamedTuple):
    lines: np.ndarray
    rows: list[Row]


@dataclass
class Table:
    format: str
    pieces: Callable[[], Iterator[Piece]]
    """From the first row on, each time it is called."""
    length: int
    """About how many lines there are."""
    sheet: str | None = None
    separator: str | None = None

    def head(self) -> Piece:
        """Enough of the first rows that hold anything to tell the layout by."""
        lines: list[int] = []
        rows: list[Row] = []
        for piece in self.pieces():
            for line, row in zip(*piece, strict=True):
                if "".join(row).strip():
                    lines.append(line)
                    rows.append(row)
                    if len(rows) >= HEAD_ROWS or (len(rows) >= 60 and len(rows) * len(row) > _CELLS_AT_ONCE / 4):
                        return Piece(np.array(lines), rows)
        return Piece(np.array(lines), rows)


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Of about equal numbers of cells, so that a wide file needs no more memory than a narrow one."""
    # As tuples, which the garbage collector stops watching; with lists it takes most of the time.
    remaining: Iterator[Row] = map(tuple, rows)
    size = HEAD_ROWS
    while batch := list(islice(remaining, size)):
        width = max(1, *map(len, batch))
        if size == HEAD_ROWS:
            batch += islice(remaining, max(0, _CELLS_AT_ONCE // width - size))
        yield batch
        size = max(HEAD_ROWS + 1, _CELLS_AT_ONCE // width)

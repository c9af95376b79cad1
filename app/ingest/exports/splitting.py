"""Which rows belong to which series, in a file that holds several one beneath another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from app.ingest.exports import headers as words
from app.ingest.exports.heading import Column, Sort
from app.ingest.exports.options import Limits


@dataclass(eq=False)
class Label:
    column: Column
    codes: np.ndarray
    texts: list[str]


class Rows(NamedTuple):
    which: np.ndarray | slice
    name: str
    aliases: list[str]


def split(labels: list[Label], wall: np.ndarray, limits: Limits) -> list[Rows]:
    """A column names series if it tells apart many rows of the same time, or if its header says that it does."""
    keys = np.zeros(len(wall), "int32")
    naming: list[Label] = []
    varying = [label for label in labels if len(wall) and (label.codes != label.codes[0]).any()]
    for label in sorted(varying, key=lambda label: (not _says_so(label), label.column.sort is not Sort.TEXT)):
        finer, distinct = pd.factorize(keys * len(label.texts) + label.codes)
        finer = finer.astype("int32")
        if len(distinct) == keys.max() + 1 or (len(distinct) > 0.7 * len(wall) and len(distinct) > 20):
            continue
        named = _says_so(label) and len(distinct) <= len(wall) / 2
        if named or _distinct(finer, wall) - _distinct(keys, wall) > len(wall) / 3:
            limits.check("series", len(distinct))
            keys = finer
            naming.append(label)
    if not naming:
        constant = [label.texts[label.codes[0]] for label in labels if len(wall) and label not in varying]
        return [Rows(slice(None), "", constant)]
    return list(_groups(keys, naming, labels))


def _says_so(label: Label) -> bool:
    return label.column.header in words.NAME if label.column.header else label.column.sort is Sort.TEXT


def _distinct(keys: np.ndarray, wall: np.ndarray) -> int:
    """How many different pairs of key and millisecond there are."""
    pairs = wall // 1000
    pairs <<= 20
    pairs ^= keys
    pairs.sort()
    return int(np.count_nonzero(pairs[1:] != pairs[:-1])) + 1


def _groups(keys: np.ndarray, naming: list[Label], labels: list[Label]) -> Iterator[Rows]:
    for rows in np.split(np.argsort(keys, kind="stable").astype("int32"), np.bincount(keys).cumsum()[:-1]):
        name = " / ".join(label.texts[label.codes[rows[0]]] for label in naming)
        steady = [label for label in labels if (label.codes[rows] == label.codes[rows[0]]).all()]
        yield Rows(rows, name, [label.texts[label.codes[rows[0]]] for label in steady])

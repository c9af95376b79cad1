"""Which rows belong to which series, in a file that holds several one beneath another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from app.ingest.exports import headers as words
from app.ingest.exports.heading import Column, Sort


@dataclass(eq=False)
class Label:
    column: Column
    codes: np.ndarray
    texts: list[str]


class Rows(NamedTuple):
    which: np.ndarray | slice
    name: str
    aliases: list[str]


def split(labels: list[Label], wall: np.ndarray) -> list[Rows]:
    """A column names series if it tells apart many rows of the same time, or if its header says that it does."""
    keys = np.zeros(len(wall), "int64")
    naming: list[Label] = []
    varying = [label for label in labels if len(wall) and (label.codes != label.codes[0]).any()]
    moments = pd.factorize(wall)[0] if varying else keys
    for label in sorted(varying, key=lambda label: (not _says_so(label), label.column.sort is not Sort.TEXT)):
        finer, distinct = pd.factorize(keys * len(label.texts) + label.codes)
        if len(distinct) == keys.max() + 1 or (len(distinct) > 0.7 * len(wall) and len(distinct) > 20):
            continue
        named = _says_so(label) and len(distinct) <= len(wall) / 2
        if named or _distinct(finer, moments) - _distinct(keys, moments) > len(wall) / 3:
            keys = finer
            naming.append(label)
    if not naming:
        constant = [label.texts[label.codes[0]] for label in labels if len(wall) and label not in varying]
        return [Rows(slice(None), "", constant)]
    return list(_groups(keys, naming, labels))


def _says_so(label: Label) -> bool:
    return label.column.header in words.NAME if label.column.header else label.column.sort is Sort.TEXT


def _distinct(keys: np.ndarray, moments: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys * len(moments) + moments)))) + 1


def _groups(keys: np.ndarray, naming: list[Label], labels: list[Label]) -> Iterator[Rows]:
    for rows in np.split(np.argsort(keys, kind="stable").astype("int32"), np.bincount(keys).cumsum()[:-1]):
        name = " / ".join(label.texts[label.codes[rows[0]]] for label in naming)
        steady = [label for label in labels if (label.codes[rows] == label.codes[rows[0]]).all()]
        yield Rows(rows, name, [label.texts[label.codes[rows[0]]] for label in steady])

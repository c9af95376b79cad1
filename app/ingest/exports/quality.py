"""What a status column says of the value beside it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from app.ingest.exports import headers as words
from app.ingest.numbers import STATES, clean

SOUND, PROVISIONAL, ESTIMATE, FAULTY, SUMMARY, NOT_A_NUMBER = range(6)


def _verdicts(cells: Sequence[str], header: str) -> np.ndarray:
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    return np.array([_verdict(cell[:200], header) for cell in distinct], dtype="int8")[codes]


@lru_cache(maxsize=4096)
def _verdict(cell: str, header: str) -> int:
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

"""Rows of eight readings, and the question that a file of them raises."""

import numpy as np
import pandas as pd
import pytest

from app.ingest.questions import Unsettled
from tests.ingest.exports.reading import read

BERLIN = "Europe/Berlin"
USE = [3.1, 1.4, 4.2, 1.5, 5.9, 2.6, 5.3, 5.8]
OTHER = [9.7, 9.3, 2.3, 8.4, 6.2, 6.4, 3.3, 8.3]
AT_EIGHT = ("2024-01-17 08:00", USE)


def rows(row, *columns, first="2024-01-17 08:00", step="1h"):
    """`row` has {t} for the time, {e} for the next, and {0}, {1}… for the columns."""
    times = pd.date_range(first, periods=len(columns[0]) + 1, freq=step)
    cells = zip(times, times[1:], *columns, strict=False)
    return "".join(
        row.format(*values, t=f"{t:%Y-%m-%d %H:%M}", e=f"{e:%Y-%m-%d %H:%M}") + "\n" for t, e, *values in cells
    )


def asked(*arguments, **options):
    with pytest.raises(Unsettled) as raised:
        read(*arguments, **options)
    return raised.value.question.option, [choice.value for choice in raised.value.question.choices]


def totals(use, start=5000):
    return np.round(start + np.cumsum([0, *use]), 3).tolist()

"""Which of an export's meters seem to be part of another. Were that left unsaid, a site would count them twice."""

from collections.abc import Mapping
from datetime import timedelta

import pandas as pd

from app.analysis.findings.submeters import nesting
from app.analysis.findings.survey import SurveyedMeter
from app.analysis.history import History
from app.store.definitions.meters import Meter

COMPARED = timedelta(weeks=8)
MOST_COMPARED = 30
"""Each is compared with every other, while somebody waits."""


def seeming_parents(recent: Mapping[str, tuple[Meter, pd.Series]]) -> dict[str, str | None]:
    """Takes each column's meter and last readings. Gives, for each, the column that seems to include it."""
    surveyed = {
        column: SurveyedMeter(column, meter.kind, meter.unit, History(meter.grid, values.dropna()), meter.measures)
        for column, (meter, values) in recent.items()
    }
    return nesting(surveyed, proof=0).parents

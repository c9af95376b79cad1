"""What the members' outlooks say about a total's coming hours."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from sqlalchemy import ARRAY, Connection, Integer, any_, literal, select, true

from app.analysis.aggregation.members import TargetDay, layout
from app.analysis.forecasting.forecast import named_columns
from app.core.grid import DAY
from app.services.forecasts.outlooks.lookup import as_outlook, newest_outlook, outlook_columns
from app.services.groups.subjects import Subject
from app.services.incidents.doubts import broken_or_planned_spans
from app.store.schema import Time
from app.store.tables.forecasts import forecasts
from app.store.tables.outlooks import outlook_bases


@dataclass(frozen=True)
class Correction:
    """Columns with a row for each of a day's intervals, on the total's scale."""

    shift: np.ndarray
    narrowing: np.ndarray
    """The width of the members' outlooks over that of their runs."""

    def change_to(self, scenarios: np.ndarray) -> np.ndarray:
        """What has to be added to each scenario."""
        departures = scenarios - np.median(scenarios, axis=1, keepdims=True)
        return (self.shift + (self.narrowing - 1) * departures).astype(scenarios.dtype)


def corrections(db: Connection, subject: Subject, now: datetime) -> dict[TargetDay, Correction]:
    """Works out how the meters' outlooks move the total today and tomorrow, which is as far as they reach."""
    members = {meter.key: meter for meter in subject.meters}
    today = subject.grid.day_of(now)
    outlook = newest_outlook(outlook_bases.c.run, literal(now, Time))
    band = (forecasts.c.quantiles, forecasts.c.lower, forecasts.c.upper)
    joined = outlook_bases.join(forecasts, forecasts.c.run == outlook_bases.c.run).outerjoin(outlook, true())
    chosen = (
        select(outlook_bases.c.meter, forecasts.c.day, forecasts.c.lead, *band, *outlook_columns(outlook))
        .select_from(joined)
        .where(outlook_bases.c.meter == any_(literal(list(members), ARRAY(Integer))))
        .where(forecasts.c.day.between(today, today + DAY))
    )
    # An outlook carries on from the last hours, which say nothing if the meter was broken or being worked on.
    unknown = broken_or_planned_spans(db, subject.meters, now - DAY)
    misled = {key for key, spans in unknown.items() if any(start < now for start, _ in spans)}
    sums: dict[TargetDay, np.ndarray] = defaultdict(lambda: np.zeros((1, 3)))
    for key, day, lead, quantiles, lower, upper, *found in db.execute(chosen):
        meter, run = members[key], named_columns(quantiles, lower, upper)
        newest = None if key in misled else as_outlook(found)
        corrected = newest.laid_over(layout(meter.grid, day).starts, run) if newest else run
        parts = [corrected["expected"] - run["expected"], corrected["p90"] - corrected["p10"], run["p90"] - run["p10"]]
        shift, *widths = subject.scale_of(meter).convert(np.column_stack(parts), day, subject.scale).T
        # A meter that is subtracted moves the total the other way, but adds to its width all the same.
        sums[TargetDay(day, lead)] = sums[TargetDay(day, lead)] + np.column_stack([shift, *np.abs(widths)])
    return {target: _correction(*np.hsplit(table, 3)) for target, table in sums.items()}


def _correction(shift: np.ndarray, width: np.ndarray, width_before: np.ndarray) -> Correction:
    return Correction(shift, np.divide(width, width_before, out=np.ones_like(width), where=width_before > 0))

"""A meter's readings at a coarser step. Each step keeps its lowest and highest reading, so no peak is lost."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection, delete

from app.analysis.aggregation.step_band import step_band
from app.core.errors import Invalid
from app.core.grid import DAY, Grid, from_microseconds, microseconds
from app.services.forecasts.judged import judged_readings
from app.store.definitions.meters import Meter
from app.store.series import read_newest, read_series, upsert_series
from app.store.tables.dashboards import day_summaries

MOST_POINTS = 20_000
LIKE_VALUE = ["value", "expected", "lower", "upper"]
_STEPS = [
    *(timedelta(minutes=minutes) for minutes in (5, 15, 30, 60, 120, 180, 360)),
    *(timedelta(days=days) for days in (1, 2, 7, 14, 28, 91, 364)),
]
WEEK = 7 * DAY
_A_MONDAY = date(1979, 1, 1)


def step_for(meter: Meter, start: datetime, stop: datetime, most: int) -> timedelta:
    """The finest round step that gives no more than `most` points. The span's ends may each add one."""
    steps = [meter.interval, *(step for step in _STEPS if step > meter.interval and _fits(meter, step))]
    longest = DAY * ((stop - start).days // max(most - 2, 1) + 2)
    return next((step for step in steps if (stop - start) / step + 2 <= most), longest)


def _fits(meter: Meter, step: timedelta) -> bool:
    return not step % (DAY if step >= DAY else meter.interval)


def series(
    db: Connection, meter: Meter, start: datetime, stop: datetime, step: timedelta, first_day: date | None = None
) -> pd.DataFrame:
    """Gathers the readings in [start, stop) into steps. A step at either end holds only its part of the span.

    Steps of several days count from `first_day`, where it is given. Weeks always begin on Monday.

    `value`, `expected`, `lower` and `upper` are means for a power meter and sums for the others.
    `value_lower` and `value_upper` are the band of `value` itself.
    `mean`, `min` and `max` are of single readings, which `count` and `flagged` count.
    """
    if step < meter.interval or not _fits(meter, step):
        raise Invalid(
            "must be a multiple of the meter's interval, and past one day a whole number of days", field="step"
        )
    if (stop - start) / step > MOST_POINTS:
        raise Invalid(
            f"that makes more than {MOST_POINTS} points; ask for a longer step or a shorter span", field="step"
        )
    parts = _as_sums(judged_readings(db, meter, start, stop)) if step < DAY else _days(db, meter, start, stop)
    origin = first_day if first_day and step % WEEK else _A_MONDAY
    sums = _added(parts, _steps_of(meter, parts.index, step, origin))
    mean = sums.value / sums["count"]
    if meter.kind == "power":
        sums[LIKE_VALUE] = sums[LIKE_VALUE].div(sums["count"], axis=0)
    steps = sums.assign(mean=mean, **step_band(sums, meter.interval).astype("float32"))
    return steps.astype({"count": int, "flagged": int} | dict.fromkeys(LIKE_VALUE[1:], "float32"))


def summarise(db: Connection, meter: Meter, since: datetime | None, now: datetime) -> None:
    """Brings the summaries of finished days up to date, from the day of `since` or the first that has none."""
    if meter.first_reading_at is None:
        db.execute(delete(day_summaries).where(day_summaries.c.meter == meter.key))
        return
    kept = read_newest(db, day_summaries, meter.key, 1).index
    first = min(kept[0], since or kept[0]) if len(kept) else meter.first_reading_at
    start, stop = (meter.grid.midnight(meter.grid.day_of(time)) for time in (first, now))
    db.execute(delete(day_summaries).where(day_summaries.c.meter == meter.key, day_summaries.c.time >= start))
    upsert_series(db, day_summaries, {meter.key: _days_from_readings(db, meter, start, stop)})


def _days(db: Connection, meter: Meter, start: datetime, stop: datetime) -> pd.DataFrame:
    """Sums the span by day: from the stored summaries for whole days, and from the readings for the rest."""
    kept = read_series(db, day_summaries, meter.key, start, meter.grid.midnight(meter.grid.day_of(stop)))
    if kept.empty:
        return _days_from_readings(db, meter, start, stop)
    before = start, kept.index[0]
    after = meter.grid.midnight(meter.grid.day_of(kept.index[-1]) + DAY), stop
    rest = [_days_from_readings(db, meter, begin, end) for begin, end in (before, after) if begin < end]
    return pd.concat([kept, *rest]).sort_index()


def _days_from_readings(db: Connection, meter: Meter, start: datetime, stop: datetime) -> pd.DataFrame:
    parts = _as_sums(judged_readings(db, meter, start, stop))
    return _added(parts, _steps_of(meter, parts.index, DAY))


def _as_sums(judged: pd.DataFrame) -> pd.DataFrame:
    columns = {name: judged[name].to_numpy(float) for name in LIKE_VALUE}
    counts = {"count": 1.0, "flagged": judged.flagged.to_numpy(bool).astype(float)}
    return pd.DataFrame(counts | columns | {"min": columns["value"], "max": columns["value"]}, judged.index)


def _added(parts: pd.DataFrame, steps: pd.DatetimeIndex) -> pd.DataFrame:
    starts, first_rows = np.unique(microseconds(steps), return_index=True)
    ways = {"min": np.minimum, "max": np.maximum}
    columns = {name: ways.get(name, np.add).reduceat(parts[name].to_numpy(), first_rows) for name in parts}
    return pd.DataFrame(columns, from_microseconds(starts))


def _steps_of(meter: Meter, times: pd.DatetimeIndex, step: timedelta, origin: date = _A_MONDAY) -> pd.DatetimeIndex:
    """The start of each time's step. Steps of several days count from `origin`."""
    if step <= DAY or times.empty:
        return Grid(meter.timezone, min(step, DAY)).floor(times)
    first = meter.grid.day_of(times[0])
    first -= (first - origin) % step
    edges = Grid(meter.timezone, DAY).days(first, meter.grid.day_of(times[-1]) + DAY)[:: step.days]
    return edges[edges.searchsorted(times, side="right") - 1]

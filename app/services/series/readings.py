"""The one way in for a meter's values, whether pulled, pushed or imported. Storing them twice changes nothing."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection, bindparam, delete, func, select

from app.core.grid import HOUR, instant_at, microseconds, microseconds_at
from app.ingest.counters import LONGEST_LAPSE, may_end_a_lapse
from app.ingest.lumps import READINGS_BEFORE, STANDS_OUT, intervals_overdue, spread_lumps, spread_overdue
from app.ingest.regular import NEIGHBOURS, has_slower_pace, one_interval_each, onto_grid, reach, too_far_apart
from app.services.catalog.meters import meters_by_id
from app.services.catalog.states import lock_meters, note_readings, set_keeps_samples, wait_if_empty
from app.services.jobs.queue import announce
from app.services.series.resent_times import note_resent
from app.services.series.unjudged import mark_unjudged
from app.store.definitions.meters import Meter
from app.store.series import Change, Points, Rows, delete_series, read_around, read_series, upsert_locked_series
from app.store.tables.meters import meter_states
from app.store.tables.readings import readings, samples

CLOCK_SKEW = timedelta(hours=1)
TICK = timedelta(microseconds=1)

_OWN = samples.c.meter == bindparam("key")
_NEIGHBOURING = select(
    select(func.max(samples.c.time)).where(_OWN, samples.c.time < bindparam("first")).scalar_subquery(),
    select(func.min(samples.c.time)).where(_OWN, samples.c.time > bindparam("last")).scalar_subquery(),
)


def latest_plausible(meter: Meter, now: datetime) -> datetime:
    """The latest stamp that a value can have and yet have been measured by now."""
    return now + CLOCK_SKEW + (meter.interval if meter.stamp == "end" else timedelta(0))


def as_points(values: pd.Series) -> Points:
    return Points.measured(microseconds(values.index), values.to_numpy(float))


def store_readings(
    db: Connection, arrivals: Iterable[tuple[Meter, pd.Series]], now: datetime, source: str | None = None
) -> dict[str, Change]:
    """Takes values by their own UTC stamps, and returns the readings that were new or different, by meter."""
    points = [(meter, as_points(values)) for meter, values in arrivals]
    return store_arrivals(db, _locked(db, points), now, source)


def store_arrivals(
    db: Connection, arrivals: Iterable[tuple[Meter, Points]], now: datetime, source: str | None = None
) -> dict[str, Change]:
    """As `store_readings`, for meters that were read under their lock."""
    scaled, among_imports = [], {}
    for meter, points in arrivals:
        if not len(points):
            continue
        scaled.append((meter, replace(points, value=points.value * meter.factors_at(points.time))))
        if meter.imported_until and points.time[0] <= microseconds_at(meter.imported_until):
            among_imports[meter.key] = points.time
    note_resent(db, "meter", among_imports)
    return _store(db, scaled, now, source)


def store_samples(
    db: Connection, arrivals: Iterable[tuple[Meter, pd.DataFrame]], now: datetime, source: str | None = None
) -> dict[str, Change]:
    """Stores the samples of imports and corrections.

    They are ascending `value` and `estimated`, to which the meter's factor has been applied.
    """
    return _store(db, _locked(db, [(meter, Points.of(frame)) for meter, frame in arrivals]), now, source)


def _locked(db: Connection, arrivals: list[tuple[Meter, Points]]) -> list[tuple[Meter, Points]]:
    """Waits for the meters that have values, and gives each as it is once locked."""
    if not (arrivals := [(meter, points) for meter, points in arrivals if len(points)]):
        return []
    lock_meters(db, [meter.key for meter, _ in arrivals])
    current = meters_by_id(db, [meter.id for meter, _ in arrivals])
    return [(current[meter.id], points) for meter, points in arrivals if meter.id in current]


def _store(
    db: Connection, arrivals: list[tuple[Meter, Points]], now: datetime, source: str | None
) -> dict[str, Change]:
    """Stores values that are readings as they are. Others are kept as samples, and their readings derived."""
    meters = {meter.key: meter for meter, _ in arrivals}
    derived: dict[int, Rows] = {}
    raw = {}
    for meter, points in arrivals:
        if not meter.keeps_samples and (starts := _intervals_of(db, meter, points, now)) is not None:
            derived[meter.key] = replace(points, time=starts)
            continue
        if not meter.keeps_samples:
            _begin_keeping_samples(db, meter)
        raw[meter.key] = points
    removed = {}
    for key, change in upsert_locked_series(db, samples, raw).items():
        derived[key], removed[key] = _derive_again(db, meters[key], change, now)
    changes = upsert_locked_series(db, readings, derived)
    for key, gone in removed.items():
        if len(gone):
            known = changes.get(key, Change(0, 0, gone[0], gone[-1]))
            first, last = min(known.first, gone[0]), max(known.last, gone[-1])
            changes[key] = Change(known.count + len(gone), known.replaced + len(gone), first, last)
    note_changes(db, [(meters[key], change.first) for key, change in changes.items()], now, source)
    return {meters[key].id: change for key, change in changes.items()}


def remove_samples(db: Connection, meter: Meter, times: pd.DatetimeIndex, now: datetime) -> None:
    """Leaves the readings as if the values with these ascending stamps had never come."""
    if times.empty:
        return
    lock_meters(db, [meter.key])
    if _keeps_samples(db, meter):
        delete_series(db, samples, meter.key, times)
        fresh, gone = _derive_again(db, meter, Change(len(times), len(times), times[0], times[-1]), now)
        changes = upsert_locked_series(db, readings, {meter.key: fresh})
        changed = [*(change.first for change in changes.values()), *gone[:1]]
        if read_series(db, samples, meter.key, limit=1).empty:
            set_keeps_samples(db, meter.key, False)
    else:
        starts = _starts(meter, times)
        delete_series(db, readings, meter.key, starts)
        changed = [starts[0]]
    note_changes(db, [(meter, min(changed))] if changed else [], now, None)
    wait_if_empty(db, meter.key)


def delete_readings(db: Connection, meter: Meter, now: datetime) -> None:
    """Deletes all of a locked meter's readings and samples, and wakes no job."""
    for table in (readings, samples):
        db.execute(delete(table).where(table.c.meter == meter.key))
    set_keeps_samples(db, meter.key, False)
    note_readings(db, [meter.key], now, None)


def stored_readings(db: Connection, meter: Meter, start: datetime, stop: datetime) -> pd.DataFrame:
    """Reads the meter's readings in [start, stop), estimates included."""
    return read_series(db, readings, meter.key, start, stop)


def stored_samples(
    db: Connection, meter: Meter, first: datetime | None = None, last: datetime | None = None
) -> pd.DataFrame:
    """The values as they came, from stamp `first` to stamp `last`. While all are on the grid, they are the readings."""
    stop = last and last + TICK
    if _keeps_samples(db, meter):
        return read_series(db, samples, meter.key, first, stop)
    if meter.stamp == "start":
        return read_series(db, readings, meter.key, first, stop)
    found = read_series(db, readings, meter.key, first and first - 2 * meter.interval - HOUR, stop)
    return found.set_axis(meter.grid.ends(found.index))[first:last]


def derive(meter: Meter, frame: pd.DataFrame) -> pd.DataFrame:
    """The readings that these samples give."""
    estimated = frame["estimated"].to_numpy()
    if meter.kind != "counter":
        return onto_grid(frame["value"], meter.grid, meter.kind, meter.stamp, estimated)
    # A register rolls over at a round number, counts upwards and runs on past a new CT only before its factor.
    totals = pd.Series(frame["value"].to_numpy() / meter.factors_at(microseconds(frame.index)), frame.index)
    found = onto_grid(totals, meter.grid, meter.kind, meter.stamp, estimated)
    factors = meter.factors_at(microseconds(found.index))
    return found if np.all(factors == 1) else found.assign(value=found["value"] * factors)


def note_changes(db: Connection, changed: list[tuple[Meter, datetime]], now: datetime, source: str | None) -> None:
    """Brings the meters' state up to date and wakes the jobs that follow readings, from the given times on."""
    if not changed:
        return
    note_readings(db, [meter.key for meter, _ in changed], now, source)
    mark_unjudged(db, changed, now)
    if earlier := {meter.id: since for meter, since in changed if meter.grid.day_of(since) < meter.grid.day_of(now)}:
        announce(db, "history", earlier, now)


def _keeps_samples(db: Connection, meter: Meter) -> bool:
    """As it is now, which storing may have changed since the meter was read."""
    return bool(db.scalar(select(meter_states.c.keeps_samples).where(meter_states.c.meter == meter.key)))


def _starts(meter: Meter, stamps: pd.DatetimeIndex) -> pd.DatetimeIndex:
    return meter.grid.floor(stamps - TICK) if meter.stamp == "end" else stamps


def _intervals_of(db: Connection, meter: Meter, points: Points, now: datetime) -> np.ndarray | None:
    """The start of each value's interval. None unless each is the value of one interval, as all have been so far."""
    if meter.kind == "counter":
        return None
    stamps = points.time
    starts, ends = meter.grid.enclosing(stamps - 1 if meter.stamp == "end" else stamps)
    if not np.array_equal(stamps, ends if meter.stamp == "end" else starts):
        return None
    if meter.kind == "power":
        return starts
    if not _may_be_beside_a_gap(meter, starts, points.value, now):
        return starts
    # What is stored decides too: a slower pace may come one value at a time, and a value may be a lump.
    around = read_around(db, readings, meter.key, instant_at(starts[0]), instant_at(starts[-1]), 2 * READINGS_BEFORE)
    times = np.append(microseconds(around.index), starts)
    together = Points.measured(times, np.append(around["value"], points.value))
    has_lump = spread_lumps(one_interval_each(together.time, together.value, meter.grid), meter.stamp).estimated.any()
    has_lump |= len(_up_to_now(meter, together.frame(), now)) > len(together)
    return None if has_lump or has_slower_pace(together.time, meter.grid, meter.stamp) else starts


def _may_be_beside_a_gap(meter: Meter, starts: np.ndarray, values: np.ndarray, now: datetime) -> bool:
    """As far as that could matter, and can be told without reading anything."""
    newest = microseconds_at(meter.last_reading_at) if meter.last_reading_at else starts[0]
    if too_far_apart(np.sort(np.append(starts, newest)), meter.grid).any():
        return True
    if starts[0] < newest and (len(values) == 1 or abs(values[0]) > STANDS_OUT * abs(values[1])):
        return True
    has_risen = abs(values[-1]) > STANDS_OUT * abs(values[-2] if len(values) > 1 else meter.last_value or 0)
    return has_risen and meter.stamp == "start" and intervals_overdue(starts[-1], now, meter.grid) > 0


def _up_to_now(meter: Meter, found: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """These readings, of which the last may turn out to be a slower logger's first sum."""
    return spread_overdue(found, now, meter.grid) if (meter.kind, meter.stamp) == ("energy", "start") else found


def _begin_keeping_samples(db: Connection, meter: Meter) -> None:
    upsert_locked_series(db, samples, {meter.key: stored_samples(db, meter)})
    set_keeps_samples(db, meter.key, True)


def _derive_again(db: Connection, meter: Meter, change: Change, now: datetime) -> tuple[pd.DataFrame, pd.DatetimeIndex]:
    """The readings that a change of samples bears on, and the times of those that no longer exist and are deleted."""
    first, last, revised = change.first, change.last, change.replaced > 0
    previous, following = db.execute(_NEIGHBOURING, {"key": meter.key, "first": first, "last": last}).one()
    first, last = previous or first, following or last
    margin = reach(meter.grid, meter.kind)

    def surroundings(more: int) -> tuple[pd.DataFrame, pd.Timestamp | None, pd.Timestamp | None]:
        around = read_around(db, samples, meter.key, first - 2 * margin, last + 2 * margin, 3 * NEIGHBOURS + 2 * more)
        # Only the inner part is certain; the rest was loaded to make it so. With no more samples there is no bound.
        low = around.index.searchsorted(first - margin) - NEIGHBOURS - more
        high = around.index.searchsorted(last + margin) + NEIGHBOURS + more
        return around, around.index[low] if low >= 0 else None, around.index[high] if high < len(around) else None

    around, since, until = surroundings(0)
    stored = read_series(db, readings, meter.key, since, until and until + TICK)
    # A sample that is merely the next, as nearly all are, must not cost months of history.
    if meter.kind != "power" and (since or until) and (revised or until or _looks_back(meter, around, stored, since)):
        around, since, until = surroundings(LONGEST_LAPSE)
        stored = read_series(db, readings, meter.key, since, until and until + TICK)
    fresh = derive(meter, around)[since:until]
    if until is None:
        fresh = _up_to_now(meter, fresh, now)
    gone = stored.index.difference(fresh.index)
    delete_series(db, readings, meter.key, gone)
    return fresh, gone


def _looks_back(meter: Meter, around: pd.DataFrame, stored: pd.DataFrame, since: pd.Timestamp | None) -> bool:
    """Whether the newest samples need older ones than those `around` them. `stored` are the readings `since` a time."""
    times = microseconds(around.index)
    if meter.kind == "counter":
        totals = around["value"].to_numpy() / meter.factors_at(times)
        return may_end_a_lapse(times, totals, times[around.index.searchsorted(since)])
    # A slower pace that fills all of this was judged long ago. If it was spread then, that is what it gives alone too.
    is_settled = too_far_apart(times, meter.grid).all() and stored["estimated"].all()
    return not is_settled and has_slower_pace(times, meter.grid, meter.stamp)

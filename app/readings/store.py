"""The one way in for a meter's values, whether pulled, pushed or imported. Storing them twice changes nothing."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import pandas as pd
from sqlalchemy import ARRAY, Connection, Integer, any_, delete, literal, select, text, update

from app.db.series import Change, in_order, read_series, upsert_series
from app.ingest.regular import NEIGHBOURS, on_grid, onto_grid, reach
from app.jobs.queue import announce
from app.meters.definition import Meter
from app.meters.tables import meter_states
from app.readings.tables import readings, samples

CLOCK_SKEW = timedelta(hours=1)
TICK = timedelta(microseconds=1)

_NOTE_STATE = text("""
    UPDATE meter_states AS state SET
        source = coalesce(:source, state.source),
        first_reading_at = (SELECT min(time) FROM readings WHERE meter = state.meter),
        (last_reading_at, last_value, last_arrival_at) = (
            SELECT time, value, CASE WHEN time = state.last_reading_at THEN state.last_arrival_at ELSE :now END
            FROM readings WHERE meter = state.meter ORDER BY time DESC LIMIT 1
        )
    WHERE meter = ANY(:keys)
""")


def latest_plausible(meter: Meter, now: datetime) -> datetime:
    """A value stamped later than this cannot have been measured yet."""
    return now + CLOCK_SKEW + (meter.interval if meter.stamp == "end" else timedelta(0))


def store_readings(
    db: Connection, arrivals: Iterable[tuple[Meter, pd.Series]], now: datetime, source: str | None = None
) -> dict[str, Change]:
    """Takes values by their own UTC stamps, and returns the readings that were new or different, by meter."""
    arrived = {meter.key: (meter, in_order(values) * meter.factor) for meter, values in arrivals if len(values)}
    locked = select(meter_states.c.meter, meter_states.c.keeps_samples).order_by(meter_states.c.meter).with_for_update()
    keeps_samples = db.execute(locked.where(meter_states.c.meter == any_(literal(list(arrived), ARRAY(Integer)))))
    derived, raw = {}, {}
    for key, keeps in keeps_samples.all():
        meter, values = arrived[key]
        if not keeps and meter.kind != "counter" and on_grid(values.index, meter.grid).all():
            derived[key] = onto_grid(values, meter.grid, meter.kind, meter.stamp)
            continue
        if not keeps:
            _begin_keeping_samples(db, meter)
        raw[key] = values.to_frame("value").assign(estimated=False)
    removed = {}
    for key, change in upsert_series(db, samples, raw).items():
        derived[key], removed[key] = _derive_again(db, arrived[key][0], change)
    changes = upsert_series(db, readings, derived)
    for key, gone in removed.items():
        if times := gone + ([changes[key].first, changes[key].last] if key in changes else []):
            count, replaced = (changes[key].count, changes[key].replaced) if key in changes else (0, 0)
            changes[key] = Change(count + len(gone), replaced + len(gone), min(times), max(times))
    note_changes(db, [(arrived[key][0], change.first) for key, change in changes.items()], now, source)
    return {arrived[key][0].id: change for key, change in changes.items()}


def note_changes(db: Connection, changed: list[tuple[Meter, datetime]], now: datetime, source: str | None) -> None:
    """Brings the meters' state up to date and wakes the jobs that follow readings, from the given times on."""
    if not changed:
        return
    db.execute(_NOTE_STATE, {"keys": [meter.key for meter, _ in changed], "source": source, "now": now})
    announce(db, "readings", {meter.id: since for meter, since in changed}, now)
    earlier = {meter.id: since for meter, since in changed if meter.grid.day_of(since) < meter.grid.day_of(now)}
    announce(db, "history", earlier, now)


def _begin_keeping_samples(db: Connection, meter: Meter) -> None:
    """Until now every value was on the grid, so the readings are the samples."""
    so_far = read_series(db, readings, meter.key)
    if meter.stamp == "end":
        so_far.index = meter.grid.ends(so_far.index)
    upsert_series(db, samples, {meter.key: so_far})
    db.execute(update(meter_states).where(meter_states.c.meter == meter.key).values(keeps_samples=True))


def _widened(db: Connection, meter: Meter, first: datetime, last: datetime) -> tuple[datetime, datetime]:
    first, last = first - reach(meter.grid, meter.kind), last + reach(meter.grid, meter.kind)
    before = read_series(db, samples, meter.key, stop=first, limit=NEIGHBOURS, newest=True).index
    after = read_series(db, samples, meter.key, start=last, limit=NEIGHBOURS).index
    return min([first, *before[:1]]), max([last, *after[-1:]])


def _derive_again(db: Connection, meter: Meter, change: Change) -> tuple[pd.DataFrame, list[datetime]]:
    """The readings that these samples can have affected, and the times of those that no longer exist."""
    first, last = _widened(db, meter, change.first, change.last)
    start, stop = _widened(db, meter, *_widened(db, meter, first, last))
    around = read_series(db, samples, meter.key, start, stop + TICK)
    fresh = onto_grid(around.value, meter.grid, meter.kind, meter.stamp, around.estimated.to_numpy())[first:last]
    gone = list(read_series(db, readings, meter.key, first, last + TICK).index.difference(fresh.index).to_pydatetime())
    if gone:
        db.execute(delete(readings).where(readings.c.meter == meter.key, readings.c.time.in_(gone)))
    return fresh, gone

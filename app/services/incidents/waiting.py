"""Lets ordinary readings wait, so that they are judged an hour's worth at a time.

Readings inside their band, and those of a meter that is flagged already, seldom open anything, and what they open is
the same when they are judged together. Most readings are such, so this takes a whole batch of meters at once.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection

from app.services.catalog.meters import meters_by_id
from app.services.forecasts.judged import inside_band
from app.services.incidents.arrival import end_of_newest, punctuality_of, silent_at
from app.services.incidents.planned import planned_spans_of
from app.services.incidents.watch import Watch, lock_free_watches, save_watches
from app.services.jobs.queue import enqueue
from app.store.definitions.meters import Meter

AT_A_TIME = timedelta(hours=1)


def put_off_judging(db: Connection, unjudged_since: Mapping[str, datetime], now: datetime) -> set[str]:
    """Notes the arrival of the readings that can wait, and returns the ids of their meters."""
    known = meters_by_id(db, unjudged_since).values()
    recent = [meter for meter in known if _has_under_an_hour(meter, unjudged_since[meter.id])]
    if not recent:
        return set()
    watches = lock_free_watches(db, recent, now)
    going_on = [meter for meter in recent if meter.id in watches and _goes_on(meter, watches[meter.id])]
    inside = inside_band(db, [(meter, unjudged_since[meter.id]) for meter in going_on if not meter.flagged])
    waiting = [meter for meter in going_on if meter.flagged or meter.key in inside]
    if not waiting:
        return set()

    planned = planned_spans_of(db, waiting, min(unjudged_since.values()))
    noted = {}
    for meter in waiting:
        punctuality = punctuality_of(meter, watches[meter.id])
        noted[meter.key] = punctuality, silent_at(meter, punctuality, planned[meter.id])
        # In case no further reading comes to make up the hour.
        enqueue(db, "judge", [meter.id], now + 2 * meter.interval)
    save_watches(db, noted)
    return {meter.id for meter in waiting}


def _has_under_an_hour(meter: Meter, since: datetime) -> bool:
    if meter.retired or meter.last_reading_at is None or meter.last_arrival_at is None:
        return False
    return timedelta(0) < end_of_newest(meter) - since < AT_A_TIME


def _goes_on(meter: Meter, watch: Watch) -> bool:
    """Whether it has been judged before, was not silent, and has had a further reading."""
    if watch.punctuality is None or watch.silent_at is None:
        return False
    return watch.punctuality.newest_end != end_of_newest(meter)

"""Discarding what was learnt from readings that have since been taken back or corrected."""

from datetime import date, datetime

from sqlalchemy import Connection

from app.core.grid import DAY
from app.services.catalog.reissues import FURTHEST_BACK
from app.services.catalog.states import reset_runs
from app.services.forecasts.storing import delete_runs
from app.services.groups.forgetting import forget_totals
from app.services.incidents.watch import forget_watch
from app.services.jobs.queue import announce
from app.services.series.unjudged import mark_unjudged
from app.services.workflows.history.stretches import forget_stretches
from app.store.definitions.meters import Meter


def forget_runs(db: Connection, meter: Meter) -> None:
    """Deletes all of a meter's runs.

    Its next readings may be other ones, or in another unit, and must not be judged by these.
    """
    reset_runs(db, meter.key)
    forget_stretches(db, meter)
    _delete_runs(db, meter, after=date.min)


def learn_again(db: Connection, meter: Meter, since: datetime, now: datetime) -> None:
    """Discards what was learnt from the readings since a correction began.

    The days whose runs are deleted here are replayed.
    """
    if since < now - FURTHEST_BACK or since <= (meter.first_reading_at or since):
        forget_runs(db, meter)
        forget_watch(db, meter)
    else:
        _delete_runs(db, meter, after=meter.grid.day_of(since))
    # A day more, since another stamp or time zone can move a reading into the day before.
    mark_unjudged(db, [(meter, since - DAY)], now)
    announce(db, "history", {meter.id: since - DAY}, now)


def _delete_runs(db: Connection, meter: Meter, after: date) -> None:
    if delete_runs(db, meter, after):
        forget_totals(db, meter)

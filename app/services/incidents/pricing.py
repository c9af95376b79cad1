"""Prices the past incidents that had no price, and those of days whose prices have been corrected."""

from sqlalchemy import ColumnElement, Connection, select

from app.services.catalog.family import lock_family
from app.services.catalog.meters import find_meter
from app.services.catalog.sites import get_site
from app.services.context.service import Service
from app.services.incidents.assessing import appraise
from app.services.incidents.rows import as_incident, change
from app.services.jobs.job import Job, Task
from app.store.definitions.meters import Meter
from app.store.tables.incidents import incidents, is_open

_PRICES = ("cost", "cautious_cost", "weekly_cost", "currency", "rank")
# Open ones are priced whenever their meter is judged.
_PAST = incidents.c.excess.is_not(None) & ~is_open & ~incidents.c.withdrawn


def price_past_incidents(service: Service, task: Task) -> None:
    """The task's `since` is when the first changed price began."""
    unpriced = incidents.c.currency.is_(None)
    with service.engine.connect() as db:
        meter = find_meter(db, task.key)
        if meter is None:
            return
        site = get_site(db, meter.site)
        if meter.pricing(site):
            due = _PAST & (unpriced | (incidents.c.end > task.since) if task.since else unpriced)
        elif meter.measures == "electricity" or meter.removed_prices or meter.measures in site.removed_prices:
            return  # its tariff was removed, and the past keeps its prices
        else:
            due = _PAST & ~unpriced  # it was taken for electricity, and is not
        ids = db.scalars(select(incidents.c.id).where(incidents.c.meter == meter.key, due)).all()
    for id in ids:
        # A transaction each, so that judging never waits for more than one.
        with service.engine.begin() as db:
            _price(db, meter, due & (incidents.c.id == id))


def _price(db: Connection, meter: Meter, chosen: ColumnElement[bool]) -> None:
    lock_family(db, meter)
    if row := db.execute(select(incidents).where(chosen)).first():
        appraised = appraise(db, meter, as_incident(row))
        change(db, [row.id], **{name: appraised[name] for name in _PRICES})


JOBS = [Job("price-incidents", price_past_incidents)]

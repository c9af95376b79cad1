"""Work that is declared, ahead or afterwards. Its readings raise no incident and are not trained on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ARRAY, Connection, Row, Text, any_, bindparam, func, insert, select, update

from app.analysis.history import Span
from app.core.errors import Conflict, Invalid, NotFound
from app.services.catalog.family import above, below
from app.services.catalog.meters import find_meter, meters_by_id, select_meters
from app.services.catalog.reissues import reissue_today
from app.services.catalog.sites import find_site
from app.services.incidents.schemas import PlannedWork, WorkPlan
from app.services.jobs.queue import enqueue
from app.services.series.unjudged import mark_unjudged
from app.store.definitions.meters import Meter
from app.store.tables.incidents import planned_work
from app.store.tables.meters import meters

LONGEST = timedelta(days=366)

_work = planned_work.c
_COVERS = _work.covers.is_(None) | (bindparam("key") == func.any(_work.covers))
_AT_SITES = select(_work.site, _work.covers, _work.start, _work.end).where(
    _work.site == any_(bindparam("sites", type_=ARRAY(Text))),
    _work.end > bindparam("since"),
    _work.cancelled_at.is_(None),
)


def planned_spans(db: Connection, meter: Meter, since: datetime) -> list[Span]:
    return planned_spans_of(db, [meter], since)[meter.id]


def planned_spans_of(db: Connection, of: Sequence[Meter], since: datetime) -> dict[str, list[Span]]:
    """For each meter's id, the work that covers it and ends after `since`."""
    rows = db.execute(_AT_SITES, {"sites": list({meter.site for meter in of}), "since": since}).all()

    def covers(row: Row[Any, Any, Any, Any], meter: Meter) -> bool:
        return row.site == meter.site and (row.covers is None or meter.key in row.covers)

    return {meter.id: sorted((row.start, row.end) for row in rows if covers(row, meter)) for meter in of}


def list_planned_work(
    db: Connection,
    before: int | None = None,
    limit: int | None = None,
    *,
    site: str | None = None,
    meter: Meter | None = None,
    ends_after: datetime | None = None,
    cancelled: bool = False,
) -> list[PlannedWork]:
    """The latest declared first. With `meter`, all that covers it."""
    chosen = select(planned_work).where(_work.cancelled_at.is_not(None) if cancelled else _work.cancelled_at.is_(None))
    if before is not None:
        chosen = chosen.where(_work.id < before)
    if site:
        chosen = chosen.where(_work.site == site)
    if meter:
        chosen = chosen.where(_work.site == meter.site, _COVERS)
    if ends_after:
        chosen = chosen.where(_work.end > ends_after)
    rows = db.execute(chosen.order_by(_work.id.desc()).limit(limit), {"key": meter.key} if meter else {})
    return [PlannedWork.model_validate(row, from_attributes=True) for row in rows]


def plan_work(db: Connection, plan: WorkPlan, by: str, now: datetime) -> PlannedWork:
    if not plan.start < plan.end <= plan.start + LONGEST:
        raise Invalid("must be after start, by at most a year", field="end")
    site, covers = plan.site, None
    if plan.meter:
        if not (meter := find_meter(db, plan.meter)):
            raise Invalid(f"there is no meter {plan.meter!r}", field="meter")
        if site not in (None, meter.site):
            raise Invalid(f"{meter.id!r} is at {meter.site!r}", field="site")
        family = meters_by_id(db, [meter.id, *above(db, meter), *below(db, meter)])
        site, covers = meter.site, [each.key for each in family.values()]
    elif site is None:
        raise Invalid("give the site or the meter that the work is on")
    elif not find_site(db, site):
        raise Invalid(f"there is no site {site!r}", field="site")
    row = dict(plan) | {"site": site, "covers": covers, "declared_at": now, "declared_by": by}
    work = PlannedWork.model_validate(db.execute(insert(planned_work).returning(planned_work), row).one()._mapping)
    _take_effect(db, work, covers, now)
    return work


def cancel_work(db: Connection, id: int, by: str, now: datetime) -> PlannedWork:
    """Cancels planned work, so that its readings are judged and trained on after all."""
    row = db.execute(select(planned_work).where(_work.id == id).with_for_update()).first()
    if row is None:
        raise NotFound(f"there is no planned work {id}")
    if row.cancelled_at:
        raise Conflict(f"{row.cancelled_by} has already cancelled this work")
    cancelled = {"cancelled_at": now, "cancelled_by": by}
    db.execute(update(planned_work).where(_work.id == id).values(cancelled))
    work = PlannedWork.model_validate({**row._mapping, **cancelled})
    _take_effect(db, work, row.covers, now)
    return work


def _take_effect(db: Connection, work: PlannedWork, covers: list[int] | None, now: datetime) -> None:
    affected = select_meters(db, meters.c.key.in_(covers) if covers else meters.c.site == work.site, ~meters.c.retired)
    mark_unjudged(db, [(meter, min(work.start, now)) for meter in affected], now)
    enqueue(db, "follow-meter", [meter.id for meter in affected], now)
    reissue_today(db, [meter for meter in affected if work.start < meter.grid.midnight(meter.grid.day_of(now))], now)

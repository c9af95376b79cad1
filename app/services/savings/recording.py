"""Recording, correcting and deleting changes."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import ARRAY, Connection, Text, delete, insert, literal, update

from app.core.errors import Conflict, Invalid, NotFound
from app.core.grid import DAY
from app.services.catalog.family import above
from app.services.groups.catalog import get_subject
from app.services.groups.subjects import Subject
from app.services.incidents.lookup import get_incident
from app.services.incidents.schemas import StoredIncident
from app.services.jobs.queue import enqueue
from app.services.savings.lookup import get_saving, select_savings
from app.services.savings.schemas import ChangeDetails, Saving
from app.store.engine import lock_until_commit
from app.store.tables.groups import groups
from app.store.tables.meters import meters
from app.store.tables.savings import savings

LONGEST_TITLE = 200
LASTING = 3 * DAY
"""An incident that ran for less than this is over too soon to tell what carrying on would have cost."""
_NOT_WASTE = ("stuck", "meter_fault", "silent", "drop", "spike")


def record_change(db: Connection, change: ChangeDetails, by: str, now: datetime) -> Saving:
    subject = _subject_of(db, change, now)
    _require_free_day(db, subject, change.day)
    row = _columns(change, subject, now) | {"recorded_at": now, "recorded_by": by}
    id = db.execute(insert(savings).values(row).returning(savings.c.id)).scalar_one()
    _measure_again(db, subject, now)
    return get_saving(db, id)


def record_fix(db: Connection, change: ChangeDetails, by: str, now: datetime) -> Saving:
    """As `record_change`, but a second fix on the same day joins the first, since no meter can tell them apart."""
    first = _change_on(db, _subject_of(db, change, now), change.day)
    if first is None:
        return record_change(db, change, by, now)
    if change.title in first.title.split("; "):
        return first
    costs = [cost for cost in (first.cost, change.cost) if cost is not None]
    joined = {
        "title": f"{first.title}; {change.title}"[:LONGEST_TITLE],
        "since": max(filter(None, (first.since, change.since)), default=None),
        "cost": sum(costs) if costs else None,
        "incident": first.incident or change.incident,
    }
    return correct_change(db, first.id, first.details.model_copy(update=joined), now)


def correct_change(db: Connection, id: int, change: ChangeDetails, now: datetime) -> Saving:
    before = get_saving(db, id)
    if change.subject != before.details.subject:
        raise Invalid("a change cannot move to another meter or group; delete it and record it there")
    subject = _subject_of(db, change, now)
    row = _columns(change, subject, now)
    if change.day != before.day:
        _require_free_day(db, subject, change.day)
        row |= {"summary": None, "days": None}
    db.execute(update(savings).where(savings.c.id == id).values(row))
    _measure_again(db, subject, now)
    return get_saving(db, id)


def delete_change(db: Connection, id: int, now: datetime) -> None:
    """The readings stay as they are."""
    get_saving(db, id)
    meter, group = db.execute(
        delete(savings).where(savings.c.id == id).returning(savings.c.meter, savings.c.group)
    ).one()
    others = select_savings(db, savings.c.meter == meter if meter else savings.c.group == group)
    enqueue(db, "saving", [str(other.id) for other in others], now)


def store_result(db: Connection, saving: Saving, columns: dict[str, Any]) -> None:
    """Keeps what a worker measured, unless the change's day was corrected meanwhile."""
    db.execute(update(savings).where(savings.c.id == saving.id, savings.c.day == saving.day).values(columns))


def fix_of(incident: StoredIncident, subject: Subject, now: datetime) -> ChangeDetails | None:
    """What to offer for recording once an incident is fixed. None unless it was waste that went on for days."""
    is_waste = incident.kind not in _NOT_WASTE and (incident.excess or 0) > 0 and incident.status != "withdrawn"
    if incident.ended_at is None or incident.lasting:
        # One that became a lasting change was still going on when it ended.
        end = now
    else:
        # A verdict stops its `end`, although the fault may have gone on.
        end = incident.ended_at if incident.resolved_at and incident.resolved_at <= incident.end else incident.end
    if not is_waste or end - incident.start < LASTING:
        return None
    return ChangeDetails(
        meter=subject.id,
        title=f"Fixed: {incident.kind_name.lower()}",
        day=subject.grid.day_of(end),
        since=subject.grid.day_of(incident.start),
        incident=incident.id,
    )


def _subject_of(db: Connection, change: ChangeDetails, now: datetime) -> Subject:
    """Checks what the change refers to."""
    try:
        subject = get_subject(db, *change.subject)
        incident = get_incident(db, change.incident, now) if change.incident else None
    except NotFound as error:
        raise Invalid(str(error)) from None
    if change.day > subject.grid.day_of(now):
        raise Invalid(f"{change.day} is still to come; record a change once it has been made")
    if incident and incident.site not in {meter.site for meter in subject.meters}:
        raise Invalid(f"incident {incident.id} is at another site than {subject.label}")
    return subject


def _change_on(db: Connection, subject: Subject, day: date) -> Saving | None:
    lock_until_commit(db, f"savings {subject.kind} {subject.key}")
    return next(iter(select_savings(db, savings.c[subject.kind] == subject.key, savings.c.day == day)), None)


def _require_free_day(db: Connection, subject: Subject, day: date) -> None:
    if other := _change_on(db, subject, day):
        raise Conflict(
            f"“{other.title}” is already recorded on {subject.label} for {day}. Two changes on one day would each "
            "claim the whole saving, so add this one to its title and cost"
        )


def _columns(change: ChangeDetails, subject: Subject, now: datetime) -> dict[str, Any]:
    given = change.model_dump(exclude={"meter", "group"})
    return given | {subject.kind: subject.key, "site": subject.site, "due_at": now}


def _measure_again(db: Connection, subject: Subject, now: datetime) -> None:
    """All of the subject's, and those of the meters above it and the groups around it, since they allow for it."""
    ids = [subject.meters[0].id, *above(db, subject.meters[0])]
    around = meters.c.id.in_(ids) | groups.c.meters.op("&&", is_comparison=True)(literal(ids, ARRAY(Text)))
    affected = select_savings(db, (savings.c[subject.kind] == subject.key) | around)
    enqueue(db, "saving", [str(each.id) for each in affected], now)

"""What people do about an incident. `by` is the person's name, which its history keeps."""

from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Row, select

from app.analysis.detection.incident import Outcome
from app.core.errors import Conflict, Invalid
from app.core.times import parse_time
from app.services.catalog.family import lock_family
from app.services.catalog.meters import get_meter, select_meters
from app.services.catalog.reissues import reissue_today
from app.services.incidents.alerts import call_off, page_of
from app.services.incidents.flagged import refresh_flagged
from app.services.incidents.linking import part_ways
from app.services.incidents.lookup import get_incident
from app.services.incidents.rows import change, record
from app.services.incidents.schemas import VERDICT_NAMES, StoredIncident
from app.services.notifications.assignments import call_off_work
from app.services.series.unjudged import mark_unjudged
from app.store.tables.incidents import incidents
from app.store.tables.meters import meters

LONGEST_SNOOZE = timedelta(days=366)
_MORNING = time(8)


def add_note(db: Connection, id: int, text: str, by: str, now: datetime) -> None:
    lock_alike(db, id, now)
    if not text.strip():
        raise Invalid("the note is empty", field="text")
    record(db, [id], "noted", now, by, text.strip())


def acknowledge(db: Connection, id: int, by: str, now: datetime) -> None:
    """Records that somebody has seen an incident. Doing so twice changes nothing."""
    _, alike = lock_alike(db, id, now)
    if ids := [row.id for row in alike if row.acknowledged_at is None]:
        change(db, ids, acknowledged_at=now, acknowledged_by=by)
        record(db, ids, "acknowledged", now, by)
        call_off(db, alike)


def snooze(db: Connection, id: int, until: str, by: str, now: datetime) -> None:
    """Holds back an incident's messages until a time, and reminds then if it is still open.

    `until` is as in `Snooze`.
    """
    incident, alike = lock_alike(db, id, now)
    if incident.status != "open":
        raise Conflict(f"incident {id} is {incident.status}, so there is nothing to snooze")
    zone = ZoneInfo(incident.timezone)
    try:
        wakes = datetime.combine(date.fromisoformat(until.strip()), _MORNING, zone)
    except ValueError:
        wakes = parse_time("until", until, incident.timezone)
    if not now < wakes <= now + LONGEST_SNOOZE:
        raise Invalid("must be in the future, and at most a year away", field="until")
    ids, local = [row.id for row in alike], wakes.astimezone(zone)
    change(db, ids, snoozed_until=wakes)
    record(db, ids, "snoozed", now, by, f"Until {local:%a} {local.day} {local:%b %Y %H:%M}")
    call_off(db, alike)


def unsnooze(db: Connection, id: int, by: str, now: datetime) -> None:
    _, alike = lock_alike(db, id, now)
    if ids := [row.id for row in alike if row.snoozed_until]:
        change(db, ids, snoozed_until=None)
        record(db, ids, "unsnoozed", now, by)


def resolve(db: Connection, id: int, verdict: Outcome, by: str, now: datetime, note: str | None = None) -> None:
    """Gives a verdict, or another in its place, and has today's forecast made again with it.

    A snooze is kept, though it no longer shows, so that it holds again if the verdict is taken back.
    """
    incident, alike = lock_alike(db, id, now)
    if incident.status == "withdrawn":
        raise Conflict(f"incident {id} was withdrawn, so it needs no verdict")
    if note and note.strip():
        record(db, [id], "noted", now, by, note.strip())
    if rows := [row for row in part_ways(db, id, alike) if row.verdict != verdict]:
        ids = [row.id for row in rows]
        change(db, ids, verdict=verdict, resolved_at=now, resolved_by=by)
        record(db, ids, "resolved", now, by, VERDICT_NAMES[verdict])
        call_off(db, rows)
        call_off_work(db, [page_of(row.id) for row in rows])
        _take_effect(db, rows, now)


def undo_verdict(db: Connection, id: int, by: str, now: datetime) -> None:
    """The incident, the days since and today's forecast become what they would have been without it."""
    incident, alike = lock_alike(db, id, now)
    if incident.verdict is None:
        raise Conflict(f"incident {id} has no verdict")
    rows = [row for row in alike if row.resolved_at == incident.resolved_at]
    ids = [row.id for row in rows]
    change(db, ids, verdict=None, resolved_at=None, resolved_by=None)
    record(db, ids, "verdict_undone", now, by, VERDICT_NAMES[incident.verdict])
    _take_effect(db, rows, now)


def require_verdict_as_seen(db: Connection, id: int, seen: list[str], now: datetime) -> None:
    """Refuses a form that was filled in before a colleague changed the verdict.

    `seen` has the verdicts that would be no surprise, with an empty text for none.
    """
    incident, _ = lock_alike(db, id, now)
    if (incident.verdict or "") in seen:
        return
    if incident.verdict is None:
        raise Conflict("the verdict was taken back after you opened this page. Nothing has been changed")
    said = f"{incident.resolved_by} gave the verdict “{VERDICT_NAMES[incident.verdict]}”"
    raise Conflict(f"{said} after you opened this page. Nothing has been changed; do it again to overrule them")


def lock_alike(db: Connection, id: int, now: datetime) -> tuple[StoredIncident, list[Row[Any]]]:
    """Locks the incident and all that are the same trouble. One meter of an outage can be dealt with alone."""
    if meter := get_incident(db, id, now).meter:
        lock_family(db, get_meter(db, meter))
    db.execute(select(incidents.c.id).where(incidents.c.id == id).with_for_update())
    incident = get_incident(db, id, now)
    lead = incident.part_of if incident.part_of and incident.kind != "silent" else id
    same = ((incidents.c.id == lead) | (incidents.c.part_of == lead)) & ~incidents.c.withdrawn
    about = select(*(column for column in incidents.c if column.name != "held"))
    return incident, list(
        db.execute(about.where(same | (incidents.c.id == id)).order_by(incidents.c.id).with_for_update())
    )


def _take_effect(db: Connection, before: list[Row[Any]], now: datetime) -> None:
    refresh_flagged(db, {row.meter for row in before if row.meter})
    since = {row.meter: row.resolved_at or now for row in before if row.kind != "silent"}
    affected = select_meters(db, meters.c.key.in_(since), ~meters.c.retired)
    mark_unjudged(db, [(meter, since[meter.key]) for meter in affected], now)
    reissue_today(db, affected, now)

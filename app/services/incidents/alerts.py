"""What people are told. Whether an incident is news is for its finder to say; here it is told only once."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from app.connectors.notifications.preferences import PRIORITIES
from app.core.formats import money, quantity
from app.services.catalog.assumptions import assumed_among, assumption
from app.services.context.service import Service
from app.services.incidents.lookup import get_incident
from app.services.incidents.places import places
from app.services.incidents.rows import change, record
from app.services.incidents.schemas import StoredIncident
from app.services.notifications.outbox import Notice, notify, withdraw
from app.store.tables.incidents import incidents, is_open


def alert(db: Connection, service: Service, id: int, now: datetime) -> None:
    """Sends an incident's alert: at its opening, and again only for a higher priority, which may go to other people."""
    told = db.scalar(select(incidents.c.alerted_priority).where(incidents.c.id == id))
    incident = get_incident(db, id, now)
    if incident.part_of or incident.acknowledged_at or incident.snoozed_until or incident.verdict:
        return
    if told is None:
        notice = notice_of(db, incident, incident.priority, "incident.opened")
    elif PRIORITIES.index(incident.priority) > PRIORITIES.index(told):
        withdraw(db, page_of(id))
        notice = notice_of(db, incident, incident.priority, "incident.escalated", f"Now {incident.priority} priority: ")
    else:
        return
    notify(db, service, notice, now)
    change(db, [id], alerted_priority=incident.priority)
    record(db, [id], "alerted", now, text=f"{incident.priority.capitalize()} priority")


def call_off(db: Connection, rows: Iterable[Row[Any]]) -> list[int]:
    """Drops their messages, where quiet hours or a target that is down still hold them back.

    Returns those of which nobody has therefore heard.
    """
    return [row.id for row in rows if row.alerted_priority and withdraw(db, page_of(row.id))]


def remind(db: Connection, service: Service, now: datetime) -> None:
    """Ends the snoozes that have run out. One that is being changed just now is left for the next time."""
    due = select(incidents.c.id, incidents.c.part_of, is_open.label("is_open")).where(incidents.c.snoozed_until <= now)
    if not (rows := db.execute(due.with_for_update(skip_locked=True)).all()):
        return
    change(db, [row.id for row in rows], snoozed_until=None)
    still_open = {row.id for row in rows if row.is_open}
    record(db, still_open, "unsnoozed", now)
    for row in rows:
        if row.is_open and row.part_of not in still_open:
            incident = get_incident(db, row.id, now)
            notify(db, service, notice_of(db, incident, now.isoformat(), "incident.reminder", "Still open: "), now)


def page_of(id: int) -> str:
    return f"/incidents/{id}"


def notice_of(db: Connection, incident: StoredIncident, occasion: str, type: str, prefix: str = "") -> Notice:
    what = "source down" if incident.source else "no readings" if incident.meter is None else incident.kind_name.lower()
    lines = [incident.sentence, stakes(incident), *(f"Where: {place}" for place in places(db, incident))]
    if stakes(incident) and incident.cost is not None:
        lines.insert(2, assumption(assumed_among(db, [incident.meter])))
    if incident.status == "open" and incident.checks:
        lines += ["Check first:", *(f"- {check}" for check in incident.checks)]
    return Notice(
        key=f"incident {incident.id} {occasion}",
        site=incident.site,
        sites=incident.sites,
        priority=incident.priority,
        title=f"{prefix}{incident.heading}: {what}",
        body="\n".join(filter(None, lines)),
        path=page_of(incident.id),
        data=incident.model_dump(mode="json"),
        type=type,
    )


def stakes(incident: StoredIncident) -> str | None:
    """What an excess has used and cost, and what it would."""
    if incident.excess is None or incident.weekly_excess is None or incident.excess <= 0:
        return None

    def amount(excess: float, cost: float | None) -> str:
        return quantity(excess, incident.unit) + ("" if cost is None else f" ({money(cost, incident.currency)})")

    so_far = amount(incident.excess, incident.cost)
    if incident.status != "open":
        return f"{so_far} in all."
    return f"{so_far} so far; {amount(incident.weekly_excess, incident.weekly_cost)} a week if it continues."

"""One fault that shows on a meter and on its submeters. One incident speaks for the others, so that they alert once."""

from typing import Any

from sqlalchemy import Connection, Row, func, select, update

from app.analysis.detection.incident import Incident
from app.analysis.grid import HOUR
from app.incidents.assessing import appraise
from app.incidents.family import above, below
from app.incidents.rows import as_incident, change
from app.incidents.tables import incidents
from app.meters.catalog import get_meter
from app.meters.definition import Meter
from app.meters.tables import meters

_LABEL = func.coalesce(meters.c.name, meters.c.id).label("label")
_HANDED_ON = ("alerted_priority", "told_over", "acknowledged_at", "acknowledged_by", "snoozed_until")


def link(db: Connection, meter: Meter, id: int, incident: Incident, is_new: bool) -> None:
    """For an incident that has just been stored and assessed. The family's lock is held."""
    upwards, downwards = above(db, meter), below(db, meter)
    family = [upwards[-1], *below(db, get_meter(db, upwards[-1]))] if upwards else downwards
    if not family:
        return
    chosen = select(incidents, meters.c.id.label("meter_id"), _LABEL, meters.c.interval).join_from(incidents, meters)
    alike = chosen.where(
        meters.c.id.in_(family),
        meters.c.id != meter.id,
        incidents.c.direction == incident.direction,
        incidents.c.kind != "silent",
        ~incidents.c.withdrawn,
        incidents.c.start < incident.end,
        incidents.c.end > incident.start,
    )
    own = db.execute(chosen.where(incidents.c.id == id)).one()
    for other in db.execute(alike.order_by(incidents.c.id)).all():
        # A power cut, or a logger that hangs, shows on all meters at once, and no one submeter accounts for it.
        if incident.direction <= 0 and abs(other.start - own.start) <= max(HOUR, other.interval, own.interval):
            _join(db, own.id, other.id, takes_over=is_new and _led_from(db, other, downwards))
        elif other.meter_id in downwards and other.label == own.submeter:
            _join(db, own.id, other.id)
        elif other.meter_id in upwards and not other.verdict:
            # Its submeter's readings may not all have been there when it was assessed.
            columns = appraise(db, get_meter(db, other.meter_id), as_incident(other))
            change(db, [other.id], **columns)
            if columns["submeter"] == meter.label:
                _join(db, own.id, other.id)


def _lead(db: Connection, id: int) -> Row[Any]:
    lead = select(func.coalesce(incidents.c.part_of, id)).where(incidents.c.id == id).scalar_subquery()
    about = select(incidents.c.id, meters.c.id.label("meter_id"), *(incidents.c[name] for name in _HANDED_ON))
    return db.execute(about.join_from(incidents, meters).where(incidents.c.id == lead.correlate(None))).one()


def _led_from(db: Connection, row: Row[Any], ids: list[str]) -> bool:
    return _lead(db, row.id).meter_id in ids


def _join(db: Connection, one: int, other: int, takes_over: bool = False) -> None:
    """The one that was stored first speaks for both, unless `one` takes over."""
    lead, part = _lead(db, one), _lead(db, other)
    if lead.id == part.id:
        return
    if part.id < lead.id and not takes_over:
        lead, part = part, lead
    same = (incidents.c.id == part.id) | (incidents.c.part_of == part.id)
    db.execute(update(incidents).where(same).values(part_of=lead.id))
    change(db, [lead.id, part.id], **{name: getattr(lead, name) or getattr(part, name) for name in _HANDED_ON})

"""Opens the incidents of meters whose readings have stopped coming. Judging ends them, when readings come again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, Select, exists, func, select

from app.analysis.detection.incident import Incident
from app.analysis.detection.silence import patience
from app.core.grid import HOUR
from app.services.catalog.meters import meters_by_id
from app.services.catalog.states import set_only_history
from app.services.context.service import Service
from app.services.incidents.alerts import alert
from app.services.incidents.assessing import appraise
from app.services.incidents.flagged import refresh_flagged
from app.services.incidents.outages import Feed, newest_outage, open_outage, restate
from app.services.incidents.punctuality import Punctuality
from app.services.incidents.rows import add_incidents, as_columns, as_incident, change, record, was_handled
from app.services.incidents.watch import stop_waiting, wait_until
from app.store.definitions.meters import Meter
from app.store.tables.incidents import incidents, watches
from app.store.tables.meters import meters

TOGETHER = HOUR
"""Meters of one feed that fall silent within this of each other are one incident."""
GRACE_AT_START = timedelta(minutes=15)
"""For loggers to push what they could not while the service was down."""
LONG_ENDED = timedelta(days=28)
"""A source whose readings had ended this long before it sent them holds only history of that meter."""


@dataclass(frozen=True)
class Overdue:
    meter: Meter
    punctuality: Punctuality
    silent_at: datetime

    @property
    def is_news(self) -> bool:
        """Whether to alert: not if history was all that the meter ever had, or had long ended when it came."""
        fed = self.meter.source is not None or self.punctuality.count > 1
        age = self.punctuality.arrived_at - self.punctuality.newest_end
        return fed and age < patience(self.meter.interval, self.punctuality.usual_lag)

    @property
    def came_as_history(self) -> bool:
        """Whether its readings were an export of the past, and not a feed that has stopped."""
        meter, punctuality = self.meter, self.punctuality
        age = punctuality.arrived_at - punctuality.newest_end
        if meter.source:
            return age > LONG_ENDED
        imported = meter.imported_until is not None and meter.imported_until + meter.interval >= punctuality.newest_end
        return not self.is_news and (imported or age >= patience(meter.interval, punctuality.usual_lag))


def allow_for_downtime(db: Connection, now: datetime) -> None:
    wait_until(db, now + GRACE_AT_START)


def opened_too_soon(now: datetime) -> Select[Any]:
    """The meters whose silence was opened while the clock was ahead. Judging them withdraws it."""
    ahead = (incidents.c.opened_at > now + TOGETHER, incidents.c.kind == "silent", incidents.c.ended_at.is_(None))
    return select(meters.c.id).join_from(incidents, meters).where(*ahead)


def note_only_history(db: Connection, service: Service, now: datetime) -> None:
    """Stops waiting for the meters that never had more than history. They say so, and are not silent."""
    ended = [each.meter for each in _only_history(db, _overdue(db, now)) if each.silent_at <= now]
    if ended:
        stop_waiting(db, [meter.key for meter in ended])
        set_only_history(db, {meter.key: meter.last_reading_at for meter in ended})


def withdraw_silences_of_history(db: Connection, now: datetime) -> None:
    """Withdraws the silences that 0.1.0 opened for meters that had only history, unless anybody has heard of them."""
    own, other = incidents.c, incidents.alias().c
    unheard = select(own.id, own.part_of, watches.c.punctuality, meters.c.id.label("name")).where(
        own.kind == "silent",
        *(column.is_(None) for column in (own.ended_at, own.verdict, own.alerted_priority)),
        ~exists().where(other.id == own.part_of, other.alerted_priority.is_not(None)),
        # A meter that has been missed before is a feed.
        ~exists().where(other.meter == own.meter, other.kind == "silent", other.id != own.id),
    )
    rows = db.execute(unheard.join_from(incidents, meters).join(watches, watches.c.meter == meters.c.key)).all()
    found = meters_by_id(db, [row.name for row in rows])
    rows = [
        row
        for row in rows
        if Overdue(found[row.name], Punctuality.model_validate(row.punctuality), now).came_as_history
        and not was_handled(db, row.id)
    ]
    if not rows:
        return
    ids = [row.id for row in rows]
    has_other_parts = exists().where(other.part_of == own.id, other.id.not_in(ids))
    ids += db.scalars(select(own.id).where(own.id.in_({row.part_of for row in rows}), ~has_other_parts))
    change(db, ids, withdrawn=True, ended_at=now)
    record(db, ids, "withdrawn", now, text="The readings were an export of the past")
    last_readings = {found[row.name].key: found[row.name].last_reading_at for row in rows}
    set_only_history(db, last_readings)
    refresh_flagged(db, list(last_readings))


def _only_history(db: Connection, overdue: Sequence[Overdue]) -> list[Overdue]:
    """Picks the meters that had only history. One that people have missed before is a feed that is catching up."""
    candidates = [each for each in overdue if each.came_as_history]
    missed = select(incidents.c.meter).where(
        incidents.c.meter == func.any([each.meter.key for each in candidates]),
        incidents.c.kind == "silent",
        incidents.c.alerted_priority.is_not(None) | incidents.c.part_of.is_not(None),
    )
    was_fed = set(db.scalars(missed)) if candidates else set()
    return [each for each in candidates if each.meter.key not in was_fed]


def open_silences(db: Connection, service: Service, now: datetime) -> None:
    """Opens a silence for each overdue meter, as part of an outage where several of one feed are, and alerts."""
    to_alert: list[int] = []
    opened: list[int] = []
    for feed, overdue in _overdue_by_feed(db, now).items():
        if all(each.silent_at > now for each in overdue):
            continue
        # A meter that was heard from after an outage was recognised is not part of it.
        outage = newest_outage(db, feed)
        late = [each for each in overdue if outage and each.punctuality.arrived_at < outage.opened_at]
        others = [each for each in overdue if not (outage and each.punctuality.arrived_at < outage.opened_at)]
        if outage and late:
            to_alert += _add_to_outage(db, outage, late, now)
        if len(others) > 1:
            to_alert += _open_as_outage(db, feed, others, now)
        elif others := [each for each in others if each.silent_at <= now]:
            ids = _open(db, others, None, now)
            to_alert += ids if others[0].is_news else []
        opened += [each.meter.key for each in (*late, *others)]
    stop_waiting(db, opened)
    refresh_flagged(db, opened)
    for id in to_alert:
        alert(db, service, id, now)


def _overdue_by_feed(db: Connection, now: datetime) -> dict[Feed, list[Overdue]]:
    """Groups the overdue meters by what feeds them, leaving out those that only ever had history."""
    overdue = _overdue(db, now)
    never_fed = {each.meter.key for each in _only_history(db, overdue)}
    by_feed: dict[Feed, list[Overdue]] = defaultdict(list)
    for each in overdue:
        if each.meter.key not in never_fed:
            feed = Feed(each.meter.source, None if each.meter.source else each.meter.site)
            by_feed[feed].append(each)
    return by_feed


def _add_to_outage(db: Connection, outage: Row[Any], overdue: Sequence[Overdue], now: datetime) -> list[int]:
    """Opens silences as parts of an outage under way, with its verdict. Returns the incidents to alert."""
    verdict = {name: getattr(outage, name) for name in ("verdict", "resolved_at", "resolved_by")}
    parts = _open(db, overdue, outage.id, now)
    change(db, parts, **verdict)
    restate(db, outage.id)
    return [outage.id] if outage.alerted_priority else []


def _open_as_outage(db: Connection, feed: Feed, overdue: Sequence[Overdue], now: datetime) -> list[int]:
    """Opens a new outage, with a silence for each meter as its parts. Returns the incidents to alert."""
    start = max(each.punctuality.newest_end for each in overdue)
    id = open_outage(db, feed, start, now)
    _open(db, overdue, id, now)
    restate(db, id)
    return [id] if any(each.is_news for each in overdue) else []


def _overdue(db: Connection, now: datetime) -> list[Overdue]:
    """Locks the meters that are silent or soon will be, except any that is being judged or has unjudged readings."""
    chosen = select(watches, meters.c.id).join_from(watches, meters).where(watches.c.silent_at <= now + TOGETHER)
    rows = db.execute(chosen.where(~meters.c.retired).with_for_update(of=watches, skip_locked=True)).all()
    found = meters_by_id(db, [row.id for row in rows])
    overdue = [Overdue(found[row.id], Punctuality.model_validate(row.punctuality), row.silent_at) for row in rows]
    return [each for each in overdue if each.meter.last_arrival_at == each.punctuality.arrived_at]


def _open(db: Connection, overdue: Sequence[Overdue], outage: int | None, now: datetime) -> list[int]:
    """Opens a silence for each meter, or resumes its last if only a reading or two came between. Returns the ids."""
    lately = min(each.punctuality.newest_end - patience(each.meter.interval) for each in overdue)
    chosen = select(incidents).where(incidents.c.meter == func.any([each.meter.key for each in overdue]))
    chosen = chosen.where(incidents.c.kind == "silent", incidents.c.ended_at > lately, incidents.c.verdict.is_(None))
    last = {row.meter: row for row in db.execute(chosen.order_by(incidents.c.end))}
    resumed, fresh = [], []
    for each in overdue:
        meter = each.meter
        start = each.punctuality.newest_end
        opened_at = min(each.silent_at, now)
        incident = Incident(opened_at=opened_at, start=start, end=opened_at, kind="silent", direction=0)
        if (row := last.get(meter.key)) and start - row.end < patience(meter.interval):
            incident = as_incident(row).changed(end=opened_at, ended_at=None, returns=row.returns + 1)
            change(db, [row.id], **as_columns(incident), **appraise(db, meter, incident), part_of=outage)
            resumed.append(row.id)
        else:
            own = {"meter": meter.key, "sites": [meter.site], "part_of": outage}
            fresh.append(as_columns(incident) | appraise(db, meter, incident) | own)
    ids = add_incidents(db, fresh)
    record(db, ids, "opened", now)
    record(db, resumed, "returned", now)
    return [*ids, *resumed]

"""Writes the table `unjudged`: from when each meter has to be judged, or judged again.

Each change adds a row of its own. Judging deletes the rows that it sees, in the transaction that stores its incidents.
So a push never waits for judging, a change that comes meanwhile is left for the next round, and a crash loses nothing.
"""

from collections.abc import Collection, Sequence
from datetime import datetime

import orjson
from sqlalchemy import ARRAY, Connection, Text, any_, bindparam, delete, func, select, text

from app.services.jobs.queue import announce
from app.store.definitions.meters import Meter
from app.store.prepared import run_prepared
from app.store.tables.incidents import unjudged
from app.store.tables.meters import meters

_ADD = text("""
    INSERT INTO unjudged (meter, since)
    SELECT meter, since FROM json_to_recordset(CAST(:rows AS json)) AS changed (meter int, since timestamptz)
""")
_EARLIEST = (
    select(meters.c.id, func.min(unjudged.c.since))
    .select_from(meters.join(unjudged))
    .where(meters.c.id == any_(bindparam("ids", type_=ARRAY(Text))))
    .group_by(meters.c.id)
)
_KEY = select(meters.c.key).where(meters.c.id == bindparam("meter_id")).scalar_subquery()
_TAKE = delete(unjudged).where(unjudged.c.meter == _KEY).returning(unjudged.c.since)


def mark_unjudged(db: Connection, changed: Sequence[tuple[Meter, datetime]], now: datetime) -> None:
    """Has each meter judged from the time at which its readings, forecasts, verdicts or planned work have changed."""
    rows = [{"meter": meter.key, "since": since} for meter, since in changed]
    run_prepared(db, _ADD, {"rows": orjson.dumps(rows, default=datetime.isoformat).decode()})
    announce(db, "unjudged", {meter.id: since for meter, since in changed}, now)


def unjudged_since(db: Connection, meter_ids: Collection[str]) -> dict[str, datetime]:
    """The earliest unjudged time of each of these meters that has one."""
    return dict(run_prepared(db, _EARLIEST, {"ids": list(meter_ids)}))


def take_unjudged(db: Connection, meter_id: str) -> datetime | None:
    """Deletes a meter's rows, and returns their earliest time. Call it before reading what is to be judged."""
    return min((row.since for row in run_prepared(db, _TAKE, {"meter_id": meter_id})), default=None)

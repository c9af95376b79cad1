"""A signal that many zones feed. Each zone's values are kept, and the signal is worked out from them."""

from collections.abc import Iterable
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from app.analysis.signals import HOLDS
from app.core.errors import TooLarge
from app.core.fields import EARLIEST
from app.core.grid import DAY
from app.ingest.zone_mean import mean_of_zones
from app.services.jobs.queue import enqueue
from app.services.series.signal_values import remove_values, store_signals
from app.store.definitions.signals import Signal
from app.store.series import delete_series, in_order, read_series, upsert_series
from app.store.tables.signals import zone_values, zones

MOST_ZONES = 5_000


def store_zones(db: Connection, arrivals: list[tuple[Signal, str, pd.Series]], now: datetime) -> int:
    """Stores zones' values, and returns how many were new or different.

    The signals follow in a job, once for many batches.
    """
    if not arrivals:
        return 0
    keys = _zone_keys(db, ((signal, name) for signal, name, _ in arrivals))
    by_key = {keys[signal.key, name]: (signal, values) for signal, name, values in arrivals}
    changes = upsert_series(
        db, zone_values, {key: in_order(by_key[key][1]).to_frame("value") for key in sorted(by_key)}
    )
    since: dict[str, datetime] = {}
    for key, change in changes.items():
        id = by_key[key][0].id
        since[id] = min(change.first, since.get(id, change.first))
    enqueue(db, "combine zones", since, now)
    return sum(change.count for change in changes.values())


def _zone_keys(db: Connection, named: Iterable[tuple[Signal, str]]) -> dict[tuple[int, str], int]:
    wanted = {(signal.key, name): signal for signal, name in named}
    known = select(zones).where(zones.c.signal.in_({signal for signal, _ in wanted}))
    keys = {(zone.signal, zone.name): zone.key for zone in db.execute(known)}
    if not (new := sorted(wanted.keys() - keys.keys())):
        return keys
    for signal in {wanted[zone].key: wanted[zone] for zone in new}.values():
        if sum(owner == signal.key for owner, _ in [*keys, *new]) > MOST_ZONES:
            raise TooLarge(f"the signal {signal.id!r} would have more than {MOST_ZONES:,} zones")
    db.execute(insert(zones).on_conflict_do_nothing(), [{"signal": signal, "name": name} for signal, name in new])
    return {(zone.signal, zone.name): zone.key for zone in db.execute(known)}


def combine_zones(db: Connection, signal: Signal, since: datetime | None, now: datetime) -> None:
    since, hold = since or EARLIEST, HOLDS.get(signal.role, DAY)
    keys = db.scalars(select(zones.c.key).where(zones.c.signal == signal.key)).all()
    combined = mean_of_zones((read_series(db, zone_values, key, since - hold).value for key in keys), hold)
    store_signals(db, [(signal, combined[combined.index >= since])], now)


def read_zone_values(db: Connection, signal: Signal, zone: str, start: datetime, stop: datetime) -> pd.DataFrame:
    """Reads one zone's values in [start, stop)."""
    key = db.scalar(select(zones.c.key).where(zones.c.signal == signal.key, zones.c.name == zone))
    return read_series(db, zone_values, key or 0, start, stop)


def remove_zone_values(db: Connection, signal: Signal, zone: str, times: pd.DatetimeIndex, now: datetime) -> None:
    """Leaves the signal as if this zone's values with these ascending stamps had never come."""
    delete_series(db, zone_values, _zone_keys(db, [(signal, zone)])[signal.key, zone], times)
    remove_values(db, signal, times, now)
    enqueue(db, "combine zones", {signal.id: times[0]}, now)


def has_zones(db: Connection, signal: Signal) -> bool:
    return db.scalar(select(zones.c.key).where(zones.c.signal == signal.key).limit(1)) is not None


def delete_zone_values(db: Connection, signal: Signal) -> None:
    """Deletes the values of the zones of a signal that is being deleted, which takes its zones with it."""
    its_zones = select(zones.c.key).where(zones.c.signal == signal.key)
    db.execute(delete(zone_values).where(zone_values.c.zone.in_(its_zones)))

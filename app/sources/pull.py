"""One pull of one source. Each batch is committed as it comes; the cursor moves only when all have."""

import hashlib
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row, select
from sqlalchemy.dialects.postgresql import insert

from app.fields import EARLIEST, LARGEST_VALUE, LATEST
from app.meters.catalog import meters_by_id
from app.meters.definition import Meter
from app.readings.store import latest_plausible, store_readings
from app.redaction import redact
from app.service import Service
from app.signals.catalog import signals_by_id
from app.signals.store import store_signals
from app.sources.source import Batch, Source
from app.sources.tables import source_states

MOST_EXAMPLES = 5
MOST_UNKNOWN = 50_000


@dataclass
class Tally:
    since: datetime | None
    rows: int = 0
    changed: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)
    unknown: set[str] = field(default_factory=set)
    fed: set[str] = field(default_factory=set)
    newest_reading: datetime | None = None
    newest_signal: datetime | None = None
    gap_from: datetime | None = None
    """A meter that had fallen silent before `since` is back. Its logger may have filled the gap from here."""

    def keep(self, id: str, values: pd.Series, usable: Any, reason: str) -> pd.Series:
        if not (refused := values[~usable]).empty:
            self.rejected[reason] += len(refused)
            self.examples = [*self.examples, f"{id}, {refused.index[0]}, {refused.iloc[0]}"][:MOST_EXAMPLES]
            return values[usable]
        return values

    def saw(self, meter: Meter, values: pd.Series) -> None:
        last = meter.last_reading_at
        if meter.id not in self.fed and self.since and last and last + 2 * meter.interval < self.since:
            self.gap_from = min(last, self.gap_from or last)
        self.fed.add(meter.id)
        self.newest_reading = max(values.index.max(), self.newest_reading or EARLIEST)


def fingerprint(source: Source) -> str:
    """Changes when the source is asked for something else, but not with its schedule."""
    asked = source.model_dump_json(exclude={"every", "timeout", "reread"})
    return hashlib.sha256(asked.encode()).hexdigest()


def pull(service: Service, name: str, source: Source) -> None:
    with service.engine.connect() as db:
        state = db.execute(select(source_states).where(source_states.c.name == name)).first()
        cursor = _cursor(db, source, state)
    tally = Tally(since=min(cursor, service.now()) - source.reread if cursor else None)
    batches: Any = source.fetch(tally.since, service.now())
    with closing(batches):
        for batch in batches:
            with service.engine.begin() as db:
                _store(db, name, batch, tally, service.now())
    # Calendars and weather reach into the future, so the readings set the cursor wherever there are any.
    newest = tally.newest_reading or tally.newest_signal or cursor
    row = {
        "fingerprint": fingerprint(source),
        "cursor": tally.gap_from or (min(newest, service.now()) if newest else None),
        "rows": tally.rows,
        "changed": tally.changed,
        "unknown_series": sorted({*tally.unknown, *(state.unknown_series if state and cursor else [])})[:MOST_UNKNOWN],
    }
    # Bad rows stay on show after the trailing window has moved past them.
    examples = [redact(example, service.secrets).replace("\x00", "")[:300] for example in tally.examples]
    bad = {"rejected": tally.rejected, "examples": examples, "rejected_at": service.now() if tally.rejected else None}
    with service.engine.begin() as db:
        fresh = insert(source_states).values(name=name, **row, **bad)
        replaces = row | bad if tally.rejected or cursor is None else row
        db.execute(fresh.on_conflict_do_update(index_elements=["name"], set_=replaces))


def _cursor(db: Connection, source: Source, state: Row[Any] | None) -> datetime | None:
    """None, to read all history: at first, when the source's entry changes, and when a series it offers is defined."""
    if state is None or state.fingerprint != fingerprint(source):
        return None
    now_fed = [meter for meter in meters_by_id(db, state.unknown_series).values() if not meter.retired]
    return None if now_fed or signals_by_id(db, state.unknown_series) else state.cursor


def _store(db: Connection, name: str, batch: Batch, tally: Tally, now: datetime) -> None:
    tally.rows += len(batch.rows) + sum(batch.rejected.values())
    tally.rejected.update(batch.rejected)
    tally.examples = [*tally.examples, *batch.examples][:MOST_EXAMPLES]
    if batch.rows.empty:
        return
    by_series = batch.rows.set_index("time").groupby("series", sort=False, observed=True).value
    arrived = {str(id).replace("\x00", "")[:200]: values for id, values in by_series}
    meters, signals = meters_by_id(db, arrived), signals_by_id(db, arrived)
    readings, signal_values = [], []
    for id, values in arrived.items():
        meter = meters.get(id)
        if id not in signals and (meter is None or meter.retired):
            tally.unknown.add(id)
            if meter is None:
                tally.keep(id, values, pd.Series(False, values.index).to_numpy(), "no meter or signal has this id")
            continue
        values = tally.keep(id, values, (values.index >= EARLIEST) & (values.index < LATEST), "an implausible date")
        values = tally.keep(id, values, abs(values.to_numpy()) <= LARGEST_VALUE, "an implausibly large value")
        if meter is None:
            signal_values.append((signals[id], values))
            tally.newest_signal = max([*values.index.sort_values()[-1:], tally.newest_signal or EARLIEST])
        elif len(values := tally.keep(id, values, values.index <= latest_plausible(meter, now), "in the future")):
            readings.append((meter, values))
            tally.saw(meter, values)
    changes = store_readings(db, readings, now, name) | store_signals(db, signal_values, now)
    tally.changed += sum(change.count for change in changes.values())

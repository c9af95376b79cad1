"""One pull of one source. Each batch is committed as it comes; the cursor moves only when all have."""

import time
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row

from app.connectors.sources.files import FileSource
from app.connectors.sources.protocols.mqtt import MqttSource
from app.connectors.sources.source import Batch, Source, Unreadable
from app.core.fields import EARLIEST
from app.core.grid import microseconds_at
from app.core.redaction import redact
from app.services.catalog.meters import meters_by_id
from app.services.context.service import Service
from app.services.intake.imports.found_files import import_found_file
from app.services.intake.sources import catching_up
from app.services.intake.sources.arrivals import Arrivals, Refusals, ids_in, sort_out, storable
from app.services.intake.sources.health import note_success
from app.services.intake.sources.inherited import adopt_rows, recover_settings
from app.services.intake.sources.mqtt_sessions import in_own_session
from app.services.intake.sources.refiling import EarlierImports
from app.services.intake.sources.rezoning import DeliveredTimes, take_back
from app.services.intake.sources.states import fingerprint, state_of, update_state
from app.services.intake.sources.tracks import tracks_of
from app.services.jobs.requests import record_recovery
from app.services.series.calendar_days import replace_titles
from app.services.series.locks import SeriesBusy, pauses, take_meters, take_signals
from app.services.series.readings import as_points, store_arrivals
from app.services.series.signal_values import replace_signal, store_signals
from app.services.series.signals import signals_by_id
from app.services.series.zones import store_zones
from app.store.definitions.meters import Meter
from app.store.series import in_order

MOST_UNKNOWN = 50_000
MOST_REASONS = 100
REPORT_SECONDS = 5


@dataclass
class Tally:
    """What a pull is to read, and what it has read so far."""

    cursor: datetime | None
    since: datetime | None
    only_fills_gaps: bool = False
    rows: int = 0
    changed: int = 0
    refusals: Refusals = field(default_factory=Refusals)
    newest_reading: datetime | None = None
    newest_signal: datetime | None = None
    last_rows: catching_up.LastRows | None = None
    """Kept only for a source whose rows may come late."""
    delivered: DeliveredTimes | None = None
    """Kept only after the source's time zone has changed."""

    def saw(self, arrivals: Arrivals) -> None:
        for track, values in tracks_of(arrivals):
            if isinstance(track.owner, Meter):
                self.newest_reading = max(values.index.max(), self.newest_reading or EARLIEST)
            else:
                self.newest_signal = max(values.index.max(), self.newest_signal or EARLIEST)
            if self.last_rows is not None:
                last = microseconds_at(values.index.max())
                self.last_rows[track.name] = max(last, self.last_rows.get(track.name, last))
            if self.delivered:
                self.delivered.note(track, values.index)


def pull(service: Service, name: str, source: Source) -> None:
    began, refusals = service.now(), Refusals()
    with service.engine.begin() as db:
        state = _current_state(db, name, source)
        earlier_zones = [zone for zone in state.timezones if source.zone_of_history not in (zone, None)]
        cursor = None if earlier_zones else _cursor(db, source, state)
        asked = in_own_session(db, state, source, refusals) if isinstance(source, MqttSource) else source
    refusals.unknown.update(state.unknown_series if cursor else [])
    tally = Tally(cursor, min(cursor, began) - source.reread if cursor else None, refusals=refusals)
    tally.delivered = DeliveredTimes() if earlier_zones else None
    if source.may_lag:
        tally.last_rows = dict(state.last_rows) if cursor else {}
    # Adopting can take long, so it is left to the deeper pull, unless this one would touch the old rows.
    if state.inherited and not (cursor and source.may_lag):
        adopt_rows(service, name, source)
    if isinstance(source, FileSource):
        _read_files(service, state, source, tally)
    else:
        _read(service, name, source, asked.fetch(tally.since, began), tally)
    if tally.delivered:
        for zone in earlier_zones:
            removed, left = take_back(service, source, zone, tally.delivered, began)
            tally.changed += removed
            _note_left_behind(service, name, left)
    with service.engine.begin() as db:
        _save_state(db, service, name, source, tally)
        if source.may_lag:
            _note_laggards(db, state, tally, began)
    if source.may_lag and tally.since:
        _catch_up(service, name, source, tally.since)


def _current_state(db: Connection, name: str, source: Source) -> Row[Any]:
    """The source's state, with the zone noted before any row is stored in it."""
    state = state_of(db, name)
    if state.inherited:
        recover_settings(db, name, source)
        state = state_of(db, name)
    if source.zone_of_history and source.zone_of_history not in state.timezones:
        update_state(db, name, timezones=[*state.timezones, source.zone_of_history])
        state = state_of(db, name)
    return state


def _note_left_behind(service: Service, name: str, count: int) -> None:
    if count:
        with service.engine.begin() as db:
            update_state(db, name, left_behind=count)


def _read_files(service: Service, state: Row[Any], source: FileSource, tally: Tally) -> None:
    earlier = EarlierImports(service, state.name, source)
    if source.replace and state.fingerprint != fingerprint(source):
        _note_left_behind(service, state.name, earlier.take_back())
    batches: Any = source.fetch(None, service.now())
    with closing(batches):
        for batch in batches:
            tally.refusals.note(batch.rejected, batch.examples)
            if batch.file:
                outcome = import_found_file(service, state.name, batch.file, earlier.objection_to)
                tally.rows += outcome.rows
                tally.changed += outcome.changed
                tally.refusals.note(outcome.rejected, outcome.examples)


def _read(service: Service, name: str, source: Source, batches: Any, tally: Tally) -> None:
    reported = -float("inf")
    with closing(batches):
        for batch in batches:
            _store_in_turn(service, name, batch, tally)
            if source.listens and time.monotonic() - reported > REPORT_SECONDS:
                reported = time.monotonic()
                with service.engine.begin() as db:
                    _save_state(db, service, name, source, tally)
                    _report_success(db, name, service.now())
            if source.listens and service.stopping:
                break


def _note_laggards(db: Connection, before: Row[Any], tally: Tally, began: datetime) -> None:
    if tally.since is None:
        update_state(db, before.name, behind_from=None, caught_up_at=began, catch_up_error=None)
    else:
        behind = catching_up.behind_from(before.behind_from, before.last_rows, tally.last_rows or {}, tally.since)
        update_state(db, before.name, behind_from=behind)


def _catch_up(service: Service, name: str, source: Source, since: datetime) -> None:
    """Reads from before `since`, if that is due, and fills gaps. If the source refuses, it waits for its next turn."""
    now = service.now()
    with service.engine.begin() as db:
        state = state_of(db, name)
    # 0.1.0 never read a row that came late.
    behind = EARLIEST if state.inherited else state.behind_from
    if not (due := catching_up.due_from(state.last_rows, behind, since, state.caught_up_at, now)):
        return
    start = max(due, source.earliest(now))
    tally = Tally(state.cursor, start, only_fills_gaps=True, last_rows=dict(state.last_rows))
    try:
        if state.inherited:
            adopt_rows(service, name, source)
        if start < since:
            _read(service, name, source, source.fetch(start, now), tally)
    except Unreadable as error:
        outcome: dict[str, Any] = {
            "behind_from": min(due, behind or due),
            "catch_up_error": storable(service.describe(error)),
        }
    else:
        behind = catching_up.behind_from(behind, state.last_rows, tally.last_rows or {}, start)
        outcome = {"behind_from": behind if behind and behind < due else None, "catch_up_error": None}
    unknown = sorted({*state.unknown_series, *tally.refusals.unknown})[:MOST_UNKNOWN]
    with service.engine.begin() as db:
        found = {"changed": state.changed + tally.changed, "last_rows": tally.last_rows, "unknown_series": unknown}
        update_state(db, name, **found, **outcome, caught_up_at=now)


def _cursor(db: Connection, source: Source, state: Row[Any]) -> datetime | None:
    """None, to read all history: at first, when the source's entry changes, and when a series it offers is defined."""
    if state.fingerprint != fingerprint(source):
        return None
    now_fed = [meter for meter in meters_by_id(db, state.unknown_series).values() if not meter.retired]
    return None if now_fed or signals_by_id(db, state.unknown_series) else state.cursor


def _store_in_turn(service: Service, name: str, batch: Batch, tally: Tally) -> None:
    """While an import holds one of the batch's series, it waits without a connection."""

    def attempt() -> None:
        with service.engine.begin() as db:
            _store(db, name, batch, tally, service.now())

    tally.rows += len(batch.rows) + sum(batch.rejected.values())
    for pause in pauses():
        try:
            return attempt()
        except SeriesBusy:
            time.sleep(pause)
    attempt()


def _store(db: Connection, name: str, batch: Batch, tally: Tally, now: datetime) -> None:
    if not (ids := ids_in(batch)):
        return tally.refusals.note(batch.rejected, batch.examples)
    signals = signals_by_id(db, ids)
    meters = take_meters(db, set(ids) - signals.keys())
    take_signals(db, {signal.key: id for id, signal in signals.items()})
    arrivals = sort_out(batch, meters, signals, now, tally.refusals, db)
    tally.saw(arrivals)
    if tally.only_fills_gaps:
        arrivals = catching_up.only_for_gaps(db, arrivals)
    whole = {signal.id: values for signal, values in arrivals.signals if signal.id in batch.replaces}
    for id in sorted(batch.replaces.keys() & signals.keys()):
        values = in_order(whole.get(id, batch.rows.set_index("time")["value"][:0]))
        tally.changed += replace_signal(db, signals[id], values, batch.replaces[id], now)
        replace_titles(db, signals[id], batch.events, batch.replaces[id])
    logged = [(signal, values) for signal, values in arrivals.signals if signal.id not in whole]
    points = [(meter, as_points(values)) for meter, values in arrivals.readings]
    changes = store_arrivals(db, points, now, name) | store_signals(db, logged, now)
    tally.changed += sum(change.count for change in changes.values()) + store_zones(db, arrivals.zones, now)


def _save_state(db: Connection, service: Service, name: str, source: Source, tally: Tally) -> None:
    # Calendars and weather reach into the future, so the readings set the cursor wherever there are any.
    newest, refusals, now = tally.newest_reading or tally.newest_signal or tally.cursor, tally.refusals, service.now()
    row = {
        "fingerprint": fingerprint(source),
        "cursor": min(newest, now) if newest else None,
        "rows": tally.rows,
        "changed": tally.changed,
        "unknown_series": sorted(refusals.unknown)[:MOST_UNKNOWN],
        "last_rows": tally.last_rows or {},
    }
    if source.zone_of_history:
        row["timezones"] = [source.zone_of_history]
    reasons = refusals.counts.most_common(MOST_REASONS)
    bad = {
        "rejected": {storable(redact(reason, service.secrets)): count for reason, count in reasons},
        "examples": [storable(redact(example, service.secrets)) for example in refusals.examples],
        "rejected_at": now if reasons else None,
    }
    # Bad rows stay on show after the trailing window has moved past them.
    update_state(db, name, **(row | bad if reasons or tally.cursor is None else row))


def _report_success(db: Connection, name: str, now: datetime) -> None:
    """A pull that listens ends only after a long while, and has succeeded for as long as it hears its peer."""
    note_success(db, name, now)
    record_recovery(db, "pull", name, now)

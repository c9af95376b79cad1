"""One pull of one source. Each batch is committed as it comes; the cursor moves only when all have."""

import time
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row

from app.connectors.sources.files import FileSource
from app.connectors.sources.protocols.mqtt import MqttSource
from app.connectors.sources.source import Batch, Source
from app.core.fields import EARLIEST
from app.core.redaction import redact
from app.services.catalog.meters import meters_by_id
from app.services.context.service import Service
from app.services.intake.imports.found_files import import_found_file
from app.services.intake.sources import catching_up
from app.services.intake.sources.arrivals import Arrivals, Refusals, ids_in, sort_out, storable
from app.services.intake.sources.health import note_success
from app.services.intake.sources.inherited import adopt_rows, recover_settings
from app.services.intake.sources.moving import Move
from app.services.intake.sources.mqtt_sessions import in_own_session
from app.services.intake.sources.refiling import mend_misread_files
from app.services.intake.sources.rezoning import DeliveredTimes, move_purged, take_back
from app.services.intake.sources.states import fingerprint, state_of, update_state
from app.services.intake.sources.tracks import Spans, tracks_of, widen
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
    spans: Spans | None = None
    """Kept only for a source that can be read again."""
    delivered: DeliveredTimes | None = None
    """Kept only after the source's time zone has changed."""

    def saw(self, arrivals: Arrivals) -> None:
        for track, values in tracks_of(arrivals):
            if isinstance(track.owner, Meter):
                self.newest_reading = max(values.index.max(), self.newest_reading or EARLIEST)
            else:
                self.newest_signal = max(values.index.max(), self.newest_signal or EARLIEST)
            if self.spans is not None:
                widen(self.spans, track, values)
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
    # Adopting can take long, so new rows come first, unless reading them would touch the old ones.
    adopts_first = not (cursor and source.may_lag)
    if state.inherited and adopts_first:
        adopt_rows(service, name, source)
    if state.fingerprint != fingerprint(source) or earlier_zones:
        state = _mend(service, state, source, tally)
    tally.spans = dict(state.spans) if source.may_lag or source.zone_of_history else None
    _read(service, name, source, asked.fetch(tally.since, began), tally)
    if tally.delivered:
        tally.changed += sum(take_back(service, source, zone, tally.delivered, began) for zone in earlier_zones)
    with service.engine.begin() as db:
        _save_state(db, service, name, source, tally)
        if source.may_lag:
            _note_laggards(db, state, tally, began)
    if state.inherited and not adopts_first:
        adopt_rows(service, name, source)
    if source.may_lag and tally.since:
        _catch_up(service, name, source, tally.since)


def _current_state(db: Connection, name: str, source: Source) -> Row[Any]:
    """The source's state, with the zone noted before any row is stored in it."""
    state = state_of(db, name)
    if state.inherited:
        recover_settings(db, name, source)
    elif source.zone_of_history and not state.timezones:
        update_state(db, name, timezones=[source.zone_of_history])
    # Another database or query may have its times in another zone.
    if state.origin != (origin := fingerprint(source, apart_from=("timezone", "series", "points"))):
        update_state(db, name, origin=origin, spans={})
    return state_of(db, name)


def _mend(service: Service, state: Row[Any], source: Source, tally: Tally) -> Row[Any]:
    """Puts right what was stored before the source's entry changed. Returns the state as it then is."""
    left, zone = 0, source.zone_of_history
    if isinstance(source, FileSource):
        left = mend_misread_files(service, state.name, source)
    elif tally.delivered and zone and zone != state.timezones[0]:
        left = move_purged(service, state.name, source, Move(state.timezones[0], zone), tally.delivered)
    with service.engine.begin() as db:
        update_state(db, state.name, left_behind=left or state.left_behind)
        return state_of(db, state.name)


def _read(service: Service, name: str, source: Source, batches: Any, tally: Tally) -> None:
    reported = -float("inf")
    with closing(batches):
        for batch in batches:
            if batch.file:
                outcome = import_found_file(service, name, batch.file)
                tally.rows += outcome.rows
                tally.changed += outcome.changed
                tally.refusals.note(outcome.rejected, outcome.examples)
                continue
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
        update_state(db, before.name, behind_from=None, caught_up_at=began)
    elif start := catching_up.back_from(before.spans, tally.spans or {}, tally.since):
        update_state(db, before.name, behind_from=min(start, before.behind_from or start))


def _catch_up(service: Service, name: str, source: Source, since: datetime) -> None:
    """Reads from before `since`, if that is due, and fills gaps."""
    now = service.now()
    with service.engine.begin() as db:
        state = state_of(db, name)
    starts = [state.behind_from, catching_up.due_from(state.spans, since, state.caught_up_at, now)]
    if not any(starts):
        return
    start = max(min(filter(None, starts)), source.earliest(now))
    tally = Tally(state.cursor, start, only_fills_gaps=True, spans=dict(state.spans))
    if start < since:
        _read(service, name, source, source.fetch(start, now), tally)
    unknown = sorted({*state.unknown_series, *tally.refusals.unknown})[:MOST_UNKNOWN]
    with service.engine.begin() as db:
        found = {"changed": state.changed + tally.changed, "spans": tally.spans, "unknown_series": unknown}
        update_state(db, name, **found, behind_from=None, caught_up_at=now)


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
        "spans": tally.spans or {},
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

"""Works out, once for each source, what version 0.1.0 did not record about the rows that it stored."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.connectors.sources.files import FileSource
from app.connectors.sources.protocols.http_json import HttpSource
from app.connectors.sources.source import Batch, Source
from app.core.fields import EARLIEST, known_timezones
from app.core.grid import microseconds
from app.services.catalog.meters import set_factor_periods
from app.services.context.service import Service
from app.services.intake.imports import records
from app.services.intake.imports.pieces import within_imports
from app.services.intake.sources.rezoning import in_zone
from app.services.intake.sources.states import fingerprint, state_of, update_state
from app.services.intake.sources.tracks import Track, locked_tracks, visit_history
from app.services.series.readings import TICK
from app.store.definitions.factors import FactorPeriod
from app.store.definitions.meters import Meter
from app.store.series import in_order

FEWEST_FOR_A_FACTOR = 3
_OF_A_RUN = {"ratio": "first", "last": "max", "count": "sum", "least": "min", "most": "max"}


def recover_settings(db: Connection, name: str, source: Source) -> None:
    """Finds the zone, or the options, with which rows were stored. Only their digest was kept, so each is tried."""
    state = state_of(db, name)
    if isinstance(source, FileSource):
        _recover_options(db, name, source)
    elif source.zone_of_history and not state.timezones:
        zones = [source.zone_of_history, *sorted(known_timezones())]
        found = (zone for zone in zones if fingerprint(in_zone(source, zone)) == state.fingerprint)
        update_state(db, name, timezones=[next(found, source.zone_of_history)])


def _recover_options(db: Connection, name: str, source: FileSource) -> None:
    unknown = records.without_options(db, name)
    zones = [source.timezone, None, *sorted(known_timezones())]
    # The upgrade may have called for `replace`, too.
    others: tuple[list[object], ...] = ([None, True, False], [None, "start", "end"], [source.replace, None])
    for tried in itertools.product(zones, *others):
        if not unknown:
            return
        earlier = source.model_copy(update=dict(zip(("timezone", "dayfirst", "stamp", "replace"), tried, strict=True)))
        if ids := unknown.pop(earlier.digest, None):
            records.note_options(db, ids, earlier.options)


def adopt_rows(service: Service, name: str, source: Source) -> None:
    """Compares all that the source holds with what is stored, before any of it is stored again."""
    with service.engine.begin() as db:
        state = state_of(db, name)
    as_it_was = in_zone(source, state.timezones[0]) if state.timezones else source
    if isinstance(source, HttpSource) and source.is_home_assistant:
        _replace_states(service, source)
    elif source.may_lag:
        _recover_factors(service, as_it_was)
    with service.engine.begin() as db:
        update_state(db, name, inherited=False, behind_from=EARLIEST if source.may_lag else None)


def _recover_factors(service: Service, source: Source) -> None:
    now = service.now()
    runs: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def compare(db: Connection, track: Track, values: pd.Series) -> None:
        if isinstance(track.owner, Meter) and len(found := _runs_of_one_ratio(db, track, values)):
            runs[track.name].append(found)

    visit_history(service, source.fetch(None, now), now, compare)
    with service.engine.begin() as db:
        for track in locked_tracks(db, list(runs)):
            _note_factors(db, track, _joined(pd.concat(runs[track.name]).sort_values("last")), now)


def _runs_of_one_ratio(db: Connection, track: Track, values: pd.Series) -> pd.DataFrame:
    """The stretches over which the stored values are the same multiple of the source's."""
    stored = track.measured_at(db, values.index)
    tells = ~np.isnan(stored) & (stored != 0) & (values != 0) & ~within_imports(db, track.owner, values.index)
    given = values[tells]
    rows = {"ratio": stored[tells] / given, "last": given.index, "count": 1, "least": given, "most": given}
    return _joined(pd.DataFrame(rows))


def _joined(runs: pd.DataFrame) -> pd.DataFrame:
    begins = ~np.isclose(runs["ratio"], runs["ratio"].shift(), rtol=1e-9, atol=0)
    return runs.groupby(begins.cumsum()).agg(_OF_A_RUN)


def _note_factors(db: Connection, track: Track, runs: pd.DataFrame, now: datetime) -> None:
    """Records the factors that the meter had earlier, so that rows which are read again keep them."""
    meter, periods, start = track.owner, [], None
    assert isinstance(meter, Meter)
    # A few equal values are some multiple of any others.
    runs = _joined(runs[(runs["count"] >= FEWEST_FOR_A_FACTOR) & (runs["least"] < runs["most"])])
    factors = meter.factors_at(microseconds(pd.DatetimeIndex(runs["last"])))
    is_known = np.isclose(runs["ratio"], factors, rtol=1e-9, atol=0)
    # Unless the newest rows have the meter's factor, it is the source or its query that has been rescaled.
    if runs.empty or not is_known[-1]:
        return
    for ratio, last, known in zip(runs["ratio"], runs["last"], is_known, strict=True):
        if not known:
            periods.append(FactorPeriod(factor=float(f"{ratio:.12g}"), start=start, end=last + TICK, made_at=now))
        start = last + TICK
    if periods:
        set_factor_periods(db, meter.key, [*periods, *meter.factor_periods])


def _replace_states(service: Service, source: Source) -> None:
    """0.1.0 took Home Assistant's states for samples, and held them while a sensor was unavailable.

    A stored value is known to be such a sample if it is the last state that the sensor had by then.
    """
    now = service.now()
    batches = list(source.fetch(None, now))
    bare = (replace(batch, rows=batch.rows.drop(columns="until", errors="ignore").dropna()) for batch in batches)
    states, samples = _by_track(service, bare, now), _by_track(service, batches, now)
    with service.engine.begin() as db:
        for track in locked_tracks(db, sorted(states.keys() & samples.keys())):
            stored = track.stored(db, states[track.name].index[0], now)["value"]
            then = track.as_stored(states[track.name].reindex(stored.index, method="ffill"))
            is_state = np.isclose(stored, then, rtol=1e-9, atol=0) & ~within_imports(db, track.owner, stored.index)
            track.remove(db, stored.index[is_state], now)
            values = samples[track.name]
            is_free = np.isnan(track.measured_at(db, values.index)) & ~within_imports(db, track.owner, values.index)
            track.write(db, track.as_stored(values[is_free]).to_frame("value").assign(estimated=False), now)


def _by_track(service: Service, batches: Iterable[Batch], now: datetime) -> dict[str, pd.Series]:
    parts: dict[str, list[pd.Series]] = defaultdict(list)
    visit_history(service, batches, now, lambda _, track, values: parts[track.name].append(values))
    return {name: in_order(pd.concat(each)) for name, each in parts.items()}

"""Keeps outlooks current. This runs for every reading, so a batch of meters takes two statements."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import (
    ARRAY,
    Connection,
    LargeBinary,
    Row,
    Select,
    Text,
    any_,
    bindparam,
    delete,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by, insert

from app.analysis.findings.rulings import BROKEN_KINDS
from app.analysis.forecasting.forecast import Run
from app.analysis.forecasting.outlook.basis import CALIBRATION_WINDOW, make_basis
from app.analysis.forecasting.outlook.correcting import correct
from app.analysis.history import History
from app.core.grid import instant_at, microseconds_at
from app.services.forecasts.outlooks.lookup import (
    MICROSECONDS,
    as_outlook,
    newest_outlook,
    outlook_columns,
    sampled_outlooks,
)
from app.services.forecasts.outlooks.packing import pack, unpack
from app.store.definitions.meters import Meter
from app.store.schema import EPOCH_2000, Time
from app.store.tables.forecasts import runs
from app.store.tables.incidents import incidents, is_open
from app.store.tables.meters import meters
from app.store.tables.outlooks import outlook_bases, outlooks
from app.store.tables.readings import readings

KEPT_FOR = timedelta(days=30)
"""Long enough for the live record. Before that, `at=` gives the run's own forecast."""

_BEFORE_THE_OUTLOOK = 6
"""The columns of `_inputs` before those of the newest outlook."""
_READING = np.dtype([("time", ">i8"), ("value", ">f8")])


def renew_basis(db: Connection, meter: Meter, history: History, run: Run, run_id: int, now: datetime) -> None:
    """Stores what later outlooks start from, once today's run is stored, and issues the first at once."""
    midnight = meter.grid.midnight(run.day)
    old_runs = select(runs.c.id).where(runs.c.meter == meter.key, runs.c.day < run.day - KEPT_FOR)
    db.execute(delete(outlooks).where(outlooks.c.run.in_(old_runs)))
    db.execute(delete(outlook_bases).where(outlook_bases.c.meter == meter.key))
    past = sampled_outlooks(db, meter, midnight - CALIBRATION_WINDOW, midnight)
    if basis := make_basis(history, run, meter.forecast, past):
        packed, fields = pack(basis)
        row = {"meter": meter.key, "run": run_id, "since": midnight, "packed": packed, "fields": fields}
        db.execute(insert(outlook_bases), row)
        issue_outlooks(db, {meter.id: midnight}, now)


def issue_outlooks(db: Connection, changed_since: Mapping[str, datetime | None], now: datetime) -> None:
    """Takes the ids of meters, each with the earliest time at which its readings have changed."""
    inputs = db.execute(_INPUTS, {"ids": list(changed_since), "now": now})
    if rows := [row for found in inputs if (row := _next_outlook(found, now, changed_since[found.id]))]:
        db.execute(_STORING, rows)


def _next_outlook(found: Row[Any], now: datetime, changed_since: datetime | None) -> dict[str, Any] | None:
    """There is one where a further slot has its readings, or earlier readings of the run's days have changed."""
    if found.readings is None:
        return None
    basis, read = unpack(found.packed, found.fields), np.frombuffer(found.readings, _READING)
    times = read["time"] + EPOCH_2000
    # A slot of several intervals counts once its last one has been read.
    until = min(microseconds_at(now), times[-1] + found.interval // timedelta(microseconds=1))
    newest = as_outlook(found[_BEFORE_THE_OUTLOOK:])
    is_corrected = changed_since is not None and newest is not None and changed_since < found.known_until
    if newest and until < newest.known_until + basis.step and not is_corrected:
        return None
    outlook = correct(basis, times, read["value"].astype(float), until)
    if outlook is None or (newest and outlook.same_as(newest)):
        return None
    row = {
        "run": found.run,
        "issued_at": now,
        "known_until": instant_at(outlook.known_until),
        "step_seconds": outlook.step // MICROSECONDS,
        "floor": outlook.floor,
    }
    return row | {"expected": outlook.expected, "spread": outlook.spread, "scores": outlook.scores}


def _inputs() -> Select[Any]:
    now, bases = bindparam("now", type_=Time), outlook_bases
    newest = newest_outlook(bases.c.run, now)
    pair = func.timestamptz_send(readings.c.time).op("||")(func.float8send(readings.c.value))
    packed = func.string_agg(pair, aggregate_order_by(literal_column("''"), readings.c.time), type_=LargeBinary)
    # What a stuck or faulty meter reads says nothing of the coming hours.
    is_broken = (
        incidents.c.meter == meters.c.key,
        is_open,
        incidents.c.kind.in_([literal_column(f"'{kind}'") for kind in BROKEN_KINDS]),
    )
    until = func.least(now, select(func.min(incidents.c.start)).where(*is_broken).correlate(meters).scalar_subquery())
    since_the_run = (readings.c.meter == meters.c.key, readings.c.time >= bases.c.since, readings.c.time < until)
    measured = select(packed).where(*since_the_run, ~readings.c.estimated).scalar_subquery()
    return (
        select(bases.c.run, bases.c.packed, bases.c.fields, meters.c.id, meters.c.interval, measured.label("readings"))
        .add_columns(*outlook_columns(newest))
        .select_from(meters.join(bases).outerjoin(newest, true()))
        .where(meters.c.id == any_(bindparam("ids", type_=ARRAY(Text))), ~meters.c.retired)
        .execution_options(binary=True)
    )


def _storing() -> Any:
    row = insert(outlooks)
    return row.on_conflict_do_update(index_elements=outlooks.primary_key.columns, set_=dict(row.excluded))


_INPUTS, _STORING = _inputs(), _storing()

"""Screens the values that arrive for a meter or signal, against what it already holds."""

from functools import partial

import numpy as np
from sqlalchemy import Connection

from app.core.grid import microseconds
from app.ingest.screening import screen
from app.store.definitions.meters import Meter
from app.store.definitions.signals import Signal
from app.store.series import read_newest
from app.store.tables.readings import readings, samples
from app.store.tables.signals import signal_values

# Enough to have seen the busiest hours: half a week of one-minute values, or seven weeks of quarter-hours.
VALUES_COMPARED = 5_000


def set_aside(db: Connection | None, owner: Meter | Signal, values: np.ndarray) -> dict[str, np.ndarray]:
    """Which of these values, as they came, must not be stored, by reason. Without `db` they are judged alone."""
    role = owner.role if isinstance(owner, Signal) else None
    return screen(values, role, owner.unit, partial(_newest_values, db, owner) if db else None)


def _newest_values(db: Connection, owner: Meter | Signal) -> np.ndarray:
    """As they came, and so before a meter's factor."""
    if isinstance(owner, Signal):
        return read_newest(db, signal_values, owner.key, VALUES_COMPARED)["value"].dropna().to_numpy()
    table = samples if owner.keeps_samples else readings
    stored = read_newest(db, table, owner.key, VALUES_COMPARED)["value"]
    return stored.to_numpy() / owner.factors_at(microseconds(stored.index))

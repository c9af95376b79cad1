"""Storing signals' values."""

from collections.abc import Iterable
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection

from app.db.series import Change, in_order, upsert_series
from app.forecasts.reissues import reissue_days
from app.jobs.queue import announce
from app.signals.definition import Signal
from app.signals.tables import signal_values


def store_signals(db: Connection, arrivals: Iterable[tuple[Signal, pd.Series]], now: datetime) -> dict[str, Change]:
    """Returns what was new or different, by signal. Of two values for one time, the later stands."""
    by_key = {signal.key: (signal, in_order(values)) for signal, values in arrivals}
    frames = {key: by_key[key][1].to_frame("value") for key in sorted(by_key)}
    changes = upsert_series(db, signal_values, frames)
    since: dict[str, datetime] = {}
    for key, change in changes.items():
        signal, values = by_key[key]
        since[signal.site] = min(change.first, since.get(signal.site, change.first))
        if _changes_the_plan(signal, values[change.first : change.last], change, now):
            reissue_days(db, signal.site, change.first, change.last, now)
    announce(db, "signals", since, now)
    return {by_key[key][0].id: change for key, change in changes.items()}


def _changes_the_plan(signal: Signal, changed: pd.Series, change: Change, now: datetime) -> bool:
    """A thermostat that logs its schedule as it goes reports the present; only rows ahead of the clock are a plan."""
    if signal.role == "closed":
        return bool(change.replaced or changed.any())
    return signal.role == "schedule" and change.last > now

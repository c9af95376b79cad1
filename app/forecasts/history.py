"""A meter's stored data, in the form that the mathematics takes."""

from datetime import date, datetime, timedelta

import pandas as pd
from sqlalchemy import Connection

from app.analysis.history import History
from app.db.series import read_series
from app.meters.definition import Meter
from app.readings.tables import readings
from app.signals.roles import site_signals

SIGNALS_AHEAD = timedelta(days=15)


def measured(db: Connection, meter: Meter, start: datetime, stop: datetime) -> pd.Series:
    stored = read_series(db, readings, meter.key, start, stop)
    return stored.value[~stored.estimated]


def load_history(db: Connection, meter: Meter, start: datetime, stop: datetime) -> History:
    """The readings in [start, stop), and the signals from `start` until well past `stop`."""
    signals = site_signals(db, meter.site, start, stop + SIGNALS_AHEAD)
    return History(meter.grid, measured(db, meter, start, stop), signals, meter.country)


def history_for_runs(db: Connection, meter: Meter, first: date, last: date) -> History:
    """All that the runs of these days, both included, may read."""
    return load_history(
        db, meter, meter.grid.midnight(first - meter.forecast.history_needed), meter.grid.midnight(last)
    )

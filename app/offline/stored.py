"""Meters of the running service, in place of a file. Nothing in the database changes."""

from collections.abc import Sequence

import pandas as pd

from app.analysis.grid import DAY
from app.errors import Invalid
from app.forecasts.history import load_history
from app.meters.catalog import get_meter
from app.offline.inputs import Inputs, Meter
from app.service import running_service
from app.signals.catalog import list_signals
from app.signals.roles import signal_series


def from_service(ids: Sequence[str]) -> Inputs:
    meters = []
    context: dict[str, pd.Series] = {}
    with running_service() as service, service.engine.connect() as db:
        for meter in (get_meter(db, id) for id in dict.fromkeys(ids)):
            if meter.first_reading_at is None or meter.last_reading_at is None:
                raise Invalid(f"meter {meter.id!r} has no readings yet")
            start, stop = meter.first_reading_at, meter.last_reading_at + DAY
            history = load_history(db, meter, start, stop)
            meters.append(Meter(meter.id, meter.kind, meter.unit, history, meter.forecast))
            sensors = (signal for signal in list_signals(db, site=meter.site) if signal.role == "sensor")
            context |= {signal.id: signal_series(db, signal, start, stop) for signal in sensors}
            context |= {str(role): values for role, values in history.signals.items()}
    return Inputs(", ".join(meter.name for meter in meters), meters, context, [])

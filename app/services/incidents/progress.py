"""Loads what the day's step needs of a meter. Judging stores what it finds; a daily run only needs to know of it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from app.analysis.daily_step import MeterDays
from app.analysis.detection.attendance import LEARNED_FROM, Witnesses, best_witnesses
from app.analysis.detection.incident import State
from app.analysis.detection.scene import LOOKBACK
from app.analysis.detection.sensitivity import Sensitivity
from app.analysis.detection.settings import DetectionSettings
from app.analysis.history import History
from app.core.grid import DAY
from app.services.catalog.meters import select_meters
from app.services.forecasts.history import load_history
from app.services.forecasts.lookup import record_frames
from app.services.incidents.planned import planned_spans
from app.services.incidents.rows import settled_incidents
from app.services.incidents.watch import Watch, checkpoint
from app.services.series.unjudged import unjudged_since
from app.store.definitions.meters import Meter
from app.store.tables.meters import meters


def detection_settings(meter: Meter, sensitivity: Sensitivity) -> DetectionSettings:
    return DetectionSettings(sensitivity, meter.kind, meter.unit, meter.measures, meter.forecast.gap)


def witnesses(connect: Callable[[], AbstractContextManager[Connection]], meter: Meter) -> Witnesses:
    """The site's other meters. They are seldom asked, so they are loaded only then."""

    def histories(day: date) -> list[History]:
        start, stop = meter.grid.midnight(day - LEARNED_FROM), meter.grid.midnight(day + DAY)
        with connect() as db:
            others = select_meters(db, meters.c.site == meter.site, meters.c.id != meter.id, ~meters.c.retired)
            return [load_history(db, each, start, stop) for each in best_witnesses(others)]

    return Witnesses(histories)


def resume(db: Connection, meter: Meter, watch: Watch, state: State, history: History, stop: date) -> MeterDays:
    """Loads what else is needed to judge the days from `state.day` up to `stop`."""
    [record] = record_frames(db, [(meter.key, state.day - LOOKBACK, stop)]) if state.day < stop else [pd.DataFrame()]
    since = meter.grid.midnight(state.day - meter.forecast.history_needed - LOOKBACK)
    settled, planned = settled_incidents(db, meter.key, since), planned_spans(db, meter, since)
    return MeterDays(history, detection_settings(meter, watch.sensitivity), [state], record, settled, planned)


def progress_for_runs(db: Connection, meter: Meter, watch: Watch, history: History, days: Sequence[date]) -> MeterDays:
    """Takes up a meter's judging from a checkpoint, for its runs.

    It stores nothing and waits for no judging, so a meter can be trained and judged at once.
    """
    since = unjudged_since(db, [meter.id]).get(meter.id)
    sound_until = min(days[0], meter.grid.day_of(since)) if since else days[0]
    return resume(db, meter, watch, checkpoint(db, meter, watch, sound_until), history, days[-1])

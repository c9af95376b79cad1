"""Makes the runs on a meter's agenda and stores them."""

import logging
from collections.abc import Iterator
from datetime import date, datetime
from functools import cache
from importlib.metadata import version

from sqlalchemy import Connection, delete, insert, update

from app.analysis.forecasting.forecast import Run
from app.analysis.forecasting.forecaster import Forecaster, waiting_for
from app.analysis.grid import DAY
from app.analysis.history import History
from app.forecasts.agenda import Agenda, agenda, inputs_of, run_time
from app.forecasts.history import history_for_runs
from app.forecasts.lookup import every_lead
from app.forecasts.tables import forecasts, reissues, runs
from app.jobs.queue import announce
from app.meters.catalog import find_meter
from app.meters.definition import Meter
from app.meters.tables import meter_states
from app.service import Service

log = logging.getLogger(__name__)


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("meterwatch", "scikit-learn", "numpy", "pandas")}


def bring_up_to_date(service: Service, meter_id: str, changed_since: datetime | None) -> None:
    """No transaction is open while it trains, and all the runs are stored in one."""
    now = service.now()
    with service.engine.connect() as db:
        meter = find_meter(db, meter_id)
        if meter is None or meter.retired:
            return
        today, todo = meter.grid.day_of(now), agenda(db, meter, now, changed_since)
        if todo.days:
            history = history_for_runs(db, meter, todo.days[0], todo.days[-1])
            past = every_lead(db, meter, todo.days[0] - meter.forecast.calibration_window, today + 8 * DAY)
    made: list[Run] = []
    for stretch in _stretches(todo.days, today):
        known = [*past, *(forecast for run in made for forecast in run.forecasts)]
        forecaster = Forecaster(meter.forecast, service.settings.replay_refit_every, known)
        made += [forecaster.run(history, day) for day in stretch if not waiting_for(history, day, meter.forecast)]
    has_today = today in todo.newest or today in todo.days
    state = {"next_run_at": run_time(meter, today + DAY if has_today or now >= run_time(meter, today) else today)}
    waiting = {"waiting_for": waiting_for(history, today, meter.forecast)} if today in todo.days else {}
    with service.engine.begin() as db:
        db.execute(update(meter_states).where(meter_states.c.meter == meter.key).values(state | waiting))
        for run in made:
            _store(db, meter, run, history, todo, today, service.now())
        db.execute(delete(reissues).where(reissues.c.id.in_(todo.reissues)))
        if made:
            announce(db, "forecasts", {meter.id: meter.grid.midnight(made[0].day + meter.forecast.gap)}, now)
            log.info("forecast issued", extra={"meter": meter.id, "day": made[-1].day, "runs": len(made)})


def _stretches(days: list[date], today: date) -> Iterator[list[date]]:
    """Consecutive days can share a fit. Today always has its own, on everything up to yesterday."""
    stretch: list[date] = []
    for day in days:
        if stretch and (day == today or day - stretch[-1] > DAY):
            yield stretch
            stretch = []
        stretch.append(day)
    if stretch:
        yield stretch


def _store(db: Connection, meter: Meter, run: Run, history: History, todo: Agenda, today: date, now: datetime) -> None:
    earlier = todo.newest.get(run.day)
    origin = "live" if run.day == today else "reissued" if run.day in todo.reissued_days else "replayed"
    # A new model is replayed to calibrate it. The days it replays keep the record they were judged by.
    only_calibrates = origin == "replayed" and earlier is not None and earlier.model != meter.forecast.model
    count, mean = inputs_of(meter, history.readings, run.day)
    row = {"meter": meter.key, "day": run.day, "issued_at": now, "origin": origin, "model": meter.forecast.model}
    row |= {"settings": meter.forecast.model_dump(mode="json"), "versions": _versions(), "details": run.details}
    run_id = db.scalar(insert(runs).returning(runs.c.id), row | {"input_count": count, "input_mean": mean})
    days = [
        vars(day) | {"run": run_id, "meter": meter.key, "of_record": day.of_record and not only_calibrates}
        for day in run.forecasts
    ]
    db.execute(insert(forecasts), days)

"""Makes the runs on a meter's agenda and stores them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime

from sqlalchemy import Connection

from app.analysis.forecasting.forecast import Run
from app.analysis.forecasting.forecaster import Forecaster, waiting_for
from app.analysis.forecasting.settings import LONGEST_HORIZON
from app.analysis.history import History
from app.core.grid import DAY
from app.services.catalog.meters import find_meter
from app.services.catalog.reissues import mark_done
from app.services.catalog.states import set_next_run, set_waiting_for
from app.services.context.service import Service
from app.services.forecasts.agenda import Agenda, agenda
from app.services.forecasts.history import ONLY_ESTIMATES, foresee, has_only_estimates, history_for_runs
from app.services.forecasts.lookup import every_lead
from app.services.forecasts.outlooks.issuing import renew_basis
from app.services.forecasts.storing import store_run
from app.services.incidents.progress import progress_for_runs, witnesses
from app.services.incidents.silences import LONG_ENDED
from app.services.incidents.watch import Watch, forget_watch, watch_of
from app.services.jobs.queue import announce
from app.services.series.unjudged import mark_unjudged
from app.services.workflows.forgetting import forget_runs
from app.store.definitions.meters import Meter

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Outcome:
    """What came of a meter's agenda."""

    runs: list[Run]
    history: History
    """As the last of the days knew it."""


def bring_up_to_date(service: Service, meter_id: str, changed_since: datetime | None) -> None:
    """Makes the meter's runs. No transaction is open while it trains, and all the runs are stored in one."""
    now = service.now()
    with service.engine.begin() as db:
        meter = find_meter(db, meter_id)
        if meter and meter.last_reading_at is None:
            return forget_runs(db, meter)
        if meter is None or meter.retired:
            return
        watch = watch_of(db, meter, now)
        todo = agenda(db, meter, now, changed_since)
    outcome = _make_runs(service, meter, watch, todo) if todo.days else None
    with service.engine.begin() as db:
        set_next_run(db, meter.key, todo.next_run(meter, now))
        if outcome:
            _store_outcome(db, meter, todo, outcome, service.now())
        if todo.reissues:
            mark_done(db, todo.reissues)


def _make_runs(service: Service, meter: Meter, watch: Watch, todo: Agenda) -> _Outcome:
    settings = meter.forecast
    with service.engine.connect() as db:
        history = history_for_runs(db, meter, todo.days[0], todo.days[-1])
        days = [day for day in todo.days if not waiting_for(history, day, settings)]
        if not days:
            return _Outcome([], history)
        past = every_lead(db, meter, days[0] - settings.calibration_window, todo.today + LONGEST_HORIZON)
        progress = progress_for_runs(db, meter, watch, history, days)
    progress.witnesses = witnesses(service.engine.connect, meter)

    made: list[Run] = []
    for stretch in _stretches(days, todo.today):
        forecaster = Forecaster(settings, past=[*past, *(forecast for run in made for forecast in run.forecasts)])
        for day in stretch:
            warming_up = day < watch.first_day - settings.gap
            forecaster.refit_every = max(service.settings.replay_refit_every, 7 * DAY if warming_up else DAY)
            if run := progress.step(forecaster, day, of_record=not todo.only_calibrates(day, settings.model)):
                made.append(run)
    return _Outcome(made, progress.informed(days[-1]))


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


def _store_outcome(db: Connection, meter: Meter, todo: Agenda, outcome: _Outcome, now: datetime) -> None:
    history, gap = outcome.history, meter.forecast.gap
    if todo.today in todo.days:
        _note_waiting(db, meter, waiting_for(history, todo.today, meter.forecast), now)
    for run in outcome.runs:
        stored = _as_stored(run, meter, todo, history)
        run_id = store_run(db, meter, stored, todo.origin(run.day, gap), history.readings, now)
        if run.day == todo.today:
            renew_basis(db, meter, history, run, run_id, now)
    if made := outcome.runs:
        first_of_record = meter.grid.midnight(made[0].day + gap)
        mark_unjudged(db, [(meter, first_of_record)], now)
        announce(db, "forecasts", {meter.id: first_of_record}, now)
        log.info("forecast issued", extra={"meter": meter.id, "day": made[-1].day, "runs": len(made)})


def _as_stored(run: Run, meter: Meter, todo: Agenda, history: History) -> Run:
    """A live run keeps the weather that it was told. One that only calibrates has no forecast of record."""
    gap = meter.forecast.gap
    if todo.origin(run.day, gap) == "live":
        return replace(run, details=run.details | foresee(history, run.day + gap))
    if todo.only_calibrates(run.day, meter.forecast.model):
        return replace(run, forecasts=tuple(replace(forecast, of_record=False) for forecast in run.forecasts))
    return run


def _note_waiting(db: Connection, meter: Meter, reason: str | None, now: datetime) -> None:
    if reason and meter.last_reading_at and meter.last_reading_at < now - LONG_ENDED:
        last = meter.grid.day_of(meter.last_reading_at)
        reason = f"Its readings end on {last.day} {last:%b %Y}, and a forecast needs newer ones."
        if meter.only_history:
            # Once it is fed it is watched as a new meter is, and the days until then are reviewed as history.
            forget_watch(db, meter)
    if reason and has_only_estimates(db, meter):
        reason = ONLY_ESTIMATES
    set_waiting_for(db, meter.key, reason)

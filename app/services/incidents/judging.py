"""Judges a meter from the earliest day on which anything changed, in one transaction."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.analysis.daily_step import MeterDays
from app.analysis.detection.detector import first_day_read
from app.analysis.detection.incident import Incident
from app.analysis.detection.silence import gaps, patience, rests
from app.core.grid import DAY, microseconds
from app.services.catalog.meters import find_meter
from app.services.context.service import Service
from app.services.forecasts.history import load_history
from app.services.incidents.arrival import end_of_newest, punctuality_of, silent_at
from app.services.incidents.ledger import Judgement, Ledger, close_all
from app.services.incidents.progress import resume, witnesses
from app.services.incidents.punctuality import Punctuality
from app.services.incidents.silences import GRACE_AT_START, TOGETHER
from app.services.incidents.watch import Watch, checkpoint, save_checkpoints, save_watch, watch_of
from app.services.series.unjudged import take_unjudged
from app.store.definitions.meters import Meter


def judge(db: Connection, service: Service, meter_id: str) -> None:
    """Judges what is unjudged of a meter's readings, and stores the incidents found."""
    since = take_unjudged(db, meter_id)
    meter, now = find_meter(db, meter_id), service.now()
    if meter is None:
        return
    if meter.retired or meter.last_reading_at is None or meter.last_arrival_at is None:
        return close_all(db, meter, now)
    watch = watch_of(db, meter, now, lock=True)
    punctuality = punctuality_of(meter, watch)
    days = _judge_days(db, meter, watch, since, now)
    due = silent_at(meter, punctuality, [*days.planned, *rests(days.history, punctuality.newest_end)])
    judgement = _judgement(days, watch, punctuality, since, is_due=due <= now + TOGETHER)
    is_silent = Ledger(db, service, meter, judgement, now).enter()
    save_watch(db, meter, punctuality, None if is_silent else _with_grace(due, watch, punctuality, now))


def _judge_days(db: Connection, meter: Meter, watch: Watch, since: datetime | None, now: datetime) -> MeterDays:
    """Takes the detector from the last checkpoint that still holds to the newest reading, and stores the new ones."""
    assert meter.last_reading_at
    grid = meter.grid
    # Readings can lie further ahead only where the clock was wrong when they were stored.
    last_day = min(grid.day_of(meter.last_reading_at), grid.day_of(now) + DAY)
    first_day = min(last_day, grid.day_of(since)) if since else last_day
    state = checkpoint(db, meter, watch, first_day)
    history = load_history(db, meter, grid.midnight(first_day_read(state, last_day)), end_of_newest(meter))
    days = resume(db, meter, watch, state, history, last_day + DAY)
    days.witnesses = witnesses(lambda: nullcontext(db), meter)
    days.judge_up_to(last_day + DAY)

    # The newest reading's day is not over, so the state after it is no checkpoint.
    changed = [each for each in days.states if each is not state and each.day <= last_day]
    last_day_kept = changed[0].day - DAY if changed else state.day
    save_checkpoints(db, meter, last_day_kept, changed)
    return days


def _judgement(
    days: MeterDays, watch: Watch, punctuality: Punctuality, since: datetime | None, is_due: bool
) -> Judgement:
    """Gathers what was found for the ledger. `is_due` says that the meter's next reading should have come by now."""
    grid, began_with = days.history.grid, days.states[0]
    midnight = grid.midnight(began_with.day).to_pydatetime()
    newest_end, before = punctuality.newest_end, watch.punctuality or punctuality
    silences = _gaps(days, watch, newest_end)
    ended_since = [gap for gap in silences if gap.ended_at and gap.ended_at > midnight]
    has_moved = _newest_has_moved(watch, punctuality)
    return Judgement(
        since=midnight,
        current=[*days.found.values(), *ended_since],
        earlier=[*began_with.tracked, *silences],
        changed_since=(since or newest_end) if has_moved else midnight,
        judged_before=before.newest_end,
        newest_end=newest_end,
        history_until=punctuality.history_until,
        patience=patience(grid.interval, before.usual_lag),
        overdue=is_due and not has_moved,
    )


def _newest_has_moved(watch: Watch, punctuality: Punctuality) -> bool:
    """Whether the meter's newest reading is another than the one that its watch knew."""
    return watch.punctuality is None or watch.punctuality.newest_end != punctuality.newest_end


def _with_grace(due: datetime, watch: Watch, punctuality: Punctuality, now: datetime) -> datetime:
    """When the meter will be silent. The time that a start of the service gave it to catch up is not taken back."""
    granted = watch.silent_at
    if granted and due < granted <= now + GRACE_AT_START and not _newest_has_moved(watch, punctuality):
        return granted
    return due


def _gaps(days: MeterDays, watch: Watch, newest_end: datetime) -> list[Incident]:
    """The silences that are over. Whether one is under way depends on how late the meter's readings usually are."""
    history, grid = days.history, days.history.grid
    times = history.readings.index
    if np.diff(microseconds(times)).max(initial=0) < patience(grid.interval) // timedelta(microseconds=1):
        return []
    stop = grid.day_of(newest_end) + DAY
    to_come = pd.Series(0.0, grid.between(times[-1], grid.midnight(stop))[1:])
    complete = replace(history, readings=pd.concat([history.readings, to_come]))
    return gaps(complete, max(watch.first_day, grid.day_of(times[0])), stop, days.planned)

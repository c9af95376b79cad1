"""Marks the meters whose last hour of readings is all flagged."""

from sqlalchemy import update

from app.analysis.grid import HOUR
from app.jobs.job import Job, Task
from app.meters.catalog import find_meter
from app.meters.tables import meter_states
from app.readings.judged import judged_readings
from app.service import Service


def judge(service: Service, task: Task) -> None:
    with service.engine.begin() as db:
        meter = find_meter(db, task.key)
        if meter is None or meter.last_reading_at is None:
            return
        latest = judged_readings(db, meter, meter.last_reading_at - max(HOUR - meter.interval, 0 * HOUR), None)
        db.execute(update(meter_states).where(meter_states.c.meter == meter.key).values(flagged=all(latest.flagged)))


JOBS = [Job("judge", "judge", judge, wakes_on=("readings", "forecasts"))]

"""Keeping each meter's recent record current."""

from app.accuracy.record import refresh
from app.jobs.job import Job, Task
from app.meters.catalog import find_meter
from app.service import Service


def score(service: Service, task: Task) -> None:
    with service.engine.begin() as db:
        if (meter := find_meter(db, task.key)) and not meter.retired:
            refresh(db, meter, service.now())


JOBS = [Job("accuracy", "train", score, wakes_on=("forecasts", "history"))]

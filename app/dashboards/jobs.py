from app.dashboards.series import summarise
from app.jobs.job import Job, Task
from app.meters.catalog import find_meter
from app.service import Service


def run(service: Service, task: Task) -> None:
    with service.engine.begin() as db:
        if meter := find_meter(db, task.key):
            summarise(db, meter, task.since, service.now())


JOBS = [Job("summarise-days", "ask", run, wakes_on=("history", "forecasts"))]

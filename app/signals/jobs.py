from app.jobs.job import Job, Task
from app.service import Service
from app.signals.catalog import signals_by_id
from app.signals.zones import combine_zones


def run(service: Service, task: Task) -> None:
    with service.engine.begin() as db:
        for signal in signals_by_id(db, [task.key]).values():
            combine_zones(db, signal, task.since, service.now())


JOBS = [Job("combine zones", "judge", run)]

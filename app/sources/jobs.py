"""Each source is pulled on its own schedule, and backs off on its own."""

from datetime import timedelta

from sqlalchemy import Connection

from app.errors import NotFound
from app.jobs.job import Job, Task
from app.jobs.periodic import overdue
from app.service import Service
from app.sources.pull import pull


def due(db: Connection, service: Service) -> list[str]:
    return overdue(db, "pull", {name: source.every for name, source in service.config.sources.items()}, service.now())


def run(service: Service, task: Task) -> None:
    if task.key not in service.config.sources:
        raise NotFound("a worker does not have this source in its configuration file; restart the workers")
    pull(service, task.key, service.config.sources[task.key])


JOBS = [
    Job(
        "pull",
        "connect",
        run,
        due=due,
        every=timedelta(seconds=1),
        longest_backoff=timedelta(minutes=10),
        time_limit=timedelta(hours=12),
    )
]

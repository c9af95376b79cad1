"""Each source is pulled on its own schedule, and backs off on its own."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, func, update

from app.errors import NotFound
from app.fields import EARLIEST
from app.jobs.job import Job, Task
from app.jobs.periodic import overdue
from app.jobs.tables import jobs
from app.service import Service
from app.sources.pull import pull
from app.sources.source import Source

LIVE_BACKOFF = timedelta(seconds=30)  # what such a source misses is lost


def due(db: Connection, service: Service) -> list[str]:
    now = service.now()
    return overdue(db, "pull", {name: _period(source, now) for name, source in service.config.sources.items()}, now)


def _period(source: Source, now: datetime) -> timedelta:
    """Present values are sampled on the beat of the clock, so that samples fall on the edges of a meter's intervals."""
    if source.keeps_history or source.listens:
        return source.every
    return (now - EARLIEST) % source.every + timedelta(microseconds=1)


def run(service: Service, task: Task) -> None:
    if task.key not in service.config.sources:
        raise NotFound("a worker does not have this source in its configuration file; restart the workers")
    source = service.config.sources[task.key]
    if not source.keeps_history:
        with service.engine.begin() as db:
            sooner = func.least(jobs.c.retry_at, jobs.c.started_at + LIVE_BACKOFF)
            db.execute(update(jobs).where(jobs.c.name == "pull", jobs.c.key == task.key).values(retry_at=sooner))
    pull(service, task.key, source)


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

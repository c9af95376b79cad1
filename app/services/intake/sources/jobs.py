"""Each source is pulled on its own schedule, and backs off on its own."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from app.connectors.sources.source import Source
from app.core.errors import NotFound
from app.core.fields import EARLIEST
from app.services.context.service import Service
from app.services.intake.sources import health
from app.services.intake.sources.pull import pull
from app.services.intake.sources.states import read_from_the_start
from app.services.jobs.dispatch import end_backoff
from app.services.jobs.job import Job, Task
from app.services.jobs.queue import enqueue
from app.store.tables.sources import source_health

LONGEST_BACKOFF = timedelta(minutes=10)
LIVE_BACKOFF = timedelta(seconds=30)  # what a source with no history misses is lost


def due(db: Connection, service: Service) -> list[str]:
    """The sources whose last pull began a whole period ago, or never, or by a clock that was ahead."""
    now = service.now()
    started = dict(db.execute(select(source_health.c.name, source_health.c.started_at)).all())
    return [
        name
        for name, source in service.config.sources.items()
        if not (started.get(name) and now - _period(source, now) < started[name] <= now)
    ]


def _period(source: Source, now: datetime) -> timedelta:
    """Present values are sampled on the beat of the clock, so that samples fall on the edges of a meter's intervals."""
    if source.keeps_history or source.listens:
        return source.every
    return (now - EARLIEST) % source.every + timedelta(microseconds=1)


def pull_at_once(db: Connection, name: str, now: datetime, everything: bool = False) -> None:
    """Pulls without waiting for the schedule or the back-off. With `everything`, reads all history again."""
    if everything:
        read_from_the_start(db, name)
    end_backoff(db, "pull", name)
    enqueue(db, "pull", [name], now)


def run(service: Service, task: Task) -> None:
    with service.engine.begin() as db:
        health.note_start(db, task.key, service.now())
    try:
        if task.key not in service.config.sources:
            raise NotFound("a worker does not have this source in its configuration file; restart the workers")
        pull(service, task.key, service.config.sources[task.key])
    except Exception as error:
        with service.engine.begin() as db:
            health.note_failure(db, task.key, service.describe(error), service.now())
        raise
    with service.engine.begin() as db:
        health.note_success(db, task.key, service.now())


def _longest_backoff(service: Service, name: str) -> timedelta:
    source = service.config.sources.get(name)
    return LIVE_BACKOFF if source and not source.keeps_history else LONGEST_BACKOFF


JOBS = [
    Job(
        "pull",
        run,
        due=due,
        every=timedelta(seconds=1),
        longest_backoff=_longest_backoff,
        time_limit=timedelta(hours=12),
    )
]

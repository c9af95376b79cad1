from datetime import timedelta

from sqlalchemy import Connection

from app.jobs.job import Job, Task
from app.jobs.periodic import overdue
from app.notifications.delivery import deliver, route, targets_with_mail
from app.notifications.digest import write_digests
from app.service import Service


def digests_due(db: Connection, service: Service) -> list[str]:
    wanted = any(target.digest for target in service.config.notifications.values())
    return overdue(db, "digest", {"all": timedelta(minutes=10)}, service.now()) if wanted else []


def digest(service: Service, _: Task) -> None:
    with service.engine.begin() as db:
        write_digests(db, service)


JOBS = [
    Job("digest", "connect", digest, due=digests_due),
    Job("route-notices", "connect", lambda service, _: route(service), longest_backoff=timedelta(minutes=1)),
    Job(
        "deliver",
        "connect",
        lambda service, task: deliver(service, task.key),
        due=targets_with_mail,
        every=timedelta(seconds=5),
        longest_backoff=timedelta(minutes=5),
    ),
]

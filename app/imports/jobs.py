"""Frees the space that undoing old imports would need."""

from datetime import timedelta

from app.imports.records import forget_old_imports
from app.jobs.job import Job, Task
from app.jobs.periodic import overdue
from app.service import Service


def prune(service: Service, _: Task) -> None:
    with service.engine.begin() as db:
        forget_old_imports(db, service.now())


JOBS = [
    Job(
        "prune-imports",
        "train",
        prune,
        due=lambda db, service: overdue(db, "prune-imports", {"all": timedelta(days=1)}, service.now()),
        every=timedelta(hours=1),
    )
]

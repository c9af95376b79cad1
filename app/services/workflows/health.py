"""What is wrong with the service itself, if anything."""

import time
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from app.services.context.service import Service
from app.services.jobs.heartbeats import alive
from app.services.jobs.kinds import LANES
from app.store.engine import DISK_FULL, OUTAGES
from app.store.tables.jobs import is_failing, job_requests

DISK_FULL_SECONDS = 20
# With a LIMIT, the planner would rather scan the table in the hope of an early match.
_JOBS_WITHOUT_SPACE = select(func.count()).where(is_failing, job_requests.c.sqlstate == DISK_FULL)


class Health(BaseModel):
    status: Literal["ok", "failing"]
    database: bool
    scheduler: bool
    workers: int = Field(description="How many are alive, on any machine")
    problems: list[str]


def check_health(service: Service) -> Health:
    try:
        with service.engine.connect() as db:
            senders, no_space = alive(db), db.scalar(_JOBS_WITHOUT_SPACE)
    except OUTAGES:
        return Health(status="failing", database=False, scheduler=False, workers=0, problems=["the database is away"])
    scheduler = any(sender.role == "scheduler" for sender in senders)
    workers = [sender for sender in senders if sender.role == "worker"]
    problems = [] if scheduler else ["the scheduler is not ticking"]
    if no_space or (service.disk_full_at and time.monotonic() - service.disk_full_at < DISK_FULL_SECONDS):
        problems.append("the disk is full")
    unserved = LANES.keys() - {lane for worker in workers for lane in worker.lanes}
    if not workers:
        problems.append("no worker is alive")
    elif "connect" in unserved and service.settings.config:
        problems.append("no worker has the configuration file, so nothing is pulled or sent")
    status: Literal["ok", "failing"] = "failing" if problems else "ok"
    return Health(status=status, database=True, scheduler=scheduler, workers=len(workers), problems=problems)

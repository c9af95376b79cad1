"""Reads what work is waiting, running or failing."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import ARRAY, ColumnElement, Connection, Text, any_, func, literal, select

from app.services.jobs.kinds import KINDS, LANES, Lane
from app.store.tables.jobs import is_failing, job_requests, procrastinate_jobs, ready_at


class QueuedJob(BaseModel):
    id: str
    name: str
    key: str = Field(description="Usually a meter's id or a source's name")
    next_attempt_at: datetime = Field(description="For one that is running, when it began")
    attempts: int = Field(description="Since it last succeeded")
    succeeded_at: datetime | None
    failed_at: datetime | None
    error: str | None
    begun: bool = Field(description="Whether it is running, or has been tried and is backing off")
    is_failing: bool = Field(description="Whether its last attempt failed")


@dataclass
class LaneBacklog:
    """The work of one lane that is due and not begun."""

    count: int = 0
    oldest: datetime | None = None


_ID = (job_requests.c.name + " " + job_requests.c.key).label("id")
_UNFINISHED = (
    select(
        _ID,
        job_requests,
        func.greatest(procrastinate_jobs.c.scheduled_at, ready_at).label("next_attempt_at"),
        job_requests.c.taken_at.is_not(None).label("begun"),
        func.coalesce(is_failing, False).label("is_failing"),
    )
    .select_from(job_requests.outerjoin(procrastinate_jobs))
    .where(ready_at.is_not(None))
)


def _select(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[QueuedJob]:
    rows = db.execute(_UNFINISHED.where(*conditions).order_by(_ID).limit(limit))
    return [QueuedJob.model_validate(row, from_attributes=True) for row in rows]


def list_jobs(db: Connection, after: str | None, limit: int, *, failing: bool = False) -> list[QueuedJob]:
    """The work that is waiting, running or backing off, by name and key."""
    return _select(db, (after or "") < _ID, *([is_failing] if failing else []), limit=limit)


def unfinished(db: Connection, name: str, keys: Collection[str]) -> dict[str, QueuedJob]:
    """Finds those of one job's keys that are waiting, running or backing off."""
    chosen = job_requests.c.key == any_(literal(list(keys), ARRAY(Text)))
    return {job.key: job for job in _select(db, job_requests.c.name == name, chosen)}


def failing_besides(db: Connection, name: str, limit: int) -> list[QueuedJob]:
    """Failing jobs of every name but this one."""
    return _select(db, is_failing, job_requests.c.name != name, limit=limit)


def count_failing(db: Connection) -> Counter[str]:
    """How many keys of each job are failing."""
    counted = select(job_requests.c.name, func.count()).where(is_failing).group_by(job_requests.c.name)
    return Counter(dict(db.execute(counted).all()))


def backlogs(db: Connection, now: datetime) -> dict[Lane, LaneBacklog]:
    """Counts what is waiting in each lane. Background work is meant to wait, and is left out."""
    waiting = (
        select(job_requests.c.name, func.count(), func.min(job_requests.c.due_at))
        .where(job_requests.c.due_at <= now, job_requests.c.taken_at.is_(None))
        .group_by(job_requests.c.name)
    )
    by_lane = {lane: LaneBacklog() for lane in LANES}
    for name, count, oldest in db.execute(waiting):
        if name in KINDS and KINDS[name].priority >= 0:
            backlog = by_lane[KINDS[name].lane]
            backlog.count += count
            backlog.oldest = min(oldest, backlog.oldest or oldest)
    return by_lane

"""One attempt at a job that procrastinate has handed to a worker: take its requests, run them, note how they went."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from procrastinate import BaseRetryStrategy, RetryDecision
from procrastinate.jobs import Job as QueueEntry
from sqlalchemy import text

from app.core.errors import UserError
from app.services.context.service import Service
from app.services.jobs import requests
from app.services.jobs.fence import Fence
from app.services.jobs.job import Job, Task
from app.store.engine import OUTAGES, sqlstate

FIRST_BACKOFF = timedelta(seconds=5)

# Losing this bookkeeping in a crash only repeats work.
_NO_WAIT_FOR_DISK = text("SET LOCAL synchronous_commit = off")

log = logging.getLogger(__name__)


@dataclass
class Backoff(BaseRetryStrategy):
    """Has procrastinate try a failing key for ever, doubling the wait up to the job's longest.

    Its own `RetryStrategy` has no longest wait. A batch is not tried again as a whole: its keys are dispatched singly.
    """

    service: Service
    kind: Job

    def wait(self, attempts: int, key: str) -> timedelta:
        longest = self.kind.longest_backoff
        if callable(longest):
            longest = longest(self.service, key)
        return min(FIRST_BACKOFF * 2 ** min(attempts, 20), longest)

    def get_retry_decision(self, *, exception: BaseException, job: QueueEntry) -> RetryDecision | None:
        keys = _keys_of(job)
        if len(keys) > 1:
            return None
        return RetryDecision(retry_in={"seconds": round(self.wait(job.attempts, keys[0]).total_seconds())})


def _keys_of(entry: QueueEntry) -> list[str]:
    keys = entry.task_kwargs["keys"]
    assert isinstance(keys, list)
    return [str(key) for key in keys]


def perform(service: Service, fence: Fence, job: Job, entry_id: int, keys: Sequence[str]) -> None:
    """Runs a job for each of its keys. If any fails the others still run, and then the first error is raised."""
    errors: dict[str, Exception] = {}
    with fence.holding(job.name, keys) as free:
        tasks = remaining = _take(service, job, entry_id, free)
        if job.together and tasks:
            try:
                remaining = list(job.together(service, tasks))
            except Exception as error:
                # Nothing says whose fault it is. Each key still gets its run, and is then tried again by itself.
                errors = dict.fromkeys((task.key for task in tasks), error)
                if len(tasks) == 1:
                    _record_failure(service, job, tasks[0], error)
        not_run = {task.key for task in remaining}
        for task in remaining:
            if service.stopping:
                break
            not_run.remove(task.key)
            try:
                job.run(service, task)
            except Exception as error:
                errors[task.key] = error
                _record_failure(service, job, task, error)
        succeeded = [task.key for task in tasks if task.key not in not_run and task.key not in errors]
        # A lone key that failed stays with its job, which procrastinate tries again.
        retried = errors if len(keys) == 1 else {}
        left = [key for key in keys if key not in succeeded and key not in retried]
        _settle(service, job, entry_id, succeeded, left)
    for failure in errors.values():
        raise failure


def _take(service: Service, job: Job, entry_id: int, keys: Sequence[str]) -> list[Task]:
    with service.engine.begin() as db:
        db.execute(_NO_WAIT_FOR_DISK)
        return requests.take(db, job.name, keys, entry_id, service.now())


def _record_failure(service: Service, job: Job, task: Task, error: Exception) -> None:
    description = service.describe(error)
    foreseen = isinstance(error, (UserError, *OUTAGES))
    fields = {"job": job.name, "key": task.key, "error": description}
    log.warning("job failed and will be tried again", extra=fields, exc_info=None if foreseen else error)
    with service.engine.begin() as db:
        requests.record_failure(db, job.name, task.key, description, sqlstate(error), service.now())


def _settle(service: Service, job: Job, entry_id: int, succeeded: Sequence[str], left: Sequence[str]) -> None:
    """Each in a transaction of its own, so that rows are never locked out of order."""
    if succeeded:
        with service.engine.begin() as db:
            db.execute(_NO_WAIT_FOR_DISK)
            requests.record_success(db, job.name, succeeded, entry_id, service.now())
    if left:
        with service.engine.begin() as db:
            requests.untie(db, job.name, left, entry_id)

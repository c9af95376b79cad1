"""What a feature lists as `JOBS` in its `jobs` module."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Literal

from sqlalchemy import Connection

from app import features
from app.service import Service

Lane = Literal["train", "judge", "ask", "connect"]

# Jobs at once in one worker. Each lane has its own threads, so retraining never delays judging or a person's
# question, and a source that hangs delays nothing. Only a worker with the configuration file can `connect`.
LANES: dict[Lane, int] = {"train": 1, "judge": 1, "ask": 1, "connect": 32}

Event = Literal[
    "readings",  # a meter's readings changed
    "history",  # some of them, from before today
    "forecasts",  # a meter has new runs
    "meter",  # a meter was defined or edited, or its site was
    "signals",  # a signal's values changed; the key is the site
]


@dataclass(frozen=True)
class Task:
    key: str
    since: datetime | None = None
    """The earliest time that any of the requests behind this task concerned."""


@dataclass(frozen=True)
class Job:
    """A job may run twice, after a crash. For one key it runs on one worker at a time."""

    name: str
    lane: Lane
    run: Callable[[Service, Task], None]
    due: Callable[[Connection, Service], Iterable[str]] | None = None
    """The keys that are due now. The scheduler asks this `every` so often."""
    every: timedelta = timedelta(minutes=1)
    wakes_on: tuple[Event, ...] = ()
    longest_backoff: timedelta = timedelta(hours=1)
    time_limit: timedelta = timedelta(hours=1)


@cache
def all_jobs() -> dict[str, Job]:
    return {job.name: job for module in features.modules("jobs") for job in module.JOBS}

"""Writes the table `job_requests`, which merges all requests for one job and key into one row.

A row waits until `dispatch` ties it to one of procrastinate's jobs. A worker then takes the row and settles it.
Whatever waits for several rows locks them in the order of name and key, so that no two writers can deadlock.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, delete, text, update

from app.services.jobs.job import Task
from app.store.prepared import run_prepared
from app.store.tables.jobs import job_requests, ready_at


class JobRequest(NamedTuple):
    name: str
    key: str
    due_at: datetime
    since: datetime | None


class Waiting(NamedTuple):
    """A row that asks for work, and that none of procrastinate's jobs stands for yet."""

    name: str
    key: str
    attempts: int


_MERGE = text("""
    WITH merged AS (
        INSERT INTO job_requests (name, key, due_at, since)
        SELECT name, key, min(due_at), min(since) FROM json_to_recordset(CAST(:asked AS json))
        AS asked (name text, key text, due_at timestamptz, since timestamptz) GROUP BY name, key ORDER BY name, key
        ON CONFLICT (name, key) DO UPDATE
        SET due_at = least(job_requests.due_at, excluded.due_at), since = least(job_requests.since, excluded.since)
        RETURNING name, key, attempts, job
    )
    SELECT name, key, attempts FROM merged WHERE job IS NULL
""")

# A row that somebody else has locked is being asked for or worked on already.
_SCHEDULE = text("""
    WITH added AS (
        INSERT INTO job_requests (name, key, due_at)
        SELECT :name, asked.key, :now FROM unnest(CAST(:keys AS text[])) AS asked (key)
        WHERE NOT EXISTS (SELECT FROM job_requests WHERE name = :name AND key = asked.key) ORDER BY key
        ON CONFLICT DO NOTHING
    )
    UPDATE job_requests SET due_at = :now WHERE name = :name AND key IN (
        SELECT key FROM job_requests WHERE name = :name AND key = ANY(:keys) AND taken_at IS NULL
        AND (due_at IS NULL OR due_at > :now) FOR UPDATE SKIP LOCKED
    )
""")

_LOCK_WAITING = text("""
    SELECT room.name, waiting.key, waiting.attempts
    FROM unnest(CAST(:names AS text[]), CAST(:counts AS int[])) AS room (name, count), LATERAL (
        SELECT key, attempts FROM job_requests
        WHERE name = room.name AND job IS NULL AND coalesce(taken_at, due_at) <= :now
        ORDER BY coalesce(taken_at, due_at) LIMIT room.count FOR UPDATE SKIP LOCKED
    ) AS waiting
""")

_TIE = text("""
    UPDATE job_requests SET job = tied.job
    FROM unnest(CAST(:names AS text[]), CAST(:keys AS text[]), CAST(:jobs AS bigint[])) AS tied (name, key, job)
    WHERE job_requests.name = tied.name AND job_requests.key = tied.key
""")

_LOCKED = "SELECT key FROM job_requests WHERE name = :name AND key = ANY(:keys) ORDER BY key FOR UPDATE"

_TAKE = text(f"""
    UPDATE job_requests SET taken_at = :now, taken_since = least(taken_since, since), due_at = NULL, since = NULL,
        attempts = attempts + 1, started_at = :now
    WHERE name = :name AND key = ANY(ARRAY({_LOCKED})) AND job = :job AND coalesce(taken_at, due_at) <= :now
    RETURNING key, taken_since
""")

_SUCCEED = text(f"""
    UPDATE job_requests SET taken_at = NULL, taken_since = NULL, attempts = 0, succeeded_at = :now, finished_at = :now,
        job = nullif(job, :job)
    WHERE name = :name AND key = ANY(ARRAY({_LOCKED}))
""")

_UNTIE = text(f"UPDATE job_requests SET job = NULL WHERE name = :name AND key = ANY(ARRAY({_LOCKED})) AND job = :job")


def merge(db: Connection, asked: Sequence[JobRequest]) -> list[Waiting]:
    """Adds requests to their rows, which keep the earliest times. Returns the rows that have no job yet."""
    # One JSON text costs the driver far less than a list for each column, and every push comes through here.
    rows = orjson.dumps([request._asdict() for request in asked], default=datetime.isoformat).decode()
    return [Waiting(*row) for row in run_prepared(db, _MERGE, {"asked": rows})]


def schedule(db: Connection, name: str, keys: Iterable[str], now: datetime) -> None:
    """Makes these keys due now, but leaves alone what is waiting, running or backing off."""
    if keys := list(keys):
        db.execute(_SCHEDULE, {"name": name, "keys": keys, "now": now})


def lock_waiting(db: Connection, room: Mapping[str, int], now: datetime) -> list[Waiting]:
    """The rows that have waited longest: for each job's name, at most as many as there is room for."""
    rows = db.execute(_LOCK_WAITING, {"names": list(room), "counts": list(room.values()), "now": now})
    return [Waiting(*row) for row in rows]


def tie(db: Connection, jobs: Mapping[Waiting, int]) -> None:
    """Notes which of procrastinate's jobs stands for each row. The caller holds the rows' locks."""
    names = [row.name for row in jobs]
    keys = [row.key for row in jobs]
    db.execute(_TIE, {"names": names, "keys": keys, "jobs": list(jobs.values())})


def untie(db: Connection, name: str, keys: Sequence[str], job: int) -> None:
    """Frees rows from this job, so that whatever they still ask for is dispatched again."""
    db.execute(_UNTIE, {"name": name, "keys": keys, "job": job})


def take(db: Connection, name: str, keys: Sequence[str], job: int, now: datetime) -> list[Task]:
    """Begins an attempt at the rows that are due. What is asked for from now on is left for the next attempt."""
    rows = db.execute(_TAKE, {"name": name, "keys": keys, "job": job, "now": now})
    return [Task(key, since) for key, since in sorted(rows, key=lambda row: row.key)]


def record_success(db: Connection, name: str, keys: Sequence[str], job: int, now: datetime) -> None:
    db.execute(_SUCCEED, {"name": name, "keys": keys, "job": job, "now": now})


def record_failure(db: Connection, name: str, key: str, error: str, sqlstate: str | None, now: datetime) -> None:
    this = update(job_requests).where(job_requests.c.name == name, job_requests.c.key == key)
    db.execute(this.values(error=error, sqlstate=sqlstate, failed_at=now, finished_at=now))


def record_recovery(db: Connection, name: str, key: str, now: datetime) -> None:
    """Shows a job that is still running as no longer failing. For jobs that listen for a long while."""
    this = update(job_requests).where(job_requests.c.name == name, job_requests.c.key == key)
    db.execute(this.values(attempts=0, succeeded_at=now, finished_at=now))


def bring_forward(db: Connection, now: datetime) -> None:
    """Makes everything that lies ahead due now."""
    db.execute(update(job_requests).where(job_requests.c.due_at > now).values(due_at=now))
    db.execute(update(job_requests).where(job_requests.c.taken_at > now).values(taken_at=now))


def forget_others(db: Connection, name: str, keys: Collection[str]) -> None:
    """Drops a job's rows but for these keys, as when a source has left the configuration file."""
    db.execute(delete(job_requests).where(job_requests.c.name == name, job_requests.c.key.not_in(keys)))


def forget_idle(db: Connection, before: datetime) -> None:
    """Drops the rows that ask for nothing and last ran before this time."""
    db.execute(delete(job_requests).where(ready_at.is_(None), job_requests.c.finished_at < before))

"""Asking for work. A request is written in the caller's transaction, so it exists exactly when its cause does."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from sqlalchemy import Connection, text

from app.jobs.job import Event, all_jobs

# Rows are locked in the order of their keys, so that two writers cannot deadlock. For the same reason, a
# transaction that asks for both "judge" and "forecast" asks for them in that order, as storing readings does.
_REQUEST = text("""
    INSERT INTO jobs (name, key, lane, due_at, since)
    SELECT :name, key, :lane, :at, since
    FROM unnest(CAST(:keys AS text[]), CAST(:since AS timestamptz[])) AS asked (key, since) ORDER BY key
    ON CONFLICT (name, key) DO UPDATE
    SET due_at = least(jobs.due_at, excluded.due_at), since = least(jobs.since, excluded.since), lane = excluded.lane
""")

# A row that somebody else has locked is being asked for or worked on already.
_SCHEDULE = text("""
    WITH added AS (
        INSERT INTO jobs (name, key, lane, due_at)
        SELECT :name, asked.key, :lane, :at FROM unnest(CAST(:keys AS text[])) AS asked (key)
        WHERE NOT EXISTS (SELECT FROM jobs WHERE name = :name AND key = asked.key) ORDER BY key
        ON CONFLICT DO NOTHING
    )
    UPDATE jobs SET due_at = :at, lane = :lane WHERE name = :name AND key IN (
        SELECT key FROM jobs WHERE name = :name AND key = ANY(:keys) AND retry_at IS NULL
        AND (due_at IS NULL OR due_at > :at) FOR UPDATE SKIP LOCKED
    )
""")

Keys = Mapping[str, datetime | None] | Iterable[str]


def enqueue(db: Connection, name: str, keys: Keys, at: datetime) -> None:
    """Have a job run for these keys, no sooner than `at`. A mapping gives each key its `Task.since`."""
    since = dict(keys) if isinstance(keys, Mapping) else dict.fromkeys(keys)
    if since:
        asked = {"keys": list(since), "since": list(since.values())}
        db.execute(_REQUEST, {"name": name, "lane": all_jobs()[name].lane, "at": at} | asked)


def announce(db: Connection, event: Event, keys: Keys, now: datetime) -> None:
    """Enqueue every job that wakes on this event."""
    keys = keys if isinstance(keys, Mapping) else list(keys)
    for name, job in sorted(all_jobs().items()):
        if event in job.wakes_on:
            enqueue(db, name, keys, now)


def schedule(db: Connection, name: str, keys: Iterable[str], now: datetime) -> None:
    """As `enqueue`, but leaves alone what is waiting, running or backing off."""
    if keys := list(keys):
        db.execute(_SCHEDULE, {"name": name, "lane": all_jobs()[name].lane, "keys": keys, "at": now})

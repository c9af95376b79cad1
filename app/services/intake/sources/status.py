"""How each source is faring."""

from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, exists, func, select

from app.connectors.sources.files import FileSource
from app.core.durations import Duration
from app.services.context.service import Service
from app.services.intake.sources import refiling, rezoning
from app.services.jobs.status import unfinished
from app.store.definitions.rows import without_nulls
from app.store.tables.jobs import job_requests
from app.store.tables.sources import source_health, source_states

STALE = timedelta(hours=1)
LONGEST_WAIT = timedelta(minutes=15)
SHOWN_UNKNOWN = 100
NOT_CAUGHT_UP = "a deeper pull for late rows failed, and will be tried again"


class SourceStatus(BaseModel):
    name: str
    type: str
    every: Duration
    state: Literal["waiting", "ok", "failing"] = Field(description="waiting: its first pull has not ended yet")
    last_success_at: datetime | None = None
    last_error: str | None = Field(None, description="Stays on show after the source has recovered")
    last_error_at: datetime | None = None
    failures: int = Field(0, description="In a row")
    next_attempt_at: datetime | None = None
    rows: int = Field(0, description="In the last pull that succeeded")
    changed: int = Field(0, description="Stored values that those rows added or corrected")
    rejected: dict[str, int] = Field(
        {}, description="Rows that could not be used, by reason, in the last pull with any"
    )
    rejected_at: datetime | None = None
    examples: list[str] = []
    unknown_series: list[str] = Field([], description="Series that it offers and that no meter or signal takes")


def source_statuses(db: Connection, service: Service) -> list[SourceStatus]:
    healths = {row.name: row for row in db.execute(select(source_health))}
    pulls = unfinished(db, "pull", service.config.sources)
    shown = select(*(column for column in source_states.c if column is not source_states.c.last_rows))
    states = {row.name: without_nulls(row) for row in db.execute(shown)}
    statuses = []
    for name, source in sorted(service.config.sources.items()):
        fields: dict[str, Any] = states.get(name, {}) | {
            "name": name,
            "type": source.type,
            "every": source.every,
            "state": "waiting",
        }
        fields["unknown_series"] = fields.get("unknown_series", [])[:SHOWN_UNKNOWN]
        if left := fields.get("left_behind"):
            fields["rejected"] |= {(refiling if isinstance(source, FileSource) else rezoning).LEFT_BEHIND: left}
        if error := fields.get("catch_up_error"):
            fields["rejected"] |= {NOT_CAUGHT_UP: 1}
            fields["examples"] = [*fields["examples"], error]
        if (health := healths.get(name)) and (health.succeeded_at or health.failed_at):
            next_pull = health.started_at + source.every
            fields |= {
                "state": "failing" if health.failures else "ok",
                "last_success_at": health.succeeded_at,
                "last_error": health.error,
                "last_error_at": health.failed_at,
                "failures": health.failures,
                "next_attempt_at": pulls[name].next_attempt_at if health.failures and name in pulls else next_pull,
            }
        statuses.append(SourceStatus.model_validate(fields))
    return statuses


def catching_up(db: Connection, now: datetime) -> bool:
    """Whether a source is fetching history just now, after a first start or downtime, so that runs should wait."""
    asked_at = func.coalesce(job_requests.c.due_at, job_requests.c.taken_at)
    under_way = (job_requests.c.name == "pull") & asked_at.between(now - LONGEST_WAIT, now)
    ended_at = func.greatest(source_health.c.succeeded_at, source_health.c.failed_at)
    up_to_date = select(source_health.c.name).where(ended_at >= now - STALE)
    return bool(db.scalar(select(exists().where(under_way, job_requests.c.key.not_in(up_to_date)))))

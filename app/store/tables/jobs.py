from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, Table, Text, func, literal_column
from sqlalchemy.dialects.postgresql import ENUM

from app.store.schema import Time, metadata

# procrastinate's own table, made by its own SQL. Only the columns that we read are declared.
procrastinate_jobs = Table(
    "procrastinate_jobs",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("task_name", Text),
    Column("status", ENUM("todo", "doing", name="procrastinate_job_status", create_type=False)),
    Column("scheduled_at", Time),
    Column("attempts", Integer),
)

# One row for each job and key, so asking twice queues it once and the table does not grow with time.
job_requests = Table(
    "job_requests",
    metadata,
    Column("name", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    # What has been asked and no attempt has taken up yet: when it is due, and the earliest time that it concerns.
    Column("due_at", Time),
    Column("since", Time),
    # What an attempt has taken up. These are cleared only when it succeeds, so a crash loses nothing.
    Column("taken_at", Time),
    Column("taken_since", Time),
    # The job in procrastinate's queue that stands for this row, if there is one.
    Column("job", ForeignKey("procrastinate_jobs.id", ondelete="SET NULL")),
    # How it has fared, for the API and the metrics.
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("started_at", Time),
    Column("finished_at", Time),
    Column("succeeded_at", Time),
    Column("error", Text),
    Column("sqlstate", Text),
    Column("failed_at", Time),
)

ready_at = func.coalesce(job_requests.c.taken_at, job_requests.c.due_at)
# With a parameter in place of the 0, a prepared statement could not use the index.
is_failing = (job_requests.c.attempts > literal_column("0")) & (job_requests.c.failed_at == job_requests.c.finished_at)
Index("job_requests_waiting_idx", job_requests.c.name, ready_at, postgresql_where=job_requests.c.job.is_(None))
Index("job_requests_job_idx", job_requests.c.job, postgresql_where=job_requests.c.job.is_not(None))
Index("job_requests_failing_idx", job_requests.c.name, postgresql_where=is_failing)


def is_ours(_: object, name: str | None, *__: object) -> bool:
    """Tells Alembic's autogenerate to pass over procrastinate's tables."""
    return not (name or "").startswith("procrastinate_")

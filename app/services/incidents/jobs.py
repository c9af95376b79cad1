"""Judging follows whatever changes. What only the passing of time brings about is looked for once a minute."""

from collections.abc import Sequence

from sqlalchemy import Connection, exists, select

from app.services.context.service import Service
from app.services.forecasts.outlooks.issuing import issue_outlooks
from app.services.incidents import all_clears, outages
from app.services.incidents.alerts import remind
from app.services.incidents.judging import judge
from app.services.incidents.silences import note_only_history, open_silences, opened_too_soon
from app.services.incidents.waiting import put_off_judging
from app.services.intake.sources.status import catching_up
from app.services.jobs.job import Job, Task
from app.services.series.unjudged import unjudged_since
from app.store.tables.incidents import incidents, watches


def follow_readings(service: Service, tasks: Sequence[Task]) -> list[Task]:
    """Issues the meters' outlooks, and returns the tasks of those that have to be judged now."""
    with service.engine.begin() as db:
        waiting = put_off_judging(db, unjudged_since(db, [task.key for task in tasks]), service.now())
        issue_outlooks(db, {task.key: task.since for task in tasks}, service.now())
    return [task for task in tasks if task.key not in waiting]


def judge_meter(service: Service, task: Task) -> None:
    with service.engine.begin() as db:
        judge(db, service, task.key)


def anything_overdue(db: Connection, service: Service) -> list[str]:
    now = service.now()
    causes = [watches.c.silent_at <= now, incidents.c.snoozed_until <= now, outages.UNDER_WAY, outages.FAILING]
    causes += [all_clears.ENDED, all_clears.RETURNED]
    return ["all"] if any(db.execute(select(*(exists().where(cause) for cause in causes))).one()) else []


def find_overdue(service: Service, _: Task) -> None:
    now = service.now()
    with service.engine.begin() as db:
        remind(db, service, now)
        if catching_up(db, now):
            return
    for step in (outages.open_for_failing_sources, note_only_history, open_silences, outages.follow_outages):
        with service.engine.begin() as db:
            step(db, service, now)
    with service.engine.begin() as db:
        all_clears.send_all_clears(db, now)


JOBS = [
    Job(
        "judge",
        judge_meter,
        due=lambda db, service: db.scalars(opened_too_soon(service.now())).all(),
        together=follow_readings,
    ),
    Job("find-overdue", find_overdue, due=anything_overdue),
]

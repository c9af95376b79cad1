"""Keeps incidents and findings in order of cost when a currency is new, or its tariffs say that it is worth more."""

from sqlalchemy import Column, ColumnElement, Connection, exists, select

from app.services.catalog.currencies import new_weights, store_weights, weight_of
from app.services.context.service import Service
from app.services.findings.rows import change_findings_where
from app.services.incidents.rows import change_where
from app.services.jobs.job import Job, Task
from app.store.tables.findings import findings
from app.store.tables.incidents import incidents

_RANKED_BY = ((incidents.c.weekly_cost, change_where), (findings.c.yearly_cost, change_findings_where))


def _rank(cost: Column[float]) -> ColumnElement[float]:
    return cost * weight_of(cost.table.c.currency)


def _is_misranked(cost: Column[float]) -> ColumnElement[bool]:
    return (cost > 0) & (cost.table.c.rank != _rank(cost))


def due(db: Connection, service: Service) -> list[str]:
    misranked = (db.scalar(select(exists().where(_is_misranked(cost)))) for cost, _ in _RANKED_BY)
    return ["all"] if new_weights(db) or any(misranked) else []


def rank_again(service: Service, _: Task) -> None:
    with service.engine.begin() as db:
        store_weights(db, new_weights(db))
        for cost, change in _RANKED_BY:
            # Waiting for a row that is being judged could deadlock. It is still due the next time.
            free = select(cost.table.c.id).where(_is_misranked(cost)).with_for_update(key_share=True, skip_locked=True)
            change(db, cost.table.c.id.in_(free), rank=_rank(cost))


JOBS = [Job("rank-costs", rank_again, due=due)]

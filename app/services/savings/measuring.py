"""A worker's side: measures one recorded change on the stored readings, up to last midnight."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from sqlalchemy import ARRAY, Connection, Text, literal, select

from app.analysis.history import History, Span
from app.analysis.savings.baseline import LOOKS_BACK, TooFewDays
from app.analysis.savings.saving import Intervention, estimate_saving
from app.analysis.savings.summary import SavingSummary, summarise_saving, without_baseline
from app.core.errors import Conflict
from app.core.grid import DAY, HOUR
from app.services.catalog.family import below
from app.services.catalog.sites import get_site
from app.services.groups.catalog import GroupDirectory, get_subject
from app.services.groups.pricing import pricing_of
from app.services.groups.readings import summed_readings
from app.services.groups.subjects import Subject
from app.services.incidents.doubts import broken_or_planned_spans
from app.services.incidents.rows import settled_incidents
from app.services.savings.lookup import select_savings
from app.services.savings.recording import store_result
from app.services.savings.schemas import DAY_COLUMNS, Saving
from app.services.series.closed_days import opened_days
from app.services.series.roles import site_signals
from app.store.tables.groups import groups
from app.store.tables.meters import meters
from app.store.tables.savings import savings

LATER_CHANGES_NAMED = 3


def measure(db: Connection, saving: Saving, now: datetime) -> None:
    """Works the saving out afresh, so that corrected readings, a new tariff or a new calendar all take effect."""
    row: dict[str, Any]
    try:
        subject = get_subject(db, *saving.details.subject)
    except Conflict as error:
        row = _result(without_baseline(str(error))) | {"due_at": now + HOUR}
    else:
        today = subject.grid.day_of(now)
        row = _measured(db, saving, subject, today) | {
            "site": subject.site,
            "due_at": subject.grid.midnight(today + DAY),
        }
    store_result(db, saving, row)


def _measured(db: Connection, saving: Saving, subject: Subject, today: date) -> dict[str, Any]:
    history = _history(db, saving, subject, today)
    others = _changes_inside(db, saving, subject)
    earlier = [day for other in others if other.day < saving.day for day in (other.since, other.day)]
    pricing = pricing_of(db, subject)
    change = Intervention(
        day=saving.day,
        steps=[day for day in (saving.since, *earlier) if day],
        pricing=pricing,
        generates=all(meter.measures == "generation" for meter in subject.meters),
    )
    last_read = subject.grid.day_of(history.readings.index[-1]) if len(history.readings) else saving.day
    try:
        estimate = estimate_saving(history, change, max(last_read, saving.day) + DAY)
    except TooFewDays as error:
        return _result(without_baseline(str(error)))
    currency = pricing.tariff.currency if pricing else None
    summary = summarise_saving(estimate, subject.scale.amount_unit, currency, saving.cost)
    if summary.through:
        later = [other for other in others if saving.day <= other.day <= summary.through]
        summary.remarks += _also_included(subject, later)
    return _result(summary) | {"days": estimate.days[list(DAY_COLUMNS)].to_numpy() if summary.through else None}


def _result(summary: SavingSummary) -> dict[str, Any]:
    return {"summary": summary.model_dump(mode="json"), "days": None}


def _history(db: Connection, saving: Saving, subject: Subject, today: date) -> History:
    """The measured amounts. A stuck meter or a planned shutdown saves nothing, so those count as missing."""
    first = saving.day - LOOKS_BACK
    start, stop = subject.grid.midnight(first), subject.grid.midnight(today)
    unknown = broken_or_planned_spans(db, subject.meters, start)
    summed = summed_readings(db, subject, (first, today), subject.scale.amount_unit, unknown)
    return History(
        grid=subject.grid,
        readings=summed.value[~summed.estimated].dropna(),
        signals=site_signals(db, subject.site, start, stop + DAY),
        country=get_site(db, subject.site).country,
        opened_days=opened_days(db, subject.site),
        untrusted=_passing_faults(db, saving, subject, start),
    )


def _passing_faults(db: Connection, saving: Saving, subject: Subject, start: datetime) -> list[Span]:
    """Faults and one-offs would raise the baseline. The fault that the change mended, though, is the baseline.

    In a group some member nearly always has one, so there they count as part of its ordinary use.
    """
    if subject.kind == "group":
        return []
    mended_from = subject.grid.midnight(saving.since or saving.day)
    passing = [
        each.incident for each in settled_incidents(db, subject.key, start) if each.verdict.outcome != "new_normal"
    ]
    return [(each.start, each.end) for each in passing if not saving.since or each.end <= mended_from]


def _changes_inside(db: Connection, saving: Saving, subject: Subject) -> list[Saving]:
    """The other changes that show in these readings: on its meters, their submeters, and groups of those."""
    ids = [meter.id for meter in subject.meters]
    ids += below(db, subject.meters[0]) if subject.kind == "meter" else GroupDirectory(db).submeters(set(ids))
    parts = select(groups.c.key).where(groups.c.meters.op("<@", is_comparison=True)(literal(ids, ARRAY(Text))))
    inside = meters.c.id.in_(ids) | savings.c.group.in_(parts) | (savings.c[subject.kind] == subject.key)
    return select_savings(db, inside, savings.c.id != saving.id)


def _also_included(subject: Subject, later: Sequence[Saving]) -> list[str]:
    """A change at another site is not named, since whoever reads this may not reach that site."""
    sites = {meter.site for meter in subject.meters}
    named = [other for other in later if other.site in sites or (subject.kind, subject.id) == ("group", other.group)]
    return [
        f"This includes whatever “{other.title}” on {other.label} has saved since {other.day}. Do not add the two."
        for other in named[:LATER_CHANGES_NAMED]
    ] + ["This includes what later changes on submeters at other sites have saved."] * (len(named) < len(later))

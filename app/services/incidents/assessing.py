"""Puts words, figures and a rank on an incident, from the stored data around it."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd
from sqlalchemy import Connection, select

from app.analysis.assessment.assess import Assessment, assess
from app.analysis.assessment.excess import BEFORE, Metered, excess
from app.analysis.assessment.explanation import Submeter, share_in
from app.analysis.assessment.wording import accounted_for, period
from app.analysis.detection.incident import Incident
from app.analysis.detection.tuning import TUNING
from app.analysis.history import History
from app.analysis.ranking import rank_of_amount
from app.core.grid import DAY, HOUR, Grid
from app.services.catalog.currencies import rank_of_cost
from app.services.catalog.family import below
from app.services.catalog.meters import meters_by_id
from app.services.catalog.sites import get_site
from app.services.forecasts.history import foreseen_temperatures
from app.services.incidents.rows import as_incident
from app.services.incidents.series import load_metered
from app.store.definitions.meters import Meter
from app.store.tables.incidents import incidents

# Those that cost nothing, such as an outage or a silent meter, follow by priority.
RANK_OF_PRIORITY = {"high": -1.0, "medium": -2.0, "low": -3.0}
# The least part of an excess for which a submeter is named among several.
_A_SHARE = 0.2
_NONE, _NO_RECORD = pd.Series(dtype=float), pd.DataFrame()
_FIGURES = ("excess", "cautious_excess", "weekly_excess", "cost", "cautious_cost", "weekly_cost", "currency")


def appraise(
    db: Connection, meter: Meter, incident: Incident, beside: Sequence[Incident] = (), replaced: Collection[int] = ()
) -> dict[str, Any]:
    """The columns of `incidents` that hold its assessment.

    While the meter is being judged, its incidents `beside` are about to take the place of the rows `replaced`.
    """
    assessed, submeters = _assessment(db, meter, incident, beside, replaced)
    return {
        "sentence": assessed.sentence,
        "recent_sentence": assessed.recent_sentence,
        "checks": list(assessed.checks),
        **{name: getattr(assessed, name) for name in _FIGURES},
        "priority": assessed.priority,
        "rank": _rank(db, meter, assessed),
        "unit": assessed.unit,
        "explanation": assessed.explanation,
        "submeter": assessed.submeter.name if assessed.submeter else None,
        "submeters": submeters,
    }


def sentences(dated: str, incident: Incident, grid: Grid) -> dict[str, str]:
    recent = dated.replace(period(incident, grid, None), period(incident, grid, incident.start))
    return {"sentence": dated, "recent_sentence": recent}


def _assessment(
    db: Connection, meter: Meter, incident: Incident, beside: Sequence[Incident], replaced: Collection[int]
) -> tuple[Assessment, list[str]]:
    """With the ids of the submeters that account for it, the largest share first."""
    if not incident.direction:
        unread = Metered(
            meter.label, meter.kind, meter.unit, History(meter.grid, _NONE), _NO_RECORD, (), meter.measures
        )
        return assess(incident, unread), []
    stored = {each.opened_at: each for each in _during(db, [meter.key], incident, replaced).get(meter.key, [])}
    others = list((stored | {each.opened_at: each for each in beside}).values())
    metered = load_metered(db, meter, incident.start - BEFORE, incident.end + DAY, others)
    pricing = meter.pricing(get_site(db, meter.site))
    foreseen = None
    if "temperature" in metered.history.signals:
        foreseen = foreseen_temperatures(db, meter, incident.start, incident.end)
    submeters = _submeters(db, meter, incident)
    shares = _accounting(meter, incident, metered, submeters)
    alone = [its for each, its in submeters if [each.id] == list(shares)]
    assessed = assess(incident, metered, pricing=pricing, submeters=alone, foreseen=foreseen)
    if len(shares) > 1:
        assessed = assessed.adding(accounted_for(list(shares.values())))
    return assessed, list(shares)


def _accounting(
    meter: Meter, incident: Incident, metered: Metered, submeters: Sequence[tuple[Meter, Metered]]
) -> dict[str, Submeter]:
    """By id: several that hold most of the excess between them, or else one that does alone."""
    if not submeters:
        return {}
    best = excess(incident, metered).best
    ours = [(each, its) for each, its in submeters if not _belongs_to_another(its, incident, metered)]
    found = [(each, part) for each, its in ours if (part := share_in(incident, metered, best, its))]
    found.sort(key=lambda pair: pair[1].share, reverse=True)
    alone = {each.id: part for each, part in found[:1] if part.share >= TUNING.submeter_share}
    # Only those directly below, so that nothing counts twice. Beside one that has most of it, noise is no share.
    several = {
        each.id: part
        for each, part in found
        if each.parent == meter.id
        and part.share >= _A_SHARE
        and (part.incident or part.share >= TUNING.submeter_share or not alone)
    }
    return (
        several if len(several) > 1 and sum(part.share for part in several.values()) >= TUNING.submeter_share else alone
    )


def _belongs_to_another(submeter: Metered, incident: Incident, meter: Metered) -> bool:
    """Whether the submeter's departure is that of another of the meter's incidents, with which it began."""

    def began_with(one: Incident) -> bool:
        within = max(HOUR, submeter.history.grid.interval, meter.history.grid.interval)
        alike = (each for each in submeter.incidents if each.direction == one.direction)
        return any(abs(each.start - one.start) <= within for each in alike)

    return not began_with(incident) and any(began_with(other) for other in meter.incidents)


def _during(
    db: Connection, keys: Sequence[int], incident: Incident, replaced: Collection[int] = ()
) -> dict[int, list[Incident]]:
    chosen = select(incidents).where(incidents.c.meter.in_(keys), ~incidents.c.withdrawn, incidents.c.kind != "silent")
    found: dict[int, list[Incident]] = {}
    for row in db.execute(chosen.where(incidents.c.start < incident.end, incidents.c.end > incident.start)):
        if row.id not in replaced:
            found.setdefault(row.meter, []).append(as_incident(row))
    return found


def _submeters(db: Connection, meter: Meter, incident: Incident) -> list[tuple[Meter, Metered]]:
    """Those directly below it, and any further down that had an incident at the time.

    One at another site is never named, since whoever reads this incident may not reach that site.
    """
    if not (ids := below(db, meter)):
        return []
    submeters = [each for each in meters_by_id(db, ids).values() if each.site == meter.site and not each.retired]
    theirs = _during(db, [each.key for each in submeters], incident)
    return [
        (each, load_metered(db, each, incident.start, incident.end, theirs.get(each.key, ())))
        for each in submeters
        if each.parent == meter.id or each.key in theirs
    ]


def _rank(db: Connection, meter: Meter, assessed: Assessment) -> float:
    if assessed.weekly_cost is None:
        rank = rank_of_amount(assessed.weekly_excess or 0, assessed.unit, meter.measures)
    else:
        rank = rank_of_cost(db, assessed.weekly_cost, assessed.currency)
    return rank if rank > 0 else RANK_OF_PRIORITY[assessed.priority]

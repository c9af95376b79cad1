"""Writes the tables `findings` and `surveys`. No other module does."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, update
from sqlalchemy.dialects.postgresql import insert

from app.analysis.findings.finding import Finding
from app.analysis.ranking import rank_of_amount
from app.services.catalog.currencies import rank_of_cost
from app.store.definitions.meters import Meter
from app.store.engine import lock_until_commit
from app.store.tables.findings import findings, is_unfixed, surveys

GROWN = 2  # a dismissed finding is open again once it is this many times what was dismissed
UNDECIDED = dict.fromkeys(("decision", "decided_at", "decided_by", "decided_excess", "note", "fixed_on", "saving"))


def lock_findings(db: Connection, meter_id: str) -> None:
    """Locks a meter's findings until the commit, so that they change one transaction at a time."""
    lock_until_commit(db, f"findings {meter_id}")


def replace_findings(db: Connection, meter: Meter, found: Sequence[Finding], now: datetime) -> None:
    """Makes these the meter's findings. One of a kind that it has already keeps its id and what people said of it."""
    for finding in found:
        if finding.yearly_cost is None:
            rank = rank_of_amount(finding.yearly_excess, finding.unit, meter.measures)
        else:
            rank = rank_of_cost(db, finding.yearly_cost, finding.currency)
        columns = asdict(finding) | {"rank": rank, "gone": False, "updated_at": now}
        new = insert(findings).values(meter=meter.key, found_at=now, **columns)
        db.execute(new.on_conflict_do_update(index_elements=["meter", "kind"], index_where=is_unfixed, set_=columns))
    own = update(findings).where(findings.c.meter == meter.key, is_unfixed)
    not_found = findings.c.kind.not_in([each.kind for each in found])
    db.execute(own.where(not_found, ~findings.c.gone).values(gone=True, updated_at=now))
    has_grown = findings.c.yearly_excess > GROWN * findings.c.decided_excess
    db.execute(own.where(findings.c.decision == "dismissed", has_grown).values(UNDECIDED))


def note_survey(db: Connection, meter: Meter, enough_days: bool, now: datetime) -> None:
    state = {
        "surveyed_at": now,
        "last_reading_at": meter.last_reading_at,
        "parent": meter.parent,
        "enough_days": enough_days,
    }
    first_time = insert(surveys).values(meter=meter.key, **state)
    db.execute(first_time.on_conflict_do_update(index_elements=["meter"], set_=state))


def change_finding(db: Connection, id: int, **columns: Any) -> None:
    change_findings_where(db, findings.c.id == id, **columns)


def change_findings_where(db: Connection, chosen: ColumnElement[bool], **columns: Any) -> None:
    db.execute(update(findings).where(chosen).values(columns))


def delete_findings(db: Connection, ids: Sequence[int]) -> None:
    db.execute(delete(findings).where(findings.c.id.in_(ids)))

"""The meters that are priced as electricity only because nobody has said what they measure."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import ARRAY, Connection, Text, any_, bindparam, func, select

from app.analysis.measures import is_only_assumed
from app.core.formats import listed
from app.store.prepared import run_prepared
from app.store.tables.meters import meter_states, meters
from app.store.tables.sites import sites

NAMES_SHOWN = 5


class AssumedMeter(NamedTuple):
    id: str
    label: str


_UNSAID = (
    select(meters.c.id, func.coalesce(meters.c.name, meters.c.id), meters.c.unit)
    .select_from(meters.join(sites).join(meter_states))
    .where(meters.c.measures.is_(None), meters.c.tariff.is_(None), sites.c.tariff.is_not(None))
    .where(meter_states.c.last_reading_at.is_not(None))
    .order_by(meters.c.id)
)
_AMONG = _UNSAID.where(meters.c.id == any_(bindparam("ids", type_=ARRAY(Text))))
_AT_SITES = _UNSAID.where(meters.c.site == any_(bindparam("ids", type_=ARRAY(Text))))


def assumed_among(db: Connection, ids: Iterable[str | None]) -> list[AssumedMeter]:
    named = [id for id in ids if id]
    return _assumed(run_prepared(db, _AMONG, {"ids": named})) if named else []


def assumed_at(db: Connection, site_ids: Collection[str]) -> list[AssumedMeter]:
    return _assumed(run_prepared(db, _AT_SITES, {"ids": list(site_ids)}))


def assumption(assumed: Collection[AssumedMeter]) -> str | None:
    """The sentence for a message that gives these meters' costs."""
    if not assumed:
        return None
    names = listed([each.label for each in assumed], NAMES_SHOWN)
    return f"Priced as electricity, since nobody has said what is measured: {names}."


def _assumed(rows: Iterable[tuple[str, str, str]]) -> list[AssumedMeter]:
    return [AssumedMeter(id, label) for id, label, unit in rows if is_only_assumed(unit, label)]

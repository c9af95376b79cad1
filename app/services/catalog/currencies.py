"""The weights by which costs in different currencies are ranked. Only this module writes `currencies`."""

from collections.abc import Iterator, Mapping

from sqlalchemy import ColumnElement, Connection, bindparam, func, select
from sqlalchemy.dialects.postgresql import insert

from app.analysis.measures import MEASURES, Measures, plain_measures
from app.analysis.ranking import currency_weights
from app.analysis.tariff import Tariff
from app.core.units import amount_unit
from app.services.catalog.sites import list_sites
from app.store.prepared import run_prepared
from app.store.tables.meters import meters
from app.store.tables.sites import currencies


def weight_of(currency: ColumnElement[str]) -> ColumnElement[float]:
    """A currency's weight in SQL. It is 1 until one has been worked out."""
    return func.coalesce(select(currencies.c.weight).where(currencies.c.code == currency).scalar_subquery(), 1)


_WEIGHT = select(weight_of(bindparam("code", type_=currencies.c.code.type)))


def rank_of_cost(db: Connection, cost: float, currency: str | None) -> float:
    [(weight,)] = run_prepared(db, _WEIGHT, {"code": currency})
    return float(cost * weight)


def new_weights(db: Connection) -> dict[str, float]:
    """The weights that today's tariffs imply, where they are not the stored ones."""
    stored = dict(db.execute(select(currencies.c.code, currencies.c.weight)).all())
    return {code: weight for code, weight in currency_weights(_tariffs(db)).items() if weight != stored.get(code, 1)}


def store_weights(db: Connection, weights: Mapping[str, float]) -> None:
    """A currency that no tariff uses any more keeps its weight, for the incidents that were priced in it."""
    for code, weight in weights.items():
        new = insert(currencies).values(code=code, weight=weight)
        db.execute(new.on_conflict_do_update(index_elements=["code"], set_={"weight": weight}))


def _tariffs(db: Connection) -> Iterator[tuple[Measures | None, Tariff]]:
    for site in list_sites(db):
        yield from ((measures, tariff) for measures in MEASURES if (tariff := site.own_tariff(measures)))
    own = select(*meters.c["id", "name", "kind", "unit", "measures", "tariff"]).where(meters.c.tariff.is_not(None))
    for meter in db.execute(own):
        tariff = Tariff.model_validate({"per": amount_unit(meter.unit, meter.kind)} | meter.tariff)
        yield meter.measures or plain_measures(meter.unit, meter.name or meter.id), tariff

"""What a unit of a total costs."""

from dataclasses import replace
from functools import cache

from sqlalchemy import Connection

from app.analysis.tariff import Pricing
from app.analysis.tariff_changes import alike_since
from app.core.units import factor
from app.services.catalog.sites import get_site
from app.services.groups.subjects import Subject
from app.store.definitions.meters import Meter
from app.store.definitions.sites import Site


def pricing_of(db: Connection, subject: Subject) -> Pricing | None:
    """The tariff that the subject's meters share, for amounts in the subject's own unit.

    Where the meters that are added up are not bought alike, as with gas and electricity, no one price fits. That gives
    None, or no price for the days on which it was so.
    """

    @cache
    def site_of(id: str) -> Site:
        return get_site(db, id)

    def as_billed(meter: Meter) -> Meter:
        if subject.names_its_site and meter.site != subject.site:
            return meter.model_copy(update={"site": subject.site, "tariff": None, "removed_prices": ()})
        return meter

    added = [as_billed(meter) for meter in subject.meters if subject.weights[meter.id] > 0]
    bought = [meter for meter in added if meter.measures != "generation"] or added or subject.meters
    tariffs = {meter.applied_tariff(site_of(meter.site)) for meter in bought}
    pricing = bought[0].pricing(site_of(bought[0].site))
    if not pricing or None in tariffs or not (since := alike_since([each for each in tariffs if each])):
        return None
    to_its_unit = factor(subject.scale.amount_unit, subject.scale_of(bought[0]).amount_unit)
    return replace(pricing, factor=pricing.factor * to_its_unit, first_day=since)

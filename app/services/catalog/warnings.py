"""What is allowed in a definition, but probably not meant."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.analysis.measures import MEASURES, possible_measures
from app.analysis.tariff import Tariff
from app.core.summer_time import zone_with_summer_time
from app.services.catalog.names import meter_named, site_named
from app.store.definitions.meters import Meter
from app.store.definitions.sites import Site, SiteDefinition

_ALIKE = "so lists and alerts cannot tell them apart."


class Warned(BaseModel):
    warnings: list[str] = Field(description="What was saved, but is probably not meant. Each begins with its field")


class SavedSite(Warned, Site):
    pass


class SavedMeter(Warned, Meter):
    pass


def site_with_warnings(db: Connection, site: Site, now: datetime) -> SavedSite:
    warnings = []
    if other := site_named(db, site.label, but=site.id):
        warnings.append(f"name: the site {other.id!r} has it too, {_ALIKE}")
    if doubt := doubt_about_zone(site, now):
        warnings.append(f"timezone: {doubt}")
    for measures in MEASURES:
        warnings += _unpriced_days(
            site.own_tariff(measures), "tariff" if measures == "electricity" else f"tariffs.{measures}"
        )
    return SavedSite(**dict(site), warnings=warnings)


def doubt_about_zone(site: SiteDefinition, now: datetime) -> str | None:
    """A bare offset is a real zone, but seldom what is meant, and a site keeps its zone once it has readings."""
    if place := zone_with_summer_time(site.timezone, site.country, now.year):
        return f"{site.timezone} has no summer time. If the clocks change there, write a place such as {place}."
    return None


def _unpriced_days(tariff: Tariff | None, field: str) -> Iterator[str]:
    if tariff and (unconverted := tariff.unconverted):
        yield (
            f"{field}: prices from before {unconverted[-1].until} are in another currency or unit, so months and "
            'savings give their days no cost. List them in `earlier` as they convert, or give since = "always" if they '
            "were a mistake."
        )


def meter_with_warnings(db: Connection, meter: Meter) -> SavedMeter:
    warnings = []
    if not meter.retired and (other := meter_named(db, meter.site, meter.label, but=meter.id)):
        warnings.append(f"name: the meter {other.id!r} of this site has it too, {_ALIKE}")
    if not meter.retired and meter.measures_is_open:
        warnings.append(what_it_measures(meter))
    warnings += _unpriced_days(meter.tariff, "tariff")
    return SavedMeter(**{name: getattr(meter, name) for name in Meter.model_fields}, warnings=warnings)


def what_it_measures(meter: Meter) -> str:
    """Asks for it, of a meter whose `measures_is_open`."""
    otherwise = "it is counted and priced as electricity" if meter.measures else "no tariff of its site can price it"
    return f"measures: say whether it is {' or '.join(possible_measures(meter.unit))}. Until then {otherwise}."

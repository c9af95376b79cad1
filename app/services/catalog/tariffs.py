"""Saving a site's or a meter's tariffs, so that new prices hold from a day and the past keeps its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection

from app.analysis.measures import MEASURES, Measures, plain_measures
from app.analysis.tariff import EarlierPrices, OtherTariffs, Tariff
from app.analysis.tariff_changes import first_difference, left_behind, succeeding
from app.core.fields import EARLIEST
from app.core.grid import DAY, Grid
from app.core.units import amount_unit
from app.services.jobs.queue import enqueue
from app.store.definitions.meters import Meter, MeterDefinition
from app.store.definitions.sites import Site, SiteDefinition

RemovedPrices = tuple[EarlierPrices, ...]


@dataclass(frozen=True)
class _Priced:
    """How a meter, or one thing that a site meters, has been priced so far."""

    own: Tariff | None = None
    applied: Tariff | None = None
    """Its own tariff, or the one that stands in for it."""
    removed: RemovedPrices = ()
    unit: str = "kWh"

    def given(self, new: Tariff | None, today: date) -> tuple[Tariff | None, RemovedPrices]:
        """What to store: the new tariff with the prices before it or, where there is none, those prices alone."""
        if new is None:
            return None, left_behind(self.own, today, self.unit) if self.own else self.removed
        old = self.applied or (new.on(date.max).after(self.removed, self.unit) if self.removed else None)
        return succeeding(old, new, today, self.unit), ()

    def in_its_currency(self, new: Tariff | None, electricity: Tariff | None, from_file: bool) -> Tariff | None:
        """A tariff that names no currency takes that of the site's electricity. What a patch leaves out stays."""
        model = (electricity or self.own) if from_file else (self.own or electricity)
        if new is None or "currency" in new.model_fields_set or not model:
            return new
        return new.model_copy(update={"currency": model.currency})


def site_with_past_prices(
    definition: SiteDefinition, before: Site | None, now: datetime, from_file: bool
) -> tuple[SiteDefinition, dict[Measures, RemovedPrices]]:
    """The definition to store, whose tariffs also have the prices that held before, and those of removed tariffs."""
    today = Grid(definition.timezone, DAY).day_of(now)
    kept: dict[str, Tariff | None] = {}
    removed = {}
    for measures in MEASURES:
        priced, new = _Priced(), definition.own_tariff(measures)
        if before:
            own, applied = before.own_tariff(measures), before.tariff_for(measures)
            priced = _Priced(own, applied, before.removed_prices.get(measures, ()))
        if measures != "electricity":
            new = priced.in_its_currency(new, definition.tariff, from_file)
        kept[measures], removed[measures] = priced.given(new, today)
    tariffs = {"tariff": kept.pop("electricity"), "tariffs": OtherTariffs.model_validate(kept)}
    return definition.model_copy(update=tariffs), {measures: prices for measures, prices in removed.items() if prices}


def meter_with_past_prices(
    definition: MeterDefinition, before: Meter | None, site: Site, now: datetime, from_file: bool
) -> tuple[MeterDefinition, RemovedPrices]:
    """The same for a meter's own tariff. The first one follows the site's, if that has priced its readings so far."""
    priced = _Priced(unit=amount_unit(definition.unit, definition.kind))
    if before:
        # If it turns out to measure gas, the price of electricity was never its own.
        measures = definition.measures or plain_measures(definition.unit, definition.name or definition.id)
        corrected = before.model_copy(update={"measures": measures})
        applied = before.tariff or (corrected.applied_tariff(site) if before.last_reading_at else None)
        priced = _Priced(before.tariff, applied, before.removed_prices, amount_unit(before.unit, before.kind))
    new = priced.in_its_currency(definition.tariff, site.tariff, from_file)
    tariff, removed = priced.given(new, Grid(site.timezone, DAY).day_of(now))
    return definition.model_copy(update={"tariff": tariff}), removed


def reprice_incidents(
    db: Connection, meters: Iterable[tuple[Meter, Meter]], sites: tuple[Site, Site], now: datetime
) -> None:
    """Has the past incidents priced again from the first day whose prices changed. Each pair is before and after."""
    since = {}
    for before, after in meters:
        old, new = before.applied_tariff(sites[0]), after.applied_tariff(sites[1])
        # While there was no tariff, its incidents kept the prices of whichever had been there before.
        if day := date.min if new and not old else first_difference(old, new):
            since[after.id] = after.grid.midnight(max(day, EARLIEST.date()))
    enqueue(db, "price-incidents", since, now)

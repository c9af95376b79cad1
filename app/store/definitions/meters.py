from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from app.analysis.detection.sensitivity import Sensitivity
from app.analysis.forecasting.settings import ForecastSettings
from app.analysis.measures import Measures, is_only_assumed, plain_measures, possible_measures
from app.analysis.operations.settings import EdgeSettings
from app.analysis.tariff import EarlierPrices, Pricing, Tariff, pricing_for
from app.core.durations import Duration
from app.core.errors import Invalid
from app.core.fields import Id, Name, Strict
from app.core.grid import DAY, Grid, Kind, Stamp
from app.core.units import amount_unit, check_unit, factor
from app.store.definitions.factors import Factor, FactorPeriod, factors_at
from app.store.definitions.sites import Site

EXAMPLE: dict[str, Any] = {
    "id": "gym",
    "site": "school",
    "kind": "power",
    "unit": "kW",
    "interval": "PT15M",
    "location": "Panel 2B",
}


class MeterDefinition(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    id: Id
    site: Id
    kind: Kind = Field(description="power: a mean rate; energy: an amount per interval; counter: a running total")
    unit: Name
    measures: Measures | None = Field(None, description="Which tariff applies. Where plain, the unit and name tell")
    interval: Duration
    stamp: Stamp = Field("start", description="Whether incoming times label an interval by its start or its end")
    factor: Factor = Field(1, description="Multiplies values from now on: per pulse, or a CT's ratio")
    name: Name | None = None
    location: Name | None = Field(None, description="Where to go: the panel and the room")
    parent: Id | None = Field(None, description="The meter that this one is a submeter of")
    retired: bool = Field(False, description="Keeps its readings, but is no longer fed, forecast or judged")
    tariff: Tariff | None = Field(None, description="In place of the site's")
    sensitivity: Sensitivity | None = Field(None, description="In place of the site's")
    forecast: ForecastSettings = ForecastSettings()
    operations: bool | EdgeSettings = Field(False, description="Whether to find when equipment is switched")

    @field_validator("unit")
    @classmethod
    def _unit_fits_kind(cls, unit: str, info: ValidationInfo) -> str:
        return check_unit(unit, info.data["kind"]) if "kind" in info.data else unit

    @field_validator("measures")
    @classmethod
    def _measures_fits_unit(cls, measures: Measures | None, info: ValidationInfo) -> Measures | None:
        unit = info.data.get("unit")
        if measures and unit and measures not in (possible := possible_measures(unit)):
            raise Invalid(f"a meter in {unit} measures {' or '.join(possible)}, not {measures}")
        return measures

    @field_validator("tariff")
    @classmethod
    def _tariff_fits_unit(cls, tariff: Tariff | None, info: ValidationInfo) -> Tariff | None:
        if tariff and tariff.per and "unit" in info.data and "kind" in info.data:
            factor(amount_unit(info.data["unit"], info.data["kind"]), tariff.per)
        return tariff

    @field_validator("interval")
    @classmethod
    def _interval_in_range(cls, interval: timedelta) -> timedelta:
        if not timedelta(minutes=1) <= interval <= DAY or interval.microseconds:
            raise Invalid("must be from one minute to one day, in whole seconds")
        return interval


class Meter(MeterDefinition):
    model_config = ConfigDict(json_schema_extra=None)

    key: int = Field(exclude=True)
    timezone: str = Field(description="The site's")
    country: str | None = Field(None, exclude=True)
    from_file: bool = Field(description="Defined in the configuration file, and so read-only here")
    measures_is_set: bool = Field(False, exclude=True, description="False where `measures` is only inferred")
    stamp_is_set: bool = Field(False, exclude=True, description="False where `stamp` is only the default")
    factor_periods: tuple[FactorPeriod, ...] = Field((), exclude=True)
    removed_prices: tuple[EarlierPrices, ...] = Field((), exclude=True)
    left_open: tuple[str, ...] = Field((), exclude=True, description="What its entry in the file leaves to a person")
    keeps_samples: bool = Field(False, exclude=True)
    imported_until: datetime | None = Field(None, exclude=True)
    source: str | None = Field(None, description="The source that last fed it")
    first_reading_at: datetime | None = None
    last_reading_at: datetime | None = Field(None, description="The start of the newest interval")
    last_value: float | None = None
    last_arrival_at: datetime | None = Field(None, description="When the newest interval was stored")
    waiting_for: str | None = Field(None, description="Why it has no forecast yet")
    only_history: bool = Field(False, description="Nothing feeds it: all its readings came as history")
    flagged: bool = False

    @model_validator(mode="before")
    @classmethod
    def _infer_measures(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "measures_is_set" in fields:
            return fields
        if fields.get("measures"):
            return fields | {"measures_is_set": True}
        return fields | {"measures": plain_measures(fields["unit"], fields.get("name") or fields["id"])}

    @property
    def definition(self) -> MeterDefinition:
        """What was said of the meter, without what is inferred."""
        said = {name: getattr(self, name) for name in MeterDefinition.model_fields}
        said["measures"] = self.measures if self.measures_is_set else None
        return MeterDefinition.model_construct(**said)

    @property
    def measures_is_open(self) -> bool:
        """Whether somebody has yet to say what it measures, because its unit and name do not."""
        return not self.measures_is_set and (not self.measures or is_only_assumed(self.unit, self.label))

    def factors_at(self, stamps: np.ndarray) -> np.ndarray | float:
        """The factor for the value at each of these microseconds, as the meter's source stamps them."""
        closes_an_interval = self.stamp == "end" and self.kind != "counter"
        return factors_at(stamps - 1 if closes_an_interval else stamps, self.factor, self.factor_periods)

    def pricing(self, site: Site) -> Pricing | None:
        """The meter's own tariff, or else the site's for what it measures. None where it has no price."""
        of_site = site.tariff_for(self.measures)
        of_site = of_site and of_site.after(self.removed_prices)
        return pricing_for(self.tariff, of_site, amount_unit(self.unit, self.kind))

    def applied_tariff(self, site: Site) -> Tariff | None:
        """The tariff that prices the meter, with its `per` named, so that it can be compared with others."""
        if not (pricing := self.pricing(site)):
            return None
        unsaid = amount_unit(self.unit, self.kind) if self.tariff else "kWh"
        return pricing.tariff.model_copy(update={"per": pricing.tariff.per or unsaid})

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.timezone, self.interval)

    @property
    def label(self) -> str:
        return self.name or self.id

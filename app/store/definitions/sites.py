from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from app.analysis.detection.sensitivity import Sensitivity
from app.analysis.holidays import check_country
from app.analysis.measures import Measures
from app.analysis.tariff import EarlierPrices, OtherTariffs, Tariff
from app.core.fields import Id, Name, Strict, Timezone

SQUARE_FOOT = 0.09290304
"""In square metres."""


class SiteDefinition(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"id": "school", "timezone": "America/New_York", "country": "US-MA"}]}
    )

    id: Id
    timezone: Timezone
    name: Name | None = None
    country: Annotated[str, AfterValidator(check_country)] | None = Field(None, description="For public holidays")
    tariff: Tariff | None = Field(None, description="For electricity")
    tariffs: OtherTariffs = Field(OtherTariffs(), description="For generation, gas, heat and water")
    sensitivity: Sensitivity = "normal"
    floor_area: float | None = Field(None, ge=1, le=1e9, description="For comparing sites; in `floor_area_unit`")
    floor_area_unit: Literal["m2", "ft2"] = "m2"
    pupils: int | None = Field(None, ge=1, le=10_000_000, description="Or students, for comparing sites")

    @property
    def square_metres(self) -> float | None:
        return self.floor_area and self.floor_area * (SQUARE_FOOT if self.floor_area_unit == "ft2" else 1)

    def own_tariff(self, measures: Measures) -> Tariff | None:
        return self.tariff if measures == "electricity" else getattr(self.tariffs, measures)


class Site(SiteDefinition):
    model_config = ConfigDict(json_schema_extra=None)

    from_file: bool = Field(description="Defined in the configuration file, and so read-only here")
    removed_prices: dict[Measures, tuple[EarlierPrices, ...]] = Field({}, exclude=True)

    def tariff_for(self, measures: Measures | None) -> Tariff | None:
        """The site's tariff for what a meter measures. What is generated saves buying, unless it has a price."""
        if measures == "generation" and self.tariff and not self.tariffs.generation:
            return self.tariff.after(self.removed_prices.get(measures, ()))
        return self.own_tariff(measures) if measures else None

    @property
    def label(self) -> str:
        return self.name or self.id

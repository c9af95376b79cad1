"""A group as it is written in the configuration file or sent to the API."""

from datetime import timedelta
from typing import Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from app.analysis.aggregation.settings import TotalSettings
from app.core.durations import Duration
from app.core.errors import Invalid
from app.core.fields import Id, Name, Strict, Value
from app.core.units import parse_unit

MOST_MEMBERS = 20_000


class PeakWarning(Strict):
    """With a `limit`, passing it is warned of. Without, setting a new peak for the billing period is."""

    probability: float = Field(0.5, gt=0, lt=1, description="Notify when a day's chance reaches this")
    limit: Value | None = Field(None, gt=0, description="Contracted demand; in kW for electricity and heat")
    notify: bool = Field(True, description="With false, the warning shows on the page and in the API, and is not sent")


class GroupDefinition(TotalSettings, Strict):
    model_config = Strict.model_config

    name: Name | None = None
    add: tuple[Id, ...] = Field(
        min_length=1, max_length=MOST_MEMBERS, fail_fast=True, description="Ids of meters and groups"
    )
    subtract: tuple[Id, ...] = Field((), max_length=MOST_MEMBERS, fail_fast=True)
    site: Id | None = Field(None, description="Whose tariff applies; by default the first meter's")
    unit: Name | None = Field(None, description="By default the first meter's")
    interval: Duration | None = Field(None, description="By default the shortest that every meter's divides")
    reconcile: tuple[Id, ...] = Field(
        (),
        max_length=100,
        fail_fast=True,
        description="For random-sort: further groups, such as types of load, to get right as well",
    )
    peak_warning: PeakWarning | None = None

    @field_validator("unit")
    @classmethod
    def _known_unit(cls, unit: str | None) -> str | None:
        return None if unit is None else parse_unit(unit).name

    @model_validator(mode="after")
    def _is_a_sum(self) -> Self:
        if both := sorted(set(self.add) & set(self.subtract)):
            raise Invalid(f"{both[0]!r} is both added and subtracted")
        if self.interval is not None and not timedelta(minutes=1) <= self.interval <= timedelta(days=1):
            raise Invalid("a group's interval must be between one minute and one day")
        return self


class NamedGroup(GroupDefinition):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"id": "unmetered", "add": ["main"], "subtract": ["gym", "kitchen"]}]}
    )

    id: Id

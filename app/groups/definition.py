"""A group as it is written in the configuration file or sent to the API."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.analysis.aggregation.settings import TotalSettings
from app.durations import Duration
from app.errors import Invalid

MOST_MEMBERS = 20_000

MemberId = Annotated[str, Field(pattern=r"^[a-z0-9_.-]+$", max_length=200)]


class PeakWarning(BaseModel):
    """With a `limit`, passing it is warned of. Without, setting a new peak for the billing period is."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    probability: float = Field(0.5, gt=0, lt=1, description="Notify when a day's chance reaches this")
    limit: float | None = Field(None, gt=0, description="Contracted demand; in kW for electricity and heat")


class GroupDefinition(TotalSettings):
    name: str | None = Field(None, max_length=200, pattern=r"^[^\x00-\x1f]*$")
    add: tuple[MemberId, ...] = Field(min_length=1, max_length=MOST_MEMBERS, description="Ids of meters and groups")
    subtract: tuple[MemberId, ...] = Field((), max_length=MOST_MEMBERS)
    site: MemberId | None = Field(None, description="Whose tariff applies; by default the first meter's")
    unit: str | None = Field(
        None, max_length=40, pattern=r"^[^\x00-\x1f]*$", description="By default the first meter's"
    )
    interval: Duration | None = Field(None, description="By default the shortest that every meter's divides")
    reconcile: tuple[MemberId, ...] = Field(
        (), max_length=100, description="For random-sort: further groups, such as types of load, to get right as well"
    )
    peak_warning: PeakWarning | None = None

    @model_validator(mode="after")
    def _is_a_sum(self) -> Self:
        if both := sorted(set(self.add) & set(self.subtract)):
            raise Invalid(f"{both[0]!r} is both added and subtracted")
        if self.interval is not None and not timedelta(minutes=1) <= self.interval <= timedelta(days=1):
            raise Invalid("a group's interval must be between one minute and one day")
        return self

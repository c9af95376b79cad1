from datetime import date, datetime, time
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from app.core.errors import Invalid
from app.core.fields import Id, Strict, Value, WallClock
from app.services.groups.schemas import USUAL_POE, DayBands, PeakOutlook, Percent, Units
from app.services.groups.subjects import SubjectKind

Days = Annotated[tuple[date, ...], Field(max_length=7, fail_fast=True)]
MOST_SCALED = 20_000


class AddedLoad(Strict):
    """Local hours. An `end` at or before `start` reaches past midnight."""

    start: WallClock = Field(default_factory=time, description="By default midnight")
    end: WallClock = Field(default_factory=time, description="By default midnight")
    value: Value = Field(description="A rate, in kW for electricity and heat. Negative for load that is shed")
    days: Days = Field((), description="The days on which it begins; by default all")

    @field_validator("start", "end")
    @classmethod
    def _in_whole_minutes(cls, clock: time) -> time:
        if clock.second or clock.microsecond:
            raise Invalid("give hours and minutes only, like 08:30")
        return clock


class WhatIfQuestion(Strict):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"scale": {"chillers": 2}, "add_load": [{"start": "08:00", "end": "12:00", "value": 50}]}]
        }
    )

    scale: dict[Id, Annotated[float, Field(ge=0, le=1000)]] = Field(
        {}, max_length=MOST_SCALED, fail_fast=True, description="Factors, by the id of a meter or group"
    )
    add_load: tuple[AddedLoad, ...] = Field((), max_length=2_000, fail_fast=True)
    temperature_shift: float = Field(0, ge=-30, le=30, description="In degrees Celsius")
    closed: Days = ()
    limit: Value | None = Field(None, gt=0, description="In place of the group's contracted limit")
    poe: tuple[Percent, ...] = Field(USUAL_POE, min_length=1, max_length=25, fail_fast=True)

    @property
    def needs_forests(self) -> bool:
        return bool(self.temperature_shift or self.closed)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.scale or self.add_load or self.needs_forests):
            raise Invalid("nothing is changed; give scale, add_load, temperature_shift or closed")
        return self


class Side(BaseModel):
    days: list[DayBands]
    peak: PeakOutlook


class Answer(Units):
    baseline: Side
    changed: Side
    notes: list[str] = Field(description="What to bear in mind when reading it")


class WhatIf(BaseModel):
    id: UUID
    kind: SubjectKind
    subject: str
    asked_at: datetime
    question: WhatIfQuestion
    status: Literal["waiting", "done", "failed"]
    error: str | None
    answer: Answer | None

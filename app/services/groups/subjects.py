"""What totals are made for: a group, or a single meter."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from sqlalchemy import Table

from app.analysis.aggregation.members import Scale
from app.analysis.aggregation.settings import TotalSettings
from app.core.grid import Grid
from app.store.definitions.groups import PeakWarning
from app.store.definitions.meters import Meter
from app.store.tables.groups import group_totals, meter_totals

SubjectKind = Literal["group", "meter"]


@dataclass(frozen=True)
class Subject:
    kind: SubjectKind
    id: str
    key: int
    label: str
    site: str
    scale: Scale
    meters: list[Meter]
    weights: Mapping[str, float]
    settings: TotalSettings = field(default_factory=TotalSettings)
    parts: list[list[str]] = field(default_factory=list)
    """The groupings that Random Sort reconciles."""
    warning: PeakWarning | None = None
    names_its_site: bool = False
    """Whether somebody chose the site, and so its tariff for the meters at other sites too."""

    @property
    def grid(self) -> Grid:
        return self.scale.grid

    @property
    def table(self) -> Table:
        return group_totals if self.kind == "group" else meter_totals

    @property
    def days_ahead(self) -> int:
        return min(meter.forecast.days_ahead for meter in self.meters)

    @property
    def record_lead(self) -> int:
        return min(max(meter.forecast.record_lead for meter in self.meters), self.days_ahead - 1)

    @cached_property
    def basis(self) -> int:
        """Changes when stored totals no longer describe this subject."""
        members = sorted((meter.key, self.weights[meter.id]) for meter in self.meters)
        made_by = (self.settings.method, self.settings.scenarios)
        described = (self.grid.timezone, self.grid.interval.total_seconds(), self.scale.unit, made_by, members)
        return int.from_bytes(hashlib.sha256(repr(described).encode()).digest()[:7])

    def scale_of(self, meter: Meter) -> Scale:
        return Scale(meter.grid, meter.unit, self.weights[meter.id])


def single(meter: Meter) -> Subject:
    scale = Scale(meter.grid, meter.unit)
    return Subject("meter", meter.id, meter.key, meter.label, meter.site, scale, [meter], {meter.id: 1})

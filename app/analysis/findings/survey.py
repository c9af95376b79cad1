"""Looks for every kind of finding in a meter, and in a meter with its submeters.

Each kind takes what it claims out of the readings before the next one looks, and so does each submeter before the
meter above it is looked at. That is why nothing is counted twice.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

import numpy as np

from app.analysis.findings.always_on import find_always_on
from app.analysis.findings.baseload import find_baseload
from app.analysis.findings.carried_over import carry_over
from app.analysis.findings.days_off import find_days_off
from app.analysis.findings.finding import Case, Finding, FindingKind, Waste, what_to_check
from app.analysis.findings.lasting import find_lasting_change, find_lost_yield
from app.analysis.findings.long_hours import find_long_hours
from app.analysis.findings.recurring import find_recurring
from app.analysis.findings.rulings import PastIncident, declared_normal, ruled
from app.analysis.findings.steps import YEAR
from app.analysis.findings.table import DayTable, KnownChange, tabulate
from app.analysis.findings.warm_heating import find_warm_heating
from app.analysis.history import History, Span
from app.analysis.measures import Measures
from app.analysis.tariff import Pricing
from app.core import units
from app.core.errors import Invalid
from app.core.grid import DAY, HOUR, Grid, Kind

DAYS_NEEDED = 28
WORTH_TELLING = 0.005  # of the meter's use in a year

Finder = Callable[[DayTable], Waste]
FINDERS: dict[FindingKind, Finder] = {
    "warm_heating": find_warm_heating,
    "baseload": find_baseload,
    "long_hours": find_long_hours,  # while it can still see that a run went on through the weekend
    "days_off": find_days_off,
    "lasting_change": find_lasting_change,
    "recurring": find_recurring,
    "always_on": find_always_on,
}


@dataclass(frozen=True)
class SurveyedMeter:
    name: str
    kind: Kind
    unit: str
    """Empty where a file does not say."""
    history: History
    measures: Measures | None = None
    """Solar panels are also recognised from their readings."""
    pricing: Pricing | None = None
    incidents: Sequence[PastIncident] = ()
    planned: Sequence[Span] = ()
    fixed: Mapping[FindingKind, date] = field(default_factory=dict)
    """For a kind that somebody has fixed, only the waste from that day on makes a finding."""


@dataclass(frozen=True)
class Claimed:
    """The use that a meter's findings account for, as a rate in each slot of each day."""

    first: date
    slot: timedelta
    unit: str
    rates: np.ndarray

    def laid_over(self, table: DayTable) -> np.ndarray:
        """The same amounts in another meter's days, slots and unit. Nothing, if that measures something else."""
        laid = np.zeros_like(table.hours)
        with suppress(Invalid):
            factor = 1 if self.unit == table.unit else units.factor(self.unit, table.unit)
            own, other = _slot_edges(self.slot), _slot_edges(table.slot)
            overlap = np.minimum(own[1:, None], other[1:]) - np.maximum(own[:-1, None], other[:-1])
            rows = np.arange(len(self.rates)) + (self.first - table.first).days
            inside = (rows >= 0) & (rows < len(table))
            laid[rows[inside]] = factor * self.rates[inside] @ (overlap.clip(0) / np.diff(other))
        return laid


@dataclass(frozen=True)
class Survey:
    findings: list[Finding]
    """The largest first."""
    claimed: Claimed | None
    """With that of its submeters. None where it has too few days to be looked at."""


def survey(
    meter: SurveyedMeter, first: date | None = None, stop: date | None = None, below: Sequence[Claimed] = ()
) -> Survey:
    """Finds the waste from `first` up to `stop`, by default in the last year of readings. It learns from all of them.

    `below` is what the meter's submeters have claimed.
    """
    if meter.history.readings.empty:
        return Survey([], None)
    history = ruled(meter.history, meter.incidents, meter.planned)
    table = _prepared(replace(meter, history=history), first, stop)
    if table.complete.sum() < DAYS_NEEDED or not table.mean_day > 0:
        return Survey([], None)
    yearly_use = table.mean_day * YEAR
    measures = "generation" if _looks_like_panels(table) else meter.measures
    finders: dict[FindingKind, Finder] = {"lasting_change": find_lost_yield} if measures == "generation" else FINDERS

    claimed = sum((each.laid_over(table) for each in below), np.zeros_like(table.hours))
    table = table.without(claimed if table.solar else np.minimum(claimed, table.use.clip(0)))
    table = table.without(declared_normal(table, _rows_of(history.new_normals, table, history.grid)))
    findings: list[Finding] = []
    for kind, find in finders.items():
        if kind == "always_on" and any(each.kind == "baseload" for each in findings):
            continue  # that one already sends somebody round at night
        since_fixed = np.arange(len(table)) >= (meter.fixed.get(kind, table.first) - table.first).days
        looked_at = replace(table, counted=table.counted & since_fixed)
        waste = find(looked_at)
        if kind == "lasting_change" and not waste.case:
            carried = carry_over(looked_at, is_yield=measures == "generation")
            waste = carried if carried.case else waste
        if waste.case:
            finding = _priced(replace(meter, measures=measures), looked_at, kind, waste)
            if waste.case.always_told or finding.yearly_excess >= WORTH_TELLING * yearly_use:
                findings.append(finding)
        table = table.without(waste.rates)
        claimed = claimed + waste.rates * (measures != "generation")
    findings.sort(key=lambda each: -each.yearly_excess)
    return Survey(findings, Claimed(table.first, table.slot, table.unit, claimed))


def survey_family(
    parents: Mapping[str, str | None],
    load: Callable[[str], SurveyedMeter],
    first: date | None = None,
    stop: date | None = None,
) -> Iterator[tuple[str, Survey]]:
    """Surveys each meter after its submeters. `parents` has each meter's id, and that of the meter above it."""
    children: dict[str | None, list[str]] = {}
    for id, parent in parents.items():
        children.setdefault(parent if parent in parents else None, []).append(id)

    def from_the_bottom(id: str, claims: list[Claimed]) -> Iterator[tuple[str, Survey]]:
        below: list[Claimed] = []
        for child in children.get(id, []):
            yield from from_the_bottom(child, below)
        surveyed = survey(load(id), first, stop, below)
        claims += [surveyed.claimed] if surveyed.claimed else below
        yield id, surveyed

    for top in children.get(None, []):
        yield from from_the_bottom(top, [])


def _prepared(meter: SurveyedMeter, first: date | None, stop: date | None) -> DayTable:
    table = tabulate(meter.history, meter.kind, meter.unit)
    stop = min(stop or date.max, table.day(len(table)))
    first = first or stop - YEAR * DAY
    rows = np.arange(len(table))
    exports = (table.use < 0).any(axis=1).mean() > 0.02
    unexplained = [each for each in meter.incidents if each.lasting and not each.verdict]
    return replace(
        table,
        counted=(rows >= (first - table.first).days) & (rows < (stop - table.first).days),
        solar=bool(exports),
        is_fuel=meter.measures in ("gas", "heat"),
        changes=tuple(_known_change(each, table, meter.history.grid) for each in unexplained),
    )


def _known_change(incident: PastIncident, table: DayTable, grid: Grid) -> KnownChange:
    (row,) = _rows_of([incident.start], table, grid)
    days = (incident.end - incident.start) / DAY
    return KnownChange(row, incident.direction, abs(incident.excess or 0) / days)


def _rows_of(times: Sequence[datetime], table: DayTable, grid: Grid) -> tuple[int, ...]:
    return tuple((grid.day_of(time) - table.first).days for time in times)


def _looks_like_panels(table: DayTable) -> bool:
    """Whether it is all but still at night, peaks around noon, varies from day to day and knows no weekends."""
    if not (table.shows_nights and table.working.any() and table.off.any()):
        return False
    size = np.nan_to_num(np.abs(table.use))
    night = size[:, (table.clock >= 22) | (table.clock < 4)].mean()
    noon = size[:, (table.clock >= 10) & (table.clock < 15)].mean(axis=1)
    same_on_days_off = noon[table.off].mean() > 0.8 * noon[table.working].mean()
    follows_clouds = np.abs(np.diff(noon[table.complete])).mean() > 0.08 * noon.mean()
    return bool(night < 0.03 * noon.mean() and same_on_days_off and follows_clouds)


def _priced(meter: SurveyedMeter, table: DayTable, kind: FindingKind, waste: Waste) -> Finding:
    assert waste.case
    rows = np.flatnonzero(table.counted)
    amounts = (waste.rates * table.hours)[rows]
    excess = float(amounts.sum())
    yearly = _yearly(table, waste.case, excess)
    cost = yearly_cost = None
    if meter.pricing:
        cost = _cost(excess, meter.pricing, table, amounts)
        yearly_cost = _cost(yearly, meter.pricing.newest, table, amounts)
    return Finding(
        kind=kind,
        sentence=f"{meter.name}: {waste.case.sentence}",
        reference=waste.case.reference,
        check=what_to_check(kind, meter.measures),
        chart=waste.case.chart,
        first=table.day(rows[0]),
        last=table.day(rows[-1]),
        since=waste.case.since,
        last_seen=table.day(rows[amounts.any(axis=1)].max() if amounts.any() else rows[-1]),
        unit=table.unit,
        excess=excess,
        yearly_excess=yearly,
        cost=cost,
        yearly_cost=yearly_cost,
        currency=meter.pricing.tariff.currency if meter.pricing else None,
    )


def _yearly(table: DayTable, case: Case, excess: float) -> float:
    years = table.hours[table.counted].sum() / (24 * YEAR)
    if table.may_heat:
        # What a winter wastes says nothing of the summer, so no part of a year is scaled up.
        return excess / max(float(years), 1)
    return float(excess / years if case.yearly is None else case.yearly)


def _cost(total: float, pricing: Pricing, table: DayTable, amounts: np.ndarray) -> float | None:
    """What a total costs, if it is spread over the counted days as these amounts are."""
    # Slots and tariffs both go by the wall clock, which a zone without clock changes stands in for.
    slots = Grid("UTC", table.slot)
    first = table.day(int(table.counted.argmax()))
    weights = amounts.ravel() if amounts.any() else np.ones(amounts.size)
    return pricing.cost(total * weights / weights.sum(), slots, slots.days(first, first + len(amounts) * DAY))


def _slot_edges(slot: timedelta) -> np.ndarray:
    return np.append(np.arange(-(-DAY // slot)) * (slot / HOUR), 24)

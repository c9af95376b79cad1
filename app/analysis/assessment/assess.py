"""What a person wants to know of an incident: how much, what it costs, how urgent it is, and in one sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from app.analysis.assessment import wording
from app.analysis.assessment.checks import what_to_check
from app.analysis.assessment.excess import BEFORE, Metered, coming_week, excess
from app.analysis.assessment.explanation import Explanation, Submeter, explain, locate
from app.analysis.detection.incident import Incident
from app.analysis.detection.kinds import is_night
from app.analysis.detection.settings import worth_in_kwh
from app.analysis.detection.tuning import TUNING
from app.analysis.tariff import Pricing
from app.core.formats import quantity
from app.core.grid import DAY, HOUR, Grid

Priority = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Assessment:
    """Amounts are in `unit` and negative for a drop. They are None where the meter itself is at fault."""

    sentence: str
    recent_sentence: str
    """The same with weekdays in place of dates, for its first days."""
    priority: Priority
    unit: str
    checks: tuple[str, ...]
    excess: float | None = None
    cautious_excess: float | None = None
    weekly_excess: float | None = None
    cost: float | None = None
    """None without a tariff. It leaves out demand charges."""
    cautious_cost: float | None = None
    weekly_cost: float | None = None
    currency: str | None = None
    explanation: Explanation | None = None
    submeter: Submeter | None = None

    def adding(self, words: str) -> "Assessment":
        return replace(self, sentence=f"{self.sentence} {words}", recent_sentence=f"{self.recent_sentence} {words}")


def assess(
    incident: Incident,
    meter: Metered,
    *,
    pricing: Pricing | None = None,
    submeters: Sequence[Metered] = (),
    foreseen: pd.Series | None = None,
) -> Assessment:
    """`foreseen` is the temperature that the forecasts of record assumed."""
    grid = meter.history.grid
    if not incident.direction:
        whens = (wording.period(incident, grid, as_of) for as_of in (None, incident.start))
        dated, recent = (f"{meter.name}: {wording.meter_trouble(incident, w, meter.unit, meter.kind)}" for w in whens)
        return Assessment(dated, recent, "medium", meter.amount_unit, what_to_check(incident, meter.measures))
    last_day = grid.day_of(incident.end - grid.interval)
    pricing = pricing and pricing.in_currency_of(last_day)
    frame = excess(incident, meter)
    week = coming_week(incident, meter, frame.best)
    gist = replace(
        _gist(incident, meter, frame),
        explanation=explain(incident, meter, frame.best, foreseen),
        submeter=locate(incident, meter, frame.best, submeters),
    )
    # While it waits to be called over, "since" would stretch its rate over hours in which it did not show.
    shown = (
        incident.changed(ended_at=incident.end) if gist.occasions == 1 and _has_paused(incident, meter) else incident
    )
    whens = (wording.period(shown, grid, as_of) for as_of in (None, incident.start))
    dated, recent = (f"{meter.name}: {wording.departure(incident, when, gist)}" for when in whens)
    night = is_night(grid.local(pd.DatetimeIndex(frame.index)).hour.to_numpy())
    at_night = grid.interval < DAY and frame.best[night].sum() > frame.best.sum() / 2
    return Assessment(
        sentence=dated,
        recent_sentence=recent,
        priority=_priority(meter, frame, week, gist, pricing and pricing.on(last_day)),
        unit=meter.amount_unit,
        checks=what_to_check(incident, meter.measures, at_night),
        excess=float(frame.best.sum()),
        cautious_excess=float(frame.cautious.sum()),
        weekly_excess=float(week.sum()),
        cost=_cost(frame.best, grid, pricing),
        cautious_cost=_cost(frame.cautious, grid, pricing),
        weekly_cost=_cost(week, Grid(grid.timezone, HOUR), pricing),
        currency=pricing.tariff.currency if pricing else None,
        explanation=gist.explanation,
        submeter=gist.submeter,
    )


def _cost(amounts: pd.Series, grid: Grid, pricing: Pricing | None) -> float | None:
    return pricing.cost(amounts.to_numpy(), grid, pd.DatetimeIndex(amounts.index)) if pricing else None


def _has_paused(incident: Incident, meter: Metered) -> bool:
    """Whether readings have come for some hours since it last showed."""
    times = meter.history.readings.index
    return (
        bool(len(times)) and times[-1] >= incident.end + max(TUNING.brief_hours * HOUR, meter.history.grid.interval) / 2
    )


def _gist(incident: Incident, meter: Metered, frame: pd.DataFrame) -> wording.Gist:
    """Its rate is its excess divided by its hours. A fault that comes and goes has no such rate, but an amount."""
    grid, total = meter.history.grid, abs(frame.best.sum())
    down = (frame.normal + frame.best).abs() <= TUNING.nothing_share * frame.normal
    gist = wording.Gist(
        amount=quantity(total, meter.amount_unit),
        is_outage=incident.direction < 0 and bool(total) and -frame.best[down].sum() >= TUNING.mostly_share * total,
        generates=meter.measures == "generation" or bool(incident.held and incident.held.per_sunshine),
    )
    breaks = frame.index[frame.shows].to_series().diff() > max(
        TUNING.occasions_apart_hours * HOUR, grid.interval + HOUR
    )
    comes_and_goes = incident.direction > 0 and incident.kind not in ("raised_baseload", "creeping_up")
    occasions = max(incident.returns, int(breaks.sum()) if comes_and_goes else 0) + 1
    if occasions > 1 or frame.empty:
        return replace(gist, occasions=occasions)
    hours = grid.hours(pd.DatetimeIndex(frame.index))
    rate = total / hours.sum()
    strays = np.abs(frame.best.abs() / hours - rate).mean()
    return replace(gist, amount=_rate(rate, meter), is_average=bool(strays > TUNING.even_share * rate))


def _rate(an_hour: float, meter: Metered) -> str:
    unit = meter.amount_unit
    if meter.kind == "power":
        size, unit = an_hour / meter.an_hour, meter.unit
    elif meter.history.grid.interval >= DAY:
        size, unit = an_hour * (DAY / HOUR), f"{unit} a day"
    else:
        size, unit = an_hour, unit[:-1] if unit.endswith("Wh") else f"{unit} an hour"
    return quantity(size, unit.strip())


def _priority(
    meter: Metered, frame: pd.DataFrame, week: pd.Series, gist: wording.Gist, pricing: Pricing | None
) -> Priority:
    """By the cautious figure. Money is counted in the kWh that it buys, so that one bar serves every currency.

    `pricing` has the prices of the incident's own last day.
    """
    if gist.explanation:
        return "low"
    worth = worth_in_kwh(meter.amount_unit, meter.measures) or 1.0
    best, so_far = abs(frame.best.sum()), abs(frame.cautious.sum())
    if frame.best.sum() < 0 and not gist.generates:
        # Using less costs nothing, but an outage puts food, pipes and alarms at risk.
        if gist.is_outage:
            return "high" if best * worth >= TUNING.urgent_outage_kwh else "low"
        return "medium" if so_far * worth >= TUNING.priority_kwh["high"][0] else "low"
    weekly = abs(week.sum()) * so_far / (best or np.inf)
    if pricing and (price := pricing.tariff.price * pricing.factor) > 0:
        at_its_hours = abs(_cost(frame.cautious, meter.history.grid, pricing) or 0) / price
        weekly *= at_its_hours / (so_far or np.inf)
        so_far = at_its_hours + _demand_cost(meter, frame, pricing) / price
    for priority, (least, much) in TUNING.priority_kwh.items():
        if so_far * worth >= least and max(so_far, weekly) * worth >= much:
            return priority
    return "low"


def _demand_cost(meter: Metered, frame: pd.DataFrame, pricing: Pricing) -> float:
    """What it adds to the bill by passing the peak of the four weeks before."""
    if not pricing.tariff.demand_charge or not frame.shows.any():
        return 0.0
    grid, start = meter.history.grid, frame.index[0]
    before = meter.amounts(meter.history.readings.loc[start - BEFORE : start].iloc[:-1])
    new_peak = ((frame.normal + frame.best).max() - before.max()) / (grid.interval / HOUR) * pricing.factor
    return pricing.tariff.demand_charge * new_peak if new_peak > 0 else 0.0

"""Innocent reasons for an incident, and the submeter in which it lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
import pandas as pd

from app.analysis.detection.baseline import Week, by_day_type, look_up
from app.analysis.detection.excess import BEFORE, Metered, expectation
from app.analysis.detection.incident import Incident
from app.analysis.detection.series import quantile
from app.analysis.grid import from_microseconds
from app.analysis.signals import during
from app.errors import Invalid
from app.ingest import units

Explanation = Literal["occupied", "empty", "warmer", "colder"]

_MOST = 0.6
"""A reason must account for this share of the excess."""


@dataclass(frozen=True)
class Submeter:
    name: str
    share: float
    """Of the excess, at most 1."""
    incident: datetime | None
    """The `opened_at` of its own incident for the same fault. Only one of the two should alert."""


def explain(incident: Incident, meter: Metered, best: pd.Series, foreseen: pd.Series | None) -> Explanation | None:
    """Only measured occupancy counts. A schedule left on "occupied" is no reason: that is the waste."""
    weights = (incident.direction * best).clip(lower=0)
    if not weights.sum() or not {"occupancy", "temperature"} & set(meter.history.signals):
        return None
    past, now = meter.window(incident.start - BEFORE, incident.start), meter.window(incident.start, incident.end)
    times = from_microseconds(now.starts)
    weights = weights.reindex(times, fill_value=0.0).to_numpy() / weights.sum()
    week = Week(past, ~np.isnan(past.actual))

    people = meter.history.signal("occupancy", from_microseconds(past.starts))
    if (full := quantile(people, 0.95, otherwise=0.0)) > 0:
        usual = look_up(by_day_type(past, people, min(24, week.slots), week.quiet), now)
        unusual = incident.direction * (meter.history.signal("occupancy", times) - usual) / full
        # A full building uses its busy load. One caretaker does not explain that, and no crowd explains much more.
        swing = quantile(past.actual, 0.95, otherwise=0.0) - quantile(past.actual, 0.1, otherwise=0.0)
        theirs = meter.amounts(pd.Series(np.nan_to_num(2 * unusual).clip(0, 1.25) * swing, times)).to_numpy()
        sizes = np.abs(best.reindex(times, fill_value=0.0).to_numpy())
        if weights @ np.minimum(theirs / np.maximum(sizes, 1e-12), 1) >= _MOST:
            return "occupied" if incident.direction > 0 else "empty"

    assumed = now.temperature
    if foreseen is not None:
        assumed = during(foreseen, "temperature", meter.history.grid, times)
    # Nor could the forecast allow for weather unlike any of the weeks before.
    coldest, warmest = quantile(past.temperature, 0.01), quantile(past.temperature, 0.99)
    assumed = np.where(np.isnan(assumed), now.temperature, assumed).clip(coldest, warmest)
    degrees = np.nan_to_num(now.temperature - assumed)
    if incident.held:  # beyond its first days the held expectation follows the measured temperature already
        degrees[now.day >= incident.held.first_day.toordinal()] = 0
    weather = meter.amounts(pd.Series(week.per_degree * degrees, times)).sum()
    if abs(weights @ degrees) >= 2 and incident.direction * weather >= _MOST * abs(best.sum()):
        return "warmer" if weights @ degrees > 0 else "colder"
    return None


def locate(incident: Incident, meter: Metered, best: pd.Series, submeters: Sequence[Metered]) -> Submeter | None:
    """The submeter whose own departure over the same hours is most of this one. Intervals may differ."""
    found = []
    for submeter in submeters:
        try:
            factor = units.factor(submeter.amount_unit, meter.amount_unit)
        except Invalid:
            continue
        alike = [each for each in submeter.incidents if each.direction == incident.direction and each.held]
        own = max(alike, key=lambda each: min(each.end, incident.end) - max(each.start, incident.start), default=None)
        if own and (own.start >= incident.end or own.end <= incident.start):
            own = None
        grid = submeter.history.grid
        start = grid.floor(pd.DatetimeIndex([incident.start]))[0]
        frame = expectation(own or incident.changed(held=None), submeter, start, incident.end).dropna()
        theirs = submeter.amounts(frame.actual - frame.expected).sum() * factor
        if best.sum() and (share := theirs / best.sum()) >= _MOST:
            found.append((share, Submeter(submeter.name, float(min(share, 1)), own.opened_at if own else None)))
    return max(found, key=lambda pair: pair[0])[1] if found else None

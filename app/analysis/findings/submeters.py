"""Tells which of a file's columns are submeters of another, where nobody has said."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from app.analysis.findings.survey import SurveyedMeter
from app.core import units
from app.core.errors import Invalid

FITS_INSIDE = 0.98  # of the readings are no larger than the main meter's
# Each odd move of a submeter shows on its main meter in full. Neighbours share some moves, but not in that measure.
FOLLOWS = (0.6, 1.4)
STANDARD_ERRORS = 3
FEWEST_MOVES = 200


class Nesting(NamedTuple):
    parents: dict[str, str | None]
    """For each meter, the smallest of those that its readings show to include it."""
    unclear: dict[str, list[str]]
    """For each meter without a parent, those of which the readings cannot tell whether they include it."""


def nesting(meters: Mapping[str, SurveyedMeter], proof: float = FOLLOWS[0]) -> Nesting:
    """Finds the submeters. A wrong one would hide the larger meter's waste, so each needs proof.

    `proof` is the share of its moves that must show beyond chance. Less will do where a person confirms the answer.
    """
    readings = {name: _comparable(meter) for name, meter in meters.items()}
    by_size = sorted(meters, key=lambda name: readings[name][1].mean())
    found = Nesting(dict.fromkeys(meters), {})
    for place, name in enumerate(by_size):
        dimension, own = readings[name]
        larger = (other for other in by_size[place + 1 :] if readings[other][0] == dimension)
        answers = {other: includes(readings[other][1], own, proof) for other in larger}
        found.parents[name] = next((other for other, answer in answers.items() if answer), None)
        if not found.parents[name]:
            found.unclear[name] = [other for other, answer in answers.items() if answer is None]
    return found


def _comparable(meter: SurveyedMeter) -> tuple[str, pd.Series]:
    """What it measures, and its amounts in a unit that others can share."""
    readings = meter.history.readings
    if not meter.unit or readings.empty:
        return "", readings
    hours = meter.history.grid.hours(pd.DatetimeIndex(readings.index))
    amounts = pd.Series(units.amounts(readings.to_numpy(), meter.unit, meter.kind, hours), readings.index)
    unit = units.amount_unit(meter.unit, meter.kind)
    try:
        return f"{meter.measures} kWh", amounts * units.factor(unit, "kWh")
    except Invalid:
        return f"{meter.measures} {unit}", amounts


def includes(main: pd.Series, part: pd.Series, proof: float = FOLLOWS[0]) -> bool | None:
    """Whether one meter's amounts include another's. None where the readings cannot tell."""
    both = pd.concat([main, part], axis=1, join="inner").dropna()
    if both.empty or (both.iloc[:, 1] <= both.iloc[:, 0] * 1.02).mean() < FITS_INSIDE:
        return False
    # Two buildings share their timetable, but not the ways in which a moment differs from the week before.
    moves = (both - both.shift(freq="7D")).diff()
    # They share the weather too, but hardly the jitter from one move to the next.
    ranges = [_share_that_shows(each.dropna().to_numpy()) for each in (moves, moves.diff())]
    if all(proof <= low <= FOLLOWS[1] and (low + high) / 2 >= FOLLOWS[0] for low, high in ranges):
        return True
    return False if all(high < FOLLOWS[0] for _, high in ranges) else None


def _share_that_shows(moves: np.ndarray) -> tuple[float, float]:
    """The least and the most of each move in the second column that may show in the first."""
    if len(moves) < FEWEST_MOVES:
        return -np.inf, np.inf
    # The largest come of holidays and clock changes, which neighbours share.
    main, part = moves[np.abs(moves[:, 1]) <= np.quantile(np.abs(moves[:, 1]), 0.9)].T
    if not (spread := part @ part):
        return -np.inf, np.inf
    share = main @ part / spread
    # Both move most by day, so each residual is weighed by its own move.
    margin = STANDARD_ERRORS * np.linalg.norm((main - share * part) * part) / spread
    return share - margin, share + margin

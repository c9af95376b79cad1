"""Carries on an incident that lasted with no verdict, where the readings alone show no sharp step.

The detector has shown that use changed. The questions here are whether a season did it, how large the change is, and
whether it goes on.
"""

from dataclasses import replace

import numpy as np

from app.analysis.findings import wording
from app.analysis.findings.finding import Case, Waste
from app.analysis.findings.reference import achieved
from app.analysis.findings.seasons import is_a_new_season
from app.analysis.findings.steps import SIDE, YEAR
from app.analysis.findings.table import DayTable, KnownChange
from app.core.formats import quantity

RECENT_DAYS = 14
STILL_THERE = 0.25  # of what the incident measured must show in the recent days


def carry_over(table: DayTable, is_yield: bool) -> Waste:
    """Claims the largest known change that still lasts. Using less is told, but is no waste."""
    if is_yield:
        table = replace(table, use=np.abs(table.use))
    wasteful = -1 if is_yield else 1
    for change in sorted(table.changes, key=lambda each: (each.direction != wasteful, -each.daily_amount)):
        days_since = np.arange(len(table)) - change.row
        before, after = table.working & (days_since < 0) & (days_since >= -YEAR), table.working & (days_since >= 0)
        if not is_yield and is_a_new_season(table, table.totals, before, after):
            continue
        departures = change.direction * (table.totals - _without_the_change(table, change.row))
        departures[~table.counted] = np.nan
        if _still_lasts(change, departures[np.isfinite(departures)]):
            return _as_waste(table, change, departures, is_yield)
    return Waste(np.zeros_like(table.hours))


def _still_lasts(change: KnownChange, departures: np.ndarray) -> bool:
    if len(departures) < RECENT_DAYS or not change.daily_amount:
        return False
    return bool(departures.mean() > 0 and departures[-RECENT_DAYS:].mean() >= STILL_THERE * change.daily_amount)


def _without_the_change(table: DayTable, row: int) -> np.ndarray:
    """For each day from this row on, the total of like days in like weather before it. NaN for the other days."""
    rows = np.arange(len(table))
    usual = np.full(len(table), np.nan)
    for alike in (table.working, table.off):
        before = alike & (rows < row) & (rows >= row - YEAR)
        after = alike & (rows >= row)
        if before.any():
            in_like_weather = achieved(table.totals, table.weather, before, 0.5)[after]
            last_level = np.median(table.totals[before][-SIDE:])
            usual[after] = np.where(np.isnan(in_like_weather), last_level, in_like_weather)
    return usual


def _as_waste(table: DayTable, change: KnownChange, departures: np.ndarray, is_yield: bool) -> Waste:
    # The incident's own figure allowed for the weather, so a season that had not been seen cannot add to it.
    daily = min(float(np.nanmean(departures)), change.daily_amount)
    in_direction = np.nan_to_num(departures).clip(0)
    by_day = in_direction * daily * np.isfinite(departures).sum() / in_direction.sum()

    day = table.day(change.row)
    verb = "yielded" if is_yield else "used"
    sentence = (
        f"since about {wording.day_name(day)} it has {verb} {quantity(daily, table.unit)} a day "
        f"{'more' if change.direction > 0 else 'less'}, and nobody has said why."
    )
    is_waste = change.direction == (-1 if is_yield else 1)
    if not is_waste:
        sentence += " That costs nothing, but something that should run may have stopped."
    basis = f"This meter's days before the change, {table.like_weather}."
    chart = wording.change_chart(table, table.complete, change.row, -change.direction * by_day, "A day's total")
    chart = replace(chart, waste_is_below=change.direction < 0)
    case = Case(sentence, basis, chart, day, yearly=daily * YEAR * is_waste, always_told=True)
    return Waste(_spread(table, by_day * is_waste), case)


def _spread(table: DayTable, by_day: np.ndarray) -> np.ndarray:
    """Amounts a day as rates, in proportion to what each slot measured."""
    use = np.nan_to_num(table.use).clip(0)
    totals = np.nan_to_num(table.daily(use))
    share = np.divide(by_day, totals, out=np.zeros(len(table)), where=totals > 0)
    evenly = (by_day * (totals == 0) / 24)[:, None] * np.isfinite(table.use)
    return use * share[:, None] + evenly

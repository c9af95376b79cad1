"""A baseload above what the meter has itself achieved, and when it rose."""

from datetime import date

import numpy as np
import pandas as pd

from app.analysis.findings import wording
from app.analysis.findings.finding import Case, EvidenceChart, Waste, points
from app.analysis.findings.reference import achieved
from app.analysis.findings.steps import LASTS, LastingStep, lasting_step
from app.analysis.findings.table import ALL_SEASONS, DayTable
from app.core.formats import quantity

GOOD_WEEKS = 0.2  # the quantile that is the reference
FEWEST_DAYS = 56
RAISED = 0.08  # a baseload is raised where it is this share above the reference,
RAISED_OF_MEAN = 0.03  # and this share of the meter's mean use
WEATHER_ERROR = 2.0  # degrees
SMALLEST_STEP = 0.15  # of the baseload
SHORTEST_SPELL = 10  # days; anything shorter is an incident
GONE_AFTER = 182  # days without a spell
HOURS_A_YEAR = 8760


def find_baseload(table: DayTable) -> Waste:
    """Claims the gap between each week's baseload and that of the meter's good working weeks in like weather."""
    floor = table.floor
    # A day on which nothing at all was used shows a dead meter, not a building that works with less.
    alive = table.daily(np.abs(table.use)) > 0
    if np.isfinite(floor[alive]).sum() < FEWEST_DAYS:
        return Waste(np.zeros_like(table.hours))
    if table.may_heat and table.temperature is None and table.complete.sum() < ALL_SEASONS:
        return Waste(np.zeros_like(table.hours))  # nothing tells a cold month from a wasteful one
    least = RAISED_OF_MEAN * table.mean_day / 24
    smallest_step = max(SMALLEST_STEP * np.nanmedian(floor), 2 * least)
    step = lasting_step(table, table.daily_floor, alive, smallest_step)
    weekly_weather = pd.Series(table.weather).rolling(7, center=True, min_periods=1).mean().to_numpy()
    reference = achieved(_without(floor, step), weekly_weather, table.working & alive, GOOD_WEEKS).clip(0)
    if drop := lasting_step(table, -table.daily_floor, alive, smallest_step):
        reference[: drop.row] = np.nan  # what has been put right is not there to be saved

    gap = np.nan_to_num(floor - reference)
    margin = np.maximum(RAISED * reference + _weather_margin(reference, weekly_weather), least)
    spells = _spells(gap > margin, known=np.isfinite(floor - reference))
    off_gap = np.where(table.off, table.daily_floor - reference, np.nan)
    spells = [spell for spell in spells if _shows_on_days_off(off_gap[spell], gap[spell])]
    raised = np.zeros(len(table), dtype=bool)
    for spell in spells:
        raised[spell] = True
    gap = np.where(raised, gap.clip(0), 0)
    ceiling = np.where(np.isnan(table.use), 0, np.inf if table.solar else table.use.clip(0))
    rates = np.minimum(gap[:, None], ceiling)
    counted = [spell for spell in spells if (table.counted & table.complete)[spell].sum() >= SHORTEST_SPELL]
    return Waste(rates, _case(table, reference, rates, counted, step) if counted else None)


def _without(values: np.ndarray, step: LastingStep | None) -> np.ndarray:
    """Takes a rise out. The weeks after it would otherwise be their own reference, in weather that only they saw."""
    return values - step.size * (np.arange(len(values)) >= step.row) if step else values


def _shows_on_days_off(on_days_off: np.ndarray, on_all_days: np.ndarray) -> bool:
    """In winter, outside lights are on before people leave. Only days off then show what is on all the time."""
    on_days_off = on_days_off[np.isfinite(on_days_off)]
    return not len(on_days_off) or bool(np.median(on_days_off) > np.median(on_all_days) / 3)


def _weather_margin(reference: np.ndarray, weather: np.ndarray) -> np.ndarray:
    """How much higher the reference would be in slightly different weather. A mean temperature misses wind and sun."""
    known = np.flatnonzero(np.isfinite(reference))
    if not len(known):
        return reference
    known = known[np.argsort(weather[known])]
    nearby = [np.interp(weather + shift, weather[known], reference[known]) for shift in (-WEATHER_ERROR, WEATHER_ERROR)]
    return (np.maximum(*nearby) - reference).clip(0)


def _spells(raised: np.ndarray, known: np.ndarray) -> list[np.ndarray]:
    """The rows of each long stretch of raised days. Neither missing days nor a dip of a few days end one."""
    rows = np.flatnonzero(known)
    mostly = pd.Series(raised[rows]).rolling(7, center=True, min_periods=1).mean().to_numpy() > 0.5
    stretches = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(mostly)) + 1)
    return [rows[places] for places in stretches if len(places) >= SHORTEST_SPELL and mostly[places[0]]]


def _has_stayed_up(table: DayTable, reference: np.ndarray, lately: np.ndarray, since: date | None) -> str:
    """Words a rise that has stayed. `lately` are the rows of its newest days."""
    now = quantity(np.nanmedian(table.floor[lately]), table.rate_unit)
    best = quantity(np.nanmedian(reference[lately]), table.rate_unit)
    sentence = f"{now} stays on day and night, although it has managed {best} {table.like_weather}."
    if since:
        sentence += f" It rose around {wording.day_name(since)} and has stayed up."
    return sentence


def _comes_back(table: DayTable, reference: np.ndarray, gap: np.ndarray, last_rise: date) -> str:
    """Words spells of raised baseload. `gap` is each day's mean rate above the `reference`."""
    measured = table.counted & table.complete
    raised = measured & (gap > 0)
    above = quantity(gap[raised].mean(), table.rate_unit)
    best = quantity(np.nanmean(reference[raised]), table.rate_unit)
    return (
        f"in {round(raised.sum() / 7)} of {round(measured.sum() / 7)} weeks, what stays on day and night was "
        f"{above} above the {best} that it has managed {table.like_weather}. "
        f"It last rose around {wording.day_name(last_rise)}."
    )


def _case(
    table: DayTable, reference: np.ndarray, rates: np.ndarray, spells: list[np.ndarray], step: LastingStep | None
) -> Case | None:
    """Tells it as a rise that has stayed or as spells that come back, whichever costs more."""
    measured = table.counted & table.complete
    gap = table.daily(rates) / 24
    spell = spells[-1][spells[-1] <= np.flatnonzero(measured)[-1]]
    days_since = np.flatnonzero(measured)[-1] - spell[-1]
    stays = len(spell) >= LASTS - 7 and days_since < 7
    # The lesser of the two, so that one bad month is not multiplied by twelve.
    going_rate = min(np.nanmean(gap[spell]), np.nanmean(gap[spell[-LASTS:]])) if stays else 0.0
    basis = f"The baseload of this meter's best working weeks {table.like_weather}: one week in five was as low."

    stepped = step is not None and step.row >= spell[0] - 7
    settled_in = stepped or len(spell) >= 2 * LASTS
    if stays and (len(spells) == 1 or (settled_in and going_rate >= gap[measured].mean())):
        began = step.row if step and stepped else spell[0]
        since = table.day(began) if began >= SHORTEST_SPELL else None
        sentence = _has_stayed_up(table, reference, spell[-LASTS:], since)
        return Case(sentence, basis, _chart(table, reference, began), since, going_rate * HOURS_A_YEAR)
    if len(spells) == 1 and len(spell) < LASTS - 7:
        return None  # so far it is an incident
    if (len(spells) == 1 or days_since > GONE_AFTER) and _stayed_down_in_like_weather(table, spell):
        return None  # it is down again, and nothing says that it will come back
    sentence = _comes_back(table, reference, gap, table.day(spell[0]))
    return Case(sentence, basis, _chart(table, reference, None))


def _stayed_down_in_like_weather(table: DayTable, spell: np.ndarray) -> bool:
    """Whether the spell's weather has come again without it. Heaters that go off in spring are back in autumn."""
    low, high = np.nanquantile(table.weather[spell], [0.25, 0.75])
    since = table.counted & table.complete & (np.arange(len(table)) > spell[-1])
    return bool((since & (table.weather >= low) & (table.weather <= high)).sum() >= SHORTEST_SPELL)


def _chart(table: DayTable, reference: np.ndarray, began: int | None) -> EvidenceChart:
    rows = wording.charted_rows(table)
    return EvidenceChart(
        title="What stays on day and night",
        unit=table.rate_unit,
        labels=wording.day_labels(table, rows),
        measured=points(table.floor[rows]),
        reference=points(reference[rows]),
        measured_name="Baseload",
        reference_name="Its best weeks",
        marked=None if began is None else (max(int(began - rows[0]), 0), len(rows) - 1),
        marked_name="Since it rose",
    )

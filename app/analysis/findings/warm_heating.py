"""Heating in warm weather."""

import numpy as np
import pandas as pd

from app.analysis.findings import wording
from app.analysis.findings.finding import Case, EvidenceChart, Waste, points
from app.analysis.findings.table import DayTable
from app.analysis.signals import WARM
from app.core.formats import quantity

HOTTEST = 45  # no day averages more, so such a temperature is in Fahrenheit and does not say so
FEWEST_WARM_DAYS = 10
SUMMER_DAYS = 0.3  # the quantile of warm days that shows hot water and cooking alone
HEATING = 0.15  # a warm day heats where it exceeds those by this share of what a cold day adds
FEWEST_DAYS = 5
FEWEST_WEEKS = 2


def find_warm_heating(table: DayTable) -> Waste:
    """Claims what a meter that heats uses on warm days beyond its warm days without heating."""
    nothing = Waste(np.zeros_like(table.hours))
    if not table.heats or table.solar or np.nanmax(table.weather) > HOTTEST:
        return nothing
    temperature, totals = table.weather, table.totals
    warm = table.complete & (temperature >= WARM)
    if (warm & table.working).sum() < FEWEST_WARM_DAYS:
        return nothing
    # Working days set the level for all, so that a kitchen's ordinary day is never taken for heating.
    summer = max(np.quantile(totals[warm & table.working], SUMMER_DAYS), 0)
    cold = table.working & (temperature <= np.nanquantile(temperature[table.working], 0.2))
    heated = warm & (totals - summer > HEATING * (np.median(totals[cold]) - summer))
    if not heated.any() or _is_cooling(temperature, heated, warm & table.working):
        return nothing
    share = np.divide(totals - summer, totals, out=np.zeros(len(table)), where=heated)
    rates = np.nan_to_num(table.use).clip(0) * share[:, None]

    counted = heated & table.counted
    if counted.sum() < FEWEST_DAYS or table.weeks_with(counted) < FEWEST_WEEKS:
        return Waste(rates)
    sentence = f"it heated on {counted.sum()} days that averaged over {WARM} °C (60 °F), using "
    sentence += f"{quantity(table.amount(rates) / counted.sum(), table.unit)} a day more than on its other warm days. "
    sentence += f"The latest was {wording.latest(table, counted)}."
    basis = f"This meter's warm working days without heating, which use {quantity(summer, table.unit)}."
    return Waste(rates, Case(sentence, basis, _chart(table, summer, counted)))


def _is_cooling(temperature: np.ndarray, raised: np.ndarray, warm: np.ndarray) -> bool:
    """Whether the days of high use are the hottest of the warm ones, as with a heat pump that also cools."""
    return bool(np.median(temperature[raised]) > np.quantile(temperature[warm], 0.6))


def _chart(table: DayTable, summer: float, heated: np.ndarray) -> EvidenceChart:
    warm = table.weather >= WARM
    shown = heated | (table.working & table.counted & (table.weather < WARM))
    degrees = np.floor(table.weather[shown] + 0.5).astype(int)
    means = pd.Series(table.totals[shown]).groupby(degrees).mean().reindex(range(degrees.min(), degrees.max() + 1))
    is_warm = means.index >= np.floor(table.weather[warm].min() + 0.5)
    return EvidenceChart(
        title="Use a day with the heating on, by outside temperature",
        unit=table.unit,
        labels=[f"{degree} °C" for degree in means.index],
        measured=points(means.interpolate().to_numpy()),
        reference=points(np.where(is_warm, summer, np.nan)),
        measured_name="Used",
        reference_name="Warm days without heating",
        marked=(int(is_warm.argmax()), len(means) - 1),
        marked_name="Warm",
    )

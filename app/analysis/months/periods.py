"""Days into calendar months or billing periods, each beside the same days of the year before."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from app.analysis.aggregation.peak import next_period_start, period_start
from app.analysis.measures import Measures
from app.analysis.months.weather import NEARLY_WHOLE, DegreeDayResponse
from app.analysis.tariff import Tariff
from app.core.grid import DAY

MOST_MISSING_DAYS = 0.1
"""As a share of a period. With more, it is not compared with another."""


class MonthUse(BaseModel):
    month: str = Field(description="The month in which the period begins, like 2026-01")
    first_day: date
    last_day: date = Field(description="The last that is counted: yesterday, while the period is running")
    finished: bool
    measures: Measures | None
    unit: str
    use: float | None = Field(description="Of the readings that there are. Nothing is added for missing ones")
    missing_share: float = Field(description="Of the time, for which some meter has no sound reading")
    estimated_share: float = Field(description="Of the time, for which the readings are estimates, as from bills")
    currency: str | None
    cost: float | None = Field(description="Of `use`, at the tariff's prices for each hour")
    demand_cost: float | None = Field(description="The demand charge on `peak`, where the period is a billing period")
    peak: float | None = Field(description="The highest mean over an interval, of measured readings")
    peak_unit: str
    peak_at: datetime | None
    last_year_use: float | None = Field(description="Of the same days a year before")
    last_year_missing_share: float
    last_year_cost: float | None = Field(description="At last year's prices")
    last_year_peak: float | None
    change: float | None = Field(description="In mean daily use, as a share. Null where too much is missing")
    last_year_adjusted: float | None = Field(description="What last year would have used in these days' weather")
    adjusted_change: float | None = Field(description="Against `last_year_adjusted`")


@dataclass(frozen=True)
class UseTerms:
    """What a table of days is of."""

    measures: Measures | None
    unit: str
    peak_unit: str
    to_peak_unit: float
    """From `unit` an hour."""
    tariff: Tariff | None
    pays_for_peak: bool = True
    """A submeter's peak is on no bill."""

    def first_of_period(self, billing: bool) -> int:
        """The day of the month on which a period begins."""
        return self.tariff.billing_day if billing and self.tariff else 1


def months_of(days: pd.DataFrame, terms: UseTerms, first: date, stop: date, billing: bool) -> list[MonthUse]:
    """The periods from the one that holds `first`, oldest first. No day from `stop` on is counted.

    `days` is from `days_of`, and should reach 400 days further back. A day that it lacks is missing.
    """
    begins_on = terms.first_of_period(billing)
    start = period_start(first, begins_on)
    days = days.reindex(pd.date_range(min([_year_before(start), *days.index[:1].date]), stop - DAY))
    days = days.fillna({"known": 0, "estimated": 0})
    weather, months = DegreeDayResponse(days), []
    while start < stop:
        following = next_period_start(start, begins_on)
        months.append(_month(days, terms, weather, (start, min(following, stop)), following))
        start = following
    return months


def _year_before(day: date) -> date:
    return day.replace(year=day.year - 1)


def _month(
    days: pd.DataFrame, terms: UseTerms, weather: DegreeDayResponse, counted: tuple[date, date], following: date
) -> MonthUse:
    start, stop = counted
    now = days[pd.Timestamp(start) : pd.Timestamp(stop - DAY)]
    then = days[pd.Timestamp(_year_before(start)) : pd.Timestamp(_year_before(following) - DAY)]
    then = then if stop == following else then[: len(now)]

    same_meters = len(np.unique(np.append(now.makeup.dropna(), then.makeup.dropna()))) == 1
    daily, daily_then = _mean_daily_use(now), _mean_daily_use(then) if same_meters else None
    adjusted = None
    if daily_then is not None and terms.measures != "generation":
        adjusted = weather.in_other_weather(daily_then, then.index, now.index)

    peak, tariff = _peak(now, terms), terms.tariff
    is_billed = tariff and terms.pays_for_peak and start.day == tariff.billing_day
    # Where its days have no price, as before a change of currency, nor has its peak.
    charge = tariff.on(stop - DAY).demand_charge if tariff and is_billed and _cost(now) is not None else 0
    return MonthUse(
        month=f"{start:%Y-%m}",
        first_day=start,
        last_day=stop - DAY,
        finished=stop == following,
        measures=terms.measures,
        unit=terms.unit,
        use=_use(now),
        missing_share=_share(1 - now.known),
        estimated_share=_share(now.estimated),
        currency=tariff.currency if tariff else None,
        cost=_cost(now),
        demand_cost=round(charge * max(peak, 0), 2) if charge and peak is not None else None,
        peak=peak,
        peak_unit=terms.peak_unit,
        peak_at=None if peak is None else datetime.fromtimestamp(now.peak_at[now.peak.idxmax()], UTC),
        last_year_use=_use(then),
        last_year_missing_share=_share(1 - then.known),
        last_year_cost=_cost(then),
        last_year_peak=_peak(then, terms),
        change=_change(daily, daily_then),
        last_year_adjusted=None if adjusted is None else round(adjusted * len(now), 6),
        adjusted_change=_change(daily, adjusted),
    )


def _use(days: pd.DataFrame) -> float | None:
    return round(float(days.use.sum()), 6) if days.use.notna().any() else None


def _cost(days: pd.DataFrame) -> float | None:
    costs = days.cost[days.use.notna()]
    return round(float(costs.sum()), 2) if len(costs) and costs.notna().all() else None


def _peak(days: pd.DataFrame, terms: UseTerms) -> float | None:
    return round(float(days.peak.max()) * terms.to_peak_unit, 6) if days.peak.notna().any() else None


def _share(shares: pd.Series) -> float:
    return round(float(shares.mean()), 6)


def _mean_daily_use(days: pd.DataFrame) -> float | None:
    """A missing day is taken to have been like the others of its sort, so that it does not look like a saving."""
    known = days.known.to_numpy()
    whole = known >= NEARLY_WHOLE
    if 1 - whole.mean() > MOST_MISSING_DAYS:
        return None
    use, working = days.use.to_numpy() / known.clip(NEARLY_WHOLE), days.working.to_numpy() != 0
    for sort in (working, ~working):
        like = whole & sort if (whole & sort).any() else whole
        use[sort & ~whole] = use[like].mean()
    return float(use.mean())


def _change(now: float | None, then: float | None) -> float | None:
    return round(now / then - 1, 4) if now is not None and then is not None and then > 0 else None

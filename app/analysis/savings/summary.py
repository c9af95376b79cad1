"""A saving in figures and plain sentences, the same for the service and for `meterwatch savings`."""

import math
from datetime import date, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from app.analysis.savings.baseline import BaselineFit
from app.analysis.savings.saving import RECENT_DAYS, SavingEstimate
from app.core.formats import counted, figure, money, percent, quantity

SavingStatus = Literal["waiting", "no_baseline", "unclear", "saving", "increase"]

DAYS_A_YEAR = 365.25
DAYS_FOR_A_RATE = 7
"""A yearly figure or a payback from fewer days would depend on which weekdays they were."""
LONGEST_PAYBACK_YEARS = 100
LOOSE_FIT = 0.25
WORTH_A_REMARK = 0.05


class SavingSummary(BaseModel):
    status: SavingStatus = Field(description="`saving` or `increase` only where the whole 90% range says so")
    sentence: str
    remarks: list[str] = Field([], description="What to bear in mind when reading it")
    unit: str | None = None
    currency: str | None = None
    through: date | None = Field(None, description="The last day that is counted")
    days: float | None = Field(None, description="How many days' worth of readings there are since the change")
    missing_days: float | None = Field(None, description="How many have none. They count neither way")
    actual: float | None = None
    baseline: float | None = None
    saving: float | None = None
    saving_low: float | None = Field(None, description="With `saving_high`, the 90% range")
    saving_high: float | None = None
    saving_share: float | None = Field(None, description="Of the baseline")
    money: float | None = Field(None, description="At the tariff's prices for use, without demand charges")
    money_low: float | None = None
    money_high: float | None = None
    yearly_money: float | None = Field(
        None, description="At the pace so far, less in a busy season; only where a saving shows"
    )
    payback_years: float | None = Field(None, description="The change's cost over `yearly_money`")
    payback_day: date | None = Field(None, description="When the cost was, or will be, earned back")
    paid_back: bool = False
    slipping: bool = False
    warning: str | None = Field(None, description="How the saving is slipping away")
    cv_rmse: float | None = Field(None, description="Of the baseline's daily use, as a share")
    nmbe: float | None = None
    baseline_days: int | None = None
    baseline_from: date | None = None
    baseline_to: date | None = Field(None, description="The last day that was learned from")


def without_baseline(cause: str) -> SavingSummary:
    return SavingSummary(status="no_baseline", sentence=f"The data cannot show a saving: {cause}.")


def summarise_saving(estimate: SavingEstimate, unit: str, currency: str | None, cost: float | None) -> SavingSummary:
    """`cost` is what the change cost, and `currency` is None where use has no price."""
    days, fit = estimate.days, estimate.fit
    summary = SavingSummary(
        status="waiting",
        sentence="The baseline is frozen. The saving shows once there is a day of readings after the change.",
        unit=unit,
        currency=currency,
        cv_rmse=fit.cv_rmse,
        nmbe=fit.nmbe,
        baseline_days=fit.days,
        baseline_from=fit.first_day,
        baseline_to=fit.last_day,
    )
    if not days.known.any():
        return summary
    last = days.iloc[-1]
    summary.through = days.index[days.known > 0][-1]
    summary.days = round(float(days.known.sum()), 2)
    summary.missing_days = round(float((1 - days.known[: summary.through]).sum()), 2)
    summary.actual = float(days.actual.sum())
    summary.baseline = float(days.baseline.sum())
    summary.saving = float(last.total)
    summary.saving_low = float(last.total_low)
    summary.saving_high = float(last.total_high)
    summary.saving_share = summary.saving / summary.baseline if summary.baseline > 0 else None
    summary.status = "saving" if last.total_low > 0 else "increase" if last.total_high < 0 else "unclear"
    if currency and math.isfinite(last.total_money):
        summary.money = round(float(last.total_money), 2)
        summary.money_low = round(float(last.total_money_low), 2)
        summary.money_high = round(float(last.total_money_high), 2)
    if summary.status == "saving" and estimate.money_at_newest_prices > 0 and summary.days >= DAYS_FOR_A_RATE:
        _add_payback(summary, estimate, cost)
    if slip := estimate.slip:
        lately = f"{quantity(slip.lately, unit)} a day" if slip.lately > 0 else "nothing"
        summary.slipping = True
        summary.warning = (
            f"The saving is slipping away. It was {quantity(slip.at_first, unit)} a day at first, and {lately} in the "
            f"last {RECENT_DAYS} days. Check whether the change has been undone, or something new is running."
        )
    summary.sentence = _sentence(summary)
    summary.remarks = _remarks(summary, estimate) + _remarks_on_fit(fit)
    return summary


def _add_payback(summary: SavingSummary, estimate: SavingEstimate, cost: float | None) -> None:
    earned = estimate.days.total_money
    daily = float(estimate.money_at_newest_prices / estimate.days.known.sum()) * _season_allowance(estimate)
    summary.yearly_money = round(daily * DAYS_A_YEAR, 2)
    # Without the money so far, the cost may be in an earlier currency too.
    if not cost or summary.money is None:
        return
    summary.payback_years = round(cost / (daily * DAYS_A_YEAR), 2)
    summary.paid_back = bool(earned.iloc[-1] >= cost)
    if summary.paid_back:
        summary.payback_day = earned.index[earned >= cost][0]
    elif summary.through and summary.payback_years <= LONGEST_PAYBACK_YEARS:
        summary.payback_day = summary.through + timedelta(days=math.ceil((cost - earned.iloc[-1]) / daily))


def _season_allowance(estimate: SavingEstimate) -> float:
    """What the pace so far is scaled by, since a winter's saving on heating does not go on all summer.

    The saving may be a fixed amount or a share of the use. This takes whichever comes to less over a year.
    """
    days = estimate.days.known.sum()
    daily_baseline, usual = estimate.days.baseline.sum() / days, estimate.fit.mean_daily_use
    return float(usual / daily_baseline) if days < DAYS_A_YEAR and 0 < usual < daily_baseline else 1.0


def _sentence(summary: SavingSummary) -> str:
    assert summary.saving is not None and summary.saving_low is not None and summary.saving_high is not None
    unit, period = summary.unit, counted(max(round(summary.days or 0), 1), "day")
    size = quantity(abs(summary.saving), unit)
    if summary.status == "unclear":
        margin = quantity(summary.saving_high - summary.saving, unit)
        return (
            f"The data cannot show a saving. After {period} it comes to {quantity(summary.saving, unit)}, "
            f"but the baseline itself may be off by {margin} either way."
        )
    share = "" if summary.saving_share is None else f" ({percent(abs(summary.saving_share))})"
    worth = "" if summary.money is None else f", worth {money(abs(summary.money), summary.currency)}"
    least, most = sorted([abs(summary.saving_low), abs(summary.saving_high)])
    likely = f"The 90% range is {figure(least)} to {quantity(most, unit)}."
    if summary.status == "increase":
        return f"Nothing is saved. In {period} it did {size}{share} worse than the baseline{worth}. {likely}"
    return f"Saved {size}{share} in {period}{worth}. {likely}"


def _remarks(summary: SavingSummary, estimate: SavingEstimate) -> list[str]:
    remarks = []
    if missing := round(summary.missing_days or 0):
        remarks.append(f"Readings are missing for {counted(missing, 'day')} in all. That time counts neither way.")
    if summary.currency and summary.money is None:
        remarks.append(f"Some days since the change have no price in {summary.currency}, so no sum of money is given.")
    if estimate.days_without_weather:
        days = counted(estimate.days_without_weather, "day")
        remarks.append(f"There is no temperature for {days} since the change, so the range is wider.")
    if estimate.unseen_share > WORTH_A_REMARK:
        remarks.append("The baseline has not seen this time of year, so the range is wider.")
    if summary.yearly_money and (summary.days or 0) < 0.9 * DAYS_A_YEAR:
        remarks.append("Yearly figures go on from the days so far, scaled down if those were a season of high use.")
    return remarks


def _remarks_on_fit(fit: BaselineFit) -> list[str]:
    remarks = []
    if not fit.uses_temperature:
        remarks.append("There is no outdoor temperature for most of the time before, so weather is not allowed for.")
    if fit.cv_rmse and fit.cv_rmse > LOOSE_FIT:
        remarks.append("Weather and calendar explain this use poorly, so only a large saving can show.")
    return remarks

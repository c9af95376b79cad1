"""What a unit costs, at any time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, time
from itertools import pairwise
from typing import Annotated, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from app.core.errors import Invalid
from app.core.fields import EARLIEST, LATEST, Name, Strict, WallClock
from app.core.grid import HOUR, Grid
from app.core.units import factor, parse_unit

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)

PriceDay = Annotated[date, Field(ge=EARLIEST.date(), lt=LATEST.date())]
Currency = Annotated[str, Field(pattern="^[A-Z]{3}$")]


class Period(Strict):
    """Local hours with a price of their own. An `end` at or before `start` reaches past midnight."""

    price: float
    start: WallClock = time(0)
    end: WallClock = time(0)
    days: tuple[Weekday, ...] = Field(
        WEEKDAYS, max_length=7, fail_fast=True, description="The days on which the period begins"
    )
    months: tuple[Literal[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], ...] = Field((), max_length=12, fail_fast=True)

    def covers(self, local: pd.DatetimeIndex) -> np.ndarray:
        start, end = (clock.hour * 60 + clock.minute for clock in (self.start, self.end))
        begun = local - pd.Timedelta(minutes=start)
        inside = begun.hour * 60 + begun.minute < ((end - start) % 1440 or 1440)
        inside &= begun.day_of_week.isin([WEEKDAYS.index(day) for day in self.days])
        return inside & begun.month.isin(self.months) if self.months else inside


class Prices(Strict):
    """What is charged on one day."""

    price: float = Field(ge=0, description="Outside all periods")
    per: Name | None = Field(
        None, description="The unit that the prices are for. Else a site's are per kWh, and a meter's per its own unit"
    )
    periods: tuple[Period, ...] = Field((), max_length=48, fail_fast=True, description="The first that matches applies")
    demand_charge: float = Field(0, ge=0, description="Per kW of the billing period's peak")

    @field_validator("per")
    @classmethod
    def _is_an_amount(cls, per: str | None) -> str | None:
        if per and (unit := parse_unit(per)).is_rate:
            raise Invalid(f"{unit.name} is a rate, and a price is for an amount, such as {unit.adds_up_to}")
        return per and parse_unit(per).name

    def prices(self, local: pd.DatetimeIndex) -> np.ndarray:
        """The price at each wall-clock time."""
        prices = np.full(len(local), self.price)
        for period in reversed(self.periods):
            prices[period.covers(local)] = period.price
        return prices


class EarlierPrices(Prices):
    until: PriceDay = Field(description="The first day on which they no longer held")
    currency: Currency | None = Field(None, description="Where it was not the tariff's own")


class Tariff(Prices):
    """Prices for one thing that is metered: the newest, and those that held before them."""

    currency: Currency = Field("USD", description="If it is left out, that of the site's electricity, or else USD")
    billing_day: int = Field(1, ge=1, le=28, description="The day of the month on which a billing period begins")
    since: PriceDay | Literal["always"] | None = Field(
        None, exclude=True, description="The first day of these prices, if they follow others. By default today"
    )
    earlier: tuple[EarlierPrices, ...] = Field(
        (), max_length=1_000, fail_fast=True, description="Oldest first. A change adds to them"
    )
    saved_on: date | None = Field(None, description="When these prices were saved. The service sets it")

    @model_validator(mode="after")
    def _has_one_past(self) -> Self:
        if any(one.until >= following.until for one, following in pairwise(self.earlier)):
            raise Invalid("list the earlier prices oldest first, each with a later `until`")
        return self

    @property
    def first_day(self) -> date:
        """Of the newest prices."""
        return self.earlier[-1].until if self.earlier else date.min

    @property
    def unconverted(self) -> list[EarlierPrices]:
        """The earlier prices that cannot be given in the tariff's own currency and unit."""
        return [each for each in self.earlier if np.isnan(self.in_own_terms(each))]

    def on(self, day: date) -> "Tariff":
        """The tariff as if the prices of this day held for all times."""
        then = next((each for each in self.earlier if day < each.until), self)
        prices = {name: getattr(then, name) for name in Prices.model_fields}
        prices |= {"per": then.per or self.per, "currency": then.currency or self.currency}
        return self.model_copy(update=prices | {"earlier": (), "saved_on": None})

    def with_earlier(self, earlier: Sequence[EarlierPrices], unit: str) -> "Tariff":
        """The tariff with these earlier prices in place of its own. `unit` stands in for an unsaid `per`."""
        shared = {"per": self.per or unit, "currency": self.currency}
        # What they share with the tariff is left unsaid, so that it follows when a wrong label is mended.
        kept = tuple(
            each.model_copy(update={name: None for name, own in shared.items() if getattr(each, name) == own})
            for each in earlier
        )
        per = shared["per"] if any(each.per for each in kept) else self.per
        return self.model_copy(update={"earlier": kept, "per": per})

    def after(self, removed: Sequence[EarlierPrices], unit: str = "kWh") -> "Tariff":
        """The tariff as it stands in for one that was removed, whose prices still hold for their own days."""
        if not removed:
            return self
        later = [each for each in self.earlier if each.until > removed[-1].until]
        return self.with_earlier([*removed, *later], unit)

    def in_own_terms(self, earlier: EarlierPrices) -> float:
        """What to multiply earlier prices by for the tariff's own `per` and currency. NaN where they do not convert."""
        if earlier.currency not in (None, self.currency):
            return np.nan
        return _per_factor(self.per, earlier.per)

    def prices(self, local: pd.DatetimeIndex) -> np.ndarray:
        """The price that held at each wall-clock time, in the tariff's own terms. NaN where it has none in those."""
        prices = super().prices(local)
        for each in reversed(self.earlier):
            if (held := local < pd.Timestamp(each.until)).any():
                prices[held] = each.prices(local[held]) * self.in_own_terms(each)
        return prices


class OtherTariffs(Strict):
    """A site's tariffs for what is not electricity bought."""

    generation: Tariff | None = Field(None, description="What a kWh generated is worth; else the electricity price")
    gas: Tariff | None = None
    heat: Tariff | None = None
    water: Tariff | None = None

    @field_validator("gas", "heat", "water")
    @classmethod
    def _names_its_unit(cls, tariff: Tariff | None) -> Tariff | None:
        if tariff and not tariff.per:
            raise Invalid('say which unit the price is per, such as "kWh", "therm" or "m3"')
        return tariff


@dataclass(frozen=True)
class Pricing:
    """A tariff as it applies to one meter."""

    tariff: Tariff
    factor: float = 1
    """From the meter's amounts to the unit that the tariff's prices are for."""
    first_day: date = date.min
    """The days before it have no price."""

    def prices(self, grid: Grid, times: pd.DatetimeIndex) -> np.ndarray:
        """For one of the meter's amounts in each interval, or NaN. One that spans several prices has their mean."""
        parts, local = max(1, int(grid.interval / (HOUR / 4))), grid.local(times)
        each = [self.tariff.prices(local + part * grid.interval / parts) for part in range(parts)]
        prices = self.factor * np.mean(each, axis=0)
        return prices if self.first_day == date.min else np.where(local < pd.Timestamp(self.first_day), np.nan, prices)

    def cost(self, amounts: np.ndarray, grid: Grid, times: pd.DatetimeIndex) -> float | None:
        """What the amounts in these intervals cost. None if any of them has no price."""
        total = float(amounts @ np.where(amounts == 0, 0, self.prices(grid, times)))
        return None if np.isnan(total) else total

    def on(self, day: date) -> "Pricing":
        """As if the prices of this day held for all times."""
        then = self.tariff.on(day)
        return Pricing(then, self.factor * _per_factor(self.tariff.per, then.per))

    def in_currency_of(self, day: date) -> "Pricing":
        """The pricing in the currency of this day. If another has followed, its prices are left out."""
        then = self.on(day)
        if then.tariff.currency == self.tariff.currency:
            return self
        named = {"per": self.tariff.per, "currency": self.tariff.currency}
        earlier = [
            each.model_copy(update={name: getattr(each, name) or own for name, own in named.items()})
            for each in self.tariff.earlier
            if each.until <= day
        ]
        return replace(then, tariff=then.tariff.model_copy(update={"earlier": tuple(earlier)}))

    @property
    def newest(self) -> "Pricing":
        """For what is still to come."""
        return self.on(date.max)


def converts(unit: str, other: str) -> bool:
    """Whether a price for one unit gives a price for the other. A cubic metre of gas holds no fixed number of kWh."""
    return parse_unit(unit).measures == parse_unit(other).measures


def _per_factor(per: str | None, other: str | None) -> float:
    """How many of the other unit make one `per`. One that is unsaid is the same."""
    if not (per and other):
        return 1
    return factor(per, other) if converts(per, other) else np.nan


def pricing_for(own: Tariff | None, site: Tariff | None, amount_unit: str) -> Pricing | None:
    """Applies a meter's own tariff, or else its site's for what it measures. None where the units do not convert."""
    if not (tariff := own or site):
        return None
    if not tariff.per:
        if own:
            return Pricing(own)
        return Pricing(tariff, factor(amount_unit, "kWh")) if amount_unit.endswith("Wh") else None
    return Pricing(tariff, factor(amount_unit, tariff.per)) if converts(amount_unit, tariff.per) else None

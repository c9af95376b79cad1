"""Changing or removing a tariff without repricing the past: the prices that it had move to its `earlier` ones.

In here, `unit` stands in for a `per` that is left unsaid.
"""

from collections.abc import Sequence
from datetime import date

from app.analysis.tariff import EarlierPrices, Prices, Tariff
from app.core.grid import DAY


def succeeding(old: Tariff | None, new: Tariff | None, today: date, unit: str = "kWh") -> Tariff | None:
    """The tariff to store where `new` is given and `old` has applied so far."""
    if new is None:
        return None
    kept = new.model_copy(update={"since": None, "saved_on": today})
    if old is None:
        return kept.with_earlier(() if new.since == "always" else new.earlier, unit)
    if new.since is None and old.first_day < today and _terms(old, unit) == _terms(new, unit):
        # The same numbers in another currency mend a label, most often one that was left at its default.
        old = old.model_copy(update={"currency": new.currency})
    newest = _spelt_out(new, new, date.max, unit)
    is_same = _are_alike(_spelt_out(old, old, date.max, unit), newest)
    if is_same:
        kept = kept.model_copy(update={"saved_on": old.saved_on})

    if new.since == "always":
        earlier = []
    elif not _repeats(new.earlier, _earlier(old, unit)):
        earlier = _restated(_earlier(old, unit), _earlier(new, unit))
    elif new.since is None and (is_same or old.saved_on == today):
        # Prices that are changed on the day on which they were typed were a slip, and never held.
        earlier = _earlier(old, unit)
    else:
        earlier = _up_to(old, new.since or max(today, old.first_day), unit)
    while earlier and _are_alike(earlier[-1], newest):
        earlier.pop()
    return kept.with_earlier(earlier, unit)


def left_behind(removed: Tariff, today: date, unit: str = "kWh") -> tuple[EarlierPrices, ...]:
    """The prices that a tariff has had, to be kept when it is removed. Those that were typed today were a slip."""
    stop = min(today, removed.first_day) if removed.saved_on == today else today
    return tuple(_up_to(removed, stop, unit)) if stop > date.min else ()


def first_difference(old: Tariff | None, new: Tariff | None) -> date | None:
    """The first day that the two price differently. None if there is none, or if either is missing."""
    if old is None or new is None:
        return None
    return next((day for day in _first_days([old, new]) if old.on(day) != new.on(day)), None)


def alike_since(tariffs: Sequence[Tariff]) -> date | None:
    """The day from which they all have the same prices. None if their newest ones differ."""
    since = None
    for day in reversed(_first_days(tariffs)):
        if len({tariff.on(day) for tariff in tariffs}) > 1:
            break
        since = day
    return since


def _first_days(tariffs: Sequence[Tariff]) -> list[date]:
    return sorted({date.min, *(each.until for tariff in tariffs for each in tariff.earlier)})


def _repeats(given: Sequence[EarlierPrices], stored: Sequence[EarlierPrices]) -> bool:
    """Whether the given prices are the oldest stored ones again, as from a file at each start or from a patch."""
    return len(given) <= len(stored) and all(
        known == one.model_copy(update={"per": one.per or known.per, "currency": one.currency or known.currency})
        for one, known in zip(given, stored, strict=False)
    )


def _restated(stored: list[EarlierPrices], given: list[EarlierPrices]) -> list[EarlierPrices]:
    """The given prices, and then the stored ones that followed them, which a file does not list."""
    later = (each for each in stored if each.until > given[-1].until)
    return given + [each for each in later if not _are_alike(each, given[-1])]


def _earlier(tariff: Tariff, unit: str) -> list[EarlierPrices]:
    return [_spelt_out(each, tariff, each.until, unit) for each in tariff.earlier]


def _up_to(tariff: Tariff, stop: date, unit: str) -> list[EarlierPrices]:
    """All the prices that the tariff had before this day."""
    ended = [each for each in _earlier(tariff, unit) if each.until < stop]
    return [*ended, _spelt_out(tariff.on(stop - DAY), tariff, stop, unit)]


def _spelt_out(prices: Tariff | EarlierPrices, of: Tariff, until: date, unit: str) -> EarlierPrices:
    """The prices with their unit and currency named, so that they mean the same under any other tariff."""
    fields = {name: getattr(prices, name) for name in Prices.model_fields}
    fields |= {"per": prices.per or of.per or unit, "currency": prices.currency or of.currency}
    return EarlierPrices.model_construct(until=until, **fields)


def _are_alike(one: EarlierPrices, other: EarlierPrices) -> bool:
    return one.currency == other.currency and _terms(one, None) == _terms(other, None)


def _terms(prices: Prices, unit: str | None) -> tuple[object, ...]:
    return prices.price, prices.per or unit, prices.periods, prices.demand_charge

"""Values that a logger or a program pushes, to one meter, to many, or to a signal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, with_config
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.core.errors import Conflict, Invalid, NotFound
from app.core.fields import Id, Instant
from app.core.grid import instant_at, microseconds_at
from app.services.series.gate import set_aside
from app.services.series.locks import take_meters, take_signals
from app.services.series.readings import latest_plausible, store_arrivals
from app.services.series.signal_values import store_signals
from app.services.series.signals import get_signal
from app.store.definitions.meters import Meter
from app.store.definitions.signals import Signal
from app.store.series import Change, Points

EXAMPLES = 5
RETIRED = "the meter is retired"


@with_config(ConfigDict(extra="forbid"))
class PushedValue(TypedDict):
    time: Instant
    value: FiniteFloat | None


@with_config(ConfigDict(extra="forbid"))
class PushedReading(PushedValue):
    meter: Id


class SetAside(BaseModel):
    id: str = Field(description="Of the meter or signal")
    reason: str
    count: int
    examples: list[PushedValue] = Field(description=f"The first {EXAMPLES}")


class Receipt(BaseModel):
    received: int
    changed: int = Field(
        description="Stored values that are new or different now. A token that may not read is told all that were taken"
    )
    skipped: int = Field(description="Items whose value was null. Missing is not zero, and deletes nothing")
    set_aside: list[SetAside] = Field(description="What was not stored, such as error codes, and why")

    def for_sender(self, may_read: bool) -> "Receipt":
        """Whether a value changed would confirm a guess at the stored one, so only a reader learns that."""
        if may_read:
            return self
        taken = self.received - self.skipped - sum(each.count for each in self.set_aside)
        return self.model_copy(update={"changed": taken})


def push_to_meter(db: Connection, id: str, items: Sequence[PushedValue], now: datetime) -> Receipt:
    meter = _locked(db, [id])[id]
    if meter.retired:
        raise Conflict(f"the meter {id!r} is retired")
    return _store(db, items, [(meter, range(len(items)))], now)


def push_to_meters(db: Connection, items: Sequence[PushedReading], now: datetime) -> Receipt:
    """Stores values pushed for many meters.

    One that has been retired since the sender was set up costs only its own values.
    """
    places = defaultdict(list)
    for place, item in enumerate(items):
        places[item["meter"]].append(place)
    meters = _locked(db, list(places))
    return _store(db, items, [(meters[id], its_places) for id, its_places in places.items()], now)


def push_to_signal(db: Connection, id: str, items: Sequence[PushedValue], now: datetime) -> Receipt:
    signal = get_signal(db, id)
    take_signals(db, {signal.key: id})
    points, aside = _screened(db, signal, items)
    changes = store_signals(db, [(signal, points.frame()["value"])], now)
    return _receipt(items, changes.values(), aside)


def _locked(db: Connection, ids: list[str]) -> dict[str, Meter]:
    meters = take_meters(db, ids)
    if unknown := [id for id in ids if id not in meters]:
        raise NotFound(f"there is no meter {unknown[0]!r}")
    return meters


def _store(
    db: Connection, items: Sequence[PushedValue], shares: list[tuple[Meter, Sequence[int]]], now: datetime
) -> Receipt:
    """`shares` gives each meter the places of its items."""
    arrivals, all_aside = [], []
    for meter, places in shares:
        _require_past(items, places, latest_plausible(meter, now))
        points, aside = _screened(db, meter, [items[place] for place in places])
        arrivals.append((meter, points))
        all_aside += aside
    return _receipt(items, store_arrivals(db, arrivals, now).values(), all_aside)


def _require_past(items: Sequence[PushedValue], places: Sequence[int], latest: datetime) -> None:
    for place in places:
        time = items[place]["time"]
        if time > latest and items[place]["value"] is not None:
            raise Invalid(f"items.{place}.time: {time.isoformat()} is in the future; check its offset")


def _screened(db: Connection, owner: Meter | Signal, items: Sequence[PushedValue]) -> tuple[Points, list[SetAside]]:
    """The values to store, in order, and those that are set aside."""
    given = [item for item in items if item["value"] is not None]
    times = np.array([microseconds_at(item["time"]) for item in given], dtype="int64")
    values = np.array([item["value"] for item in given], dtype=float)
    kept, aside = np.ones(len(given), dtype=bool), []
    is_retired = isinstance(owner, Meter) and owner.retired and bool(given)
    for reason, which in ({RETIRED: kept.copy()} if is_retired else set_aside(db, owner, values)).items():
        kept &= ~which
        first = np.flatnonzero(which)[:EXAMPLES]
        examples = [PushedValue(time=instant_at(times[place]), value=values[place]) for place in first]
        aside.append(SetAside(id=owner.id, reason=reason, count=int(which.sum()), examples=examples))
    return Points.measured(times[kept], values[kept]), aside


def _receipt(items: Sequence[PushedValue], changes: Iterable[Change], aside: list[SetAside]) -> Receipt:
    return Receipt(
        received=len(items),
        changed=sum(change.count for change in changes),
        skipped=sum(item["value"] is None for item in items),
        set_aside=aside,
    )

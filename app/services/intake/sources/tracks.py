"""A track is what one series of a source is stored in: a meter, a signal, or one zone of a signal."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.connectors.sources.source import Batch
from app.core.grid import microseconds
from app.services.catalog.meters import meters_by_id
from app.services.context.service import Service
from app.services.intake.imports import pieces
from app.services.intake.imports.planning import Owner
from app.services.intake.sources.arrivals import Arrivals, Refusals, ids_in, sort_out
from app.services.series.readings import TICK
from app.services.series.signals import signals_by_id
from app.services.series.zones import read_zone_values, remove_zone_values, store_zones
from app.store.definitions.meters import Meter
from app.store.definitions.signals import Signal
from app.store.series import in_order


@dataclass(frozen=True)
class Track:
    owner: Owner
    zone: str | None = None

    @property
    def name(self) -> str:
        return self.owner.id if self.zone is None else f"{self.owner.id} {self.zone}"

    def stored(self, db: Connection, first: datetime, last: datetime) -> pd.DataFrame:
        """Reads `value` and `estimated` as they came, from stamp `first` to stamp `last`."""
        if isinstance(self.owner, Signal) and self.zone is not None:
            return read_zone_values(db, self.owner, self.zone, first, last + TICK).assign(estimated=False)
        return pieces.stored_between(db, self.owner, first, last)

    def measured_at(self, db: Connection, times: pd.Index) -> np.ndarray:
        """The value at each of these ascending times, or NaN where there is none or only an estimate."""
        found = self.stored(db, times[0], times[-1])
        return found["value"][~found["estimated"]].reindex(times).to_numpy()

    def as_stored(self, values: pd.Series) -> pd.Series:
        """Applies a meter's factor to a source's values."""
        return values * self.owner.factors_at(microseconds(values.index)) if isinstance(self.owner, Meter) else values

    def holds(self, db: Connection, values: pd.Series) -> np.ndarray:
        """Which of a source's ascending values are stored, at their times."""
        return np.isclose(self.measured_at(db, values.index), self.as_stored(values))

    def write(self, db: Connection, samples: pd.DataFrame, now: datetime) -> None:
        if isinstance(self.owner, Signal) and self.zone is not None:
            store_zones(db, [(self.owner, self.zone, samples["value"])], now)
        else:
            pieces.write_samples(db, self.owner, samples, now, None)

    def remove(self, db: Connection, times: pd.Index, now: datetime) -> None:
        if times.empty:
            return
        if isinstance(self.owner, Signal) and self.zone is not None:
            remove_zone_values(db, self.owner, self.zone, pd.DatetimeIndex(times), now)
        else:
            pieces.remove_at(db, self.owner, pd.DatetimeIndex(times), now)


def tracks_of(arrivals: Arrivals) -> Iterator[tuple[Track, pd.Series]]:
    yield from ((Track(meter), values) for meter, values in arrivals.readings)
    yield from ((Track(signal), values) for signal, values in arrivals.signals)
    yield from ((Track(signal, zone), values) for signal, zone, values in arrivals.zones)


def locked_tracks(db: Connection, names: list[str]) -> list[Track]:
    """Finds and locks the tracks of these names, as far as they still exist."""
    split = [name.partition(" ") for name in names]
    ids = list({id for id, _, _ in split})
    owners: dict[str, Owner] = {**meters_by_id(db, ids), **signals_by_id(db, ids)}
    pieces.lock(db, list(owners.values()))
    return [Track(owners[id], zone if is_zone else None) for id, is_zone, zone in split if id in owners]


def visit_history(
    service: Service, batches: Iterable[Batch], now: datetime, visit: Callable[[Connection, Track, pd.Series], None]
) -> None:
    """Hands each batch's ascending values to `visit` with their track locked."""
    for batch in batches:
        if not (ids := ids_in(batch)):
            continue
        with service.engine.begin() as db:
            meters, signals = meters_by_id(db, ids), signals_by_id(db, ids)
            pieces.lock(db, [*meters.values(), *signals.values()])
            for track, values in tracks_of(sort_out(batch, meters, signals, now, Refusals(), db)):
                visit(db, track, in_order(values))

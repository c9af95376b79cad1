"""Features as the rows that a regressor takes."""

from dataclasses import dataclass

import numpy as np

from app.analysis.forecasting.days import Days
from app.analysis.forecasting.features import Features, describe
from app.analysis.forecasting.settings import ForecastSettings

MOST_EXAMPLES = 12_000


@dataclass(frozen=True)
class Rows:
    base: np.ndarray
    scale: np.ndarray
    names: list[str]
    values: np.ndarray
    """A column a name: first the departures, in units of `scale`, then the context."""
    departures: int

    def columns(self, names: list[str]) -> np.ndarray:
        """A signal may have gone since the fit; its columns are then zero."""
        padded = np.column_stack([self.values, np.zeros(len(self.values), dtype=self.values.dtype)])
        return padded[:, [self.names.index(name) if name in self.names else -1 for name in names]]


@dataclass(frozen=True)
class Examples:
    rows: Rows
    actual: np.ndarray
    age: np.ndarray
    """In days."""
    settled: np.ndarray

    @property
    def target(self) -> np.ndarray:
        return (self.actual - self.rows.base) / self.rows.scale


def pick(features: Features, day: np.ndarray, slot: np.ndarray) -> Rows:
    def cells(table: np.ndarray) -> np.ndarray:
        return np.broadcast_to(table, features.base.shape)[day, slot]

    scale = cells(features.scale)
    columns = [cells(table) / scale for table in features.departures.values()]
    columns += [cells(table) for table in features.context.values()]
    names = [*features.departures, *features.context]
    return Rows(cells(features.base), scale, names, np.array(columns, dtype="float32").T, len(features.departures))


def examples(days: Days, settings: ForecastSettings, most: int = MOST_EXAMPLES) -> Examples:
    """Past readings, each with what was known of it at the lead of record. Past `most`, older ones are thinned."""
    readings, lead = days.readings, settings.record_lead
    targets = np.arange(days.today)
    features = describe(days, targets, targets - lead, settings.input.days, lead)
    # The first days have too few before them to say what is usual.
    seen = np.flatnonzero(np.bincount(readings.day))
    chosen = np.flatnonzero(readings.day >= seen[min(len(seen) // 2, 7 + lead)])
    age = seen[-1] - readings.day
    if len(chosen) > most:
        keys = np.random.default_rng(0).exponential(size=len(chosen)) * (60 + age[chosen])
        chosen = np.sort(chosen[np.argpartition(keys, most)[:most]])
    rows = pick(features, readings.day[chosen], readings.slot[chosen])
    return Examples(rows, readings.value[chosen], age[chosen], readings.settled[chosen])


def coming(days: Days, settings: ForecastSettings) -> Rows:
    """Every slot of the days that the run forecasts."""
    targets = days.today + np.arange(settings.days_ahead)
    origins = np.full(len(targets), days.today)
    features = describe(days, targets, origins, settings.input.days, settings.record_lead)
    return pick(features, *np.divmod(np.arange(len(targets) * days.slots), days.slots))

"""Features as the rows that a regressor takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.analysis.forecasting import weather
from app.analysis.forecasting.days import Days
from app.analysis.forecasting.features import Features
from app.analysis.forecasting.settings import ForecastSettings
from app.analysis.forecasting.usual import Record

MOST_EXAMPLES = 10_000


@dataclass(frozen=True)
class Rows:
    base: np.ndarray
    scale: np.ndarray
    latest: np.ndarray
    """The last known value at the same time of day."""
    columns: dict[str, np.ndarray]
    """The departures, in units of `scale`, and the context."""
    priors: dict[str, float]

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """A signal may have gone since the fit; its columns are then zero."""
        return np.column_stack([self.columns.get(name, np.zeros_like(self.base)) for name in names])


@dataclass(frozen=True)
class Examples:
    rows: Rows
    actual: np.ndarray
    slot: np.ndarray
    age: np.ndarray
    """In days."""
    settled: np.ndarray

    @property
    def target(self) -> np.ndarray:
        return (self.actual - self.rows.base) / self.rows.scale


class Describer:
    """Made at a fit, because it learns the weather's effect then. It goes on to describe later days."""

    def __init__(self, days: Days, settings: ForecastSettings) -> None:
        self.settings, self.sensitivities = settings, weather.sensitivities(days)

    def record(self, days: Days) -> Record:
        effect = weather.effect(days, self.sensitivities)
        return Record(days, effect, self.settings.input.days, self.settings.record_lead)

    def coming(self, days: Days) -> Rows:
        """Every slot of the days that the run forecasts."""
        targets = days.today + np.arange(self.settings.days_ahead)
        features = Features(self.record(days), targets, np.full(len(targets), days.today))
        return _pick(features, *np.divmod(np.arange(len(targets) * days.slots), days.slots))


def examples(record: Record, lead: int, most: int = MOST_EXAMPLES, last_days: int | None = None) -> Examples:
    """Past readings, each with what was known of it `lead` days before. Past `most`, older ones are thinned."""
    days, readings = record.days, record.days.readings
    seen = np.flatnonzero(record.profiles.past.has_readings)
    # The first days have too few before them to say what is usual.
    targets = seen[min(len(seen) // 2, 7 + lead) :][-(last_days or len(seen)) :]
    chosen = np.arange(np.searchsorted(readings.day, targets[0]), len(readings.day))
    if len(chosen) > most:
        keys = np.random.default_rng(0).exponential(size=len(chosen)) * (60 + seen[-1] - readings.day[chosen])
        chosen = np.sort(chosen[np.argpartition(keys, most)[:most]])
    day, slot = readings.day[chosen], readings.slot[chosen]
    rows = _pick(Features(record, targets, targets - lead), np.searchsorted(targets, day), slot)
    return Examples(rows, readings.value[chosen], slot, seen[-1] - day, days.settled[day, slot])


def _pick(features: Features, target: np.ndarray, slot: np.ndarray) -> Rows:
    def cells(table: np.ndarray) -> np.ndarray:
        return np.broadcast_to(table, features.base.shape)[target, slot].astype(float)

    scale = cells(features.scale)
    columns = {name: cells(table) / scale for name, table in features.departures.items()}
    columns |= {name: cells(table) for name, table in features.context.items()}
    return Rows(cells(features.base), scale, cells(features.latest), columns, features.priors)

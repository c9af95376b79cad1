"""The service's days, played through on a history that is already complete."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from app.analysis.forecasting.forecast import DayForecast, Run
from app.analysis.forecasting.forecaster import REPLAY, Forecaster, waiting_for
from app.analysis.forecasting.settings import ForecastSettings
from app.analysis.grid import DAY
from app.analysis.history import History


@dataclass(frozen=True)
class Replay:
    first: date
    stop: date
    runs: list[Run]
    """Ascending, the warm-up included, each with every lead."""

    @property
    def of_record(self) -> list[DayForecast]:
        """For the days from `first` up to `stop` on which the meter had enough history."""
        issued = (forecast for run in self.runs for forecast in run.forecasts)
        return [forecast for forecast in issued if forecast.of_record and self.first <= forecast.day < self.stop]


def replay(
    history: History,
    settings: ForecastSettings,
    first: date,
    stop: date,
    refit_every: timedelta = DAY,
    on_day: Callable[[], object] = lambda: None,
) -> Replay:
    """Starts `REPLAY` early, with weekly refits, as the service does for a new meter. `on_day` follows each day."""
    live = first - settings.gap
    forecaster = Forecaster(settings)
    runs = []
    for day in run_days(settings, first, stop):
        forecaster.refit_every = refit_every if day >= live else max(refit_every, 7 * DAY)
        if not waiting_for(history, day, settings):
            runs.append(forecaster.run(history, day))
        on_day()
    return Replay(first, stop, runs)


def run_days(settings: ForecastSettings, first: date, stop: date) -> list[date]:
    start = first - settings.gap - REPLAY
    return [start + offset * DAY for offset in range((stop - start).days)]

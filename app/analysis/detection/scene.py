"""The days to be judged, beside what is ordinary for the meter. Nothing here depends on the sensitivity."""

from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.analysis.detection.baseline import Baseline, Expectation
from app.analysis.detection.series import quantiles
from app.analysis.detection.tuning import TUNING
from app.analysis.detection.window import Window
from app.analysis.detection.year import Behaviour, Year
from app.analysis.history import Span
from app.analysis.measures import Measures

RECENT = timedelta(days=12)
"""How far before a day its evidence reaches."""
LOOKBACK = timedelta(days=45)
"""How much before a day is read of the readings, signals and forecasts of record."""

HABIT_DAYS = 28
_LATELY = range(2, HABIT_DAYS + 2)
"""The ages of the days that a day is compared with. Yesterday is left out, as it is from the forecast."""
_LAST_DAYS = range(2, 7)
_WEEKS_AGO = range(*TUNING.creep_ages_days)


class Scene:
    """Every array has an entry for each interval of `window`: the judged days and the `RECENT` before them.

    "Like days" are the working days, or the days off, of the last four weeks, at the same hour.
    """

    def __init__(
        self, whole: Window, trusted: np.ndarray, year: Year, first_day: date, measures: Measures | None
    ) -> None:
        self.whole, self.trusted, self.year = whole, trusted, year
        self.window = window = whole[whole.at_day(first_day - RECENT) :]
        self.behaviour: Behaviour = _BEHAVIOURS.get(measures, year.behaviour)
        self.is_off = year.is_off(window)
        self._row, self._slot = window.day - window.day[0], window.slot(whole.hourly_slots)
        self._off = whole.by_day(year.is_off(whole).astype(float)) > 0.5
        self._actual = np.where(trusted, whole.actual, np.nan)
        self._baselines: dict[tuple, Baseline] = {}
        self._expectations: dict[int, tuple[Baseline, Expectation]] = {}

        self.low, self.usual, high = self._on_like_days(self._actual, _LATELY, *TUNING.like_quantiles)
        self.any_day_low = self._on_any_day(self._actual, 1 - TUNING.extreme_quantile)
        """The least that was used at that hour on any day of the last four weeks, but for one."""
        self.least_day = self._on_any_day(self._day_means(self._actual), 1 - TUNING.extreme_quantile)
        """The same for the mean of a whole day."""
        beyond = (self._actual - whole.upper).clip(0)
        in_bursts = np.where(self._day_means(np.sign(beyond)) < 0.5, self._day_means(beyond), 0)
        self.erratic = self._on_any_day(in_bursts, TUNING.often_quantile) * whole.grid.slots_per_day
        """What bursts above the band have added up to on several days of the last four weeks."""

        by_weather, by_date = year.for_the_weather(whole), year.for_the_date(window)
        self.high = high + self._weather_since(by_weather[1], _LATELY)
        """The high end of like days, raised by what today's weather adds."""
        if self.behaviour == "load" and window.step_hours <= 1:
            # What was shut down for the holidays stays on through the first weekend of term.
            nights = self._working_nights()
            self.high = np.where(self.is_off & (nights > self.high), nights, self.high)
        [old] = self._on_like_days(self._actual, _WEEKS_AGO, 0.5)
        self.weeks_ago = old + self._weather_since(by_weather[1], _WEEKS_AGO)
        """The middle of like days some weeks ago, before a slow rise would have begun, raised likewise."""
        self.season_low = np.fmin(by_weather[0, -len(window) :], by_date[0])
        self.season_high = np.fmax(by_weather[-1, -len(window) :], by_date[-1])
        """The most that the weather or last year calls for."""

    @cached_property
    def season_to_usual(self) -> np.ndarray:
        """For the whole of each interval's day: `season_high` as a multiple of what like days have used."""
        season, usual = (np.bincount(self._row, np.nan_to_num(each)) for each in (self.season_high, self.usual))
        return (season / np.maximum(usual, 1e-12))[self._row]

    @cached_property
    def open_share(self) -> np.ndarray:
        """Of the last four weeks' days on which the meter works by their weekday, the share that was not closed."""
        weekdays = self.whole.by_day(np.array(self.year.days_off, float)[self.whole.weekday], 1) == 0
        worked, due = (self._earlier(days, _LATELY).sum(axis=0) for days in (~self._off[:, :1], weekdays))
        return (worked / np.maximum(due, 1))[self._row, 0]

    @cached_property
    def peak(self) -> np.ndarray:
        """The highest reading of the last four weeks, but for one day."""
        midnights = np.flatnonzero(np.diff(self.whole.day, prepend=0))
        highest = np.fmax.reduceat(self._actual, midnights)[:, None]
        return quantiles(self._earlier(highest, range(1, HABIT_DAYS + 1)), TUNING.extreme_quantile)[0, self._row, 0]

    @cached_property
    def yield_due(self) -> np.ndarray:
        """What a generator has lately made of so much sunshine at that hour. Dim light says nothing."""
        sunshine = self.whole.sunshine
        bright = np.where(sunshine > TUNING.nothing_share * np.fmax.accumulate(sunshine), sunshine, np.nan)
        return self._on_any_day(self._actual / bright, 0.5) * self.window.sunshine

    def baseline_before(self, start: datetime, forecast_holds: timedelta, left_out: tuple[Span, ...]) -> Baseline:
        """What to expect from `start` on: the forecast for so long, and then the week before, but for `left_out`."""
        if (key := (start, forecast_holds, left_out)) not in self._baselines:
            day = self.whole.grid.day_of(start)
            before = slice(self.whole.at_day(day - timedelta(days=HABIT_DAYS)), self.whole.at(start))
            past, trusted = self.whole[before], self.trusted[before]
            for span in left_out:
                trusted = trusted & ~past.during(*span)
            self._baselines[key] = Baseline.of(past, trusted, day + forecast_holds, self.behaviour)
        return self._baselines[key]

    def expectation(self, held: Baseline) -> Expectation:
        """Over `window`."""
        if id(held) not in self._expectations:
            self._expectations[id(held)] = held, held.over(self.window)
        return self._expectations[id(held)][1]

    def _working_nights(self) -> np.ndarray:
        """What the last working days used in their quiet hours."""
        working = np.where(self._off, np.nan, self.whole.by_day(self._actual))
        [profiles] = quantiles(self._earlier(working, _LAST_DAYS), 0.5)
        return quantiles(profiles.T, TUNING.like_quantiles[0])[0, self._row]

    def _day_means(self, values: np.ndarray) -> np.ndarray:
        """For each interval of `whole`, the mean of its day."""
        return self.whole.by_day(values, 1)[self.whole.day - self.whole.day[0], 0]

    def _earlier(self, table: np.ndarray, ages: range) -> np.ndarray:
        """From a table by day of `whole`: for each of these ages and each day of `window`, the row that old."""
        padded = np.vstack([np.full((ages[-1], table.shape[1]), np.nan), table[: -ages[0]]])
        return np.moveaxis(sliding_window_view(padded, len(ages), axis=0), -1, 0)[:, -self._row[-1] - 1 :]

    def _on_like_days(self, values: np.ndarray, ages: range, *levels: float) -> np.ndarray:
        earlier = self._earlier(self.whole.by_day(values), ages)
        alike = self._earlier(self._off, ages) == self._off[-earlier.shape[1] :]
        return quantiles(np.where(alike, earlier, np.nan), *levels)[:, self._row, self._slot]

    def _on_any_day(self, values: np.ndarray, level: float) -> np.ndarray:
        return quantiles(self._earlier(self.whole.by_day(values), _LATELY), level)[0, self._row, self._slot]

    def _weather_since(self, by_weather: np.ndarray, ages: range) -> np.ndarray | float:
        """How much more the year says that today's weather asks for than that of those days."""
        if np.isnan(by_weather).all():
            return 0.0
        [then] = self._on_like_days(by_weather, ages, 0.5)
        return np.fmax(by_weather[-len(self.window) :] - then, 0)


_BEHAVIOURS: dict[Measures | None, Behaviour] = {"gas": "heating", "heat": "heating", "generation": "generation"}

"""The course of an incident once it is open: where it shows, when it ends, and what else it accounts for."""

from datetime import timedelta

import numpy as np

from app.analysis.detection.habits import Habits
from app.analysis.detection.incident import Incident
from app.analysis.detection.kinds import SPIKE_HOURS, is_night
from app.analysis.detection.series import column_quantiles, delayed, quantile, trailing_max, trailing_mean, trailing_sum
from app.analysis.detection.window import Window

REMEMBERED = timedelta(days=10)
"""After it ended. So long can the forecast go on expecting the fault, and the fault return as the same incident."""

_SHOWN_ITSELF = timedelta(days=5)
"""By then a fault has shown on enough days to say what is usual for it."""
_NORMAL_HOURS = 26
"""A day and a little, so that a fault that shows each night is still open when the next night comes."""
_NORMAL_HOURS_IF_BRIEF = 3


class Course:
    """One incident against the readings of a window."""

    def __init__(self, incident: Incident, window: Window, habits: Habits) -> None:
        self.incident, self.window, self.habits = incident, window, habits
        self.held = incident.held.over(window) if incident.held else None

    def departure(self) -> np.ndarray:
        """From the held expectation, in the incident's direction, since its start."""
        assert self.held
        departure = self.incident.direction * (self.window.actual - self.held.expected)
        return np.where(self.window.during(self.incident.start, None), departure, np.nan)

    def followed(self, first: int, stop: int, hidden: np.ndarray) -> Incident:
        """The incident after the readings at [first, stop). Those that are `hidden` say nothing about it."""
        incident, window = self.incident, self.window
        if not incident.is_open:
            return incident
        shows = self._shows(hidden)
        last, opened = window.at(incident.end) - 1, window.at(incident.start)
        silent = np.isnan(window.actual) | hidden
        normal = int((~silent[last + 1 : first]).sum())
        ended_at = None
        for at in (first + np.flatnonzero(~silent[first:stop])).tolist():
            last, normal = (at, 0) if shows[at] else (last, normal + 1)
            if normal >= self._normal_needed(last + 1 - opened):
                ended_at = window.end_of(at)
                break
        return incident.changed(end=window.end_of(last) if last >= first else incident.end, ended_at=ended_at)

    def resized(self) -> Incident:
        """An incident opens on its first evidence, which is seldom its full size. Its first days tell that."""
        incident = self.incident
        if not self.held or not incident.is_open or incident.end - incident.opened_at > timedelta(days=2):
            return incident
        departure = self.departure()[: self.window.at(incident.end)]
        size = quantile(departure[departure >= 0.5 * incident.size], 0.5, otherwise=incident.size)
        return incident.changed(size=size)

    def unexplained(self, direction: int) -> np.ndarray:
        """At each interval, the most that can count towards another incident in this direction."""
        incident, window = self.incident, self.window
        if not self.held:
            stuck = window.during(incident.start, incident.end)
            # The forecast may have learned the repeated value before the meter was known to be stuck.
            return np.where(stuck, 0.0, np.inf)
        since = window.during(incident.start, None)
        if direction != incident.direction:
            # A forecast that has followed the fault takes its repair for a departure the other way.
            other_way = direction * (window.actual - self.held.expected)
            return np.where(since, other_way.clip(0) + 2 * (other_way - 2 * self.held.sigma).clip(0), np.inf)
        beyond = self._beyond_its_worst()
        if incident.kind != "creeping_up":
            # The forecast follows a fault only in part, so it alone would raise the same one again.
            usual, known = self._beyond_its_usual(), (incident.returned_at or incident.opened_at) + _SHOWN_ITSELF
            beyond = np.where(window.during(known, None) & ~np.isnan(usual), usual, beyond)
        return np.where(window.during(incident.start, incident.ended_at), beyond.clip(0), np.inf)

    def returns_at(self, first: int, at: int) -> bool:
        """Whether a departure at [first, at] is this incident again: of like size, and soon or at the same hours."""
        if self.incident.is_open or not self.held:
            return False
        size = quantile(self.departure()[first : at + 1], 0.5, otherwise=0.0) / self.incident.size
        beginning = self._due()[first : at + 1][: self.window.steps(24)]
        return bool(0.4 <= size <= 2.5 and beginning.mean() >= 0.5)

    def back(self) -> np.ndarray:
        """Where an ended incident plainly shows again. A forecast that has come to expect it would raise nothing."""
        incident, window = self.incident, self.window
        if not incident.ended_at or not self.held:
            return np.zeros(len(window), dtype=bool)
        departure, steps = self.departure(), window.steps(3)
        alike = (departure >= np.maximum(0.7 * incident.size, 3 * self.held.sigma)) & (departure <= 2 * incident.size)
        alike &= self._due() & window.during(incident.ended_at, None)
        return trailing_sum(alike, steps) == steps

    def _due(self) -> np.ndarray:
        """Soon after its end, or at its next chance: after the weekend if it shows on working days, and vice versa."""
        window, end = self.window, self.window.at(self.incident.end)
        hour, quiet = window.hour.astype(int), self.habits.quiet
        if self.incident.kind == "left_on":
            # A fault that began on Friday evening has yet to show in the small hours of a working day.
            hour = np.where(is_night(hour), 0, hour)
        occasions = quiet[window.day_type] * 24 + hour
        showed = np.unique(occasions[:end][self.departure()[:end] >= 0.5 * self.incident.size])
        after = np.arange(len(window)) - end
        chances = np.isin(occasions, showed) & (after >= 0)
        a_day = np.isin(hour[: window.steps(24)], showed % 24).sum()
        # A timer knows no holidays.
        by_weekday = np.isin(quiet[(window.day - 1) % 7] * 24 + hour, showed)
        return (after < window.steps(12)) | ((chances | by_weekday) & (np.cumsum(chances) <= 2 * a_day))

    def _shows(self, hidden: np.ndarray) -> np.ndarray:
        incident, window = self.incident, self.window
        if not self.held:
            return window.actual == incident.size
        departure, half = np.where(hidden, np.nan, self.departure()), 0.5 * incident.size
        hours = window.steps(SPIKE_HOURS if incident.kind != "spike" else 0.25)
        clear = trailing_mean(departure, hours) >= np.maximum(half, 2 * trailing_mean(self.held.sigma, hours))
        lasting = trailing_mean(np.minimum(departure, 2 * half), window.steps(24)) >= half
        return (departure >= half) & (clear | lasting)

    def _normal_needed(self, length: int) -> int:
        if not self.held:
            return self.window.steps(1)
        brief = length <= self.window.steps(SPIKE_HOURS + 1) and not self.incident.returns
        return self.window.steps(_NORMAL_HOURS_IF_BRIEF if brief else _NORMAL_HOURS)

    def _beyond_its_usual(self) -> np.ndarray:
        """The departure less that at the same time on like days of the last week; NaN where there was no such day."""
        window, departure = self.window, self.departure()
        smooth, quiet = trailing_mean(departure, window.steps(1)), self.habits.quiet[window.day_type]
        lags = [days * window.steps(24) for days in range(1, 8)]
        like_days = [np.where(delayed(quiet, lag) == quiet, delayed(smooth, lag), np.nan) for lag in lags]
        return departure - column_quantiles(np.array(like_days), 0.8).clip(0)

    def _beyond_its_worst(self) -> np.ndarray:
        """The departure less the largest at about that time on any day of the last week."""
        incident, window = self.incident, self.window
        day, hour = window.steps(24), window.steps(1)
        departure = self.departure()
        smooth = trailing_mean(departure, hour)
        around = trailing_max(smooth, 2 * hour + 1 if day > 2 * hour else 1)
        earlier_days = [delayed(around, max(1, days * day - hour * (day > 2 * hour)), -np.inf) for days in range(1, 8)]
        level = delayed(trailing_mean(departure, day), day)
        pattern = np.fmax(np.max(earlier_days, axis=0), level).clip(0)
        beyond = departure - pattern
        # On its first day a fault has no pattern yet. Only a load beyond the meter's busy one is something else.
        highest = np.maximum(delayed(trailing_max(window.actual, day), window.steps(3)), self.habits.busy)
        new_load = window.actual - highest if incident.direction > 0 else np.zeros(len(window))
        new_load = np.minimum(new_load, departure - delayed(trailing_max(departure, day), window.steps(3)))
        age = np.arange(len(window)) - window.at(incident.returned_at or incident.opened_at)
        if incident.kind in ("left_on", "running_closed"):
            # What runs through the nights will run through the weekend too.
            beyond = np.where(self.habits.quiet[window.day_type], np.minimum(beyond, new_load), beyond)
        return np.where(age < window.steps(3), 0.0, np.where(age < day, new_load, beyond))

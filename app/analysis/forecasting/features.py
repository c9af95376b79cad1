"""What a model is told about a day, from the readings before its origin and the signals known ahead."""

import numpy as np

from app.analysis.forecasting import weather
from app.analysis.forecasting.past import Past, stack
from app.analysis.forecasting.tables import day_mean, faded, filled, median, smooth
from app.analysis.forecasting.usual import STEP_DAYS, Profiles, Record

LONG_MEMORY = {
    "similar days/median of 10",
    "similar days/median of 20",
    "similar days/month",
    "similar days/season",
    "similar days/trend of working days",
    "same weekday/median of 5",
    "last year/same weeks",
}


class Features:
    """Tables of a row a target day and a column a slot, or that broadcast to that. A name is `group/detail`.

    `base` is the recent profile of similar days. Models learn the departure from it, so they follow any level.
    `scale` is how far readings have lately been from their base.
    `departures` are other opinions on how the day will differ from its base, in the meter's unit. Each has a
    prior: the weight that it earned on the buildings in docs/forecasting.md, from which a meter's own fit starts.
    `context` is everything else.
    """

    def __init__(self, record: Record, targets: np.ndarray, origins: np.ndarray) -> None:
        self._record, self._days, self._targets = record, record.days, targets
        self._past = past = Past(record.days, targets, origins)
        self._profiles = profiles = Profiles(past, record.load, record.window)
        self._usual, self.scale = profiles.usual, record.scale(past)
        self._work, self._rest = (record.of_kind(past, off, profiles.half_life) for off in (False, True))
        self._off = record.days.calendar.off[targets, None]
        self._opening = filled(self._work - self._rest)
        self._busy = (self._opening / (np.abs(self._opening).max(axis=1, keepdims=True) + 1e-12)).clip(0) * ~self._off
        self._recent_rows = past.latest(8)
        self._recent = self._against(self._work, self._rest)

        self.departures: dict[str, np.ndarray] = {}
        self.priors: dict[str, float] = {}
        self.context: dict[str, np.ndarray] = {}
        self._similar_days()
        self._latest_readings()
        self._last_year()
        self._temperature()
        self.base = self._usual + self._follow_step() + record.weather[targets]
        self._clock_and_calendar()
        self._schedule()
        self._occupancy()

    def _add(self, name: str, prior: float, departure: np.ndarray) -> None:
        self.departures[name], self.priors[name] = filled(departure), prior

    def _bounded(self, departure: np.ndarray, scales: float = 1) -> np.ndarray:
        """Small departures tend to last, while large ones are mostly one-offs."""
        return departure.clip(-scales * self.scale, scales * self.scale)

    def _similar_days(self) -> None:
        past, load, usual, window = self._past, self._record.load, self._usual, self._record.window
        kind = stack(load, past.latest(20, past.same_kind & past.ordinary))
        weekday = stack(load, past.latest(5, past.same_weekday & past.ordinary))
        season = past.mean(load, past.fading(3 * window, past.same_kind))
        self._add("similar days/median of 3", 0.1, median(kind[:, :3]) - usual)
        self._add("similar days/median of 10", 0.27, self._bounded(median(kind[:, :10]) - usual))
        self._add("similar days/median of 20", 0.1, median(kind) - usual)
        self._add("similar days/month", 0.08, self._profiles.slow - usual)
        self._add("similar days/season", 0.02, season - usual)
        self._add("similar days/smoothed", 0.03, smooth(usual, 0.7) - usual)
        self._add("similar days/skew", -0.02, self.scale)
        self._add("same weekday/last", 0.02, weekday[:, 0] - usual)
        self._add("same weekday/median of 5", 0.06, median(weekday) - usual)
        self._add("same weekday/season", 0.33, past.mean(load, past.fading(3 * window, past.same_weekday)) - season)
        working_trend = self._work - self._record.of_kind(past, False, window)
        self._add("similar days/trend of working days", 0.1, working_trend * self._off)

        miss = self._record.miss
        self.context["similar days/level"] = usual / (np.abs(day_mean(usual)) + 0.01 * self._days.size)
        self.context["similar days/busy"] = self._busy
        self.context["similar days/scatter"] = self.scale / self._days.size
        self.context["same weekday/scatter"] = filled(
            past.mean(miss, past.fading(window, past.same_weekday)) / self.scale, 1
        )

    def _latest_readings(self) -> None:
        past, hours = self._past, self._days.hours
        last, lately = faded(self._recent, 0.2), faded(self._recent, 2)
        evening, midnight = (day_mean(last[:, hours >= min(since, hours[-1])]) for since in (20, 23))
        same_kind = self._days.calendar.off[self._recent_rows, None] == self._off[:, None]
        self._add("latest readings/same time", 0.15, self._bounded(smooth(last, 1)))
        self._add("latest readings/day, when busy", 0.21, day_mean(last) * self._busy)
        self._add("latest readings/evening", 0.17, self._bounded(evening))
        self._add("latest readings/evening, when busy", -0.11, evening * self._busy)
        self._add("latest readings/last hour", 0.16, midnight * (1 - hours / 24))
        self._add("latest readings/few days", 0.18, lately)
        self._add("latest readings/few days, smoothed", 0.25, self._bounded(smooth(lately, 2)))
        self._add("latest readings/like day", 0, day_mean(faded(np.where(same_kind, self._recent, np.nan), 0.3)))

        miss = self._record.miss
        self.context["latest readings/unrest"] = day_mean(np.abs(last)) / day_mean(self.scale)
        self.context["latest readings/scatter"] = filled(past.mean(miss, past.fading(2)) / self.scale, 1)
        self.latest = faded(stack(self._days.load, self._recent_rows), 0.1)

    def _follow_step(self) -> np.ndarray:
        """Where the latest days agree on a large departure it is adopted, and older opinions are silenced."""
        record, rows = self._record, self._recent_rows
        sure = record.step(self._recent, rows)
        # The step is measured from slow profiles, since working days catch up with it sooner than days off.
        work, rest = (record.of_kind(self._past, off, 2 * record.window) for off in (False, True))
        since = self._against(work, rest)[:, :STEP_DAYS]
        new_level = np.where(self._off, rest, work) + self._profiles.own_weekday + smooth(median(since), 0.4)
        # The recent profile catches up within weeks, but longer memories would pull back to the old level for months.
        outdated = np.maximum(sure, record.step(since / 2, rows))
        for name in self.departures:
            self.departures[name] = self.departures[name] * (1 - (outdated if name in LONG_MEMORY else sure))
        self.context["latest readings/step"] = sure
        self.context["latest readings/unrest"] = self.context["latest readings/unrest"] * (1 - sure) + sure
        return sure * filled(new_level - self._usual)

    def _against(self, work: np.ndarray, rest: np.ndarray) -> np.ndarray:
        """The latest days, each less the profile of its kind."""
        were_off = self._days.calendar.off[self._recent_rows, None]
        return stack(self._record.levelled, self._recent_rows) - np.where(were_off, rest[:, None], work[:, None])

    def _clock_and_calendar(self) -> None:
        past, days, targets, calendar = self._past, self._days, self._targets, self._days.calendar
        self.context["time of day/hour"] = days.hours[None, :]
        self.context["day of week/number"] = calendar.weekday[targets, None]
        self.context["closed days/share"] = calendar.closed[targets, None]
        for name, offset in (("off", 0), ("off the day before", -1), ("off the day after", 1)):
            self.context[f"closed days/{name}"] = calendar.off[targets + offset, None]

        # Timers that nobody resets run an hour out after a clock change.
        moved = filled(days.summer_time[targets, None] - past.mean(days.summer_time[:, None], past.fading(5)))
        later, earlier = (np.roll(self._usual, sign * (days.slots // 24), axis=1) for sign in (1, -1))
        self._add("time of day/clock change", 0.2, (np.where(moved > 0, later, earlier) - self._usual) * np.abs(moved))

        # How open the building was on such days before, above all on this one a year ago.
        openness = self._record.openness
        closeness = 0.3 + 10 * np.exp(-np.abs(calendar.last_year[targets, None] - np.arange(days.today)))
        for name, prior, guess in (("holiday", 0.3, 0.2), ("listed", 0.1, 0.0), ("bridge", 0.9, 0.4)):
            special = calendar.special[name]
            if special.any():
                weights = closeness * (past.known & special[: days.today] & ~np.isnan(openness[:, 0]))
                estimate = (weights @ filled(openness) + 0.3 * guess) / (weights.sum(axis=1, keepdims=True) + 0.3)
                change = np.where(self._off, estimate, estimate - 1) * special[targets, None]
                self._add(f"closed days/{name}", prior, self._opening * change)

    def _last_year(self) -> None:
        past, record, calendar = self._past, self._record, self._days.calendar
        apart = np.abs(calendar.last_year[self._targets, None] - np.arange(self._days.today))
        alike = past.known & past.same_kind & past.ordinary
        then = smooth(past.mean(record.error, alike * (apart < 3) * np.exp(-apart)), 1)
        near_holiday = calendar.near_holiday[self._targets, None]
        ordinary = calendar.ordinary[self._targets, None]
        self._add("last year/around a holiday", 0.18, then * (near_holiday & ordinary))
        self._add("last year/same day", 0.1, self._bounded(then, 2) * ~near_holiday)
        season = past.mean(record.load, alike * (apart < 12) * np.exp(-0.5 * (apart / 5) ** 2))
        self._add("last year/same weeks", 0.04, season + self._profiles.own_weekday - self._usual)

    def _temperature(self) -> None:
        """What the fitted weather effect misses, such as a heating system that is on only in some months."""
        if "temperature" not in self._days.signals:
            return
        past, record, targets, today = self._past, self._record, self._targets, self._days.today
        air, recent = weather.temperature(self._days), past.fading(self._profiles.half_life)
        change = smooth(air[targets] - past.mean(air, recent), 2)
        before, errors = record.against_temperature
        weights = past.fading(record.window / 2)
        slope = smooth(past.mean(errors * before, weights), 2) / (filled(past.mean(before**2, weights)) + 3)
        self._add("temperature/recent slope", 0.3, change * slope)

        mean, alike = air.mean(axis=1), past.fading(record.window / 2, past.same_kind)
        as_warm = alike * (0.001 + np.exp(-0.5 * ((mean[targets, None] - mean[:today]) / 2) ** 2))
        self._add("temperature/days as warm", 0.15, past.mean(record.load, as_warm) - past.mean(record.load, alike))

        # A wide range means a clear sky: less lighting, more sun on the roof.
        swing = np.ptp(air, axis=1, keepdims=True)
        midday = np.exp(-(((self._days.hours - 13) / 4) ** 2))
        self._add("temperature/range", -0.11, (swing[targets] - past.mean(swing, recent)) / 5 * midday * self.scale)
        self._add("temperature/effect", 0, record.weather[targets] - past.mean(record.weather, recent))
        self.context["temperature/value"] = air[targets]
        self.context["temperature/change"] = day_mean(change)

    def _schedule(self) -> None:
        if "schedule" not in self._days.signals:
            return
        usual, change = self._usual, self._record.rescheduled(self._past)
        lowest, highest = usual.min(axis=1, keepdims=True), filled(self._work, usual).max(axis=1, keepdims=True)
        self._add("schedule/change", 0.85, change * np.where(change < 0, usual - lowest, highest - usual))
        self.context["schedule/departure"] = change

    def _occupancy(self) -> None:
        """It is measured, so only its pattern up to the origin is known."""
        if (people := self._days.signals.get("occupancy")) is None:
            return
        past = self._past
        usual, lately = (past.mean(people, past.fading(days, past.same_kind)) for days in (self._profiles.half_life, 1))
        change = filled(lately - usual) / (
            filled(usual).max(axis=1, keepdims=True) + filled(lately).max(axis=1, keepdims=True) + 1e-9
        )
        self._add("occupancy/lately", 0, change * np.abs(self._opening))
        self.context["occupancy/usual"] = filled(usual)

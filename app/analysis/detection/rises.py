"""Evidence that use is too high: a departure that adds up, a new peak, or a slow rise."""

from dataclasses import dataclass

import numpy as np

from app.analysis.detection.criteria import Criteria
from app.analysis.detection.first_year import is_new_heating
from app.analysis.detection.incident import Sighting
from app.analysis.detection.scene import RECENT, Scene
from app.analysis.detection.series import onset, trailing_sum
from app.analysis.detection.tuning import TUNING
from app.analysis.detection.window import HOURS_A_DAY


@dataclass(frozen=True)
class Evidence:
    """For each interval, the stretch up to it that says most strongly that use is too high."""

    score: np.ndarray
    """1 is enough."""
    steps: np.ndarray
    """The stretch's length."""
    departure: np.ndarray


class Rises:
    """The departure is taken from a reference between the forecast and the high end of like days.

    It is averaged over stretches from a quarter of an hour to four days. A short one must depart far and a long one
    only a little. docs/detection.md gives the reason for each term.
    """

    def __init__(self, scene: Scene, criteria: Criteria) -> None:
        self.scene, self.criteria = scene, criteria
        window, bars = scene.window, criteria.bars
        reference = window.expected + bars.precedent * np.fmax(scene.high - window.expected, 0)
        self.departure = window.actual - np.where(criteria.season > reference, criteria.season, reference)
        self.departure[window.planned | (scene.behaviour == "generation")] = np.nan
        if scene.behaviour == "heating":
            # A cold building is first warmed through by day and by night, so only the whole day's use counts.
            excused = criteria.season * (scene.season_to_usual >= bars.start_ratio)
            self.departure[trailing_sum(window.actual - excused, window.day_steps) < 0] = np.nan
        # What people use while they are in varies for innocent reasons.
        by_people = np.nan_to_num(window.expected - scene.any_day_low).clip(0) * ~scene.is_off
        self.spread = np.hypot(window.sigma, bars.busy_spread * by_people)
        # The night is forecast better than the day, so it says more about a load that is there in both.
        self.weight = 1 / (self.spread + (TUNING.least_spread_share * scene.year.level or 1))
        self.unclaimed = self.weigh(np.inf)

    def weigh(self, most: np.ndarray | float) -> Evidence:
        """No interval counts for more than its `most`, which is what no incident accounts for yet."""
        window, bars, weight = self.scene.window, self.criteria.bars, self.weight
        departure = np.minimum(self.departure, most)
        known = ~np.isnan(departure)
        terms = np.where(known, [known, weight, weight * departure, weight * self.spread, departure], 0)
        shortest = TUNING.warm_up_hours if self.scene.behaviour == "heating" else 0
        lengths = np.unique([window.steps(max(hours, shortest)) for hours in TUNING.stretch_hours])
        running = np.pad(terms.cumsum(axis=1), ((0, 0), (lengths[-1], 0)))

        def sums(steps: int) -> np.ndarray:
            return running[:, lengths[-1] :] - running[:, lengths[-1] - steps : -steps]

        scores = []
        for steps in lengths.tolist():
            whole, late = sums(steps), sums(-(-steps // 2))
            halves = (whole - late, late) if steps > 1 else (whole,)
            (count, weights, _, spreads, total), days = whole, steps / window.day_steps
            # A kiln or a car charger runs when it likes.
            needed = np.fmax(self.criteria.needed(days), bars.habit_ratio * self.scene.erratic * max(1, days))
            with np.errstate(divide="ignore", invalid="ignore"):
                # The weaker half decides, so that a long stretch is not carried by one moment.
                mean = np.min([weighted / its_weights for _, its_weights, weighted, *_ in halves], axis=0)
                score = np.minimum(mean / self._bar(steps, spreads / weights), total / needed)
            scores.append(np.where(known & (2 * count > steps) & (score > 0), score, 0))
        scores[0] = np.maximum(scores[0], self._new_peaks(most))
        return Evidence(np.max(scores, axis=0), lengths[np.argmax(scores, axis=0)], departure)

    def _bar(self, steps: int, spread: np.ndarray) -> np.ndarray:
        bars, hours = self.criteria.bars, steps * self.scene.window.step_hours
        # One daily reading has far fewer chances to average out its error than 24 hourly ones.
        chances = min(hours, 2 * steps)
        of_spread = bars.spread_bar * (chances / HOURS_A_DAY) ** -bars.spread_decay
        of_level = bars.level_bar * (hours / HOURS_A_DAY) ** -bars.level_decay
        return np.hypot(of_spread * spread, of_level * self.criteria.size)

    def _new_peaks(self, most: np.ndarray | float) -> np.ndarray:
        """Readings that would set the month's billing peak, and that the season does not call for."""
        scene, actual, ratio = self.scene, self.scene.window.actual, self.criteria.bars.peak_ratio
        margin = np.maximum((ratio - 1) * np.maximum(scene.peak, scene.year.peak), self.criteria.least_peak)
        is_news = (np.minimum(actual - scene.window.expected, most) > margin) & ~np.isnan(self.departure)
        is_news &= ~self.criteria.is_new_season
        called_for = np.fmin(scene.season_high, scene.year.peak)
        return is_news & (actual > scene.peak + margin) & (actual > called_for + margin / 2)

    def sighting(self, stretches: Evidence, at: int) -> Sighting:
        """The departure that was found at this interval, from where it most likely began."""
        window, steps = self.scene.window, stretches.steps[at]
        beyond_reference = stretches.departure[: at + 1]
        beyond_forecast = (window.actual - window.expected)[: at + 1]
        departure = np.where(beyond_reference == self.departure[: at + 1], beyond_forecast, beyond_reference)
        return Sighting("high_use", onset(departure, steps, max(2 * steps, window.day_steps)), at, at)


class Creep:
    """Use that rises so slowly that the forecast follows it. It shows only against the like days of some weeks ago."""

    def __init__(self, rises: Rises) -> None:
        scene, criteria = rises.scene, rises.criteria
        self.window = scene.window
        self.steps = max(5, scene.window.steps(TUNING.creep_hours))
        self.matters = criteria.needed(self.steps / scene.window.day_steps)
        old = np.where(criteria.season > scene.weeks_ago, criteria.season, scene.weeks_ago)
        # A slow rise is what every autumn looks like to a meter that has not seen one.
        self.rise = np.where(np.isnan(rises.departure) | is_new_heating(scene), np.nan, scene.window.actual - old)
        self.weight = np.nan_to_num(rises.weight) * ~np.isnan(self.rise)
        self.weights = trailing_sum(self.weight, self.steps) + np.finfo(float).eps
        spread = criteria.bars.creep_spreads * self._mean(rises.spread)
        self.bar = np.hypot(criteria.bars.creep_bar * scene.year.level, spread)
        self.unclaimed = self.found(False)

    def found(self, claimed: np.ndarray | bool) -> np.ndarray:
        """Where the rise has lasted. Intervals that are `claimed` by an incident do not count."""
        rise = np.where(claimed, np.nan, self.rise)
        steady = self._mean(rise > self.bar / 2) >= TUNING.creep_hours_share
        steady &= trailing_sum(~np.isnan(rise), self.steps) >= TUNING.creep_hours_share * self.steps
        large = self._mean(np.minimum(rise, 2 * self.bar)) >= self.bar
        large &= trailing_sum(rise, self.steps) >= self.matters
        return steady & large & (rise > 0)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return trailing_sum(self.weight * values, self.steps) / self.weights

    def sighting(self, at: int, claimed: np.ndarray) -> Sighting:
        rise = np.where(claimed, np.nan, self.rise)[: at + 1]
        first = onset(rise, self.steps, RECENT.days * self.window.day_steps, TUNING.creep_onset_share)
        return Sighting("creeping_up", first, at, at)

"""The bars as they apply to one meter."""

import sys
from dataclasses import dataclass

import numpy as np

from app.analysis.detection.first_year import may_be_the_season
from app.analysis.detection.scene import Scene
from app.analysis.detection.settings import DetectionSettings
from app.analysis.detection.tuning import TUNING, Bars
from app.analysis.detection.window import HOURS_A_DAY


@dataclass(frozen=True)
class Criteria:
    """Sizes are in the readings' unit."""

    bars: Bars
    size: float
    """The level, or less on a meter that hardly varies."""
    matters: float
    """What a departure's readings must add up to."""
    matters_a_day: float
    """And for each day of a longer one. On a small meter that is less."""
    least_peak: float
    season: np.ndarray
    """In each interval of the scene, the use that the season excuses, or NaN."""
    is_new_season: np.ndarray
    """Where a first term or a first winter excuses whatever is used."""

    @classmethod
    def of(cls, scene: Scene, settings: DetectionSettings) -> "Criteria":
        bars, window = settings.bars, scene.window
        size = min(scene.year.level, bars.swing_cap * scene.year.swing) or scene.year.level
        a_day, least = bars.matters_days * size * HOURS_A_DAY / window.step_hours, sys.float_info.min
        if kw := settings.kw(window.grid.interval):
            kwh = kw * window.step_hours
            a_day, least = min(a_day, bars.matters_kwh / kwh), bars.least_kwh / kwh
        # Only electricity is billed by its peak, and heating sets a new one with each colder week.
        has_peaks = settings.measures in ("electricity", None) and scene.behaviour != "heating"
        # Terms are seasons too. But higher use on last year's days off is more likely waste that has been stopped.
        is_seasonal = (scene.behaviour in ("heating", "cooling")) | np.isnan(scene.usual) | ~scene.is_off
        season = np.where(is_seasonal & (scene.season_to_usual >= bars.season_ratio), scene.season_high, np.nan)
        is_new_season = may_be_the_season(scene)
        return cls(
            bars=bars,
            size=size,
            matters=max(a_day, least, TUNING.fewest_ticks * scene.year.tick),
            matters_a_day=a_day,
            least_peak=np.inf if not has_peaks else bars.least_peak_kw / kw if kw else 0.0,
            season=np.where(is_new_season, np.fmax(window.actual, season), season),
            is_new_season=is_new_season,
        )

    def needed(self, days: float) -> float:
        """What a departure over so many days must add up to."""
        return max(self.matters, self.matters_a_day * days)

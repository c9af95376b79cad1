"""A meter with no last year to go by. Nothing says what a season calls for, so its plain signs are believed."""

import numpy as np
import pandas as pd

from app.analysis.detection.scene import Scene
from app.analysis.detection.series import trailing_mean
from app.analysis.detection.tuning import TUNING
from app.analysis.signals import WARM


def is_new_heating(scene: Scene) -> bool:
    """Whether the meter heats, and was not read at this time last year."""
    return scene.behaviour == "heating" and not any(scene.year.by_date)


def may_be_the_season(scene: Scene) -> np.ndarray:
    """Where use cannot be called too high, because the meter's first term or first winter may account for it."""
    window, year = scene.window, scene.year
    if any(year.by_date):
        return np.zeros(len(window), dtype=bool)
    excused = ~scene.is_off & (scene.open_share < TUNING.first_term_share)
    if is_new_heating(scene):
        excused |= _may_be_winter(scene)
    return excused & ~(window.actual > TUNING.first_year_reach * (year.peak or np.inf))


def _may_be_winter(scene: Scene) -> np.ndarray:
    """In cold that is new to it, or as its working days rise, but never in warm weather."""
    window, year = scene.window, scene.year
    degrees, used = (
        trailing_mean(values, window.day_steps)[-len(window) :]
        for values in (scene.whole.temperature, scene.whole.actual)
    )
    is_new_cold = degrees < (np.inf if year.coldest_known is None else year.coldest_known)
    has_risen = used > TUNING.first_year_rise * trailing_mean(scene.usual, window.day_steps)
    # A day off goes with the last working day, so that a boiler which is left on for the weekend is still found.
    has_risen = pd.Series(np.where(scene.is_off, np.nan, has_risen)).ffill().to_numpy() > 0
    return (is_new_cold | has_risen) & ~(degrees >= WARM)

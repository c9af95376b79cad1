"""Readings that cannot be the building's: a value that stays put, or ordinary use times a wrong factor."""

import numpy as np

from app.analysis.detection.scene import HABIT_DAYS, Scene
from app.analysis.detection.series import quantile
from app.analysis.detection.tuning import TUNING


def run_lengths(actual: np.ndarray) -> np.ndarray:
    """For each reading, how many in a row have had its value. A gap neither counts nor ends a run."""
    known = np.flatnonzero(~np.isnan(actual))
    order = np.arange(len(known))
    changes = np.diff(actual[known], prepend=np.nan) != 0
    lengths = np.zeros(len(actual), dtype=int)
    lengths[known] = order - np.maximum.accumulate(np.where(changes, order, 0)) + 1
    return lengths


def stuck_for(scene: Scene) -> np.ndarray:
    """The length of the run at each reading of the scene by which the meter is stuck, and 0 elsewhere.

    Zero is never stuck: it is a load switched off, or an outage. A coarse meter or a constant load repeats itself
    all the time, and so does a meter that rests at zero. So the run must be far longer than its usual ones, and the
    forecast must have moved on meanwhile.
    """
    whole, before = scene.whole, len(scene.whole) - len(scene.window)
    lengths = run_lengths(np.where(whole.planned, np.nan, whole.actual))
    stuck = (whole.actual != 0) & (lengths >= max(TUNING.stuck_readings, whole.steps(TUNING.stuck_hours)))
    for day in np.unique(whole.day[before:][stuck[before:]]):
        earlier = (whole.day < day) & (whole.day >= day - HABIT_DAYS) & scene.trusted
        stuck &= (whole.day != day) | _unlike(lengths[earlier], lengths, scene)
    return np.where(stuck, lengths, 0)[before:]


def _unlike(usual: np.ndarray, lengths: np.ndarray, scene: Scene) -> np.ndarray | bool:
    """Which of these run lengths a meter with those usual ones does not have in health."""
    whole, usual = scene.whole, usual[usual > 0]
    # Its two longest runs may have been faults that nobody saw.
    runs = np.sort(usual[np.append(usual[1:] <= usual[:-1], True)] if len(usual) else usual)[:-2]
    if runs.sum() < max(10, 2 * whole.day_steps):
        return False
    repeats = (runs.sum() - len(runs) + 1) / (runs.sum() + 2)
    too_long = lengths >= max(1 + np.log(TUNING.stuck_chance) / np.log(repeats), TUNING.stuck_ratio * runs[-1])
    if repeats <= TUNING.coarse_share:
        return too_long
    astray = np.cumsum(np.abs(whole.actual - whole.expected) > np.maximum(scene.year.tick, 2 * whole.sigma))
    return too_long & (astray - astray[(np.arange(len(whole)) - lengths).clip(0)] >= whole.steps(TUNING.astray_hours))


def wrong_factor(actual: np.ndarray, normal: np.ndarray, scene: Scene) -> float | None:
    """The factor by which these readings are normal use wrongly scaled, or None where they may be the building's."""
    year, gross = scene.year, TUNING.gross_ratio
    telling = (np.abs(normal) > TUNING.nothing_share * year.level) & ~np.isnan(actual)
    actual, normal = actual[telling], normal[telling]
    factor = quantile(actual / normal, 0.5, otherwise=0.0)
    if not factor or not year.level:
        return None
    beyond_any_load = abs(factor) > gross and np.median(np.abs(actual)) > gross * abs(year.peak) / 2
    misfit = np.abs(actual / factor - normal).mean()
    # New panels turn the sign too, but only by day, and not into a mirror image of normal use.
    is_mirrored = abs(factor + 1) < 0.3 and misfit <= 2 * TUNING.misfit_share * np.abs(normal).mean()
    by_night_too = len(telling) >= scene.window.day_steps and (actual > 0).mean() < 0.1
    if beyond_any_load or (factor < -0.5 and min(year.floor) >= 0 and (is_mirrored or by_night_too)):
        return factor
    if len(actual) < max(TUNING.stuck_readings, scene.window.day_steps * (1 if scene.behaviour == "load" else 0.5)):
        return None
    # Weather scales heating and generation by itself.
    least = TUNING.wrong_ratios[scene.behaviour != "load"]
    if 1 / least < factor < least:
        return None
    as_a_load = np.abs(actual - normal - np.median(actual - normal)).mean()
    plain = not 1 / gross < factor < gross
    fits = misfit <= TUNING.misfit_share * (3 if plain else 1) * np.abs(normal).mean()
    return factor if fits and (plain or misfit * max(1, abs(factor)) <= TUNING.better_fit_share * as_a_load) else None

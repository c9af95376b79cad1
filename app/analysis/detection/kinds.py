"""What an electrician would call a departure."""

import numpy as np

from app.analysis.detection.habits import Habits
from app.analysis.detection.incident import Incident, IncidentKind
from app.analysis.detection.series import quantile
from app.analysis.detection.window import CLOSED, Window

SPIKE_HOURS = 2


def is_night(hour: np.ndarray) -> np.ndarray:
    return (hour >= 18) | (hour < 6)


def kind_of(incident: Incident, window: Window, habits: Habits) -> IncidentKind:
    """From when the excess has fallen so far. It is settled after a week."""
    if incident.held is None or incident.direction < 0 or incident.kind == "creeping_up":
        return incident.kind
    first, stop = window.at(incident.start), window.at(incident.end)
    if stop - first > window.steps(7 * 24) or not first:
        return incident.kind
    part = window[first:stop]
    expected = incident.held.over(part).expected
    excess = np.nan_to_num(part.actual - expected).clip(0)
    hours = (part.ends - part.starts) / 3.6e9

    def mostly(where: np.ndarray) -> bool:
        return bool(excess[where].sum() >= 0.7 * excess.sum())

    if len(part) >= max(4, part.steps(4 * 24)) and _grows(excess):
        return "creeping_up"
    strong = excess >= 0.5 * incident.size
    brief = hours[strong].sum() <= SPIKE_HOURS * (1 + incident.returns)
    if brief and (quantile(part.actual, 1) > habits.peak or not incident.is_open):
        return "spike"
    day_off = habits.quiet[part.day_type]
    if habits.quiet[:CLOSED].any() and not _days_off_differ(habits):
        day_off = part.day_type == CLOSED
    night = is_night(part.hour) if hours.max() <= 6 else np.zeros(len(part), dtype=bool)
    busy = (expected > (habits.base + habits.busy) / 2) & ~day_off & ~night
    all_day = hours.sum() >= 20 and strong.mean() >= 0.7
    if all_day and night.any() and (not busy.any() or excess[busy].mean() >= 0.4 * excess[~busy].mean()):
        return "running_closed" if mostly(day_off) and not busy.any() else "raised_baseload"
    # What was switched off again by midnight was not left on.
    overnight = incident.is_open or excess[part.hour < 6].sum() >= 0.1 * excess.sum()
    if mostly(day_off) and not (overnight and mostly(night)):
        return "running_closed"
    if overnight and mostly(~busy) and excess[night].sum() >= 0.4 * excess.sum():
        return "left_on"
    return "high_use"


def _grows(excess: np.ndarray) -> bool:
    """Each quarter of its time so far is worse than the one before, by day and by night."""
    quarters = np.array([np.median(quarter) for quarter in np.array_split(excess, 4)])
    return bool(quarters[0] > 0 and (quarters[1:] > 1.08 * quarters[:-1]).all() and quarters[-1] >= 1.6 * quarters[0])


def _days_off_differ(habits: Habits) -> bool:
    """A building that works seven days a week is not closed on Sundays."""
    off = habits.quiet[habits.past.day_type]
    return quantile(habits.actual[off], 0.85) < quantile(habits.actual[~off], 0.85) - 0.1 * habits.level

"""What a model is told about a day, from the readings before its origin and the signals known ahead."""

from dataclasses import dataclass

import numpy as np

from app.analysis.forecasting.days import Days
from app.analysis.forecasting.profiles import Past, day_mean, filled, median, smooth


@dataclass(frozen=True)
class Features:
    """Tables of a row a target day and a column a slot. A name is `group/detail`."""

    base: np.ndarray
    """The recent profile of similar days. Models learn the departure from it, so they follow any level."""
    scale: np.ndarray
    """How far readings have lately been from their base, at this time on such days."""
    departures: dict[str, np.ndarray]
    """In the meter's unit: other opinions on how the day will differ from its base."""
    context: dict[str, np.ndarray]


def usual(past: Past, window: int) -> np.ndarray:
    load = past.days.load
    kind = past.mean(load, past.fading(window / 7, past.same_kind))
    weekday = past.mean(load, past.fading(window, past.same_weekday))
    slow = past.mean(load, past.fading(window, past.same_kind))
    base = kind + 0.5 * (weekday - slow)
    return filled(base, day_mean(base))


def describe(days: Days, targets: np.ndarray, origins: np.ndarray, window: int, record_lead: int) -> Features:
    past, load = Past(days, targets, origins), days.load
    every = np.arange(days.today)
    error = load[: days.today] - usual(Past(days, every, every - record_lead), window)
    base = filled(usual(past, window), 0)

    miss = np.where(days.settled[: days.today], np.abs(error), np.nan)
    typical = past.mean(miss, past.fading(window / 2, past.same_kind))
    typical = filled(typical, filled(day_mean(typical), 0.1 * days.size))
    scale = 0.8 * smooth(typical, 0.7) + 0.2 * day_mean(typical) + 0.002 * days.size

    kind, weekday = past.latest(load, past.same_kind, 10), past.latest(load, past.same_weekday, 5)
    profiles = {
        "similar days/last": kind[:, 0],
        "similar days/median of 3": median(kind[:, :3]),
        "similar days/median of 10": median(kind),
        "similar days/slow": past.mean(load, past.fading(window, past.same_kind)),
        "similar days/smoothed": smooth(base, 0.7),
        "same weekday/last": weekday[:, 0],
        "same weekday/median of 5": median(weekday),
        "same weekday/slow": past.mean(load, past.fading(window, past.same_weekday)),
    }
    departures = {name: filled(profile - base, 0) for name, profile in profiles.items()}
    last = filled(past.mean(error, past.fading(0.3)), 0)
    departures["latest readings/same time"] = smooth(last, 1)
    departures["latest readings/day"] = day_mean(last)
    departures["latest readings/evening"] = day_mean(last[:, -max(1, days.slots // 8) :])
    departures["latest readings/week"] = smooth(filled(past.mean(error, past.fading(3)), 0), 1)

    context = {
        "time of day/slot": np.arange(days.slots)[None, :] / days.slots,
        "day of week/number": days.weekday[targets, None],
        "closed days/off": days.off[targets, None],
        "closed days/today": days.closed[targets, None],
        "closed days/yesterday": days.off[targets - 1, None],
        "closed days/tomorrow": days.off[targets + 1, None],
        "similar days/level": base / (np.abs(day_mean(base)) + 0.01 * days.size),
        "similar days/scatter": scale / days.size,
    }
    similar = past.fading(window / 7, past.same_kind)
    for role in ("temperature", "schedule"):
        if role in days.signals:
            signal = days.signals[role]
            change = filled(signal[targets] - past.mean(signal, similar), 0)
            context[f"{role}/value"] = filled(signal[targets], filled(past.mean(signal, similar), 0))
            context[f"{role}/change"] = change
            departures[f"{role}/change"] = change * scale
            departures[f"{role}/day's change"] = day_mean(change) * scale
    if "occupancy" in days.signals:
        context["occupancy/usual"] = filled(past.mean(days.signals["occupancy"], similar), 0)
    return Features(base, scale, departures, context)

"""Finding operations: the peaks of a Gaussian's derivative that are lasting steps, and not noise."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import find_peaks

from app.analysis.operations.noise import measure_noise
from app.analysis.operations.settings import EdgeSettings
from app.analysis.operations.trace import Trace, trace_of

THRESHOLD = 0.2
LEVEL_SPAN = 3  # a level is taken over at most this many times the shortest duration
# In standard deviations. High, because a year offers noise some hundred thousand chances.
PAST_JITTER = 5.5
PAST_WANDER = 5.0
SUDDEN = 1 / 3  # at least this much of a step is a jump, rather than a slope


@dataclass(frozen=True)
class Edges:
    operations: pd.DataFrame
    """`direction` (1 or -1), `level_before` and `level_after`, by the start of the first interval at the new level."""
    smallest_step: float
    """The threshold, in the meter's unit."""
    trace: Trace


def find_edges(readings: pd.Series, interval: timedelta, settings: EdgeSettings | None = None) -> Edges:
    """`readings` are by interval start, ascending. Missing ones are NaN or absent."""
    settings = settings or EdgeSettings()
    trace = trace_of(readings, interval, settings)
    at, smallest, derivative = np.array([], dtype=int), 0.0, trace.steady
    if len(trace.values) > 2 * trace.shortest and trace.steady.any():
        derivative = trace.derivative()
        rule = _past_typical if settings.rule == "typical" else _past_largest
        at, smallest = rule(trace, derivative, settings.threshold or THRESHOLD)
    before, after = _levels(trace, at, *_room(trace, at))
    operations = pd.DataFrame(
        {
            "direction": np.sign(derivative[at]).astype(int),
            "level_before": trace.level(before),
            "level_after": trace.level(after),
        },
        trace.times[at].rename("time"),
    )
    return Edges(operations, smallest * trace.span, trace)


def _past_largest(trace: Trace, derivative: np.ndarray, fraction: float) -> tuple[np.ndarray, float]:
    up, down = fraction * derivative.max(), -fraction * derivative.min()
    at = _peaks(trace, derivative, 0)
    at = at[(derivative[at] >= up) | (derivative[at] <= -down)]
    return at, min(up, down) or max(up, down)


def _past_typical(trace: Trace, derivative: np.ndarray, fraction: float) -> tuple[np.ndarray, float]:
    noise = measure_noise(trace.values, trace.steady, lag=max(2, trace.shortest // 2))
    at = _peaks(trace, derivative, 3 * noise.jitter.min() / np.sqrt(trace.shortest))
    sides = noise.band(trace.steady[[at - trace.shortest, at + trace.shortest - 1]])
    jitter, wander = (np.sqrt(np.mean(part[sides] ** 2, axis=0)) for part in (noise.jitter, noise.wander))
    drift = wander * np.sqrt(trace.reach(trace.sigma / np.sqrt(2)))
    sharp = np.abs(derivative[at]) > np.maximum(PAST_WANDER * drift, 3 * jitter / np.sqrt(trace.shortest))
    at, jitter = at[sharp], jitter[sharp]

    # A false peak cuts its neighbours' levels short, so the plainly false go first and the rest are measured again.
    smallest = 0.0
    for strictness in (0.6, 1, 1):
        behind, ahead = _room(trace, at)
        before, after = _levels(trace, at, behind, ahead)
        direction = np.sign(derivative[at])
        steps = (after - before) * direction
        error = jitter * np.sqrt(1 / behind + 1 / ahead)
        jumps = steps - _glide(trace, at, behind, ahead, direction, error)
        keep = jumps > np.maximum(strictness * PAST_JITTER * error, SUDDEN * steps)
        smallest = fraction * _typical(steps[keep])
        keep &= steps >= strictness * smallest
        keep[keep] = _lasting(at[keep], derivative, trace.shortest)
        if strictness == 1 and keep.all():
            break
        at, jitter = at[keep], jitter[keep]
    return at, smallest


def _peaks(trace: Trace, derivative: np.ndarray, floor: float) -> np.ndarray:
    """Peaks and troughs that have the shortest duration of unbroken readings on both sides."""
    floor = max(floor, 1e-7)
    at = np.sort(np.concatenate([find_peaks(side, height=floor)[0] for side in (derivative, -derivative)]))
    first, stop = _stretch(trace, at)
    return at[(at - first >= trace.shortest) & (stop - at >= trace.shortest)]


def _stretch(trace: Trace, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    borders = np.concatenate([[0], trace.breaks, [len(trace.values)]])
    following = np.searchsorted(borders, at, side="right")
    return borders[following - 1], borders[following]


def _room(trace: Trace, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many readings behind and ahead of each peak show its levels: up to the next peak or gap."""
    first, stop = _stretch(trace, at)
    widest = LEVEL_SPAN * max(trace.shortest, round(trace.sigma))
    behind = np.minimum(np.diff(at, prepend=0), at - first).clip(trace.shortest, widest)
    ahead = np.minimum(np.diff(at, append=len(trace.values)), stop - at).clip(trace.shortest, widest)
    return behind, ahead


def _levels(trace: Trace, at: np.ndarray, behind: np.ndarray, ahead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _middle_mean(trace.values, at - behind, behind), _middle_mean(trace.values, at, ahead)


def _glide(
    trace: Trace, at: np.ndarray, behind: np.ndarray, ahead: np.ndarray, direction: np.ndarray, error: np.ndarray
) -> np.ndarray:
    """How much of each step is only a slope that runs on through both sides, like the sun's on a solar panel."""
    if not len(at):
        return np.zeros(0)

    def slope(start: np.ndarray, count: np.ndarray) -> np.ndarray:
        first, last = start + count // 4, start + count - 1 - count // 4
        return direction * (trace.steady[last] - trace.steady[first]) / np.maximum(last - first, 1)

    glide = (slope(at - behind, behind) * behind + slope(at, ahead) * ahead) / 2
    # One peak's own slope is too noisy to trust unless it is plain. That of all peaks together is not.
    return np.maximum(glide - 2 * error, max(np.median(glide), 0))


def _middle_mean(values: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean of each window's middle third: as deaf to spikes as a median, but finer than the meter's pulses."""
    means = np.zeros(len(starts))
    for count in np.flatnonzero(np.bincount(counts)).tolist():
        alike = np.flatnonzero(counts == count)
        windows = sliding_window_view(values, count)[starts[alike]]
        windows.sort(axis=1)
        means[alike] = windows[:, count // 3 : count - count // 3].mean(axis=1)
    return means


def _typical(steps: np.ndarray) -> float:
    """Half of all movement is in steps at least this large. The largest few are capped, so no glitch decides it."""
    if not len(steps):
        return 0.0
    steps = np.sort(steps)
    steps = np.minimum(steps, steps[-min(len(steps), max(3, len(steps) // 25))])
    moved = steps.cumsum()
    return float(steps[np.searchsorted(moved, moved[-1] / 2)])


def _lasting(at: np.ndarray, derivative: np.ndarray, shortest: int) -> np.ndarray:
    """Of two peaks too close, the stronger stands for both, unless the other mostly undoes it."""
    close = np.diff(at) < shortest
    earlier, later = derivative[at[:-1]], derivative[at[1:]]
    rival = np.where(earlier * later > 0, 1, 2)
    keep = np.ones(len(at), dtype=bool)
    keep[:-1] &= ~(close & (rival * np.abs(later) > np.abs(earlier)))
    keep[1:] &= ~(close & (rival * np.abs(earlier) >= np.abs(later)))
    return keep

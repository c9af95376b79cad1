"""Whether values are a register's running totals."""

import numpy as np

_ENOUGH = 500_000


def looks_like_register(values: np.ndarray) -> bool:
    """Whether they rise, but for a reset a day and the odd glitch. A few are a morning, unless the steps are tiny."""
    values = values[:_ENOUGH]
    steps = np.diff(values)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    if rises < 3 or falls > 0.12 * (rises + falls):
        return _runs_both_ways(values)
    return bool(rises > 24 or _restarts(values) or np.median(steps[steps > 0]) < 0.01 * np.median(values))


def _restarts(values: np.ndarray) -> bool:
    """Whether it climbs for long, and only ever falls to within a step of nothing."""
    steps = np.diff(values)
    falls = steps < 0
    return bool(0 < 12 * falls.sum() <= (steps > 0).sum() and (values[1:][falls] <= 1.5 * steps.max()).all())


def _runs_both_ways(values: np.ndarray) -> bool:
    """Whether it seldom turns, and by steps that are tiny beside it gets somewhere, as under solar export."""
    moves = np.diff(values)[np.diff(values) != 0]
    if len(moves) < 24 or not 0 < (moves[1:] * moves[:-1] < 0).mean() < 0.25:
        return False
    step = np.median(np.abs(moves)) / np.median(np.abs(values)).clip(1e-9)
    return bool(step < 0.0005 or (step < 0.005 and abs(moves.sum()) > np.ptp(values) / 2))


def is_surely_register(values: np.ndarray) -> bool:
    """Whether they climb as no load does: by uneven steps that are tiny beside them, or all day until a restart."""
    values = values[:_ENOUGH]
    steps = np.diff(values)
    rises = steps[steps > 0]
    if len(rises) < 4 or not np.ptp(rises.round(6)):
        return False
    steady = (steps < 0).sum() <= 0.02 * (steps != 0).sum() and np.median(rises) < 0.005 * np.median(values)
    return bool(steady or (len(rises) >= 20 and _restarts(values)) or _runs_both_ways(values))

"""The PoE curve: how often each level was really exceeded, against how often it should have been."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from app.analysis.aggregation.distribution import poe
from app.analysis.aggregation.measures import ROWS, STAGES, DayTotal, Measure, Stage

PERCENTS = (1, 2.5, *range(5, 100, 5), 97.5, 99)
STAGE_NAMES: dict[Stage, str] = {"independent": "Independent draws", "ordered": "Scenarios", "calibrated": "Bands"}
MEASURE_NAMES: dict[Measure, str] = {"interval": "Interval", "day_total": "Day total", "day_peak": "Day peak"}


@dataclass(frozen=True)
class Curve:
    measure: Measure
    stage: Stage
    outcomes: int
    exceeded: np.ndarray
    """For each of `PERCENTS`."""
    width: float
    """The mean distance from PoE 90 to PoE 10."""

    def at(self, percent: float) -> float:
        return float(self.exceeded[PERCENTS.index(percent)])


def achieved(totals: Sequence[DayTotal]) -> list[Curve]:
    """A curve for each measure and stage that has an outcome to be judged by."""
    curves = []
    for stage in STAGES if totals else ():
        scored = [(total.scores(stage), total.at(stage)) for total in totals]
        for measure, rows in ROWS.items():
            scores = np.concatenate([scores[rows] for scores, _ in scored])
            if (known := ~np.isnan(scores)).any():
                low, high = poe(np.vstack([quantiles[rows] for _, quantiles in scored])[known], [90, 10]).T
                curves.append(Curve(measure, stage, int(known.sum()), exceeded(scores), float((high - low).mean())))
    return curves


def exceeded(scores: np.ndarray, percents: ArrayLike = PERCENTS) -> np.ndarray:
    """The percentage of outcomes above each PoE level, given their scores. A straight curve equals `percents`."""
    known = np.sort(scores[~np.isnan(scores)])
    at_or_below = np.searchsorted(known, ndtri(1 - np.asarray(percents) / 100), side="right")
    return 100 * (1 - at_or_below / len(known))


def scenario_curve(scenarios: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The share of outcomes above their lowest scenario, their second lowest, and so on. A tie counts half.

    `scenarios` has a row for each outcome.
    """
    return (1 + np.sign(outcomes[:, None] - np.sort(scenarios)).mean(axis=0)) / 2

"""The default: a robust linear fit, and a random forest whose leaves give the quantiles of what that leaves."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from app.analysis.forecasting.days import Days
from app.analysis.forecasting.examples import coming, examples
from app.analysis.forecasting.leaves import LeafQuantiles
from app.analysis.forecasting.settings import ForecastSettings


def least_absolute(inputs: np.ndarray, target: np.ndarray, weights: np.ndarray, ridge: float) -> np.ndarray:
    """Coefficients with the least absolute error, by reweighted least squares."""
    inputs, coefficients = inputs.astype(float), np.zeros(inputs.shape[1])
    for _ in range(6):
        weighted = inputs.T * (weights / np.maximum(np.abs(target - inputs @ coefficients), 0.3))
        coefficients = np.linalg.solve(weighted @ inputs + ridge * np.eye(inputs.shape[1]), weighted @ target)
    return coefficients


class Forest:
    def __init__(self, settings: ForecastSettings) -> None:
        self.settings = settings

    def fit(self, days: Days) -> None:
        past = examples(days, self.settings)
        self.names, inputs = past.rows.names, past.rows.values
        weights = 1 / (1 + past.age / 120)
        linear = inputs[:, : past.rows.departures]
        self.coefficients = least_absolute(linear, past.target, weights / weights.mean(), 8 * days.slots)
        left = past.target - linear @ self.coefficients
        keep = past.settled if past.settled.mean() > 0.2 else np.ones(len(left), dtype=bool)
        self.forest = RandomForestRegressor(
            32, min_samples_leaf=8, max_features=0.2, max_samples=min(int(keep.sum()), 3000), random_state=0
        ).fit(inputs[keep], left[keep].clip(-3, 3))
        self.leaves = LeafQuantiles(self.forest, inputs[keep], left[keep], weights[keep])

    def predict(self, days: Days) -> np.ndarray:
        rows = coming(days, self.settings)
        inputs = rows.columns(self.names)
        linear = inputs[:, : len(self.coefficients)] @ self.coefficients
        return rows.base[:, None] + rows.scale[:, None] * (linear[:, None] + self.leaves.predict(inputs))

    def importances(self) -> dict[str, float]:
        return dict(zip(self.names, self.forest.feature_importances_, strict=True))

"""The default: a robust linear fit, and a random forest whose leaves give the quantiles of what that leaves."""

from collections import Counter

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from app.analysis.forecasting.days import Days
from app.analysis.forecasting.examples import Describer, Examples, Rows, examples
from app.analysis.forecasting.forecast import LEVELS
from app.analysis.forecasting.leaves import LeafQuantiles
from app.analysis.forecasting.model import Model
from app.analysis.forecasting.regression import least_absolute, log_linear

COMPLEXITY = 6
SEARCH = {"trees": (32, 96), "leaf": (10, 4, 30)}

PRIOR_DAYS = 50
"""How hard a meter's linear weights are drawn to their priors, in days of readings."""

SPREAD_PRIORS = {
    "similar days/scatter": (0, -0.3),
    "latest readings/unrest": (0.3, 0.2),
    "latest readings/scatter": (0.2, 0.15),
    "same weekday/scatter": (0.2, 0.1),
    "closed days/share": (0.5, 0.15),
    "closed days/off": (0.5, 0.0),
    "temperature/effect": (0.5, 0.2),
    "schedule/change": (2.0, 0.5),
    "linear": (0.5, 0.08),
}
"""The error's size is modelled as a product of (offset + |input|) ** power. These are offsets and prior powers."""


class Forest(Model):
    def fit(self, days: Days) -> None:
        self.describer = Describer(days, self.settings)
        record = self.describer.record(days)
        past = examples(record, self.settings.record_lead)
        self.departures, self.names = list(past.rows.priors), list(past.rows.columns)
        coefficients = self._linear_fit(past, np.array(list(past.rows.priors.values())))
        # How much the latest readings say depends on the lead; the shape of what is left hardly does.
        self.by_lead = np.array(
            [
                coefficients
                if lead == self.settings.record_lead
                else self._linear_fit(examples(record, lead, most=3_000, last_days=91), coefficients)
                for lead in range(self.settings.days_ahead)
            ]
        )

        departures = past.rows.matrix(self.departures)
        linear = departures @ coefficients
        keep = past.settled if past.settled.mean() > 0.2 else np.ones(len(linear), dtype=bool)
        left, causes = (past.target - linear)[keep], _causes_of_spread(past.rows, linear)[keep]
        priors = np.array([power for _, power in SPREAD_PRIORS.values()])
        self.powers, self.centre = log_linear(causes, np.abs(left), priors, 600), causes.mean(axis=0)
        left = (left / self._spread(causes)).clip(-10, 10)
        inputs = np.column_stack([past.rows.matrix(self.names), linear])[keep]
        self.forest = RandomForestRegressor(
            n_estimators=self.parameters["trees"],
            min_samples_leaf=self.parameters["leaf"],
            max_features=0.2,
            max_samples=min(len(left), 2_500),
            random_state=0,
        ).fit(inputs, left.clip(-3, 3))
        self.leaves = LeafQuantiles(self.forest, inputs, left, _recency(past)[keep])

        # Each input's share of how far the forecast moves from its base, through either stage.
        moved = Counter(dict(zip(self.departures, np.abs(departures * coefficients).mean(axis=0), strict=True)))
        by_forest = self.forest.feature_importances_[:-1] * np.abs(self.forest.predict(inputs[-1000:])).mean()
        moved.update(dict(zip(self.names, by_forest, strict=True)))
        self.importances = dict(moved)

    def predict(self, days: Days) -> np.ndarray:
        rows = self.describer.coming(days)
        linear = (rows.matrix(self.departures) * self.by_lead.repeat(days.slots, axis=0)).sum(axis=1)
        left = self.leaves.predict(np.column_stack([rows.matrix(self.names), linear]))
        # What the forest learned while a step was new must not be added to a step that is already followed.
        middle = left[:, [LEVELS.index(0.5)]]
        left += middle.clip(-2, 2) * (1 - rows.columns["latest readings/step"][:, None]) - middle
        left *= self._spread(_causes_of_spread(rows, linear))[:, None]
        leads = np.arange(self.settings.days_ahead).repeat(days.slots)[:, None]
        left *= ((1 + leads) / (1 + self.settings.record_lead)) ** 0.12  # until calibration by lead knows better
        return rows.base[:, None] + rows.scale[:, None] * (linear[:, None] + left)

    def _linear_fit(self, past: Examples, prior: np.ndarray) -> np.ndarray:
        pull = PRIOR_DAYS * max(24, len(past.age) / 300)
        weights = _recency(past) * past.rows.scale.clip(max=np.quantile(past.rows.scale, 0.9))
        return least_absolute(past.rows.matrix(self.departures), past.target, weights, prior, pull)

    def _spread(self, causes: np.ndarray) -> np.ndarray:
        return np.exp((causes - self.centre) @ self.powers).clip(0.25, 4)


def _recency(past: Examples) -> np.ndarray:
    return 1 / (1 + past.age / 200)


def _causes_of_spread(rows: Rows, linear: np.ndarray) -> np.ndarray:
    inputs = np.column_stack([rows.matrix(list(SPREAD_PRIORS)[:-1]), linear])
    return np.log(np.abs(inputs) + [offset for offset, _ in SPREAD_PRIORS.values()])


MODEL = Forest

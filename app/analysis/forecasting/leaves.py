"""Quantiles from a forest: of the training targets that share a row's leaves (a quantile regression forest)."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestRegressor

from app.analysis.forecasting.forecast import LEVELS

BINS = 512


class LeafQuantiles:
    """Each leaf keeps a histogram of its targets over bins of equal count, so a prediction is one sparse product."""

    def __init__(self, forest: RandomForestRegressor, inputs: np.ndarray, target: np.ndarray, weights: np.ndarray):
        self.trees = [estimator.tree_ for estimator in forest.estimators_]
        self.offsets = np.cumsum([0, *(tree.node_count for tree in self.trees)])
        count = min(BINS, len(target))
        bins = np.empty(len(target), dtype=int)
        bins[np.argsort(target, kind="stable")] = np.arange(len(target)) * count // len(target)
        self.centres = np.bincount(bins, target) / np.bincount(bins)
        leaves = self._leaves(inputs)
        shares = np.repeat(weights, len(self.trees))
        shares /= np.bincount(leaves, shares)[leaves]
        self.histograms = csr_array((shares, (leaves, np.repeat(bins, len(self.trees)))), (self.offsets[-1], count))

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """A row an input and a column for each of `LEVELS`."""
        leaves, trees = self._leaves(inputs), len(self.trees)
        starts = np.arange(len(inputs) + 1) * trees
        members = csr_array((np.full(len(leaves), 1 / trees), leaves, starts), (len(inputs), self.offsets[-1]))
        below = (members @ self.histograms).toarray().cumsum(axis=1)
        return self.centres[np.column_stack([(below < level).sum(axis=1) for level in LEVELS])]

    def _leaves(self, inputs: np.ndarray) -> np.ndarray:
        inputs = np.ascontiguousarray(inputs, dtype="float32")
        return (np.column_stack([tree.apply(inputs) for tree in self.trees]) + self.offsets[:-1]).ravel()

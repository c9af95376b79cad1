"""Two small regressions that one odd day cannot drag far, each drawn towards a prior while it has little data."""

import numpy as np


def least_absolute(
    inputs: np.ndarray, target: np.ndarray, weights: np.ndarray, prior: np.ndarray, pull: float
) -> np.ndarray:
    """Coefficients with the least absolute error, by reweighted least squares. The target's size is about 1."""
    inputs, coefficients = inputs.astype(float), prior
    # A row with huge inputs would otherwise decide the fit alone.
    weights = weights / weights.mean() / np.maximum(np.abs(inputs).max(axis=1) / 10, 1) ** 2
    for _ in range(4):
        weighted = inputs.T * (weights / np.maximum(np.abs(target - inputs @ coefficients), 0.3))
        coefficients = np.linalg.solve(weighted @ inputs + pull * np.eye(len(prior)), weighted @ target + pull * prior)
    return coefficients


def log_linear(inputs: np.ndarray, sizes: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
    """Coefficients for which `exp(inputs @ coefficients)` is in proportion to the mean of `sizes`."""
    inputs, coefficients = inputs - inputs.mean(axis=0), prior.copy()
    for _ in range(4):
        ratio = sizes / np.exp(inputs @ coefficients) + 1e-9
        gradient = inputs.T @ np.minimum(ratio / ratio.mean(), 5) - pull * (coefficients - prior)
        coefficients += np.linalg.solve(inputs.T @ inputs + pull * np.eye(len(prior)), gradient)
    return coefficients

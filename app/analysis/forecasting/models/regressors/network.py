"""A neural network with one hidden layer."""

from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from app.analysis.forecasting.models.regressors import encoder

COMPLEXITY = 4
SEARCH = {"neurons": (32, 8, 96), "penalty": (0.3, 0.01, 3.0)}


def build(neurons: int, penalty: float) -> Pipeline:
    network = MLPRegressor(
        hidden_layer_sizes=(neurons,), alpha=penalty, learning_rate_init=0.005, max_iter=60, random_state=0
    )
    return make_pipeline(encoder(), network)

"""One decision tree."""

from sklearn.tree import DecisionTreeRegressor

COMPLEXITY = 2
SEARCH = {"depth": (10, 6, 16), "leaf": (20, 5, 60)}


def build(depth: int, leaf: int) -> DecisionTreeRegressor:
    return DecisionTreeRegressor(max_depth=depth, min_samples_leaf=leaf, random_state=0)

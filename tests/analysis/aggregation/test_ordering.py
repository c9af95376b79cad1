import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from app.analysis.aggregation.curve import scenario_curve
from app.analysis.aggregation.distribution import KNOTS, draws, even_levels
from app.analysis.aggregation.ordering import ranked_like, shuffled
from app.analysis.aggregation.random_sort import fit, random_sort, reconcile
from app.analysis.aggregation.scenarios import moves

tables = arrays(np.float32, st.tuples(st.integers(1, 6), st.integers(1, 40)), elements=st.floats(-1e6, 1e6, width=32))
seeds = st.integers(0, 2**32)
REORDERINGS = {
    "shuffled": shuffled,
    "random sort": lambda values, rng: random_sort(values, rng.random(values.shape[1]), rng),
    "ranked": lambda values, rng: ranked_like(np.sort(values), rng.normal(size=values.shape)),
}


@pytest.mark.parametrize("reorder", REORDERINGS.values(), ids=REORDERINGS)
@given(tables, seeds)
def test_each_row_keeps_exactly_its_values_and_the_seed_decides_their_order(reorder, values, seed):
    untouched = values.copy()
    result = reorder(values, np.random.default_rng(seed))
    assert np.array_equal(np.sort(result), np.sort(values))
    assert result.sum(axis=0, dtype=float).mean() == pytest.approx(values.sum(axis=0, dtype=float).mean(), abs=1e-3)
    assert np.array_equal(result, reorder(values, np.random.default_rng(seed)))
    assert np.array_equal(values, untouched)


@given(tables, seeds)
def test_random_sort_matches_the_obvious_loop(values, seed):
    rng = np.random.default_rng(seed)
    chosen = rng.random(values.shape[1]) < 0.5
    expected = values.copy()
    for row in expected:
        row[chosen] = sorted(row[chosen])
    assert np.array_equal(random_sort(values, chosen.astype(float), rng), expected)


def test_a_cell_is_included_with_its_columns_probability():
    # The two values swap only where both are included.
    result = random_sort(np.tile(np.float32([1, 0]), (20_000, 1)), np.array([0.3, 0.6]), np.random.default_rng(0))
    assert result[:, 1].mean() == pytest.approx(0.18, abs=0.01)


@given(seeds)
def test_draws_take_the_ranks_of_their_template(seed):
    rng = np.random.default_rng(seed)
    template = rng.permuted(np.tile(np.arange(-150, 150.0), (3, 1)), axis=1)
    assert np.array_equal(ranked_like(np.tile(np.arange(300.0), (3, 1)), template), template + 150)


@given(tables, seeds)
def test_moves_say_where_each_value_came_from(values, seed):
    after = shuffled(values, np.random.default_rng(seed))
    assert np.array_equal(np.take_along_axis(values, moves(values, after), axis=1), after)


def independent_days(days, rows, rng):
    return shuffled(draws(np.tile(KNOTS, (days * rows, 1)), 100), rng).reshape(days, rows, 100)


def correlated(days, rows, share, rng):
    return share**0.5 * rng.normal(size=(days, 1)) + (1 - share) ** 0.5 * rng.normal(size=(days, rows))


def worst_gap(scenarios, outcomes):
    return abs(scenario_curve(scenarios, outcomes) - (1 - even_levels(100))).max()


def test_iterating_straightens_the_curve_on_days_it_was_not_fitted_to():
    rng = np.random.default_rng(1)
    values, outcomes = independent_days(1200, 12, rng), correlated(1200, 12, 0.4, rng).sum(axis=1)
    found = fit(values[:600], outcomes[:600], rng)
    assert found.passes > 1
    assert worst_gap(values[600:].sum(axis=1), outcomes[600:]) > 0.17
    assert worst_gap(random_sort(values[600:], found.probabilities, rng).sum(axis=1), outcomes[600:]) < 0.07


def test_a_bias_is_reported_and_not_mistaken_for_spread():
    rng = np.random.default_rng(2)
    found = fit(independent_days(600, 12, rng), correlated(600, 12, 0, rng).sum(axis=1) + 9, rng)
    assert found.bias == pytest.approx(9, abs=0.6)
    assert found.probabilities.mean() < 0.05


def test_nothing_is_fitted_to_a_handful_of_days():
    rng = np.random.default_rng(3)
    outcomes = np.array([50, -50, 50, *[np.nan] * 20])
    assert not fit(independent_days(23, 4, rng), outcomes, rng).probabilities.any()


def test_reconciling_gets_crossing_groupings_and_the_whole_right():
    rng = np.random.default_rng(4)
    site, kind = np.arange(12) // 6, np.arange(12) % 2
    by_site, by_kind = rng.normal(size=(2, 800, 2))
    outcomes = 0.3**0.5 * by_site[:, site] + 0.2**0.5 * by_kind[:, kind] + 0.5**0.5 * rng.normal(size=(800, 12))
    parts = [np.flatnonzero(labels == label) for labels in (site, kind) for label in (0, 1)] + [np.arange(12)]
    values = independent_days(800, 12, rng)
    result = reconcile(values, np.where(np.arange(800)[:, None] < 400, outcomes, np.nan), parts, rng)
    assert np.array_equal(np.sort(result), np.sort(values))
    for rows in parts:
        later = outcomes[400:, rows].sum(axis=1)
        assert (
            worst_gap(result[400:, rows].sum(axis=1), later) < 0.09 < worst_gap(values[400:, rows].sum(axis=1), later)
        )

"""Whole draws from a pool, by seeded simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewfit.bases.linear import Linear
from fewfit.bases.space import Space
from fewfit.sampling import draw
from fewfit.sampling.draw import Guide, Request
from fewfit.sampling.probabilities import proportional
from fewfit.sampling.randomness import uniforms
from fewfit.tables import sources
from fewfit.tables.options import make_pool

GUIDE = Guide(lambda x: 0.2 + x[:, 0] ** 2, lambda x: x)
DRAWS = {
    "spread": lambda pool, request: draw.draw_spread(pool, GUIDE, request),
    "independent": lambda pool, request: draw.draw_independent(pool, GUIDE, request),
    "bernoulli": lambda pool, request: draw.draw_bernoulli(pool, GUIDE, request),
    "uniform": draw.draw_uniform,
}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.floats(1e-9, 1e9), min_size=1, max_size=30), st.floats(0.01, 1))
def test_probabilities_are_proportional_below_the_cap_and_sum_to_the_total(scores, share):
    scores = np.array(scores)
    p = proportional(scores, share * len(scores))
    assert p.sum() == pytest.approx(share * len(scores))
    assert p == pytest.approx(np.minimum(1, (p / scores).max() * scores))


def test_uniforms_do_not_depend_on_the_blocks():
    assert np.array_equal(uniforms(3, 1, 0, 100), np.r_[uniforms(3, 1, 0, 37), uniforms(3, 1, 37, 63)])
    assert not np.isin(uniforms(3, 1, 0, 100), [uniforms(3, 2, 0, 100), uniforms(4, 1, 0, 100)]).any()


@pytest.mark.parametrize("in_money", [False, True])
@pytest.mark.parametrize("design", DRAWS)
def test_each_open_row_has_a_weight_of_mean_one(design, in_money, monkeypatch):
    monkeypatch.setattr(draw, "FEWEST_CANDIDATES", 1)
    monkeypatch.setattr(draw, "CANDIDATES_PER_PICK", 3)  # so that this small pool is thinned
    x, cost, taken = np.linspace(-2, 2, 40), np.tile([1.0, 3.0], 20), np.array([0, 7, 8])
    pool = make_pool(x, cost=cost)
    weights = np.zeros((700, 40))
    for seed, row in enumerate(weights):
        drawn = DRAWS[design](pool, Request(12 if in_money else 6, taken, seed, 1, in_money))
        row[drawn.positions] = 1 / drawn.probabilities
        assert cost[drawn.positions].sum() <= 12 if in_money else design == "bernoulli" or len(drawn.positions) == 6
    assert not weights[:, taken].any()
    weights = np.delete(weights, taken, axis=1)
    weights = np.c_[weights, weights.mean(axis=1)]
    assert (np.abs(weights.mean(axis=0) - 1) <= 4 * weights.std(axis=0) / np.sqrt(len(weights)) + 1e-12).all()


def test_thinning_recovers_when_few_rows_carry_the_target_weight():
    x = np.random.default_rng(0).normal(size=(50_000, 2))
    pool = make_pool(x, target_weight=np.arange(len(x)) < 30)
    for count in (20, 100):
        drawn = draw.draw_spread(pool, GUIDE, Request(count, np.array([], dtype=int), 0, 1))
        assert len(drawn.positions) == count
        assert (drawn.positions < 30).sum() == min(count, 30)


def test_screening_by_a_ceiling_changes_nothing(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_CELLS", 4_000)
    rng = np.random.default_rng(0)
    pool = make_pool(rng.normal(size=(200_000, 2)), cost=rng.uniform(1, 4, 200_000))
    space, scored = Space.of(Linear(), pool), []
    assert pool.apply(space.leverage).max() <= space.leverage_ceiling

    def score(x):
        scored.append(len(x))
        return space.leverage(x)

    request = Request(50, np.arange(0, 200_000, 3), 0, 1)
    screened = draw.draw_spread(pool, Guide(score, space, ceiling=space.leverage_ceiling), request)
    assert sum(scored) < pool.size / 3
    whole = draw.draw_spread(pool, Guide(score, space), request)
    assert np.array_equal(screened.positions, whole.positions)
    assert screened.probabilities == pytest.approx(whole.probabilities)

from fractions import Fraction

import numpy as np
import pytest

import fewfit
from fewfit.bases.linear import Linear
from fewfit.bases.space import Space
from fewfit.tables.options import make_pool


def test_space_is_orthonormal_in_the_target_weight_and_leverage_is_the_hat_diagonal():
    rng = np.random.default_rng(0)
    x, q = rng.normal(size=(300, 3)) * [1e-8, 1, 1e8] + [0, 1e6, 0], rng.uniform(size=300)
    pool = make_pool(x, target_weight=q)
    space = Space.of(Linear(), pool)
    assert space(x).T @ (pool.q[:, None] * space(x)) / 300 == pytest.approx(np.eye(4), abs=1e-9)
    orthonormal, _ = np.linalg.qr(np.sqrt(q)[:, None] * np.c_[np.ones(300), x - x.mean(axis=0)])
    assert pool.q * space.leverage(x) / 300 == pytest.approx((orthonormal**2).sum(axis=1))


def test_constant_copied_and_summed_columns_are_dropped_by_name():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    pool = make_pool({"a": a, "same": np.full(50, 0.1), "kelvin": a + 273.15, "b": b, "sum": a + b})
    assert Space.of(Linear(), pool).dropped == ("same", "kelvin", "sum")


def test_more_columns_than_rows_gives_the_rank_of_the_rows():
    assert Space.of(Linear(), make_pool(np.random.default_rng(0).normal(size=(12, 40)))).dimension == 12


def exact_residual_sum(design, y):
    """The last pivot of Gaussian elimination on the augmented Gram matrix, in rational arithmetic."""
    rows = np.vectorize(Fraction)(np.c_[design, y])
    gram = rows.T @ rows
    while len(gram) > 1:
        gram = gram[1:, 1:] - np.outer(gram[1:, 0], gram[0, 1:]) / gram[0, 0]
    return float(gram[0, 0])


@pytest.mark.parametrize("intercept", [True, False])
def test_all_labels_give_the_exact_residual_sum_on_ill_conditioned_powers(intercept):
    t = np.linspace(-9, -3, 80)
    powers, y = t[:, None] ** np.arange(1, 11), np.tanh(t + 6) + 0.01 * np.cos(50 * t)
    campaign = fewfit.Campaign(powers, Linear(intercept))
    campaign.tell(np.arange(80), y)
    exact = exact_residual_sum(np.c_[np.ones((80, int(intercept))), powers], y)
    assert ((y - campaign.fit().predict(powers)) ** 2).sum() == pytest.approx(exact, rel=1e-6)

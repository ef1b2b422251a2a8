"""Section 2.6."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from fewfit import theory
from fewfit.bases import Polynomial
from fewfit.errors import InputError
from fewfit.theory import Loss

T = np.linspace(0, 1, 400)
X0 = 1 + 2 * T - 3 * T**2
Y = X0 + 0.1 * np.random.default_rng(0).standard_normal(400)
DESIGN = theory.Design(T, Polynomial(2), target_weight=1 + T)
ESTIMATOR = theory.Estimator(DESIGN, 0.1 + 0.4 * T)


def test_the_losses():
    r = np.array([-0.5, 2, 9])
    assert Loss.squared(5)(r, 0).tolist() == [0.25, 4, 5]
    assert Loss.absolute(5)(r, 0).tolist() == [0.5, 2, 5]
    assert Loss.huber(1, 5)(r, 0).tolist() == [0.125, 1.5, 5]


def test_a_cap_out_of_reach_gives_least_squares():
    np.testing.assert_allclose(theory.fit_bounded(ESTIMATOR, Y, Loss.squared(100)).fitted, ESTIMATOR.fit(Y), atol=1e-6)


@pytest.mark.parametrize("tau", [0.5, 0.9])
def test_absolute_and_own_losses_match_a_linear_programme(tau):
    z, c, count = ESTIMATOR.squares.z, ESTIMATOR.weights / 400, len(ESTIMATOR.rows)
    costs, constraints = np.r_[0, 0, 0, 2 * tau * c, 2 * (1 - tau) * c], np.hstack([z, np.eye(count), -np.eye(count)])
    exact = linprog(
        costs, A_eq=constraints, b_eq=Y[ESTIMATOR.rows], bounds=[(None, None)] * 3 + [(0, None)] * 2 * count
    )
    pinball = Loss(lambda x, y: np.minimum(2 * (y - x) * (tau - (y < x)), 50), 50)
    assert theory.fit_bounded(ESTIMATOR, Y, Loss.absolute(50) if tau == 0.5 else pinball).loss == pytest.approx(
        exact.fun, rel=1e-4
    )


@pytest.mark.parametrize("loss", [Loss.squared(0.1), Loss.absolute(0.3), Loss.huber(0.1, 0.03)])
def test_clipping_sheds_gross_outliers(loss):
    spoilt = Y + 1000 * (np.arange(400) % 6 == 0)
    assert DESIGN.squared_norm(theory.fit_bounded(ESTIMATOR, spoilt, loss).fitted - X0) < 0.002
    assert DESIGN.squared_norm(ESTIMATOR.fit(spoilt) - X0) > 1000


def test_the_fit_stays_in_the_ball():
    fit = theory.fit_bounded(ESTIMATOR, Y, Loss.squared(100), radius=0.5)
    assert DESIGN.squared_norm(fit.fitted) == pytest.approx(0.25)


def test_the_rademacher_average_against_every_sign_and_a_fine_grid():
    t, y, loss = np.linspace(0, 1, 8), np.array([0.3, -1, 0.5, 0.1, 1.2, -0.4, 0, 0.8]), Loss.squared(1)
    estimator = theory.Estimator(theory.Design(t, "linear", target_weight=1 + t), 1.0)
    grid = np.mgrid[-2:2:150j, -2:2:150j].reshape(2, -1)
    losses = estimator.weights[:, None] / 8 * loss(estimator.squares.z @ grid[:, np.hypot(*grid) <= 2], y[:, None])
    exact = (np.array(list(itertools.product([-1, 1], repeat=8))) @ losses).max(axis=1).mean()
    omega = theory.rademacher(estimator, y, loss, radius=2, draws=120)
    assert omega.estimate == pytest.approx(exact, abs=3 * omega.standard_error)
    assert 3 * omega.standard_error < exact / 5
    assert exact < omega.at_most < 2 * exact


def test_eqs_13_and_14_cover_the_deviations_and_say_what_is_approximate():
    """The model is the constants in [−1, 1], and the labels are ±1/2 with even odds."""
    design, loss, rng = theory.Design(np.arange(4000), Polynomial(0)), Loss.absolute(1), np.random.default_rng(0)
    estimator, x = theory.Estimator(design, 0.5), np.linspace(-1, 1, 41)[:, None]
    y = rng.choice([-0.5, 0.5], 4000)
    expected = (loss(x, 0.5) + loss(x, -0.5)) / 2
    noise = ((loss(x + 0 * estimator.rows, y[estimator.rows]) - expected) @ estimator.weights).max() / 4000
    draw = (expected * (estimator.weights.sum() / 4000 - 1)).max()
    omega = theory.rademacher(estimator, y, loss, radius=1, draws=8, starts=3)
    for deviation, bound in (noise, theory.equation_13(omega)), (draw, theory.equation_14(omega)):
        assert deviation < bound.upper == pytest.approx(theory.t_mk(1, 4000, 0.5, 0.05) + 2 * omega.estimate)
        assert bound.upper < 0.2
        assert bound.kind == "printed"
        assert "local search" in bound.assumptions[-1]


def test_a_loss_above_its_cap_is_refused():
    with pytest.raises(InputError, match="cap of 0.01"):
        theory.fit_bounded(ESTIMATOR, Y, Loss(lambda x, y: (x - y) ** 2, 0.01))

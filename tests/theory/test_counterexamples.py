"""Where the print fails, and the corrected form holds."""

import math

import numpy as np
import pytest
from scipy.stats import binom, chi2

from fewfit import theory
from fewfit.bases import Functions, Haar, Polynomial, Trigonometric
from fewfit.errors import NotEnoughLabels

T = np.arange(1000) / 1000
WAVES = Trigonometric(2, (0, 1))


def test_one_label_does_not_make_the_gram_matrix_invertible():
    design, p = theory.Design(T, WAVES), np.where(np.arange(1000) == 300, 1, 1e-12)
    z = design.space(design.x[[300]])
    assert np.linalg.matrix_rank(z.T @ z) == 1
    x_m = design.project(np.cos(2 * np.pi * T))
    assert design.squared_norm(design.space(design.x) @ np.linalg.pinv(z) @ x_m[[300]] - x_m) > 0.4  # R x_m ≠ x_m
    with pytest.raises(NotEnoughLabels, match="4 more labels"):
        theory.Estimator(design, p)
    assert theory.theorem_2_4_5(design, theory.Schemes.of(design, [p]), theory.Printed(sigma=1)).upper == math.inf
    np.testing.assert_allclose(theory.Estimator(design, 0.02).fit(x_m), x_m, atol=1e-10)


def test_haar_needs_a_label_in_every_cell():
    with pytest.raises(NotEnoughLabels, match="only 7 of the model's 8"):
        theory.Estimator(theory.Design(T, Haar(3, (0, 1))), np.where(T < 1 / 8, 1e-12, 0.5))


def test_the_printed_trigonometric_index_gives_a_zero_function():
    printed = [lambda x, j=j: 2**0.5 * (np.sin if j % 2 else np.cos)(2 * np.pi * (j // 2) * x) for j in range(1, 5)]
    found = theory.diagnose(theory.Design(T, Functions(printed)))
    assert (found.dimension, found.defect) == pytest.approx((4, 1))
    found = theory.diagnose(theory.Design(T, WAVES))
    assert (found.dimension, found.defect) == pytest.approx((5, 0))


def test_the_printed_trace_is_not_the_mean_noise_error():
    design = theory.Design(T, Polynomial(0), target_weight=2 * T)
    estimator, rng = theory.Estimator(design, 1.0), np.random.default_rng(0)
    errors = [design.n * design.squared_norm(estimator.fit(rng.standard_normal(1000))) for _ in range(2000)]
    assert (estimator.printed_trace, estimator.trace) == pytest.approx((2, 4 / 3), rel=0.002)
    assert np.mean(errors) == pytest.approx(estimator.trace, rel=3 * math.sqrt(2 / 2000))


@pytest.mark.parametrize("p", [0.1, 0.02])
def test_the_trace_and_the_spectral_radius_grow_as_one_over_p(p):
    design = theory.Design(np.arange(10_000) / 10_000, WAVES)
    estimator = theory.Estimator(design, p)
    assert estimator.trace > 5 * design.Q * 5  # the print: Tr ≤ Qd
    assert estimator.eigenvalues[-1] > 5 * design.Q  # the print: ρ ≤ Q, from ‖R‖ = 1
    z = design.space(design.x[estimator.rows])
    assert estimator.trace == pytest.approx(design.n * np.trace(np.linalg.inv(z.T @ z)))
    assert estimator.trace == pytest.approx(5 / p, rel=0.2)


@pytest.mark.parametrize(("delta", "printed_failure"), [(0.05, 0.123), (0.001, 0.094)])
def test_lemma_2_4_4_fails_for_small_p(delta, printed_failure):
    """With one term and Gaussian noise, ‖Rε‖² is exactly T/n times a χ² with one degree of freedom."""
    design = theory.Design(np.arange(100_000), Polynomial(0))
    estimator = theory.Estimator(design, 0.01)
    n, trace, rho = design.n, estimator.trace, estimator.eigenvalues[-1]
    failure = lambda bound: chi2.sf(bound * n / trace, 1)
    printed = failure(theory.B2(1, trace, design.Q, n, delta, theory.kraft_theta(1, 0)))
    assert printed == pytest.approx(printed_failure, abs=0.004)
    assert printed > 4 * delta / 2
    assert delta / 2 / 200 < failure(estimator.noise_bound(1, delta)) < delta / 2
    level, tail = theory.lemma_4_0_2(1, trace, rho, 0, rho * math.log(2 / delta) ** 2)
    assert failure(level / n) < tail == pytest.approx(delta / 2)


def test_lemma_4_0_4_fails_without_a_union_over_the_schemes():
    """Example 2.4.1 with |x0 − x_m| = 1: the worst scheme gives each row the lowest level above its u."""
    n, levels = 10_000, np.array([0.1, 0.4, 0.6, 0.9])
    u = np.random.default_rng(0).random((50, n))
    p = levels[np.searchsorted(levels, u).clip(max=3)]
    deviations = np.mean((u < p) / p - 1, axis=1)
    assert deviations.mean() == pytest.approx(17 / 12, abs=0.02)
    assert deviations.min() > theory.pen0(1, 1, 1, n, 0.1, 0.05)
    assert deviations.max() < theory.pen0(1, 1, 1, n, 0.1, 0.05, log_among=n * math.log(4))
    assert deviations.min() > theory.equation_15(1, 1, n, 0.1).upper  # eq. (15) has the same gap


def test_the_printed_pen1_makes_the_choice_depend_on_units():
    design = theory.Design(T, WAVES)
    schemes = theory.Schemes.of(design, [0.5])

    def bound(unit, mended):
        printed = theory.Printed(sigma=0.1 * unit, bias=0.05 * unit, C=unit, mended=mended)
        return theory.theorem_2_5_1(design, schemes, printed).upper / unit

    assert bound(100, mended=False) < bound(1, mended=False) / 2
    assert bound(100, mended=True) == pytest.approx(bound(1, mended=True))


def test_lemma_2_4_3_fails_for_a_spike():
    """x0 is 1 on one row of a million. Whenever that row is drawn, the fitted constant is 1 over the label count."""
    n, p, delta = 10**6, 0.004, 0.001
    b1 = theory.B1(math.sqrt((1 - 1 / n) / n), theory.beta_tilde(1, 1, 1, n, p, delta, math.log(2)))
    others = np.arange(3000, 5000)
    fitted, chance = 1 / (1 + others), p * binom.pmf(others, n - 1, p)
    assert chance @ ((fitted - chance @ fitted) ** 2 > b1) > 7 * delta / 2

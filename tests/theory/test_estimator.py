"""The fast routines against the dense projector R, and the diagnostics against known values."""

import itertools
import math

import numpy as np
import pytest

import fewfit
from fewfit import theory
from fewfit.bases import Haar, Histogram, Piecewise, Polynomial, Trigonometric, Wavelet, nested
from fewfit.errors import InputError

UNIT = (0, 1)
N = 120
RNG = np.random.default_rng(0)
T, P = np.sort(RNG.random(N)), RNG.uniform(0.2, 0.9, N)
Q = (0.2 + T) / np.mean(0.2 + T)
X0 = np.sin(5 * T)


def projector(degree, weights):
    g = np.vander(T, degree + 1)
    return g @ np.linalg.solve(g.T * weights @ g, g.T * weights)


def test_the_estimator_is_the_dense_projector():
    design = theory.Design(T, Polynomial(3), target_weight=lambda t: 0.2 + t)
    estimator = theory.Estimator(design, P, seed=4)
    weights = Q * (design.uniforms(4) < P) / P
    r = projector(3, weights)
    np.testing.assert_allclose(estimator.fit(X0), r @ X0, atol=1e-10)
    np.testing.assert_allclose(design.project(X0), projector(3, Q) @ X0, atol=1e-10)
    np.testing.assert_allclose(estimator.eigenvalues, np.linalg.eigvalsh(r.T * Q @ r)[-4:])
    assert estimator.trace == pytest.approx(np.trace(r.T * Q @ r))
    assert estimator.printed_trace == pytest.approx(np.trace(r * Q @ r.T))
    z = np.linalg.qr(np.vander(T, 4) * np.sqrt(Q)[:, None])[0] / np.sqrt(Q)[:, None]
    assert estimator.gram_deviation == pytest.approx(np.linalg.norm(z.T * weights @ z - np.eye(4), 2))


def test_the_traces_of_every_scheme_and_model():
    design = theory.Design(T, nested(Polynomial(4))[::-1], target_weight=Q)
    u, schemes = design.uniforms(0), np.array([P, P / 2, np.full(N, 1e-9)])
    traces = design.traces(schemes, u)
    for (k, p), degree in itertools.product(enumerate(schemes[:2]), range(5)):
        r = projector(degree, Q * (u < p) / p)
        assert traces[k, 4 - degree] == pytest.approx(np.trace(r.T * Q @ r))
    assert np.isinf(traces[2]).all()


def test_a_campaign_with_the_papers_options_is_the_same_procedure():
    campaign = fewfit.Campaign(T, model=Polynomial(0), design="bernoulli", estimator="plain", seed=7)
    batch = campaign.ask(30)
    campaign.tell(batch.ids, X0[batch.ids])
    estimator = theory.Estimator(theory.Design(T, Polynomial(0)), 30 / N, seed=7)
    np.testing.assert_array_equal(np.sort(batch.ids), estimator.rows)
    np.testing.assert_allclose(campaign.fit().predict(T), estimator.fit(X0))


def test_the_drift_is_the_mean_error_of_noiseless_fits():
    """Lemma 2.4.2 claims o(1/n). With p = 0.1 on one half and 0.5 on the other, binomial sums give −4/n."""
    from scipy.stats import binom

    n, counts = 2000, np.arange(1001)
    left, right = 10 * counts[:, None], 2 * counts
    exact = binom.pmf(counts, 1000, 0.1) @ ((left - right) / (left + right).clip(1)) @ binom.pmf(counts, 1000, 0.5)
    is_left = np.arange(n) < 1000
    drift = theory.drift(theory.Design(np.arange(n), Polynomial(0)), np.where(is_left, 0.1, 0.5), 2 * is_left - 1)
    np.testing.assert_allclose(n * drift, -4)
    assert drift[0] == pytest.approx(exact, rel=0.005)


def test_lemma_4_0_1_covers_the_gram_deviation():
    design = theory.Design(np.arange(5000) / 5000, Trigonometric(2, UNIT))
    deviations = [theory.Estimator(design, 0.2, seed).gram_deviation for seed in range(40)]
    assert max(deviations) < theory.gram_deviation_bound(math.sqrt(2 / 0.2), 5, 5000, 0.05) < 12 * np.median(deviations)


@pytest.mark.parametrize(("t", "defect"), [(np.arange(100) / 100, 0), (np.linspace(0, 1, 100), 4 / 100)])
def test_diagnostics_of_waves(t, defect):
    found = theory.diagnose(theory.Design(t, Trigonometric(2, UNIT)))
    assert (found.dimension, found.Q, found.c_m) == pytest.approx((5, 1, math.sqrt(2)))
    assert found.defect == pytest.approx(defect, abs=1e-12)
    assert (found.eta, found.r_phi, found.r_bar_printed) == pytest.approx((1, 2.18, math.sqrt(10)), abs=0.03)
    assert found.r_bar[1] < 2.1  # the Dirichlet kernel's translates give 1.99


def test_diagnostics_of_cells_and_polynomials():
    t = (np.arange(4000) + 0.5) / 4000
    assert theory.diagnose(theory.Design(t, Haar(3, UNIT))).r_bar == pytest.approx((1, 1))
    assert theory.diagnose(theory.Design(t, Histogram(8, UNIT))).c_m == pytest.approx(2**1.5)
    legendre = theory.diagnose(theory.Design(t, Polynomial(4, UNIT)))
    assert legendre.eta == pytest.approx(math.sqrt(5), rel=0.01)
    assert legendre.r_phi == pytest.approx(np.sqrt(2 * np.arange(5) + 1).sum() / math.sqrt(5), rel=0.01)


@pytest.mark.parametrize("basis", [Trigonometric(10), Polynomial(8), Piecewise(5, 2), Histogram(5), Wavelet(4)])
def test_lemma_3_1_1_and_example_3_1_2(basis):
    found = theory.diagnose(theory.Design(np.linspace(0, 1, 1000), basis))
    low, high = found.r_bar
    assert found.eta == low <= high * (1 + 1e-12) <= found.eta * math.sqrt(found.dimension)
    assert math.isnan(found.r_bar_printed) if isinstance(basis, Wavelet) else high <= found.r_bar_printed + 1e-9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda design: theory.Estimator(design, 0), "above 0"),
        (lambda design: theory.Estimator(design, P[:5]), "120 numbers"),
        (lambda design: theory.Estimator(design, P).fit(X0[:5]), "one for each row"),
        (lambda design: theory.Estimator(design, P).fit(lambda rows: rows * np.nan), "must be finite"),
        (lambda _: theory.diagnose(theory.Design(T, "linear, spline")), "one model"),
        (lambda _: theory.Design(T, [3]), "fixed models"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call(theory.Design(T, "linear"))

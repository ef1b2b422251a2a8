import itertools

import numpy as np
import pytest
from scipy.stats import binom, chi2, ncx2

from fewfit.bounds.proved import Sample, moment_form_bound, proved_distance, quadratic_form_bound
from fewfit.errors import InputError


def trigonometric(n, degree):
    angles = 2 * np.pi * np.outer(np.arange(n) / n, np.arange(1, degree + 1))
    return np.hstack([np.ones((n, 1)), np.sqrt(2) * np.cos(angles), np.sqrt(2) * np.sin(angles)])


def draw_noise(rng, noise, count):
    """Of variance 1. The second meets MC with equality."""
    if noise == "gaussian":
        return rng.standard_normal(count)
    return rng.laplace(size=count) * rng.integers(0, 2, count)


def distance_and_bound(z, truth, p, drawn, y, sigma, noise, **options):
    n = len(z)
    theta = z.T @ truth / n
    root = p[drawn] ** -0.5
    fitted = np.linalg.lstsq(z[drawn] * root[:, None], y * root)[0]
    sample = Sample(z[drawn], 1 / p[drawn], n, np.max((z**2).sum(axis=1) / p) / n)
    bias = np.sqrt(np.mean((truth - z @ theta) ** 2))
    return np.linalg.norm(fitted - theta), proved_distance(sample, sigma, bias, 0.95, noise, **options).upper


@pytest.mark.parametrize("dimension", [1, 5, 200])
@pytest.mark.parametrize("shift", [0, 30])
def test_the_gaussian_form_bound_is_valid_and_close(dimension, shift):
    exact = ncx2.isf(0.01, dimension, shift) if shift else chi2.isf(0.01, dimension)
    assert exact < quadratic_form_bound(np.ones(dimension), 0.01, shift) < 2.3 * exact


def test_the_moment_bound_uses_the_variance_of_the_extreme_noise():
    rng = np.random.default_rng(0)
    solver = rng.standard_normal((3, 8))
    squares = ((draw_noise(rng, "moments", (400_000, 8)) @ solver.T) ** 2).sum(axis=1)
    bound = moment_form_bound(np.linalg.eigvalsh(solver @ solver.T), (solver**2).sum(axis=0), 0.5)
    assert bound == pytest.approx(squares.mean() + squares.std(), rel=0.02)


@pytest.mark.parametrize("noise", ["gaussian", "moments"])
@pytest.mark.parametrize("degree", [2, 10])
def test_the_distance_bound_holds_within_twelve_times_the_quantile(noise, degree):
    rng, n = np.random.default_rng(1), 2_000
    z, t, p = trigonometric(n, degree), np.arange(n) / n, np.full(n, 0.1)
    truth = 6 * t**2 - 6 * t + 1
    runs = []
    for _ in range(400):
        drawn = rng.random(n) < p
        y = truth[drawn] + 0.1 * draw_noise(rng, noise, drawn.sum())
        runs.append(distance_and_bound(z, truth, p, drawn, y, 0.1, noise))
    distances, bounds = np.array(runs).T
    assert np.mean(distances > bounds) <= 0.05
    assert np.median(bounds**2) <= 12 * np.quantile(distances**2, 0.95)


@pytest.mark.parametrize("noise", ["gaussian", "moments"])
@pytest.mark.parametrize("p", [0.0003, 0.004, 0.035, 0.045, 0.2])
def test_a_single_spike_fails_no_more_often_than_delta(noise, p):
    """The truth is 1 on one row, which breaks the paper's Lemma 2.4.3. Every draw is summed over."""
    n = round(300 / p)
    failure = 0.0
    for others, has_spike in itertools.product(range(200, 400), (0, 1)):
        count = others + has_spike
        sample = Sample(np.ones((count, 1)), np.full(count, 1 / p), n, 1 / (p * n))
        if abs(has_spike / count - 1 / n) > proved_distance(sample, 0, np.sqrt(n - 1) / n, 0.95, noise).upper:
            failure += binom.pmf(others, n - 1, p) * (p if has_spike else 1 - p)
    assert failure <= 0.05
    assert failure > 0.03 or p != 0.035  # this case is nearly extreme


def test_the_bounds_of_a_family_hold_together():
    rng, n, degrees = np.random.default_rng(2), 1_000, range(8)
    spaces, p = [trigonometric(n, degree) for degree in degrees], np.full(n, 0.2)
    failures = 0
    for _ in range(100):
        drawn = rng.random(n) < p
        y = rng.standard_normal(drawn.sum())
        runs = [distance_and_bound(z, np.zeros(n), p, drawn, y, 1, "gaussian", among=len(degrees)) for z in spaces]
        failures += any(distance > bound for distance, bound in runs)
    assert failures <= 5
    assert runs[-1][1] > distance_and_bound(spaces[-1], np.zeros(n), p, drawn, y, 1, "gaussian")[1]


@pytest.mark.parametrize("seed", range(5))
def test_sampfords_design_varies_less_than_the_proof_allows(seed):
    """Var Σ_S a ≤ Σ p a² for every a: the covariance of the indicators is below diag(p)."""
    p = np.random.default_rng(seed).dirichlet(np.full(8, 6.0)) * 3
    samples = np.array([np.isin(range(8), rows) for rows in itertools.combinations(range(8), 3)])
    chances = (samples @ (1 - p)) * np.where(samples, p, 1 - p).prod(axis=1)
    joint = (samples.T * chances) @ samples / chances.sum()
    assert np.diag(joint) == pytest.approx(p)
    assert 0.7 < np.linalg.eigvalsh((joint - np.outer(p, p)) / np.sqrt(np.outer(p, p)))[-1] <= 1


@pytest.mark.parametrize("options", [{"sigma": -1}, {"bias": np.nan}, {"noise": "cauchy"}, {"confidence": 95}])
def test_bad_inputs_are_refused(options):
    sample = Sample(np.ones((5, 1)), np.full(5, 2.0), 10, 0.2)
    with pytest.raises(InputError):
        proved_distance(sample, **{"sigma": 1, "bias": 1, "confidence": 0.95} | options)


@pytest.mark.parametrize("design", ["bernoulli", "independent", "uniform"])
def test_a_campaign_adds_its_fits_distance_from_the_first_rounds(replay, table, design):
    x, y = table
    first = replay(x, y, 100, design=design).fit()
    later = replay(x, y, 100, 50, design=design, estimator="assisted").fit()
    moved = np.sqrt(np.mean((first.predict() - later.predict()) ** 2))
    assert later.proved(1, 0.2).upper == pytest.approx(first.proved(1, 0.2).upper + moved)
    assert first.proved(1, 0).upper < first.proved(1, 0.2).upper < 1


def test_a_campaign_outside_the_theorem_says_why(replay, table):
    x, y = table
    assert "'spread'" in replay(x, y, 50).fit().proved(1, 0.2).reason
    assert replay(x, y, 50).fit().proved(1, 0).upper < 1
    campaign = replay(x, y, 50, design="independent")
    campaign.set_model("quadratic")
    assert "another model" in campaign.fit().proved(1, 0.2).reason
    campaign.correct(campaign.fit().labelled.positions[:1], [None])
    assert "pending" in campaign.fit().proved(1, 0.2).reason

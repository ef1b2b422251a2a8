"""How often the proved bounds fail, and how wide they are, through real campaigns.

    python benchmarks/proved.py [--runs 300]

The truth is 6t² − 6t + 1 on t = i/n with σ = 0.1 and a trigonometric model, or one of the cases on which the paper's
lemmas fail. "ratio" is the median bound on the squared distance over that distance's true 95% quantile.
"""

import argparse

import numpy as np

import fewfit
from fewfit.bases import Trigonometric


def parabola(t):
    return 6 * t**2 - 6 * t + 1


def spike(t):
    return (t == 0) * 1.0


def step(t):
    return np.where(t < 0.5, 1.0, -1.0)


def cases():
    """(truth, rows, labels, degree, σ, design, costs)."""
    for design in "bernoulli", "independent":
        for rows, labels in (1_000, 200), (10_000, 200), (10_000, 1_000):
            yield from ((parabola, rows, labels, degree, 0.1, design, None) for degree in (2, 10))
    yield np.zeros_like, 10_000, 20, 0, 1.0, "bernoulli", None  # small p, against Lemma 2.4.4
    yield np.zeros_like, 10_000, 100, 2, 1.0, "bernoulli", None
    yield spike, 10_000, 40, 0, 0.0, "bernoulli", None  # against Lemma 2.4.3 and Theorem 2.4.5
    yield spike, 10_000, 350, 0, 0.0, "bernoulli", None  # the worst case for Markov's inequality
    yield step, 1_000, 300, 0, 0.0, "bernoulli", lambda t: np.where(t < 0.5, 25.0, 1.0)  # p = 0.1, 0.5: Lemma 2.4.2


def replay(truth, rows, labels, degree, sigma, design, costs, noise, runs):
    t, rng = np.arange(rows) / rows, np.random.default_rng(0)
    spectrum = np.fft.rfft(truth(t))
    best = np.fft.irfft(np.where(np.arange(len(spectrum)) <= degree, spectrum, 0), rows)
    bias, results = np.sqrt(np.mean((truth(t) - best) ** 2)), []
    for seed in range(runs):
        model = Trigonometric(degree=degree, domain=(0, 1))
        campaign = fewfit.Campaign(t[:, None], model, seed, design=design, estimator="plain", cost=costs and costs(t))
        ids = campaign.ask(labels).ids
        extreme = rng.laplace(size=len(ids)) * rng.integers(0, 2, len(ids))  # meets MC with equality
        campaign.tell(ids, truth(t[ids]) + sigma * (rng.standard_normal(len(ids)) if noise == "gaussian" else extreme))
        fit = campaign.fit()
        results.append([np.mean((fit.predict() - best) ** 2), fit.proved(sigma, bias, noise).upper ** 2])
    return np.array(results).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    print("| truth | rows | labels | terms | design | Gaussian: failed, ratio | MC: failed, ratio |")
    for case in cases():
        truth, rows, labels, degree, _, design, _ = case
        cells = [truth.__name__, rows, labels, 2 * degree + 1, design]
        for noise in "gaussian", "moments":
            squared, bound = replay(*case, noise, runs)
            cells.append(f"{np.mean(squared > bound):.1%}, {np.median(bound) / np.quantile(squared, 0.95):.1f}")
        print("|", " | ".join(map(str, cells)), "|", flush=True)

"""Balanced halving keeps every probability, and beats the tree alone."""

import numpy as np
import pytest
from enumeration import outcomes

from fewfit.sampling.halving import balance
from fewfit.sampling.probabilities import proportional
from fewfit.sampling.randomness import coins
from fewfit.sampling.spread import by_halving, spread


@pytest.mark.parametrize("total", [1, 3, 2.3])
def test_every_outcome_keeps_each_probability_and_the_total(total):
    x, p = np.random.default_rng(0).normal(size=(5, 2)), proportional(np.array([3, 4, 5, 6, 7.0]), total)
    draws = list(outcomes(lambda toss: by_halving(x, p, toss)))
    assert sum(chance * drawn for chance, drawn in draws) == pytest.approx(p, abs=1e-12)
    assert {drawn.sum() for _, drawn in draws} == {np.floor(total), np.ceil(total)}


def test_balance_keeps_the_sizes_of_the_halves_and_lowers_the_form():
    rng = np.random.default_rng(1)
    x = rng.normal(size=60)
    kernel, start = np.exp(-np.abs(x[:, None] - x)) - np.eye(60), np.resize([1, -1], 60)
    signs = balance(kernel, start)
    assert signs.sum() == 0
    assert signs @ kernel @ signs + 60 < (start @ kernel @ start + 60) / 2


@pytest.mark.parametrize("copies", [1, 1500])
def test_the_count_is_exact_over_many_groups_and_each_seed_has_its_own_rows(copies):
    x, p = np.repeat(np.arange(3000 // copies), copies)[:, None] * 1.0, np.full(3000, 0.25)
    draws = [spread(x, p, coins(np.random.default_rng(seed))) for seed in range(6)]
    assert {drawn.sum() for drawn in draws} == {750}
    assert len({drawn.tobytes() for drawn in draws}) == 6


def test_halving_estimates_a_smooth_total_far_better_than_the_tree_alone():
    rng = np.random.default_rng(2)
    x, p = rng.normal(size=(1000, 6)), np.full(1000, 0.1)
    y = np.sin(x @ rng.normal(size=(6, 30)) / 3)

    def error(cost):
        return np.mean([(y[spread(x, p, coins(rng), cost)].mean(axis=0) - y.mean(axis=0)) ** 2 for _ in range(10)])

    assert error(None) < error(np.ones(1000)) / 2

"""Each formula against a value worked out apart from the code, with bc at 20 digits."""

import math

import numpy as np
import pytest

from fewfit import theory


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (theory.beta_tilde(1.5, 5, 2, 1000, 0.1, 0.05, math.log(12)), 4.951414652914),
        (theory.beta(1.5, 5, 2, 1000, 0.1, 0.05, math.log(12)), 6.148421710069),
        (theory.B1(0.5, 4.0), 0.25 * (4 * 3) ** 2),
        (theory.B2(0.3, 40, 2, 1000, 0.05, 0.25, r=3, d_r=0.5), 0.0190738193857),
        (theory.pen0(3, 5, 2, 1000, 0.1, 0.05), 11.51767180536),
        (theory.pen0(3, 5, 2, 1000, 0.1, 0.05, math.log(12)), 13.14961031903),
        (theory.pen1(3, 2, 4.0), 2 * 3 * 16 * 9),
        (theory.pen2(0.3, 40, 2, 1000, 0.05, 0.25, r=3, d_r=0.5), 0.0224262277873),
        (theory.pen(1, 2, 3, p_min=0.5, gamma=0.2, drift=0.1), 2 + 7 * 2 + (44 + 5) * 3 + 0.08),
        (theory.gram_deviation_bound(3, 5, 1000, 0.05, norm=2), 1.230149236584),
        (theory.inverse_gram_bound(0.5, 0.21), 1 / 0.24),
        (theory.inverse_gram_bound(1.5), math.inf),
        (theory.lemma_4_0_2(2, 6, 2, 0.5, 24, r=3, d_r=0.5), (4 * (36 + 24), math.exp(-3))),
        (theory.t_mk(9, 1000, 0.1, 0.05, m=2, k=3), 16.06498293087),
        (theory.equation_15(4, 9, 1000, 0.1, 0.05).upper, 24.83855037977),
        (theory.equation_15(4, 9, 1000, 0.1, 0.05, Q=2, mended=True).upper, 97.25370477683),
    ],
)
def test_values(value, expected):
    assert value == pytest.approx(expected, rel=1e-9)


def test_kraft_weights_sum_to_just_below_one():
    d = np.arange(1, 20, 2)
    theta = theory.kraft_theta(d, math.log(len(d)), r=3, d_r=0.4)
    assert theory.kraft_sum(theta, d, r=3, d_r=0.4) == pytest.approx(10 / 11)

"""Eqs. (7), (11) and (12), printed and calibrated."""

import itertools
import math

import numpy as np
import pytest

from fewfit import theory
from fewfit.bases import Polynomial, Trigonometric, nested
from fewfit.errors import InputError, NotEnoughLabels

N = 2000
T = np.arange(N) / N
X0 = 6 * T**2 - 6 * T + 1
Y = X0 + 0.1 * np.random.default_rng(0).standard_normal(N)
WAVES = theory.Design(T, Trigonometric(2, (0, 1)))
FAMILY = theory.Design(T, nested(Trigonometric(15, (0, 1))))
WOBBLES = [1 + 0.3 * np.sin(2 * np.pi * (k + 7) * T + k) for k in range(30)]


def test_theorem_2_4_5_is_six_times_the_least_b():
    schemes, printed = theory.Schemes.of(WAVES, [0.1, 0.3]), theory.Printed(0.1, 0.06, gamma=0.5, ordered=True)
    beta = theory.beta_tilde(math.sqrt(2), 5, 1, N, 0.3, 0.05, math.log(2 * 3))
    b2 = theory.B2(0.1, theory.Estimator(WAVES, 0.3).trace, 1, N, 0.05, math.log(3) ** 2 / 12)
    bound = theory.theorem_2_4_5(WAVES, schemes, printed)
    assert bound.terms == pytest.approx({"B1": 9 * theory.B1(0.06, beta), "B2": 18 * b2, "beta": beta})
    assert 6 * theory.choose_scheme(WAVES, schemes, printed).costs["p2"] == pytest.approx(bound.upper**2)
    assert bound.kind == "printed"
    assert "needs it below 1" in bound.assumptions[-1]


def test_eq_12_and_theorem_2_5_1_against_one_model_at_a_time():
    design = theory.Design(T, nested(Polynomial(2)))
    schemes = theory.Schemes.of(design, [1 + 4 * abs(T - 0.5), *WOBBLES[:5]], budget=300)
    printed, p_min = theory.Printed(sigma=30, bias=[0.4, 0.3, 0], C=1e-4), schemes.p.min()
    values, pens, asked = [], [], set()
    for d, model in enumerate(design.models, start=1):
        single, options = theory.Design(T, model), []
        for p in schemes.p:
            estimator, theta = theory.Estimator(single, p), math.log(19) ** 2 / (2 * (d + 1))
            beta = theory.beta(theory.diagnose(single).c_m, d, 1, N, p.min(), 0.05, math.log(6))
            parts = theory.pen0(1e-4, d, 1, N, p.min(), 0.05), theory.pen1(1e-4, 1, beta)
            options.append(
                (theory.pen(*parts, theory.pen2(30, estimator.trace, 1, N, 0.05, theta), p_min, 0.1), estimator)
            )
        pen, best = min(options, key=lambda option: option[0])
        values.append(best.weights @ (best.fit(Y) - Y)[best.rows] ** 2 / N + pen)
        pens.append(pen)
        asked |= set(best.rows)
    calls = []
    choice = theory.choose_model(design, schemes, lambda rows: calls.append(rows) or Y[rows], printed)
    np.testing.assert_allclose(choice.criterion, values, rtol=1e-10)
    assert [rows.tolist() for rows in calls] == [sorted(asked)]
    assert choice.labels == len(asked) > len(best.rows)  # the models chose different schemes
    least = (np.square(printed.bias) + 900 + pens).min()
    assert theory.theorem_2_5_1(design, schemes, printed).upper ** 2 == pytest.approx(1.1 / 0.6 * least)


def test_without_a_budget_the_printed_choice_takes_the_most_labels():
    schemes = theory.Schemes.of(WAVES, [0.1, 0.4, 0.6, 0.9])
    assert theory.vote(WAVES, schemes, theory.Printed(0.1, 0.06), draws=10).wins == {"p4": 10}


def test_the_printed_choice_picks_lucky_draws_and_the_calibrated_one_does_not():
    schemes, error = theory.Schemes.of(WAVES, WOBBLES, budget=200), math.sqrt(180 / 60)
    printed, calibrated = (theory.vote(WAVES, schemes, c, draws=60) for c in (theory.Printed(0.1), theory.Calibrated()))
    assert printed.expected_size == calibrated.expected_size == pytest.approx(200)
    assert printed.mean_labels > 200 + 3 * error > calibrated.mean_labels > 200 - 3 * error


def test_the_vote_finds_the_favoured_rows():
    votes = theory.vote(WAVES, theory.Schemes.of(WAVES, [np.where(T >= 0.95, 0.9, 0.05)]), draws=30)
    np.testing.assert_array_equal(votes.top(100), np.arange(1900, 2000))


def test_the_calibrated_criterion_is_the_mean_error():
    design = theory.Design(T, Polynomial(2), target_weight=0.2 + T)
    x0, rng = np.sin(7 * T), np.random.default_rng(1)
    schemes, x_m = theory.Schemes.built_in(design, 400), design.project(x0)
    choice = theory.choose_scheme(design, schemes, theory.Calibrated(0.3, x0))
    fits = (theory.Estimator(design, choice.p, seed).fit(x0 + 0.3 * rng.standard_normal(N)) for seed in range(600))
    assert np.mean([design.squared_norm(fit - x_m) for fit in fits]) == pytest.approx(
        choice.costs[choice.name], rel=0.1
    )
    assert theory.choose_scheme(design, schemes).name.startswith("q*l^0.5")  # the optimum, by Cauchy-Schwarz
    np.testing.assert_allclose(schemes.p.sum(axis=1), 400)


def test_a_pilot_finds_the_noise_and_where_the_bias_is():
    design, x0 = theory.Design(T, "linear"), 2 * np.exp(-(((T - 0.5) / 0.08) ** 2))
    calibrated = theory.Calibrated.from_pilot(design, x0 + Y - X0, size=300)
    assert calibrated.sigma == pytest.approx(0.1, rel=0.15)
    assert calibrated.biases(design) ** 2 == pytest.approx(design.squared_norm(x0 - design.project(x0)), rel=0.1)
    schemes = theory.Schemes.built_in(design, 200, own={"middle": 1 + x0})
    assert (
        theory.choose_scheme(design, schemes, calibrated).name == "middle" != theory.choose_scheme(design, schemes).name
    )


@pytest.mark.parametrize("budget", [0.6, 1.7, 2.5, 3.9, 6])
def test_the_search_over_level_sets_matches_enumeration(budget):
    design, levels = theory.Design(np.array([0, 1, 2, 4, 7, 15.0]), "linear"), (0.1, 0.4, 0.6, 0.9)
    every = np.array(list(itertools.product(levels, repeat=6)))
    costs = theory.Calibrated().scheme_costs(design, theory.Schemes.of(design, list(every)))[:, 0]
    found = theory.Schemes.level_sets(design, budget, levels)
    choice = theory.choose_scheme(design, found)
    assert min(budget, 5.4) - 0.3 < choice.expected_size <= budget + 1e-9
    assert choice.costs[choice.name] == pytest.approx(costs[every.sum(axis=1) <= choice.expected_size + 1e-9].min())
    assert found.log_count == pytest.approx(math.log(len(every)))


@pytest.mark.parametrize(("criterion", "draws"), [(None, 1), (theory.CrossValidated(3), 3)])
def test_the_calibrated_and_cross_validated_choices_find_a_good_model(criterion, draws):
    choice = theory.choose_model(FAMILY, theory.Schemes.built_in(FAMILY, 300), Y, criterion)
    assert FAMILY.squared_norm(choice.fitted - X0) < 0.0015  # the constant, which the print picks, gives 0.2
    assert choice.labels == pytest.approx(N * (1 - 0.85**draws), rel=0.12)
    np.testing.assert_allclose(choice.predict(T[:9]), choice.fitted[:9])


def test_the_printed_penalty_picks_the_constant():
    choice = theory.choose_model(FAMILY, theory.Schemes.of(FAMILY, [0.15]), Y, theory.Printed(sigma=0.1, C=1))
    assert choice.model.degree == 0


def test_a_threshold_drops_the_unlikely_rows_and_says_so():
    design = theory.Design(T, nested(Polynomial(3)))
    schemes = theory.Schemes.of(design, [np.where(T < 0.25, 0.02, 0.2)])
    choice = theory.choose_model(design, schemes, Y, threshold=0.05)
    assert choice.rows.min() >= 500 > theory.choose_model(design, schemes, Y).rows.min()
    assert choice.notes == ("500 rows could not be drawn: the fit is to the others, and no bound applies.",)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.Schemes.of(WAVES, []), "no candidate"),
        (lambda: theory.Schemes.of(WAVES, {"ramp": T}, budget=100), "ramp needs a positive score"),
        (lambda: theory.Schemes.built_in(WAVES, N + 1), "2,000 rows"),
        (lambda: theory.Schemes.level_sets(WAVES, 100), "takes 200 labels"),
        (lambda: theory.Printed(sigma=1, r=1), "r > 1"),
        (lambda: theory.theorem_2_5_1(WAVES, theory.Schemes.of(WAVES, [1]), theory.Printed(1, C=1, gamma=0.5)), "1/4"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_one_scheme_needs_no_list():
    assert theory.Schemes.of(WAVES, 0.1).p.shape == theory.Schemes.of(WAVES, 1 + T, budget=50).p.shape == (1, N)


def test_too_few_rows_are_refused():
    with pytest.raises(NotEnoughLabels):
        theory.choose_model(WAVES, theory.Schemes.of(WAVES, [0.001]), Y)

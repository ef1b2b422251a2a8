"""Functions of one column, and the terms that are products of them."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fewfit import limits
from fewfit.bases.basis import Expansion
from fewfit.errors import InputError
from fewfit.rows import Array

Term = tuple[tuple[int, int], ...]  # a product of (column, function); the empty one is the intercept


@dataclass(frozen=True, eq=False)
class Factor:
    """Functions of one column: `evaluate` maps values (n,) to (d, n). The constant may stand in for the first.

    `orders` are the functions' degrees, frequencies or levels. `to_user` is as in `Expansion`, and upper triangular.
    """

    names: Sequence[str]
    evaluate: Callable[[Array], Array]
    orders: Sequence[int] = ()
    to_user: Array | None = None

    def order(self, function: int) -> int:
        return self.orders[function] if self.orders else 1

    def in_user_terms(self, function: int) -> list[tuple[int, float]]:
        return [(function, 1.0)] if self.to_user is None else list(enumerate(self.to_user[: function + 1, function]))


def straight(name: str) -> Factor:
    return Factor(("intercept", name), lambda t: np.stack([np.ones_like(t), t]))


def check_dimension(dimension: int, model: object) -> None:
    if dimension > limits.DIMENSION:
        raise InputError(
            f"The model {model!r} has more than {limits.DIMENSION:,} terms, which is the limit. "
            "Choose a smaller model, or leave out some columns."
        )


def combine(
    model: object, factors: Sequence[Factor], crossed: Sequence[bool] = (), degree: float = math.inf
) -> Expansion:
    """Every factor's functions, and the products across the `crossed` columns whose orders sum to at most `degree`.

    Terms come in rising order, so that a smaller model of the same family is a prefix of a larger one.
    """
    if len(factors) == 1 and math.isinf(degree):
        (only,) = factors
        return Expansion(tuple(only.names), lambda x: only.evaluate(x[:, 0]).T, only.to_user)
    terms = _terms(model, factors, crossed, degree)
    starts = np.cumsum([1] + [len(factor.names) - 1 for factor in factors])
    picks = np.zeros((max(1, *map(len, terms)), len(terms)), dtype=np.intp)
    for place, term in enumerate(terms):
        picks[: len(term), place] = [starts[column] + function - 1 for column, function in term]

    def evaluate(x: Array) -> Array:
        table = np.ones((starts[-1], len(x)))
        for column, (factor, values) in enumerate(zip(factors, np.ascontiguousarray(x.T), strict=True)):
            table[starts[column] : starts[column + 1]] = factor.evaluate(values)[1:]
        design = table[picks[0]]
        for further in picks[1:]:
            design *= table[further]
        return design.T

    names = tuple("*".join(factors[c].names[f] for c, f in term) or "intercept" for term in terms)
    return Expansion(names, evaluate, _to_user(factors, terms))


def _terms(model: object, factors: Sequence[Factor], crossed: Sequence[bool], degree: float) -> list[Term]:
    orders: dict[Term, tuple[int, ...]] = {(): ()}
    stems: list[Term] = [()]  # the products that another column can still multiply
    for column, (factor, crosses) in enumerate(itertools.zip_longest(factors, crossed)):
        for stem in list(stems) if crosses else [()]:
            for function in range(1, len(factor.names)):
                term, parts = (*stem, (column, function)), (*orders[stem], factor.order(function))
                if sum(parts) <= degree:
                    orders[term] = parts
                    check_dimension(len(orders), model)
                if crosses and sum(parts) < degree:
                    stems.append(term)
    height = max if math.isinf(degree) else sum
    return sorted(orders, key=lambda term: (height((0, *orders[term])), len(term), term))


def _to_user(factors: Sequence[Factor], terms: list[Term]) -> Array | None:
    """Multiply out each product of rescaled functions."""
    if all(factor.to_user is None for factor in factors):
        return None
    places = {term: place for place, term in enumerate(terms)}
    to_user = np.zeros((len(terms), len(terms)))
    for term, place in places.items():
        for parts in itertools.product(*(factors[column].in_user_terms(function) for column, function in term)):
            target = tuple((column, lower) for (column, _), (lower, _) in zip(term, parts, strict=True) if lower)
            to_user[places[target], place] += math.prod(coefficient for _, coefficient in parts)
    return to_user

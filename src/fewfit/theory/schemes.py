"""The collection 𝒫 of section 2.4: candidate probabilities for every row."""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewfit.errors import InputError
from fewfit.rows import Array
from fewfit.sampling.draw import FLOOR
from fewfit.sampling.probabilities import proportional
from fewfit.theory.design import Design

POWERS = (0.25, 0.5, 0.75, 1.0)
FLOORS = (FLOOR, 0.5)


@dataclass(frozen=True, eq=False)
class Schemes:
    names: tuple[str, ...]
    p: Array  # (schemes, rows)
    log_count: float  # log |𝒫|, which is larger than these schemes' count if a search picked them out

    @classmethod
    def of(
        cls, design: Design, candidates: Mapping[str, Any] | Sequence[Any], budget: float | None = None
    ) -> "Schemes":
        """Each candidate is a number or a value for each row; a dict names them.

        Without a budget they are probabilities. With one they are scores, scaled to expect that many labels.
        """
        is_vector = (
            isinstance(candidates, Sized) and not isinstance(candidates, Mapping) and len(candidates) == design.n
        )
        if np.isscalar(candidates) or (is_vector and all(map(np.isscalar, candidates))):  # one scheme, not n constants
            candidates = [candidates]
        named = candidates if isinstance(candidates, Mapping) else {f"p{k + 1}": p for k, p in enumerate(candidates)}
        if not named:
            raise InputError("There is no candidate scheme. Give at least one.")
        p = [_scheme(design, candidate, budget, f"The scheme {name}") for name, candidate in named.items()]
        return cls(tuple(map(str, named)), np.array(p), math.log(len(p)))

    @classmethod
    def built_in(cls, design: Design, budget: float, own: Mapping[str, Any] | None = None) -> "Schemes":
        """The user's own scores, then uniform rows, then q·l^a for several a, floored at shares of its mean."""
        scores = {f"q*l^{power:g}": design.q * design.shared_leverage**power for power in POWERS}
        floored = {f"{name}, floor {f:g}": np.maximum(s, f * s.mean()) for name, s in scores.items() for f in FLOORS}
        return cls.of(design, {**(own or {}), "uniform": 1.0, **floored}, budget)

    @classmethod
    def level_sets(
        cls, design: Design, budget: float, levels: Sequence[float] = (0.1, 0.4, 0.6, 0.9), variance: Any = 1.0
    ) -> "Schemes":
        """Example 2.4.1, where each row takes one of the levels: the best scheme for each lowest level, of |Π|^n.

        Best means the least first-order error Σ a/p, with a = q² l·variance. Raising a row from π to the next level π'
        gains a/(ππ') for each label, and that falls as it rises. So buying the raises in order of gain is optimal for
        what it spends, which is within one raise of the budget.
        """
        steps = np.unique(np.asarray(levels, dtype=float))
        if not (len(steps) and steps[0] > 0 and steps[-1] <= 1):
            raise InputError(f"The levels must lie above 0 and at most at 1, not {levels!r}.")
        allowance = budget * (1 + 1e-12)
        if not allowance >= design.n * steps[0]:
            raise InputError(
                f"The lowest level alone takes {design.n * steps[0]:g} labels. Lower it, or raise the budget."
            )
        need = design.q**2 * design.shared_leverage * design.per_row(variance, "variance")
        best = {}
        for lowest in np.flatnonzero(design.n * steps <= allowance):
            above = steps[lowest:]
            order = np.argsort(-need / (above[:-1] * above[1:])[:, None], axis=None, kind="stable")
            spent = design.n * above[0] + np.diff(above)[order // design.n].cumsum()
            raises = np.bincount(order[spent <= allowance] % design.n, minlength=design.n)
            best[f"levels from {above[0]:g}"] = above[raises]
        return cls(tuple(best), np.array(list(best.values())), design.n * math.log(len(steps)))


def _scheme(design: Design, candidate: Any, budget: float | None, what: str) -> Array:
    if budget is None:
        return design.probabilities(candidate, what)
    if not 0 < budget <= design.n:
        raise InputError(f"The budget must lie above 0 and at most at the design's {design.n:,} rows, not {budget!r}.")
    scores = design.per_row(candidate, what)
    if scores.min() <= 0:
        raise InputError(f"{what} needs a positive score on every row, but its least is {scores.min():g}. Add a floor.")
    return proportional(scores, budget)

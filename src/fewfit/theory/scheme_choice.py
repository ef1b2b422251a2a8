"""The choice of a sampling scheme, eq. (7), and Remarks 2.4.6 and 2.4.9."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fewfit.errors import InputError, NotEnoughLabels
from fewfit.rows import Array
from fewfit.theory.calibrated import Calibrated
from fewfit.theory.design import Design
from fewfit.theory.printed import Printed
from fewfit.theory.schemes import Schemes

Criterion = Calibrated | Printed


@dataclass(frozen=True, eq=False)
class SchemeChoice:
    name: str
    p: Array
    rows: Array  # to label: those with u < p, for the uniforms that every candidate shared
    costs: dict[str, float]  # the criterion of each scheme

    @property
    def expected_size(self) -> float:
        """N̂ = Σ p̂ of Remark 2.4.9. The real cost is len(rows), which the printed criterion tends to make larger."""
        return float(self.p.sum())


@dataclass(frozen=True, eq=False)
class Votes:
    """The choice, repeated on fresh uniforms."""

    shares: Array  # of the draws in which each row was selected
    wins: dict[str, int]
    expected_size: float  # the mean of N̂
    mean_labels: float  # the mean real cost

    def top(self, count: int) -> Array:
        """The rows selected most often. They have no known probability, so no bound applies to a fit on them."""
        shuffled = np.random.default_rng(0).permutation(len(self.shares))  # so that ties do not favour the first rows
        return np.sort(shuffled[np.argsort(-self.shares[shuffled], kind="stable")[:count]])


def choose_scheme(
    design: Design, schemes: Schemes, criterion: Criterion | None = None, seed: int = 0, draw: int = 0
) -> SchemeChoice:
    """Eq. (7): the scheme of least criterion, `Calibrated()` by default.

    With several models, each one's criterion is divided by its least value, and the mean of these ratios decides.
    """
    u = design.uniforms(seed, draw)
    costs = (criterion or Calibrated()).scheme_costs(design, schemes, u)
    costs = costs[:, np.isfinite(costs).any(axis=0)]
    if not costs.size:
        raise NotEnoughLabels("No scheme drew enough rows to determine a model. Raise the budget.")
    overall = costs[:, 0] if len(design.models) == 1 else (costs / costs.min(axis=0).clip(1e-300)).mean(axis=1)
    best = int(overall.argmin())
    p = schemes.p[best]
    by_name = dict(zip(schemes.names, overall.tolist(), strict=True))
    return SchemeChoice(schemes.names[best], p, np.flatnonzero(u < p), by_name)


def vote(design: Design, schemes: Schemes, criterion: Criterion | None = None, draws: int = 50, seed: int = 0) -> Votes:
    """Remarks 2.4.6 and 2.4.9: choose on several realisations of u, and count."""
    if draws < 1:
        raise InputError(f"draws must be at least 1, not {draws!r}.")
    choices = [choose_scheme(design, schemes, criterion, seed, draw) for draw in range(draws)]
    selected = np.concatenate([choice.rows for choice in choices])
    return Votes(
        shares=np.bincount(selected, minlength=design.n) / draws,
        wins=dict(Counter(choice.name for choice in choices).most_common()),
        expected_size=float(np.mean([choice.expected_size for choice in choices])),
        mean_labels=len(selected) / draws,
    )

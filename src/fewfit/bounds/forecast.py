"""Learning curves: where an estimate and its bound are expected to go as labels are added."""

import math
from dataclasses import dataclass

import numpy as np

from fewfit.bounds.bound import Bound
from fewfit.rows import Array

GRID = 400  # label counts tried, in geometric steps


@dataclass(frozen=True)
class Forecast:
    """With m labels of n, and m₀ now, the mean square is floor² + (estimate² − floor²)·(m₀/m)^rate.

    A gap has no floor, and also falls with the share of rows left. The bound's margin, log(upper/estimate), falls
    to its `lasting` part like the standard error of a mean.
    """

    bound: Bound
    count: int
    pool_size: int
    rate: float
    floor: float | None = None  # None for a gap
    lasting: float = 0.0
    lowest: float = 0.0  # what the quantity could plausibly come down to, with every row labelled

    def estimate(self, labels: Array) -> Array:
        decay = (self.count / labels) ** self.rate
        if self.floor is None:
            return self.bound.estimate * np.sqrt(decay * self._left(labels))
        return np.sqrt(self.floor**2 + (self.bound.estimate**2 - self.floor**2) * decay)

    def upper(self, labels: Array) -> Array:
        margin = math.log(self.bound.upper / self.bound.estimate) if self.bound.estimate else 0.0
        variance = self.count / labels / (1 if self.floor is None else self._left(labels))
        return self.estimate(labels) * np.exp(self.lasting + (margin - self.lasting) * np.sqrt(variance))

    def labels_for(self, target: float) -> int | None:
        """The fewest labels in all at which the bound should be down to the target, if any short of every row."""
        labels = np.unique(np.geomspace(self.count, max(self.pool_size - 1, self.count), GRID).round())
        with np.errstate(over="ignore"):
            enough = labels[self.upper(labels) <= target]
        return int(enough[0]) if len(enough) else None

    def _left(self, labels: Array) -> Array:
        return np.maximum(self.pool_size - labels, 1e-9) / max(self.pool_size - self.count, 1)

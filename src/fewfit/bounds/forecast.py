"""Learning curves: where an estimate and its bound are expected to go as labels are added."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from fewfit.bounds.bound import Bound
from fewfit.rows import Array

GRID = 400  # label counts tried, in geometric steps
DRIFT = 0.5  # the standard error of an estimate, as a share of its bound's margin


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
        variance = self.count / labels / (1 if self.floor is None else self._left(labels).clip(1e-2))
        return self.estimate(labels) * np.exp(self.lasting + (self._margin - self.lasting) * np.sqrt(variance))

    def labels_for(self, target: float) -> tuple[int, float]:
        """The labels in all that bring the bound down to the target, if any do; and the chance that some do.

        Today's estimate has an error of its own, which further labels will reveal. So the bound at m labels is taken
        to be log-normal about the curve, and the answer is the median count among the futures that reach the target.
        """
        labels = np.unique(np.geomspace(self.count + 1, max(self.pool_size - 1, self.count + 1), GRID).round())
        deviation = DRIFT * self._margin * np.sqrt(1 - self.count / labels) + 1e-9
        chances = np.maximum.accumulate(
            scipy.special.ndtr(np.log(target / self.upper(labels).clip(1e-300)) / deviation)
        )
        return int(labels[np.argmax(chances >= chances[-1] / 2)]), float(chances[-1])

    @property
    def _margin(self) -> float:
        return math.log(self.bound.upper / self.bound.estimate) if self.bound.estimate else 0.0

    def _left(self, labels: Array) -> Array:
        return np.maximum(self.pool_size - labels, 1e-9) / max(self.pool_size - self.count, 1)

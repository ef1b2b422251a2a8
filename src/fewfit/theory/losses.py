"""Bounded losses (section 2.6), and the search over a bounded model that fits and suprema both need."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewfit.errors import InputError
from fewfit.rows import Array

STEPS = 120


@dataclass(frozen=True)
class Loss:
    """l(prediction, label), elementwise on arrays, between 0 and `cap`, which is the paper's B².

    `lipschitz` bounds its slope in the prediction, if that is known.
    """

    function: Callable[[Array, Array], Array]
    cap: float
    lipschitz: float = math.inf

    def __post_init__(self) -> None:
        if not (callable(self.function) and 0 < self.cap < math.inf):
            raise InputError("A bounded loss needs a function of (prediction, label), and a positive, finite cap.")

    def __call__(self, prediction: Array, y: Array) -> Array:
        values = np.asarray(self.function(prediction, y), dtype=float)
        if not (values.shape == prediction.shape and values.min() >= 0 and values.max() <= self.cap):
            raise InputError(f"The loss must give each prediction a value from 0 to its cap of {self.cap:g}. Clip it.")
        return values

    @classmethod
    def squared(cls, cap: float) -> "Loss":
        """min(r², cap)."""
        return cls(lambda x, y: np.minimum((x - y) ** 2, cap), cap, 2 * math.sqrt(abs(cap)))

    @classmethod
    def absolute(cls, cap: float) -> "Loss":
        """min(|r|, cap)."""
        return cls(lambda x, y: np.minimum(np.abs(x - y), cap), cap, 1.0)

    @classmethod
    def huber(cls, knee: float, cap: float) -> "Loss":
        """r²/2 up to |r| = knee and a straight line beyond, clipped at the cap."""
        from scipy.special import huber

        if not knee > 0:
            raise InputError(f"The knee of Huber's loss must be positive, not {knee!r}.")
        return cls(lambda x, y: np.minimum(huber(knee, x - y), cap), cap, knee)


def starting_points(z: Array, y: Array, count: int, rng: np.random.Generator) -> Array:
    """Fits through a few rows each, as (d, count). Some of them miss every outlier, which no descent could shed."""
    rows = rng.integers(len(y), size=(count, z.shape[1] + 1))
    return np.einsum("cdr,cr->dc", np.linalg.pinv(z[rows]), y[rows])


def descend(z: Array, y: Array, loss: Loss, weights: Array, theta: Array, radius: float) -> tuple[Array, Array]:
    """Lower Σ_i weights_ic·l(z_i·θ_c, y_i) over |θ_c| ≤ radius, for every column c at once. Returns θ and the sums.

    A step doubles after a gain and halves after a miss. The slope is taken across the step's own width, so a long step
    sees past the loss's flat parts and kinks. The minimum found is a local one.
    """

    def inside(theta: Array) -> Array:
        return theta / np.maximum(np.linalg.norm(theta, axis=0) / radius, 1)

    def sums(theta: Array) -> Array:
        return (weights * loss(z @ theta, y[:, None])).sum(axis=0)

    theta = inside(theta)
    value, step = sums(theta), np.full(theta.shape[1], min(radius, np.std(y) or 1.0) / 4)
    for _ in range(STEPS):
        x = z @ theta
        slope = z.T @ (weights * (loss(x + step, y[:, None]) - loss(x - step, y[:, None])))
        trial = inside(theta - step * slope / np.linalg.norm(slope, axis=0).clip(1e-300))
        tried = sums(trial)
        gains = tried < value
        theta, value = np.where(gains, trial, theta), np.minimum(tried, value)
        step = np.minimum(np.where(gains, 2 * step, step / 2), radius)
    return theta, value

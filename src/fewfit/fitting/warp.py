"""Columns with their skew removed, so that a distance means about the same all along each of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewfit.rows import Array, Inputs

SHIFTS = np.array([10, 3, 1, 0.3, 0.1, 0.03, 0.01])  # in standard deviations: from a slight bend to a logarithm
SKEWED = 0.3
FLAG_STEP = 1.5  # the distance between a flag's two values, however rare one of them is


@dataclass(frozen=True, eq=False)
class Warp:
    """u = (log|x − pole| − centre)/scale, with the pole beyond the column's short tail, where u is least skewed.

    Outside [low, high], u goes on as a straight line. A column with no pole is only centred and scaled.
    """

    inputs: Inputs
    unit: Array  # of each column, before any bend
    bent: Array  # the columns that have a pole
    pole: Array
    centre: Array
    scale: Array  # negative for a pole above the column, so that u rises with x

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        x = inputs.typical[:: 1 + len(inputs.typical) // 600]
        bent = np.flatnonzero(~inputs.is_flag & (np.abs(skewness(inputs.standardise(x))) > SKEWED))
        pole, side = poles(x[:, bent], inputs.low[bent], inputs.high[bent], inputs.scale[bent], SHIFTS)
        logs = _log_distance(inputs.typical[:, bent], pole)
        unit = np.where(inputs.is_flag, 1 / FLAG_STEP, inputs.scale)
        return cls(inputs, unit, bent, pole, logs.mean(axis=0), side * logs.std(axis=0).clip(1e-9))

    def straight(self, x: Array) -> Array:
        return (x - self.inputs.centre) / self.unit

    def __call__(self, x: Array) -> Array:
        u, values = self.straight(x), x[:, self.bent]
        inside = values.clip(self.inputs.low[self.bent], self.inputs.high[self.bent])
        beyond = (values - inside) / self.unit[self.bent]
        u[:, self.bent] = (_log_distance(inside, self.pole) - self.centre) / self.scale + beyond
        return u


def poles(x: Array, low: Array, high: Array, scale: Array, shifts: Array) -> tuple[Array, Array]:
    """For each column, the pole that leaves log|x − pole| least skewed, and +1 if it lies below the column or −1."""
    side = np.sign(skewness((x - low) / scale))
    tried = np.where(side > 0, low, high) - side * shifts[:, None] * scale
    best = np.argmin([np.abs(skewness(_log_distance(x, pole))) for pole in tried], axis=0)
    return tried[best, np.arange(len(side))], side


def skewness(x: Array) -> Array:
    """Of each column; 0 for a constant one."""
    deviations = x - x.mean(axis=0)
    squares = deviations * deviations
    return (squares * deviations).mean(axis=0) / (squares.mean(axis=0) + 1e-20) ** 1.5


def _log_distance(x: Array, pole: Array) -> Array:
    return np.log(np.abs(x - pole) + 1e-300)

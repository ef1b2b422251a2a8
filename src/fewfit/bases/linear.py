"""The linear model."""

from dataclasses import dataclass

import numpy as np

from fewfit.bases.basis import Basis, Expansion
from fewfit.rows import Array, Inputs


@dataclass(frozen=True)
class Linear(Basis):
    """One term for each input, and an intercept unless told otherwise."""

    intercept: bool = True

    def bind(self, inputs: Inputs) -> Expansion:
        if not self.intercept:
            return Expansion(inputs.names, np.array)
        centre = inputs.centre

        def evaluate(x: Array) -> Array:
            design = np.empty_like(x, dtype=float, shape=(len(x), len(centre) + 1))
            design[:, 0] = 1
            np.subtract(x, centre, out=design[:, 1:])
            return design

        to_user = np.eye(len(centre) + 1)
        to_user[0, 1:] = -centre
        reach = np.r_[1, np.maximum(inputs.high - centre, centre - inputs.low)]
        return Expansion(("intercept", *inputs.names), evaluate, to_user, inputs.moments, reach)

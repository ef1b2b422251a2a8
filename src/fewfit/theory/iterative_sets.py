"""The sets S_j of section 3: a ball of coefficients, cut by one ellipsoid for each label."""

from typing import Any

import numpy as np

from fewfit.rows import Array
from fewfit.stream.version_space import width

SLACK = 1e-9  # of a radius: how far outside an ellipsoid a point may lie and count as inside


class Newest:
    """The ball and the newest ellipsoid, taken one at a time: an outer bound on S_j that costs no optimisation.

    An ellipsoid is {b: (b − centre)'A(b − centre) ≤ radius}. `z` holds the basis at every row of the pool.
    """

    def __init__(self, z: Array, ball: float) -> None:
        self.z, self.most_leverage = z, float(np.vecdot(z, z).max())
        self.centres, self.shapes, self.radii = np.zeros((1, z.shape[1])), np.eye(z.shape[1])[None], np.array([ball**2])
        self.inside = self.centres[0]

    def cut(self, centre: Array, shape: Array, radius: float) -> None:
        self._keep(slice(1), centre, shape, radius)

    def widths(self, rows: Array) -> Array:
        """max |x(t) − x'(t)| over the set, at these rows."""
        z = self.z[rows]
        return width(self.radii[:, None], np.vecdot(z @ np.linalg.inv(self.shapes), z)).min(axis=0)

    def widest(self) -> float:
        """B_j, the largest width at any row."""
        return float(width(self.radii, self.most_leverage / np.linalg.eigvalsh(self.shapes)[:, 0]).min())

    def nearest(self, centre: Array, shape: Array) -> Array:
        """x̂_j: the point of the set that minimises (b − centre)'A(b − centre), which is L_j up to a constant."""
        if not self._holds(centre):
            size = (self.inside - centre) @ shape @ (self.inside - centre)
            centre = self._least(
                lambda b: ((b - centre) @ shape @ (b - centre) / size, 2 * shape @ (b - centre) / size)
            )
        self.inside = centre
        return centre

    def _keep(self, old: slice, centre: Array, shape: Array, radius: float) -> None:
        self.centres = np.vstack([self.centres[old], centre])
        self.shapes = np.concatenate([self.shapes[old], shape[None]])
        self.radii = np.append(self.radii[old], radius)

    def _room(self, b: Array) -> Array:
        return 1 - np.einsum("ki,kij,kj->k", b - self.centres, self.shapes, b - self.centres) / self.radii

    def _holds(self, b: Array) -> bool:
        return bool(self._room(b).min() >= -SLACK)

    def _least(self, objective: Any) -> Array:
        """A convex function's minimum over the set, in steps the size of the smallest ellipsoid."""
        from scipy.optimize import minimize

        start, unit = self.inside, np.sqrt(self.radii.min())

        def scaled(step: Array) -> tuple[float, Array]:
            value, slope = objective(start + unit * step)
            return value, unit * slope

        def slopes(step: Array) -> Array:
            return (
                -2
                * unit
                * np.einsum("kij,kj->ki", self.shapes, start + unit * step - self.centres)
                / self.radii[:, None]
            )

        constraint = {"type": "ineq", "fun": lambda step: self._room(start + unit * step), "jac": slopes}
        found = minimize(scaled, 0 * start, jac=True, method="SLSQP", constraints=constraint, options={"ftol": 1e-12})
        return start + unit * found.x


class Nested(Newest):
    """S_j itself: every ellipsoid is kept. A width is two convex programs, so this is for small problems."""

    def __init__(self, z: Array, ball: float) -> None:
        super().__init__(z, ball)
        self.ceilings = width(ball**2, np.vecdot(z, z))  # on each row's width, which can only shrink

    def cut(self, centre: Array, shape: Array, radius: float) -> None:
        self._keep(slice(None), centre, shape, radius)
        self.ceilings = np.minimum(self.ceilings, width(radius, np.vecdot(self.z @ np.linalg.inv(shape), self.z)))

    def widths(self, rows: Array) -> Array:
        return np.array([self._reach(z) + self._reach(-z) if z.any() else 0 for z in self.z[rows]])

    def widest(self) -> float:
        """Rows are tried from the highest ceiling down, until none could beat the best."""
        best = 0.0
        while self.ceilings[row := int(self.ceilings.argmax())] > best:
            exact = self.widths(np.array([row]))[0]
            self.ceilings[(self.z == self.z[row]).all(axis=1)] = exact
            best = max(best, exact)
        return best

    def _reach(self, z: Array) -> float:
        """max z·b. Often it is one ellipsoid's own furthest point, which has a closed form."""
        towards = np.linalg.solve(self.shapes, z)
        furthest = self.centres + towards * np.sqrt(self.radii / (towards @ z))[:, None]
        best = furthest[np.argmin(furthest @ z)]
        size = np.sqrt(self.radii.min() * (z @ z))
        return float(
            z @ (best if self._holds(best) else self._least(lambda b: (-z @ (b - self.inside) / size, -z / size)))
        )

"""The estimated distance from a fixed model's fit to the fit that all the labels would give."""

import numpy as np
from scipy.special import fdtri, stdtrit

from fewfit.bounds.bound import Bound
from fewfit.bounds.evidence import NO_SURPRISE, RANDOM_DRAW, shortfall
from fewfit.fitting.least_squares import LeastSquares
from fewfit.fitting.model import Projection
from fewfit.rows import Array, Labelled


def estimated_gap(projection: Projection, labelled: Labelled, confidence: float, pool_size: int | None = None) -> Bound:
    """A bound on |theta − theta*|, which is the RMS distance over the pool, since the basis is orthonormal there."""
    if len(labelled) == pool_size:
        return Bound(0.0, 0.0, confidence, "proved", ("every row is labelled",))
    needed, reason = shortfall(labelled, projection.space.dimension)
    if needed:
        return Bound.absent(reason, confidence)
    return norm_bound(influences_of(projection, labelled), confidence)


def influences_of(projection: Projection, labelled: Labelled) -> Array:
    return influences(projection.space(labelled.x), labelled.q, labelled.weights, projection.residuals)


def influences(z: Array, q: Array, weights: Array, residuals: Array) -> Array:
    """u_i = √(1 − 1/w_i) (Z'WZ)⁻¹ z_i q_i w_i r_i, a row for each label, where r are left-out residuals.

    V = Σ u u' is the sandwich covariance of theta. Any linear map of theta has the influences u @ map.
    """
    solver = LeastSquares.of(z, q * weights).solver
    return (solver * (np.sqrt(np.maximum(1 - 1 / weights, 0)) * residuals)).T


def norm_bound(u: Array, confidence: float) -> Bound:
    """|Σ ±u_i|² ≤ tr V · F(ν₁, ν₂), with ν₁ = (tr V)²/tr V² and ν₂ the degrees of freedom in tr V."""
    scale = np.abs(u).max()
    if scale == 0:
        return Bound(0.0, 0.0, confidence, "estimated", (RANDOM_DRAW, NO_SURPRISE))
    u = u / scale
    parts = np.einsum("ij,ij->i", u, u)
    directions = parts.sum() ** 2 / np.sum((u.T @ u) ** 2)
    freedom = float(degrees_of_freedom(parts))
    estimate = float(scale * np.sqrt(parts.sum()))
    upper = estimate * float(np.sqrt(fdtri(directions, freedom, confidence)))
    terms = {"directions": float(directions), "freedom": freedom}
    return Bound(estimate, upper, confidence, "estimated", (RANDOM_DRAW, NO_SURPRISE), terms=terms)


def half_widths(u: Array, confidence: float) -> Array:
    """Student's two-sided interval for each column of influences, one at a time."""
    parts = u**2
    return np.sqrt(parts.sum(axis=0)) * stdtrit(degrees_of_freedom(parts), (1 + confidence) / 2)


def degrees_of_freedom(parts: Array) -> Array:
    """Satterthwaite's ν = 2 (Σ s)²/Σ (s − mean)² for the sum of the squares s down each column, at most the count."""
    shares = parts / np.maximum(parts.sum(axis=0), np.finfo(float).tiny)
    return 2 / np.maximum(len(parts) * shares.var(axis=0), 2 / len(parts))

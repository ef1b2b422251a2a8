"""The constants of the paper's assumptions, measured on the actual design."""

import math
from dataclasses import dataclass

import numpy as np

from fewfit.bases import Basis, Haar, Histogram, Piecewise, Polynomial, Trigonometric
from fewfit.rows import Array
from fewfit.theory.design import Design


@dataclass(frozen=True)
class Diagnostics:
    dimension: int
    Q: float  # AQ: the largest q
    c_m: float  # AB, for the basis as given
    defect: float  # AS: ‖I − G'D_q G/n‖ for the basis as given
    c_m_orthonormal: float  # AB once the defect is removed; the formulas use this one
    eta: float  # Lemma 3.1.1: √(max Σ_j φ_j²/d), which is also a lower bound on r̄
    r_phi: float  # max Σ_j |φ_j|/√d, for the orthonormal basis in use
    r_bar: tuple[float, float]  # r̄, the least r_phi of any orthonormal basis, lies between these
    r_bar_printed: float  # Example 3.1.2, or NaN where it gives no figure


def diagnose(design: Design) -> Diagnostics:
    """All norms are empirical: over the design's points, weighted by q."""
    space, d = design.space, design.space.dimension
    evaluate, terms = space.expansion.evaluate, len(space.expansion.names)
    pieces = (evaluate(design.x[rows]) * np.sqrt(design.q[rows, None]) for rows in design.pieces())
    gram = sum(piece.T @ piece for piece in pieces) / design.n
    eta = math.sqrt(space.leverage(design.x).max() / d)

    def r_phi(rotation: Array) -> float:
        return float(design.peak(lambda x: np.abs(space(x) @ rotation).sum(axis=1))) / math.sqrt(d)

    as_given = r_phi(np.eye(d))
    return Diagnostics(
        dimension=d,
        Q=design.Q,
        c_m=float(design.peak(lambda x: np.abs(evaluate(x))).max()),
        defect=float(np.linalg.norm(np.eye(terms) - gram, 2)),
        c_m_orthonormal=float(design.c_m[0]),
        eta=eta,
        r_phi=as_given,
        r_bar=(eta, min(as_given, r_phi(_localising(space(design.pool.sample(4_096).x))))),
        r_bar_printed=printed_r_bar(design.models[0]) if design.x.shape[1] == 1 else math.nan,
    )


def printed_r_bar(basis: Basis) -> float:
    """Example 3.1.2: √(2d) for waves, d for polynomials, 1 for a histogram, 2m + 1 for pieces of degree m."""
    match basis:
        case Trigonometric(degree):
            return math.sqrt(2 * (2 * degree + 1))
        case Polynomial(degree):
            return degree + 1
        case Histogram() | Haar():
            return 1
        case Piecewise(_, degree):
            return 2 * degree + 1
    return math.nan


def _localising(z: Array) -> Array:
    """The rotation to the orthonormal basis nearest to d bumps, each at one of d rows that differ the most."""
    from scipy.linalg import qr

    bumps = z[np.resize(qr(z.T, mode="r", pivoting=True)[1], z.shape[1])].T
    left, _, right = np.linalg.svd(bumps)
    return left @ right

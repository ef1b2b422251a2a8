"""Rows far from every label can hold most of the error. No residual shows them, but the pool's features do."""

import numpy as np

from fewfit.bounds.evidence import unlabelled_shares
from fewfit.fitting.least_squares import LeastSquares
from fewfit.fitting.model import Fitted
from fewfit.rows import Array, Labelled, Population

SEARCHED = 2**22  # cells of the pool in which to look for far rows
FARTHEST = 512
DISTRUST = 10  # a model that explains under 90% of the labels' variance gets no credit outside their range


def extrapolation(fitted: Fitted, labelled: Labelled, pool: Population) -> float:
    """The factor, at least 1, by which the unlabelled rows' mean squared error should exceed the left-out one."""
    if fitted.projection:
        return _by_variance(fitted.projection.space(labelled.x), labelled)
    return _by_range(fitted, labelled, pool)


def _by_variance(z: Array, labelled: Labelled) -> float:
    """A fixed model's variance at a row is σ²|H'z|². Compare its mean over the pool, σ² tr HH', with the sample's."""
    squares = LeastSquares.of(z, labelled.q * labelled.weights)
    covariance, h = squares.solver @ squares.solver.T, squares.influence
    left_out = (((z @ covariance) * z).sum(axis=1) - h**2) / (1 - h).clip(0.1) ** 2
    return max(1.0, float((1 + np.trace(covariance)) / (1 + unlabelled_shares(labelled) @ left_out)))


def _by_range(fitted: Fitted, labelled: Labelled, pool: Population) -> float:
    """What any other model predicts outside the labels' range, on the pool's farthest rows, counts as error."""
    rows = pool.sample(SEARCHED // max(labelled.x.shape[1], 8))
    distances = np.square(pool.inputs.standardise(rows.x)).sum(axis=1) * ~np.isin(rows.positions, labelled.positions)
    far = rows[np.argsort(distances)[-FARTHEST:]]
    predictions, y, shares = fitted.predict(far.x), labelled.y, unlabelled_shares(labelled)
    outside = far.q @ (predictions - predictions.clip(y.min(), y.max())) ** 2 / len(rows)
    scale = max(shares @ (y - fitted.held_out) ** 2, shares @ (y - shares @ y) ** 2 / DISTRUST)
    return float(1 + outside / scale) if scale else 1.0

"""Prediction intervals: a learned noise level for each row, times a weighted quantile of the left-out residuals."""

from collections.abc import Callable

import numpy as np

from fewfit.bounds.evidence import unlabelled_shares
from fewfit.rows import Array, Inputs, Labelled

PENALTIES = np.array([10.0, 30.0, 100.0, 300.0])
REACH = 3  # standard deviations, beyond which the noise level is held constant
HALF_TRUSTED = 10  # standard deviations outside the pool
FLOOR = 0.3  # of the root of the noise level, relative to its mean


def half_width_rule(
    held_out: Array, labelled: Labelled, inputs: Inputs, confidence: float
) -> Callable[[Array, Array], Array]:
    """(x, prediction) → t·s(x), where t is the quantile of |r|/s that the unlabelled rows are estimated to have.

    Outside the pool's ranges no label says anything, and a growing share of the prediction itself is put in doubt.
    """
    sizes = np.abs(labelled.y - held_out)
    if not sizes.any():
        return lambda x, prediction: np.zeros(len(x))
    centre, spread = held_out.mean(), held_out.std() or 1

    def features(x: Array, prediction: Array) -> Array:
        x = inputs.standardise(x).clip(-REACH, REACH) / np.sqrt(max(x.shape[1], 1))
        level = ((prediction - centre) / spread).clip(-REACH, REACH)
        return np.column_stack([x, np.abs(x), level, np.abs(level), np.log(0.2 + np.square(x).sum(axis=1))])

    left_out, intercept, slopes = _ridge(features(labelled.x, held_out), np.sqrt(sizes / sizes.mean()))
    t = weighted_quantile(sizes / left_out.clip(FLOOR) ** 2, unlabelled_shares(labelled), confidence)

    def half_width(x: Array, prediction: Array) -> Array:
        outside = np.linalg.norm((x - x.clip(inputs.low, inputs.high)) / inputs.scale, axis=1)
        doubt = (np.abs(prediction - centre) + spread) * outside / (outside + HALF_TRUSTED)
        return t * (intercept + features(x, prediction) @ slopes).clip(FLOOR) ** 2 + doubt

    return half_width


def weighted_quantile(scores: Array, shares: Array, level: float) -> float:
    """Each score stands at the middle of its share. Left-out residuals run a little large, so there is no margin."""
    order = np.argsort(scores)
    order = order[shares[order] > 0]
    return float(np.interp(level, np.cumsum(shares[order]) - shares[order] / 2, scores[order]))


def _ridge(features: Array, target: Array) -> tuple[Array, float, Array]:
    """Left-out fitted values, intercept and slopes, averaged over the penalties by left-out likelihood."""
    centre, count = features.mean(axis=0), len(target)
    left, singular, right = np.linalg.svd(features - centre, full_matrices=False)
    along = (target - target.mean()) @ left
    gains = singular / (singular**2 + PENALTIES[:, None])
    fitted = target.mean() + (gains * singular * along) @ left.T
    residuals = (target - fitted) / (1 - 1 / count - (gains * singular) @ left.T**2)
    losses = np.square(residuals).sum(axis=1) + 1e-300
    credit = (losses.min() / losses) ** (count / 2)
    credit /= credit.sum()
    slopes = (credit @ gains * along) @ right
    return target - credit @ residuals, target.mean() - centre @ slopes, slopes

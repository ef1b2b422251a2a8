"""From scores to inclusion probabilities."""

import numpy as np

from fewfit.rows import Array


def proportional(scores: Array, total: float, cost: Array | None = None) -> Array:
    """p = min(1, c·score), with c such that Σ cost·p = total. Scores are positive, and costs are 1 unless given."""
    return np.minimum(1, rate(scores, total, cost) * scores)


def rate(scores: Array, total: float, cost: Array | None = None) -> float:
    """The c of `proportional`; infinite when the total buys every row."""
    cost = np.ones(len(scores)) if cost is None else cost
    if total >= cost.sum():
        return np.inf
    while True:  # capping rows raises the rate for the rest, which may cap more
        c = total / (cost @ scores)
        is_capped = c * scores >= 1
        if not is_capped.any() or is_capped.all():
            return float(c)
        total -= cost[is_capped].sum()
        if total <= 0:
            return float(c)
        scores, cost = scores[~is_capped], cost[~is_capped]

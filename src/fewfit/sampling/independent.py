"""The paper's draw, a coin for each row, made to return an exact count or to stay within a budget."""

import numpy as np

from fewfit.rows import Array
from fewfit.sampling.randomness import Toss


def exact_count(p: Array, toss: Toss) -> Array:
    """Sampford's design: toss every coin again until Σp rows come up. Each row keeps its probability p.

    Conditioning on the count alone would shift the probabilities; keeping a sample S with a chance proportional to
    Σ_S (1 − p) undoes that.
    """
    count = round(p.sum())
    most = np.sort(1 - p[p < 1])[::-1][: count - np.count_nonzero(p >= 1)].sum()
    if most == 0:
        return p >= 1
    while True:
        drawn = toss(p)
        if np.count_nonzero(drawn) == count and toss(np.array([(1 - p[drawn]).sum() / most]))[0]:
            return drawn


def within_budget(scores: Array, cost: Array, budget: float, u: Array) -> tuple[Array, Array]:
    """Draw the rows with u < p = min(1, τ·score), for the largest τ that the budget pays for.

    A drawn row's τ is set by the other rows alone, so 1/p is an unbiased weight for any row that costs no more than
    the budget. Returns which rows are drawn, and p.
    """
    priority = u / scores
    order = np.argsort(priority)
    affordable = np.searchsorted(np.cumsum(cost[order]), budget * (1 + 1e-12), side="right")
    threshold = priority[order[affordable]] if affordable < len(order) else np.inf
    return priority < threshold, np.minimum(1, threshold * scores)

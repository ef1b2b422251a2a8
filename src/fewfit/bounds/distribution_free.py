"""What a uniform sample proves about a frozen model's errors, whatever their distribution (docs/proofs.md).

`errors` are absolute, in the order drawn without replacement from `frame` rows. A missing label is an infinite error.
"""

import math

import numpy as np
import scipy

from fewfit.bounds.bound import failure_rate
from fewfit.rows import Array

STAKES = np.array([1, 0.9, 0.7, 0.5, 0.3, 0.15, 0.07, 0.03])  # shares of the capital bet on each label
PRIOR = np.array([7, 1, 1, 1, 1, 1, 1, 1]) / 14  # errors are mostly small against the range, and then boldness wins


def tolerance_rank(count: int, frame: int, share: float, confidence: float) -> int | None:
    """The least k such that `share` of the frame errs by at most the k-th smallest of `count` errors, if any.

    It fails only if k or more draws come from the ⌈share·frame⌉ − 1 best rows: a hypergeometric tail.
    """
    ranks = np.arange(1, count + 1)
    best = math.ceil(round(share * frame, 9)) - 1
    safe = ranks[scipy.stats.hypergeom.sf(ranks - 1, frame, best, count) <= failure_rate(confidence)]
    return int(safe[0]) if len(safe) else None


def fewest_for_tolerance(frame: int, share: float, confidence: float) -> int:
    """The fewest labels whose largest error is a tolerance bound: 29 for 90% of a large frame at 95% confidence."""
    best = math.ceil(round(share * frame, 9)) - 1
    drawn = np.arange(min(frame, math.ceil(math.log(failure_rate(confidence)) / math.log(share))))
    all_among_best = np.cumprod(np.maximum(best - drawn, 0) / (frame - drawn))
    return int(np.count_nonzero(all_among_best > failure_rate(confidence))) + 1


def anytime_rms(errors: Array, frame: int, largest: float, confidence: float) -> float:
    """A bound on the frame's RMS error that holds after every label at once, if no error can exceed `largest`.

    Let g = 1 − (error/largest)², and let γ_t be the mean of g over the rows not drawn before t, if the frame's mean
    is γ. The capital Π (1 − c + c·g_t/γ_t), averaged over the stakes c, is a martingale at the true γ and falls with
    γ, so a γ at which it ever reaches 1/δ is too small.
    """
    if largest == 0:
        return 0.0
    gains = 1 - np.minimum(errors / largest, 1) ** 2
    before, left = np.cumsum(gains) - gains, frame - np.arange(len(gains))

    def is_refuted(mean: float) -> bool:
        odds = gains / np.maximum((frame * mean - before) / left, 1e-300)
        with np.errstate(divide="ignore"):
            capital = np.cumsum(np.log(1 - STAKES + STAKES * odds[:, None]), axis=0)
        return bool((scipy.special.logsumexp(capital, b=PRIOR, axis=1) >= -math.log(failure_rate(confidence))).any())

    low, high = gains.sum() / frame, 1 - (1 - gains[np.isfinite(errors)]).sum() / frame
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if is_refuted(middle) else (low, middle)
    return largest * math.sqrt(max(1 - low, 0))

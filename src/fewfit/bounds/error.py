"""The estimated RMS prediction error over the rows that have no label."""

import numpy as np
import scipy

from fewfit.bounds.bound import Bound, failure_rate
from fewfit.bounds.evidence import NO_SURPRISE, RANDOM_DRAW, unlabelled_shares
from fewfit.rows import Array, Labelled

UNSEEN_ROW = 0.6
UNSEEN_LABEL = 0.4
UNSEEN_TAIL = 0.35


def estimated_error(residuals: Array, labelled: Labelled, confidence: float, caution: float = 1) -> Bound:
    """The mean square S = Σ a r² of left-out residuals, with an allowance M for the tail that the sample missed.

    A sample without large errors gives both a low S and a low variance V, which is why S + 1.65√V fails. Here S + M
    is taken to be gamma distributed about the truth, with variance V + M². With k = 1/Σa² the effective count,
    M/S is `caution` times

        0.6 max(a r²)/S                 one more row like the one that weighs most,
      + 0.4 max((y − ȳ)²)/(k var y)     since long-tailed labels bring long-tailed errors,
      + 0.35/√k                         for a tail of which the sample shows no sign.
    """
    shares, unit = unlabelled_shares(labelled), np.abs(residuals).max()
    losses = (residuals / (unit or 1)) ** 2
    if not (mean := shares @ losses):
        return Bound(0.0, 0.0, confidence, "estimated", (RANDOM_DRAW, NO_SURPRISE))
    variance = mean_variance(losses / mean, labelled)
    deviations, typical = np.square((labelled.y - shares @ labelled.y)[shares > 0]), shares @ shares
    longest = deviations.max() / (shares[shares > 0] @ deviations or 1) * typical
    unseen = UNSEEN_ROW * (shares * losses).max() / mean + UNSEEN_LABEL * min(longest, 1) + UNSEEN_TAIL * typical**0.5
    unseen *= caution
    shape = (1 + unseen) ** 2 / (variance + unseen**2)
    factor = float(np.sqrt((1 + unseen) * shape / scipy.special.gammaincinv(shape, failure_rate(confidence))))
    estimate = float(unit * np.sqrt(mean))
    terms = {"relative_variance": variance, "unseen": float(unseen)}
    return Bound(estimate, estimate * factor, confidence, "estimated", (RANDOM_DRAW, NO_SURPRISE), terms=terms)


def mean_variance(values: Array, labelled: Labelled) -> float:
    """Of Σ a·values about the unlabelled rows' own mean: Σ w (w − 1) q² (value − mean)² / (Σ (w − 1) q)²."""
    others = (labelled.weights - 1).clip(0)
    deviations = labelled.q * (values - unlabelled_shares(labelled) @ values)
    return float((others * labelled.weights) @ deviations**2 / (others @ labelled.q) ** 2)

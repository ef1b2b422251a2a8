"""Whether the labels can carry an estimated bound, and what every such bound assumes."""

import numpy as np

from fewfit.errors import counted
from fewfit.rows import Array, Labelled

FEWEST_LABELS = 20
SPARE_LABELS = 10  # beyond the model's dimension, for the residuals to show the noise
FEWEST_RANDOM = 5  # rows that stand in for others, rather than only for themselves

RANDOM_DRAW = "the labelled rows were drawn with known probabilities"
NO_SURPRISE = "the other rows hold nothing far wilder than the sample shows, such as a rare gross outlier"


def shortfall(labelled: Labelled, dimension: int = 0, is_trusted: bool = False) -> int:
    """How many more labels a bound takes; 0 if it takes none.

    Unless the model is trusted, rows that were measured without being asked speak only for themselves.
    """
    needed = max(FEWEST_LABELS, dimension + SPARE_LABELS) - len(labelled)
    if not is_trusted:
        random = np.count_nonzero((labelled.weights > 1 + 1e-9) & (labelled.q > 0))
        needed = max(needed, FEWEST_LABELS - int(np.count_nonzero(labelled.rounds)), FEWEST_RANDOM - int(random))
    return max(needed, 0)


def too_few(needed: int, labelled: Labelled | None = None) -> str:
    reason = f"no bound yet: it takes {counted(needed, 'more label')}"
    if labelled is None or labelled.rounds.all():
        return reason
    return f"{reason}, of rows that fewfit draws, since those measured unasked may be unlike the rest"


def unlabelled_shares(labelled: Labelled) -> Array:
    """a ∝ q (w − 1), summing to 1: a labelled row stands for itself and for w − 1 unlabelled ones."""
    shares = labelled.q * (labelled.weights - 1).clip(0)
    return shares / shares.sum()

"""Whether the labels can carry an estimated bound, and what every such bound assumes."""

import numpy as np

from fewfit.errors import counted
from fewfit.rows import Labelled

FEWEST_LABELS = 20
SPARE_LABELS = 10  # beyond the model's dimension, for the residuals to show the noise
FEWEST_RANDOM = 5  # rows that stand in for others, rather than only for themselves

RANDOM_DRAW = "the labelled rows were drawn with known probabilities"
NO_SURPRISE = "the other rows hold nothing far wilder than the sample shows, such as a rare gross outlier"


def shortfall(labelled: Labelled, dimension: int = 0) -> tuple[int, str]:
    """How many more labels an estimated bound takes, and why; 0 if it takes none.

    Rows that were measured without being asked speak only for themselves, however many they are.
    """
    drawn = int(np.count_nonzero(labelled.rounds))
    needed = max(
        FEWEST_LABELS - drawn,
        dimension + SPARE_LABELS - len(labelled),
        FEWEST_RANDOM - int(np.count_nonzero(labelled.weights > 1 + 1e-9)),
        0,
    )
    why = "" if drawn == len(labelled) else ", of rows that fewfit draws: those measured unasked may be unlike the rest"
    return needed, f"no bound yet: it takes {counted(needed, 'more label')}{why}"

"""Whether the labelled rows are like the rows seen, where the draw alone does not make them so."""

import numpy as np

from fewfit.rows import Array, Labelled
from fewfit.tables.pool import Pool

MARGIN = 0.5  # of the labelled rows' range, on each side
BEYOND = 3  # labels' worth of rows that may lie outside that
ERRORS = 4.5  # standard errors between the two means
SHIFT = 0.25  # standard deviations between them; a smaller shift is let pass however sure it is


def unlike(pool: Pool, labelled: Labelled) -> list[str]:
    """The columns in which many rows lie far outside the labelled ones, or whose centre or spread has moved."""
    rows, inputs = pool.sample(4_096), pool.inputs
    shares, weights = rows.q / rows.q.sum(), labelled.weights / labelled.weights.sum()
    count, margin = 1 / (weights @ weights), MARGIN * np.ptp(labelled.x, axis=0)
    is_outside = (rows.x < labelled.x.min(axis=0) - margin) | (rows.x > labelled.x.max(axis=0) + margin)

    def bounded(x: Array) -> Array:
        place = np.tanh(inputs.standardise(x))
        return np.hstack([place, place**2])

    values = bounded(rows.x)
    mean = shares @ values
    spread, deviations = np.sqrt(shares @ (values - mean) ** 2), bounded(labelled.x) - mean
    shift = weights @ deviations
    error = np.maximum(spread / np.sqrt(count), np.sqrt(weights**2 @ (deviations - shift) ** 2))
    has_moved = np.abs(shift) > np.maximum(ERRORS * error, SHIFT * spread) + 1e-9
    is_unlike = has_moved.reshape(2, -1).any(axis=0) | (shares @ is_outside * count > BEYOND)
    return list(dict.fromkeys(np.array(inputs.sources)[is_unlike].tolist()))

import numpy as np
import pytest


@pytest.fixture
def source():
    """Rows whose label is linear in them, but for a bend and some noise."""

    def make(count, width=3, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(count, width))
        return x, x @ np.arange(1.0, width + 1) + 0.5 * x[:, 0] ** 2 + rng.normal(0, 0.5, count)

    return make


@pytest.fixture
def feed():
    """Offer rows in chunks, telling the labels after each if there are any. Returns the ids and probabilities."""

    def run(stream, rows, size, y=None):
        ids, probabilities = [], []
        for start in range(0, len(rows), size):
            picks = stream.offer(rows[start : start + size])
            ids += picks.ids.tolist()
            probabilities += picks.probabilities.tolist()
            if y is not None and len(picks):
                stream.tell(picks.ids, y[picks.ids])
        return ids, probabilities

    return run

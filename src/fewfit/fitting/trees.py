"""Extra trees, each of which leaves out some rows, so that every row has a prediction from trees that never saw it."""

from collections.abc import Callable

import numpy as np

from fewfit.rows import Array, Inputs

FOLDS = 8
REPEATS = 10


def fit_trees(inputs: Inputs, x: Array, y: Array) -> tuple[Callable[[Array], Array], Array]:
    """The forest's predictor, and its held-out predictions."""
    from sklearn.tree import ExtraTreeRegressor

    def prepared(x: Array) -> Array:
        return np.ascontiguousarray(inputs.standardise(x).clip(-1e30, 1e30), dtype=np.float32)

    rng, rows, centre, unit = np.random.RandomState(0), prepared(x), y.mean(), y.std() or 1
    trees, held_out = [], np.zeros(len(y))
    share = min(1.0, 8 / np.sqrt(x.shape[1]))  # of the columns, tried at each split
    for _ in range(REPEATS):
        for is_out in np.arange(FOLDS)[:, None] == rng.permutation(len(y)) % FOLDS:
            tree = ExtraTreeRegressor(max_features=share, random_state=rng)
            trees.append(tree.fit(rows[~is_out], (y[~is_out] - centre) / unit, check_input=False).tree_)
            held_out[is_out] += trees[-1].predict(rows[is_out]).ravel() / REPEATS

    def predict(x: Array) -> Array:
        rows = prepared(x)
        return centre + unit * sum(tree.predict(rows).ravel() for tree in trees) / len(trees)

    return predict, centre + unit * held_out

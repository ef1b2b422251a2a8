"""The rows that other libraries pick, and the models that their users fit. See requirements.txt.

Set FEWFIT_PEER_CACHE to a folder to keep the peers' results between runs.
"""

import os
import warnings
from functools import partial

import numpy as np
from joblib import Memory

cached = Memory(os.environ.get("FEWFIT_PEER_CACHE"), verbose=0).cache


def bmdal(method, x, count, seed, **config):
    """With the linear kernel, after one random row."""
    np.Inf = np.inf  # bmdal_reg predates NumPy 2
    import torch
    from bmdal_reg.bmdal.algorithms import select_batch
    from bmdal_reg.bmdal.feature_data import TensorFeatureData

    torch.manual_seed(seed)
    order = np.random.default_rng(seed).permutation(len(x))
    precision = torch.float64 if method == "bait" else torch.float32  # BAIT's updates break down in float32
    rows = torch.as_tensor(np.column_stack([np.ones(len(x)), x])[order], dtype=precision)
    data = {"train": TensorFeatureData(rows[:1]), "pool": TensorFeatureData(rows[1:])}
    config = {"bait_sigma": 0.1, "verbosity": 0, **config}
    picks, _ = select_batch(count - 1, [torch.nn.Identity()], data, None, "linear", [], method, **config)
    return order[np.r_[0, picks.numpy() + 1]]


def kennard_stone(x, count, seed):
    from kennard_stone import train_test_split

    return train_test_split(x, np.arange(len(x)), train_size=count)[2]


def core_set(x, count, seed):
    from skactiveml.pool import CoreSet

    return CoreSet(random_state=seed).query(x, np.full(len(x), np.nan), batch_size=count)


def modal(x, y, count, seed, rounds=5):
    """A random first round, then Bayesian ridge's largest predictive deviations."""
    from modAL.disagreement import max_std_sampling
    from modAL.models import ActiveLearner
    from sklearn.linear_model import BayesianRidge

    sizes = np.diff(np.arange(rounds + 1) * count // rounds)
    rows = np.random.default_rng(seed).choice(len(x), sizes[0], replace=False)
    for size in sizes[1:]:
        learner = ActiveLearner(BayesianRidge(), max_std_sampling, X_training=x[rows], y_training=y[rows])
        rest = np.setdiff1d(np.arange(len(x)), rows)
        rows = np.r_[rows, rest[learner.query(x[rest], n_instances=size)[0]]]
    return rows


PICKERS = {
    "bmdal_reg LCMD": partial(bmdal, "lcmd"),
    "bmdal_reg k-means++": partial(bmdal, "kmeanspp"),
    "bmdal_reg BAIT": partial(bmdal, "bait", overselection_factor=2.0),
    "bmdal_reg MaxDist": partial(bmdal, "maxdist"),
    "scikit-activeml CoreSet": core_set,
    "kennard-stone": kennard_stone,
}
NAMES = (*PICKERS, "modAL")


@cached
def picks(peer, x, y, count, seed):
    return modal(x, y, count, seed) if peer == "modAL" else PICKERS[peer](x, count, seed)


def regressor(name, x, count):
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import GridSearchCV, KFold

    def process(length):
        kernel = ConstantKernel() * Matern(length, (1e-2, 1e3), nu=2.5) + WhiteKernel(0.1)
        return GaussianProcessRegressor(kernel, normalize_y=True)

    components = {"n_components": range(1, min(25, count // 2, x.shape[1]) + 1)}
    folds = KFold(5, shuffle=True, random_state=0)
    return {
        "Gaussian process": process(3.0),
        "Gaussian process, a length per column": process(np.full(x.shape[1], 3.0)),
        "extra trees": ExtraTreesRegressor(200, random_state=0),
        "PLS": GridSearchCV(PLSRegression(scale=False), components, cv=folds, scoring="neg_mean_squared_error"),
        "ridge": RidgeCV(np.logspace(-6, 4, 41)),
    }[name]


@cached
def error(model, x, y, rows):
    """The mean squared error, on the other rows, of a scikit-learn model fitted to `rows`."""
    with warnings.catch_warnings(action="ignore"):
        predictions = regressor(model, x, len(rows)).fit(x[rows], y[rows]).predict(x).ravel()
    return np.delete((predictions - y) ** 2, rows).mean()

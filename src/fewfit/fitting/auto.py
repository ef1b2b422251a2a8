"""model="auto": a Gaussian process, stacked with extra trees where they help."""

from dataclasses import dataclass

import numpy as np

from fewfit.errors import NotEnoughLabels
from fewfit.fitting.assisted import outlier_notes
from fewfit.fitting.model import Fitted
from fewfit.fitting.views import Views
from fewfit.rows import Array, Labelled, Population, sliced
from fewfit.sampling.draw import Guide


@dataclass(frozen=True)
class Auto:
    def guide(self, pool: Population, labelled: Labelled) -> Guide:
        views = Views.of(pool.inputs)
        if len(labelled) < 10:
            return covering_guide(pool, labelled)
        from fewfit.fitting.process import fit_process

        posterior = fit_process(views, labelled).posterior
        return Guide(lambda x: posterior.variance(x), lambda x: views.warp(x) * posterior.kernel.scales[views.parts[0]])

    def fit(self, pool: Population, labelled: Labelled) -> Fitted:
        from fewfit.fitting.process import fit_process

        if not len(labelled):
            raise NotEnoughLabels("There is no label yet. Ask for some rows, and tell their labels.")
        process = fit_process(Views.of(pool.inputs), labelled).cross_fitted()
        return Fitted(
            process.predict, process.held_out, "a Gaussian process", notes=outlier_notes(process.outliers, labelled.y)
        )


def covering_guide(pool: Population, labelled: Labelled) -> Guide:
    """For a model of unknown form: favour the rows that lie far out, along the columns or across their correlations."""
    views = Views.of(pool.inputs)

    def score(x: Array) -> Array:
        u = views.warp(x)
        return (0.2 + np.square(u).mean(axis=1) + np.square(u @ views.whitener).mean(axis=1)) ** 0.5

    return Guide(lambda x: sliced(score, x), views.warp)

"""The gain of a stream over random rows, on a folder of tables shuffled into streams.

Gain is the mean squared gap of least squares on random rows, divided by the stream's, for the linear model at the
same budget. The gap is the RMS distance, over the table, to least squares on every label.
"""

import warnings
from contextlib import nullcontext, suppress
from unittest import mock

import numpy as np
import tables

from fewfit import NotEnoughLabels, Stream
from fewfit.stream import balance

CHUNK = 250
RANDOM_RUNS = 400


def unbalanced():
    """With no features to even out, the halvings keep every other row: systematic sampling in time."""
    return mock.patch.object(balance.Waves, "__call__", lambda _, x: np.zeros((len(x), balance.WAVES), np.float32))


METHODS = {
    "plain, unbalanced": ("plain", unbalanced),
    "plain": ("plain", nullcontext),
    "assisted, unbalanced": ("assisted", unbalanced),
    "assisted (the default)": ("assisted", nullcontext),
}


class Problem:
    def __init__(self, table: tables.Table) -> None:
        self.table, self.design = table, np.column_stack([np.ones(len(table.y)), table.x])
        self.budget = tables.budget(np.linalg.matrix_rank(self.design), len(table.y))
        self.best = self.least_squares(slice(None))
        rng = np.random.default_rng(0)
        draws = (rng.choice(len(table.y), self.budget, replace=False) for _ in range(RANDOM_RUNS))
        self.random = np.mean([np.mean((self.least_squares(rows) - self.best) ** 2) for rows in draws])

    def least_squares(self, rows):
        return self.design @ np.linalg.lstsq(self.design[rows], self.table.y[rows], rcond=1e-9)[0]

    def run(self, seed: int, estimator: str) -> tuple[float, bool, float]:
        """The squared gap, whether the bound held at the end, and the share of the budget that was used."""
        order = np.random.default_rng([seed, 1]).permutation(len(self.table.y))
        rows, y = self.table.features[order], self.table.y[order]
        stream = Stream("linear", self.budget, len(y), seed, estimator=estimator)
        for chunk in rows.iter_slices(CHUNK):
            ids = stream.offer(chunk).ids
            stream.tell(ids, y[ids])
        fit = stream.fit()
        squared = np.mean((fit.predict(self.table.features) - self.best) ** 2)
        return squared, squared <= fit.gap.upper**2, len(fit.labelled) / self.budget

    def holds_throughout(self, seed: int) -> bool:
        """Whether the plain fit's bound holds each time that the rows have grown by a tenth."""
        order = np.random.default_rng([seed, 1]).permutation(len(self.table.y))
        x, y = self.table.x[order], self.table.y[order]
        stream = Stream("linear", self.budget, len(y), seed, estimator="plain")
        while stream.seen < len(y):
            ids = stream.offer(x[stream.seen : max(round(1.1 * stream.seen), len(y) // 12)]).ids
            stream.tell(ids, y[ids])
            with suppress(NotEnoughLabels), warnings.catch_warnings(action="ignore"):
                fit = stream.fit()
                if np.mean((fit.predict(self.table.x) - self.best) ** 2) > fit.gap.upper**2:
                    return False
        return True


def main() -> None:
    parser = tables.arguments(__doc__, runs=30)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--coverage", action="store_true", help="measure how often the bound holds at all looks")
    options = parser.parse_args()
    problems = [Problem(table) for table in tables.load(options.folder, only=options.only)]
    tables.print_header(problem.table.name for problem in problems)
    if options.coverage:
        held = np.array([[problem.holds_throughout(seed) for seed in range(options.runs)] for problem in problems])
        tables.print_row(f"held at all looks ({held.mean():.1%})", held.mean(axis=1))
        return
    for title in options.methods:
        estimator, setting = METHODS[title]
        with setting():
            runs = np.array([[problem.run(seed, estimator) for seed in range(options.runs)] for problem in problems])
        tables.print_row(title, np.array([problem.random for problem in problems]) / runs[..., 0].mean(axis=1))
        print(f"  the final bound held in {runs[..., 1].mean():.1%}; least budget used {runs[..., 2].min():.1%}")


if __name__ == "__main__":
    main()

"""Labels saved by a fixed model: the mean squared gap of least squares on random rows, divided by a method's.

python benchmarks/gain.py FOLDER [--model quadratic] [--size 0.5] [--spoil outliers]
"""

import numpy as np
import tables

import fewfit
from fewfit.bases.space import Space

RANDOM_RUNS = 400
METHODS = {
    "fewfit": (1, {}),
    "fewfit, four rounds": (4, {}),
    "fewfit, plain": (1, {"estimator": "plain"}),
    "independent draws, plain": (1, {"estimator": "plain", "design": "independent"}),
    "random rows, assisted": (1, {"design": "uniform"}),
}


class Trial:
    """A table, a model and a budget. In the orthonormal basis z, a squared gap is |theta − target|²."""

    def __init__(self, table, model, size, spoil):
        self.table, self.model = table, model
        campaign = fewfit.Campaign(table.features, model)
        self.z = Space.of(campaign.model.basis, campaign.pool)(campaign.pool.sample(len(table.y)).x)
        rows, terms = self.z.shape
        self.count = min(int(size * max(tables.budget(terms, rows), 2 * terms)), 4 * rows // 5)
        self.y = self.spoiled(table.y, spoil, np.random.default_rng(0))
        self.target = self.y @ self.z / rows
        rng = np.random.default_rng(1)
        self.random = np.mean([self.squares(rng.choice(rows, self.count, replace=False)) for _ in range(RANDOM_RUNS)])

    def spoiled(self, y, spoil, rng):
        if spoil == "outliers":  # one label in a thousand is off by 50 standard deviations
            rows = rng.choice(len(y), -(-len(y) // 1000), replace=False)
            return y + 50 * y.std() * np.bincount(rows, rng.choice([-1, 1], len(rows)), len(y))
        if spoil == "t3":  # the model is right, so the assistant has nothing to find, and the noise is heavy-tailed
            fitted = self.z @ (y @ self.z) / len(y)
            return fitted + np.std(y - fitted) * rng.standard_t(3, len(y)) / np.sqrt(3)
        return y

    def squares(self, rows):
        return np.sum((np.linalg.lstsq(self.z[rows], self.y[rows], rcond=1e-8)[0] - self.target) ** 2)

    def fewfit(self, seed, rounds, options):
        """Where fewfit refuses a sample of too low a rank, it is charged for least squares on those rows."""
        campaign = fewfit.Campaign(self.table.features, self.model, seed, **options)
        for size in np.diff(np.arange(rounds + 1) * self.count // rounds):
            batch = campaign.ask(size)
            campaign.tell(batch.ids, self.y[batch.ids])
        try:
            return np.sum((campaign.fit().predict() @ self.z / len(self.z) - self.target) ** 2)
        except fewfit.NotEnoughLabels:
            return self.squares(campaign.labels()["id"].to_numpy())

    def peer(self, seed, name):
        import peers

        seed = 0 if name == "kennard-stone" else seed
        return self.squares(peers.picks(name, self.table.x, self.y, self.count, seed))

    def gain(self, method, runs, *details):
        return self.random / np.mean([method(self, seed, *details) for seed in range(runs)])


if __name__ == "__main__":
    parser = tables.arguments(__doc__, runs=20)
    parser.add_argument("--model", default="linear")
    parser.add_argument("--size", type=float, default=1, help="times the usual budget")
    parser.add_argument("--spoil", choices=["outliers", "t3"])
    parser.add_argument("--methods", type=int, default=len(METHODS), help="run only the first few of fewfit's")
    args = parser.parse_args()
    trials = [Trial(table, args.model, args.size, args.spoil) for table in tables.load(args.folder, only=args.only)]
    tables.print_header(trial.table.name for trial in trials)
    print(f"{'labels':73} |", *(f"{trial.count:6}" for trial in trials))
    for name, details in list(METHODS.items())[: args.methods]:
        tables.print_row(name, (trial.gain(Trial.fewfit, args.runs, *details) for trial in trials))
    if not args.no_peers:
        from peers import NAMES

        for name in NAMES:
            tables.print_row(name, (trial.gain(Trial.peer, min(args.runs, 12), name) for trial in trials))

"""Section 3 as printed, beside the same procedure with the estimated radius, and beside a stream with a tolerance.

The pool is t = i/n with the label 6t² − 6t + 1 and Gaussian noise of σ = 0.1; the model is trigonometric. S is the
unit ball, n_0 = 200 and δ = 0.05. As printed, 2Δ bounds the excess loss L(x̂) − L(x*). The other two bound the
squared gap to the all-label fit. "Actual" is the quantity that is bounded.
"""

import argparse
import math
from pathlib import Path

import numpy as np

from fewfit import Stream, bases, theory

SIGMA, FIRST, SCALE, TOLERANCE = 0.1, 200, 1.0, 0.02


class Example:
    def __init__(self, n: int, d: int) -> None:
        self.t, self.model = np.arange(n) / n, bases.Trigonometric(d // 2, (0, 1))
        self.design, self.truth = theory.Design(self.t, self.model), 6 * self.t**2 - 6 * self.t + 1
        self.best = self.design.coefficients(self.design.space, self.truth)
        self.radii = {"printed": theory.PrintedRadius(SIGMA, 1 + math.sqrt(d)), "estimated": theory.EstimatedRadius()}

    def labels(self, seed: int) -> np.ndarray:
        return self.truth + np.random.default_rng(seed).normal(0, SIGMA, len(self.t))

    def iterated(self, radius: str, seed: int) -> np.ndarray:
        """Rows seen, labels, the bounded quantity and its bound, after each update."""
        run = theory.iterate(self.design, self.labels(seed), self.radii[radius], FIRST, seed, scale=SCALE)
        bounds = theory.theorem_3_0_1(np.r_[run.radii[0], run.radii[:-1]]) if radius == "printed" else run.radii
        best = self.best if radius == "printed" else self.design.coefficients(self.design.space, self.labels(seed))
        return np.array([run.n_j, run.labels, np.sum((run.coefficients - best) ** 2, axis=1), bounds])

    def streamed(self, seed: int, looks: int = 1) -> np.ndarray:
        order = np.random.default_rng(seed).permutation(len(self.t))
        t, y, history = self.t[order], self.labels(seed)[order], []
        stream = Stream(self.model, horizon=len(t), seed=seed, tolerance=TOLERANCE, estimator="plain")
        for stop in np.geomspace(len(t), FIRST, looks).round().astype(int)[::-1]:
            while stream.seen < stop:
                ids = stream.offer(t[stream.seen : min(stream.seen + max(stream.seen // 20, 16), stop)]).ids
                stream.tell(ids, y[ids])
            fit = stream.fit()
            miss = self.design.coefficients(self.design.space, fit.predict(self.t) - self.labels(seed))
            history.append((stop, len(fit.labelled), miss @ miss, fit.gap.upper**2))
        return np.array(history).T

    def methods(self, seed: int, looks: int = 1) -> dict[str, np.ndarray]:
        return {
            "printed radius": self.iterated("printed", seed),
            "estimated radius": self.iterated("estimated", seed),
            f"Stream, tolerance {TOLERANCE}": self.streamed(seed, looks),
        }


def plot(path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for title, (rows, labels, excess, bound) in Example(100_000, 5).methods(0, looks=30).items():
        (line,) = left.loglog(rows, labels, label=title)
        right.loglog(rows, np.sqrt(excess), color=line.get_color())
        right.loglog(rows[1:], np.sqrt(bound[1:]), "--", color=line.get_color())
    left.set(xlabel="rows seen", ylabel="labels")
    right.set(xlabel="rows seen", ylabel="RMS distance (dashed: its bound)", ylim=(1e-4, 10))
    left.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--largest", type=int, default=10**6)
    parser.add_argument("--plot", type=Path, help="draw one run of 100,000 rows to this file, and no table")
    options = parser.parse_args()
    if options.plot:
        return plot(options.plot)
    print("| d | n | Method | Labels | Bound | Actual | Ratio | Bound held at the end |")
    for d in (5, 21):
        for n in (10**power for power in range(3, 7) if 10**power <= options.largest):
            example = Example(n, d)
            runs = [example.methods(seed) for seed in range(options.runs)]
            for title in runs[0]:
                ends = np.array([run[title][:, -1] for run in runs])
                _, labels, excess, bound = np.median(ends, axis=0)
                held = f"{np.sum(ends[:, 2] <= ends[:, 3])}/{len(ends)}"
                cells = f"{labels:,.0f} ({labels / n:.1%}) | {bound:.3g} | {excess:.1e} | {bound / excess:.2g} | {held}"
                print(f"| {d} | {n:,} | {title} | {cells} |", flush=True)
    return None


if __name__ == "__main__":
    main()

"""How often a stream's 95% bound on the gap holds at every look, and what a tolerance costs, on simulated streams.

The bound fails if at any look the fit is further than it says from the all-label fit: that of the rows seen, or
(unless the rows drift) that of the whole stream.
"""

import argparse
import math

import numpy as np

from fewfit import Stream, bases


def waves(rng, n):
    t = rng.random((n, 1))
    return t, 6 * t[:, 0] ** 2 - 6 * t[:, 0] + 1 + rng.normal(0, 0.1, n)


def linear(rng, n):
    x = rng.normal(size=(n, 5))
    return x, x.sum(axis=1) + rng.normal(size=n)


def bent(rng, n):
    x = rng.normal(size=(n, 3))
    return x, x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + (0.2 + np.abs(x[:, 0])) * rng.normal(size=n)


def heavy(rng, n):
    x = rng.lognormal(0, 0.7, (n, 2))
    return x, np.sqrt(x).sum(axis=1) + rng.standard_t(3, n)


def drifting(rng, n):
    x = rng.normal(size=(n, 3)) + np.linspace(0, 4, n)[:, None]
    return x, x[:, 0] ** 2 / 2 + x[:, 1] + rng.normal(size=n)


SOURCES = {
    "waves on a parabola": waves,
    "linear, Gaussian noise": linear,
    "bent, uneven noise": bent,
    "skewed rows, t(3) noise": heavy,
    "drifting rows": drifting,
}


class Trial:
    def __init__(self, source, seed: int, rows: int) -> None:
        self.x, self.y = source(np.random.default_rng([seed, 7]), rows)
        self.model = bases.Trigonometric(2, (0, 1)) if source is waves else "linear"
        angles = 2 * np.pi * self.x * [1, 2] if source is waves else None
        self.design = np.column_stack(
            [np.ones(rows), *([self.x] if angles is None else [np.cos(angles), np.sin(angles)])]
        )
        self.drifts, self.seed = source is drifting, seed

    def gap(self, fit, seen: int) -> float:
        theta = np.linalg.lstsq(self.design[:20], fit.predict(self.x[:20]))[0]
        gaps = []
        for count in {seen, seen if self.drifts else len(self.y)}:
            design = self.design[:count]
            gram = design.T @ design
            miss = theta - np.linalg.solve(gram, design.T @ self.y[:count])
            gaps.append(math.sqrt(miss @ gram @ miss / count))
        return max(gaps)

    def watched(self, budget: int, estimator: str, growth: float) -> list[float]:
        """gap/bound at each look."""
        make = lambda: Stream(self.model, budget, len(self.y), self.seed, estimator=estimator)
        stream, ratios, due = make(), [], 20
        for count, position in enumerate(make().offer(self.x).ids, 1):
            if count >= due:
                ids = stream.offer(self.x[stream.seen : position + 1]).ids
                stream.tell(ids, self.y[ids])
                fit, due = stream.fit(), count * growth
                ratios.append(self.gap(fit, stream.seen) / fit.gap.upper)
        return ratios

    def stopped(self, share: float, estimator: str) -> tuple[float, ...]:
        """Under a tolerance of a share of the model's RMS error: met, labels, gap/tolerance and bound/tolerance."""
        tolerance = share * np.std(self.y - self.design @ np.linalg.lstsq(self.design, self.y)[0])
        stream = Stream(self.model, seed=self.seed, tolerance=tolerance, estimator=estimator)
        while stream.seen < len(self.y) and not stream.is_met:
            ids = stream.offer(self.x[stream.seen : stream.seen + 50]).ids
            stream.tell(ids, self.y[ids])
        fit = stream.fit()
        return stream.is_met, len(fit.labelled), self.gap(fit, stream.seen) / tolerance, fit.gap.upper / tolerance


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=1_000)
    parser.add_argument("--rows", type=int, default=2_000)
    parser.add_argument("--budget", type=int, default=120)
    parser.add_argument("--estimator", default="plain")
    parser.add_argument("--growth", type=float, default=1, help="of the labels between looks; 1 looks at every label")
    parser.add_argument("--tolerance", type=float, help="steer by this share of the model's RMS error instead")
    options = parser.parse_args()
    held = []
    for title, source in SOURCES.items():
        trials = (Trial(source, seed, options.rows) for seed in range(options.streams // len(SOURCES)))
        if options.tolerance:
            met, labels, gaps, bounds = np.array(
                [trial.stopped(options.tolerance, options.estimator) for trial in trials]
            ).T
            held += list(gaps[met > 0] <= 1)
            print(f"{title:26} met {met.mean():.0%}, gap within it {np.mean(gaps[met > 0] <= 1):.1%},", end=" ")
            print(f"median labels {np.median(labels):.0f}, median bound/tolerance {np.median(bounds):.2f}", flush=True)
            continue
        runs = [trial.watched(options.budget, options.estimator, options.growth) for trial in trials]
        worst, last = np.array([(max(ratios), ratios[-1]) for ratios in runs]).T
        held += list(worst <= 1)
        print(f"{title:26} held at all {len(runs[0])} looks in {np.mean(worst <= 1):.1%};", end=" ")
        print(f"worst gap/bound: 95% quantile {np.quantile(worst, 0.95):.2f}; last: median {np.median(last):.2f}")
    print(f"all {len(held):,}: {np.mean(held):.1%} ± {np.std(held) / math.sqrt(len(held)):.1%}")


if __name__ == "__main__":
    main()

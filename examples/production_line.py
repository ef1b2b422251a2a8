"""A stream: 50,000 parts leave a moulding line, and the lab can break 200 of them to measure their strength.

Each part is kept or let go as it passes, and the lab's results come back a shift late. The report is line.html.
"""

import numpy as np
import polars as pl

import fewfit

SHIFTS, PARTS = 20, 2_500
TRUTH = {"intercept": 12.0, "melt_C": 0.15, "pressure_bar": 0.02, "moisture_pct": -9.0}

rng = np.random.default_rng(0)


def shift() -> pl.DataFrame:
    sensors = {
        "melt_C": rng.normal(230, 6, PARTS),
        "pressure_bar": rng.normal(800, 50, PARTS),
        "moisture_pct": rng.lognormal(-2.5, 0.7, PARTS),  # a few damp parts say most about moisture
    }
    return pl.DataFrame(sensors)


def strength(parts: pl.DataFrame) -> np.ndarray:
    truth = TRUTH["intercept"] + sum(TRUTH[column.name] * column.to_numpy() for column in parts)
    return truth + rng.normal(0, 0.5, len(parts))


stream = fewfit.Stream("linear", budget=200, horizon=SHIFTS * PARTS, seed=0, label="strength_MPa")
at_the_lab = None
for number in range(1, SHIFTS + 1):
    picks = stream.offer(shift())
    if at_the_lab:
        stream.tell(at_the_lab.ids, strength(at_the_lab.rows))
    at_the_lab = picks
    if number % 5 == 0:  # a stream's bounds may be looked at as often as you like
        print(f"{stream.seen:,} seen, {stream.status().labelled} broken. The gap is {stream.fit().gap}.")
stream.tell(at_the_lab.ids, strength(at_the_lab.rows))

for name, (estimate, lower, upper) in stream.fit().coefficients.items():
    print(f"{name:13}{estimate:8.4f}, between {lower:.4f} and {upper:.4f}; truly {TRUTH[name]}")

stream.report("line.html")

"""A stream's CPU time a row against the BLAS floor, and its memory as rows pass, with 20 Gaussian features.

The floor is the two passes that exact leverages need: a Gram matrix, and a product with its rows' squared lengths.
"""

import argparse
import resource
import tempfile
import time

import numpy as np
import pandas as pd
import polars as pl

from fewfit import Stream

WIDTH, CHUNK, BUDGET = 20, 10_000, 1_000
X = np.random.default_rng(0).normal(size=(1_000_000, WIDTH))


def seconds(handle, chunks) -> float:
    start = time.process_time()
    for chunk in chunks:
        handle(chunk)
    return time.process_time() - start


def chunks(rows: int):
    """The same million rows again and again, since making them takes longer than deciding on them."""
    return (X[start % len(X) :][:CHUNK] for start in range(0, rows, CHUNK))


def floor(chunk, whitener=np.eye(WIDTH)) -> None:  # noqa: B008
    z = chunk @ whitener
    _ = chunk.T @ chunk, np.einsum("ij,ij->i", z, z)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000, help="for the test of memory")
    rows = parser.parse_args().rows
    stream = Stream(budget=BUDGET, horizon=rows, seed=0)
    for stop in (rows // 100, rows // 10, rows):
        seconds(stream.offer, chunks(stop - stream.seen))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"after {stream.seen:,} rows: peak memory {peak:.0f} MB (the rows are {X.nbytes / 2**20:.0f})")
    for count in (10**6, 10**7):
        pairs = [
            (
                seconds(Stream(budget=BUDGET, horizon=count, seed=seed).offer, chunks(count)),
                seconds(floor, chunks(count)),
            )
            for seed in range(3)
        ]
        ours, least = np.median(pairs, axis=0)
        print(
            f"{count:,} rows in chunks: {count / ours / 1e6:.1f} million a second, {ours / least:.1f} times the floor"
        )
    frame = pl.DataFrame(X[:2_000])
    with tempfile.TemporaryDirectory() as folder:
        for title, singles, path in [
            ("arrays", X[:100_000], None),
            ("polars frames", list(frame.iter_slices(1)), None),
            ("pandas frames", [pd.DataFrame(row[None]) for row in X[:2_000]], None),
            ("dicts", frame.to_dicts(), None),
            ("arrays, each saved to a study", X[:2_000], folder),
        ]:
            stream = Stream(budget=len(singles) // 100, horizon=len(singles), seed=0, path=path)
            print(f"one at a time, {title}: {seconds(stream.offer, singles) / len(singles) * 1e6:.0f} µs a row")


if __name__ == "__main__":
    main()

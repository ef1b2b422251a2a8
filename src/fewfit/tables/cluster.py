"""A Dask frame or array: the same work on each block, run by Dask's scheduler where the rows are."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import dask
import numpy as np

from fewfit.rows import T
from fewfit.tables.frames import Table, as_table, stack
from fewfit.tables.progress import tracked
from fewfit.tables.sources import InMemory, Source, Work

WAVE = 256  # partitions computed at once, which bounds the results that wait to be merged


class OnCluster(Source):
    def __init__(self, collection: Any) -> None:
        if hasattr(collection, "chunks"):
            array = collection.compute_chunk_sizes() if np.isnan(collection.shape[0]) else collection
            array = array[:, None] if array.ndim == 1 else array.rechunk({1: -1})
            self.partitions, self.lengths = list(array.to_delayed().ravel()), array.chunks[0]
            self.empty = np.empty((0, array.shape[1]), array.dtype)
        else:
            self.partitions = collection.to_delayed()
            shapes = dask.compute(*map(dask.delayed(_shape), self.partitions))
            self.lengths = tuple(length for length, _ in shapes)
            self.empty = stack([empty for _, empty in shapes])
        self.size = int(sum(self.lengths))

    def blocks(self, rows: int) -> Iterator[Table]:
        for partition in self.partitions:
            yield from InMemory(as_table(partition.compute())).blocks(rows)

    def fold(self, work: Work[T], merge: Callable[[T, T], T], width: int = 0) -> T:
        rows = self.block_rows(width)

        def fold_partition(start: int, partition: Any) -> T:
            blocks = InMemory(as_table(partition)).blocks(rows)
            return reduce(merge, (work(start + index * rows, block) for index, block in enumerate(blocks)))

        task = dask.delayed(fold_partition, pure=False)
        starts = np.cumsum([0, *self.lengths[:-1]]).tolist()
        parts = [part for part in zip(self.lengths, starts, self.partitions, strict=True) if part[0]]

        def results() -> Iterator[tuple[int, T]]:
            for first in range(0, len(parts), WAVE):
                wave = parts[first : first + WAVE]
                computed = dask.compute(*(task(start, partition) for _, start, partition in wave))
                yield from zip((length for length, _, _ in wave), computed, strict=True)

        return reduce(merge, tracked(results(), self.size))


def _shape(partition: Any) -> tuple[int, Table]:
    return len(partition), as_table(partition[:1000])[:0]

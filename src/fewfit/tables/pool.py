"""The pool: a user's table, seen by the mathematics as blocks of numbers."""

import difflib
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fewfit import limits
from fewfit.errors import InputError, listing
from fewfit.rows import Array, Block, Inputs, Screen, T
from fewfit.tables.cells import as_numbers
from fewfit.tables.decoding import decode
from fewfit.tables.encoding import Encoding, warn_of
from fewfit.tables.frames import Table, as_frame, comes_from, lone_row_as_table, stack
from fewfit.tables.ids import Ids
from fewfit.tables.sources import BLOCK_CELLS, Source, source_of
from fewfit.tables.summary import Moments
from fewfit.tables.survey import Column, survey

TYPICAL_ROWS = 4_096  # the sample that sets centres, scales and knots


@dataclass(frozen=True)
class Roles:
    """The columns that are not plain features, by name."""

    id: str | None = None
    label: str | None = None  # need not be in the table
    target_weight: str | None = None
    cost: str | None = None
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()


class Pool:
    """A `Population`. `extras` holds the ids, target weights or costs that are not columns of the table."""

    def __init__(
        self,
        table: Any,
        roles: Roles | None = None,
        extras: dict[str, pl.Series] | None = None,
        is_pandas: bool = False,
    ) -> None:
        self.source: Source = source_of(table, roles.id if roles else None)
        self.original = table.copy(deep=False) if comes_from(table, "pandas") else None
        self.is_pandas = is_pandas or self.original is not None or comes_from(table, "dask.dataframe")
        self.roles, self.extras, self.size = roles or Roles(), extras or {}, self.source.size
        names = self.source.names
        if not self.size:
            raise InputError("The pool has no rows.")
        if len(names) > limits.COLUMNS:
            raise InputError(f"The table has {len(names):,} columns, and the limit is {limits.COLUMNS:,}. Drop some.")
        special = [self.roles.id, self.roles.target_weight, self.roles.cost, *self.roles.ignore]
        for name in (*special, *self.roles.categories):
            if name is not None and name not in names:
                nearest = difflib.get_close_matches(str(name), names, 1)
                hint = f"Did you mean {nearest[0]!r}?" if nearest else f"It has {listing(names)}."
                raise InputError(f"The table has no column named {name!r}. {hint}")
        label = self.roles.label
        if label and label not in names and (alike := [n for n in names if n.strip().lower() == label.strip().lower()]):
            raise InputError(f"The label is {label!r}, but the table has a column {alike[0]!r}. Use its exact name.")
        self.features = [name for name in names if name not in {*special, self.roles.label}]
        self._samples: dict[int, Block] = {}

    @cached_property
    def ids(self) -> Ids:
        return Ids(self.size, self._column("id"))

    def with_extra(self, role: str, column: pl.Series, index: Any = None) -> "Pool":
        """The same rows with their ids, target weights or costs. `index` is the pandas index that ids came from."""
        pool = Pool(self.source, self.roles, self.extras | {role: column}, self.is_pandas)
        pool.original = self.original
        pool.ids = Ids(self.size, column, index) if role == "id" else self.ids
        return pool

    @cached_property
    def q(self) -> Array:
        """The target weight, scaled to mean 1."""
        q = self._amounts("target_weight")
        if q is not None and not q.any():
            raise InputError("The target weight is zero on every row. Give the rows that matter a positive weight.")
        return np.broadcast_to(1.0, self.size) if q is None else q / q.mean()

    @cached_property
    def cost(self) -> Array:
        cost = self._amounts("cost")
        return np.broadcast_to(1.0, self.size) if cost is None else cost

    @property
    def has_costs(self) -> bool:
        return self.roles.cost is not None or "cost" in self.extras

    @property
    def encoding(self) -> Encoding:
        return self._surveyed[0]

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.encoding.columns

    @cached_property
    def inputs(self) -> Inputs:
        encoding, typical, moments = self._surveyed
        inputs = encoding.inputs(typical.x)
        if moments is None or _compact(self.q).ndim:
            return inputs
        return replace(inputs, moments=moments.about(inputs.centre) / self.size)

    def check(self) -> None:
        """Read everything once, so that a fault in the table shows now and not in a later round."""
        self.ids.check()
        _ = self.q, self.cost, self.encoding

    def fold(
        self, work: Callable[[Block], T], merge: Callable[[T, T], T], width: int = 0, screen: Screen | None = None
    ) -> T:
        encoding, width = self.encoding, max(width, len(self.encoding.labels))
        if self._whole is not None and self.size <= self.source.block_rows(width):
            return work(self._whole)
        q, cost = _compact(self.q), _compact(self.cost)

        def on_rows(start: int, rows: Table) -> T:
            count = rows.shape[0]
            own = lambda values: values[start : start + count] if values.ndim else values
            kept = np.arange(count) if screen is None else screen(start, count, own(q), own(cost))
            positions, x = start + kept, encoding.encode(rows if len(kept) == count else rows[kept])
            part = lambda values: values[positions] if values.ndim else np.broadcast_to(values, len(kept))
            return work(Block(positions, x, part(q), part(cost)))

        return self.source.fold(on_rows, merge, width)

    def take(self, positions: Array) -> Block:
        if self._whole is not None:
            return self._whole[positions]
        return self._block(positions, self.encoding, self.source.take(positions))

    def sample(self, size: int) -> Block:
        if size >= self.size and self._whole is not None:
            return self._whole
        size, typical = min(size, self.size), self._surveyed[1]
        if size <= len(typical):
            return typical[_sample(len(typical), size)]
        if size not in self._samples:
            self._samples = {size: self.take(_sample(self.size, size))}
        return self._samples[size]

    def head(self, size: int) -> "Pool":
        extras = {role: column[:size] for role, column in self.extras.items()}
        return Pool(self.source.take(np.arange(size)), self.roles, extras, self.is_pandas)

    def rows(self, positions: Array) -> Any:
        if self.original is not None:
            return self.original.iloc[positions]
        return self.native(self.source.take(positions), positions)

    def native(self, rows: Table, positions: Array) -> Any:
        """Rows in the form that the user gave the pool in."""
        if not self.is_pandas:
            return rows
        import pandas

        index = self.ids.at(positions) if self.roles.id is None else positions
        return pandas.DataFrame({column.name: column.to_numpy(writable=True) for column in rows}, index=index)

    def decode(self, x: Array) -> Any:
        """Encoded rows as the user's features, in the form that the pool was given in."""
        frame = decode(self.encoding, x)
        if self.is_pandas:
            return self.native(frame, np.zeros(len(x), dtype=int)).reset_index(drop=True)
        return frame if isinstance(self.source.empty, pl.DataFrame) else frame.to_numpy()

    def frame(self, positions: Array) -> pl.DataFrame:
        """The id of each row, then its other columns but the label."""
        rows = as_frame(self.source.take(positions)).drop(self.id_name, self.roles.label or self.id_name, strict=False)
        return rows.insert_column(0, self.id_column(positions))

    @property
    def id_name(self) -> str:
        name = self.roles.id or (self.extras["id"].name if "id" in self.extras else "id")
        while self.roles.id is None and name.casefold() in map(str.casefold, self.source.names):
            name = f"row_{name}"
        return name

    def id_column(self, positions: Array) -> pl.Series:
        column = pl.Series(positions) if self.ids.column is None else self.ids.column.gather(positions)
        return column.alias(self.id_name)

    def map(self, function: Callable[[Array], T], table: Any = None) -> Iterator[tuple[int, Table, T]]:
        """(start, rows, function(x)) for each block of another table, or of the pool."""
        encoding, remarks = self.encoding, set()
        is_own = table is None
        source = self.source if is_own else source_of(lone_row_as_table(table, self.features))

        def on_rows(start: int, rows: Table) -> tuple[int, Table, T, set[str]]:
            x, novel = (encoding.encode(rows), set()) if is_own else encoding.encode_new(rows, start)
            return start, rows, function(x), novel

        for start, rows, result, novel in source.map(on_rows, len(encoding.labels)):
            remarks |= novel
            yield start, rows, result
        warn_of(remarks)

    def apply(self, function: Callable[[Array], Array], table: Any = None) -> Array:
        """function(x) over the rows of another table, or of the pool, a block at a time."""
        return np.concatenate([result for _, _, result in self.map(function, table)])

    @cached_property
    def _surveyed(self) -> tuple[Encoding, Block, Moments | None]:
        positions = _sample(self.size, min(TYPICAL_ROWS, 4 * BLOCK_CELLS // max(len(self.features), 1)))
        found = survey(self.source, self.features, self.roles.categories, positions)
        encoding = Encoding.of(found.columns, found.sample)
        return encoding, self._block(positions, encoding, found.sample), found.moments

    @cached_property
    def _whole(self) -> Block | None:
        """A small pool is encoded once and kept."""
        if self.size > self.source.block_rows(len(self.encoding.labels)):
            return None
        rows = stack(self.source.fold(lambda _, rows: [rows], operator.add))
        return self._block(np.arange(self.size), self.encoding, rows)

    def _block(self, positions: Array, encoding: Encoding, rows: Table) -> Block:
        return Block(positions, np.array(encoding.encode(rows), order="C"), self.q[positions], self.cost[positions])

    def _column(self, role: str) -> pl.Series | None:
        name = getattr(self.roles, role)
        return self.extras.get(role) if name is None else self.source.column(name)

    def _amounts(self, role: str) -> Array | None:
        if (column := self._column(role)) is None:
            return None
        what, values = role.replace("_", " "), as_numbers(column).astype(float)
        if len(values) != self.size:
            raise InputError(f"There are {len(values):,} {what}s for {self.size:,} rows. Give one for each row.")
        if len(bad := np.flatnonzero(~((values >= 0) & (values <= limits.MAGNITUDE)))):
            faults = (f"{id!r} has {values[row]}" for id, row in zip(self.ids.at(bad).tolist(), bad, strict=True))
            raise InputError(f"Each row needs a {what} of 0 or more, but the id {listing(faults, 5)}.")
        return values


def _sample(count: int, size: int) -> Array:
    """Sorted positions that depend on the two numbers alone."""
    return np.arange(count) if size >= count else np.sort(np.random.default_rng(0).choice(count, size, replace=False))


def _compact(values: Array) -> Array:
    """A constant as one number, so that it travels to other machines as one."""
    return values if values.strides[0] else np.asarray(values[0])

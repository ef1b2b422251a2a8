"""The columns of a stream, which its first rows fix, and the reading of each chunk into them."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fewfit import limits
from fewfit.errors import InputError, listing
from fewfit.rows import Array
from fewfit.tables.cells import as_numbers, is_iso_date, kind_of, numbers, refuse_extremes
from fewfit.tables.frames import Table, as_frame, as_series, as_table, as_text, comes_from, dense, names_of
from fewfit.tables.pool import Pool, Roles

_LARGEST_SQUARE = limits.MAGNITUDE**2


class Chunk(NamedTuple):
    given: Any  # the user's rows, as a table
    table: Table  # the features: a matrix, or a frame of floats and text
    matrix: Array | None  # the same, if every cell is a number
    ids: pl.Series | None  # None where they are the positions

    def named(self, ids: Any) -> "Chunk":
        column = as_series(ids if np.ndim(ids) else [ids], "id")
        if len(column) != len(self.table):
            raise InputError(f"There are {len(column):,} ids for {len(self.table):,} rows. Give one for each.")
        return self._replace(ids=column)


@dataclass(frozen=True)
class Layout:
    """A column is a number or a category, as its first value shows; until it has one, it is absent from `is_number`."""

    roles: Roles
    names: list[str] = field(default_factory=list)  # of all the columns
    features: list[str] = field(default_factory=list)
    is_number: dict[str, bool] = field(default_factory=dict)
    is_matrix: bool = False  # whether the rows are plain numbers with no names
    has_index: bool = False  # whether a pandas index has given ids other than the positions

    @property
    def id_name(self) -> str:
        return Pool(pl.DataFrame(dict.fromkeys(self.names or ["x0"], 0)), self.roles).id_name

    def read(self, rows: Any, start: int, widest: float) -> tuple["Layout", Chunk]:
        """The chunk, and the layout with what it has shown.

        A flat list is one row, unless the stream has one column. The first is a column if it is longer than `widest`.
        """
        if type(rows) is np.ndarray and self.is_matrix and rows.dtype.kind in "fiub":
            if rows.ndim == 1 and len(rows) > 1 < len(self.names):
                rows = rows[None]
            if rows.ndim == 2:
                return self, self._of_matrix(rows, rows, start)
        given = _as_rows(rows, widest if not self.names else 0 if len(self.names) == 1 else np.inf)
        table = given if type(given) is np.ndarray and given.dtype.kind in "fiub" else as_table(given)
        if not table.shape[0]:
            return self, Chunk(given if comes_from(given, "pandas") else table, [], None, None)
        layout = self if self.names else self._first(table)
        if layout.is_matrix and not isinstance(table, pl.DataFrame):
            return layout, layout._of_matrix(table, dense(table), start)
        return layout._of_frame(given if comes_from(given, "pandas") else table, as_frame(table), start)

    def pool(self, table: Table, weights: Array) -> Pool:
        """Some features as a weighted pool, whose survey finds the levels and gaps that these rows have."""
        if isinstance(table, pl.DataFrame):
            table = table.cast({name: pl.Categorical for name, dtype in table.schema.items() if dtype == pl.String})
        categories = [name for name in self.roles.categories if name in self.features]
        extras = {"target_weight": pl.Series(weights)} if np.ptp(weights) else {}
        return Pool(table, Roles(categories=categories), extras)

    def _first(self, table: Table) -> "Layout":
        features, names = Pool(table, self.roles).features, names_of(table)
        if not features:
            raise InputError("The rows have no column to learn from.")
        is_matrix = not isinstance(table, pl.DataFrame) and features == names and not self.roles.categories
        return Layout(self.roles, names, features, dict.fromkeys(features * is_matrix, True), is_matrix)

    def _of_matrix(self, given: Any, matrix: Array, start: int) -> Chunk:
        self._check_width(matrix.shape[1])
        matrix = matrix.astype(float, copy=False)
        return Chunk(given, matrix, matrix if _is_complete(matrix, self.features, start) else None, None)

    def _of_frame(self, given: Any, frame: pl.DataFrame, start: int) -> tuple["Layout", Chunk]:
        if self.is_matrix or frame.columns == names_of(np.empty((0, frame.width))):
            self._check_width(frame.width)
            frame = frame.rename(dict(zip(frame.columns, self.names, strict=True)))
        if missing := {*self.features, *filter(None, [self.roles.id])} - {*frame.columns}:
            raise InputError(
                f"The rows lack the columns {listing(sorted(missing))}. They have {listing(frame.columns)}."
            )
        is_number = self.is_number | {
            name: verdict
            for name in self.features
            if name not in self.is_number and (verdict := self._is_number(frame[name])) is not None
        }
        table = pl.DataFrame([_cells(frame[name], is_number.get(name), start) for name in self.features])
        numeric = [name for name in self.features if is_number.get(name)]
        matrix = numbers(table, numeric)
        is_plain = _is_complete(matrix, numeric, start) and numeric == self.features
        ids = frame[self.roles.id] if self.roles.id else self._index(given, start)
        layout = replace(self, is_number=is_number, has_index=self.has_index or (ids is not None and not self.roles.id))
        return layout, Chunk(given, matrix if self.is_matrix else table, matrix if is_plain else None, ids)

    def _is_number(self, column: pl.Series) -> bool | None:
        if column.name in self.roles.categories or column.dtype in (pl.Categorical, pl.Enum):
            return False
        if kind_of(column.dtype) == "set aside" and column.dtype != pl.Null:
            raise InputError(f"The cells of {column.name!r} are not numbers, words or dates. Ignore the column.")
        first = (
            as_text(column).str.strip_chars().replace("", None).drop_nulls()[:1]
            if column.dtype != pl.Duration
            else column
        )
        if first.is_empty():
            return None
        return column.dtype != pl.String or bool(first.cast(pl.Float64, strict=False).count() or is_iso_date(first)[0])

    def _index(self, given: Any, start: int) -> pl.Series | None:
        """A pandas index, unless it counts the stream's rows or only this chunk's."""
        if not comes_from(given, "pandas"):
            return None
        index, count = given.index, len(given)
        if index.nlevels > 1:
            raise InputError("The rows' index has several levels. Call reset_index(), and name one column with id=.")
        pandas = sys.modules["pandas"]
        is_fresh = isinstance(index, pandas.RangeIndex) and index.name is None and (index.start, index.step) == (0, 1)
        if not self.has_index and (is_fresh or index.equals(pandas.RangeIndex(start, start + count))):
            return None
        return as_series(index, "id")

    def _check_width(self, width: int) -> None:
        if width != len(self.names):
            raise InputError(f"These rows have {width:,} columns, and the stream's have {len(self.names):,}.")


def _as_rows(rows: Any, widest: float) -> Any:
    """One row alone becomes a table of one row."""
    if type(rows) is not np.ndarray:
        if isinstance(rows, Mapping):
            return rows if any(np.ndim(value) for value in rows.values()) else [rows]
        if comes_from(rows, "pandas"):
            if rows.ndim > 1:
                return rows
            is_row = 0 < len(rows) <= widest
            if widest < np.inf and len(rows) and isinstance(rows.index[0], str) != isinstance(rows.name, str):
                is_row = isinstance(rows.index[0], str)  # names tell more than the length does
            return rows.to_frame().T.infer_objects() if is_row else rows.to_frame()
        if not (np.isscalar(rows) or isinstance(rows, list | tuple)):
            return rows
        cells = np.array(rows, dtype=object)
        if cells.ndim == 1 and len(cells) and isinstance(cells[0], Mapping):
            return rows
        rows = cells.astype(float) if all(isinstance(cell, float | int) for cell in cells.flat) else cells
    if rows.ndim > 1 or rows.dtype.names:
        return rows
    return rows.reshape(-1, 1) if rows.size > widest or not rows.size else rows.reshape(1, -1)


def _cells(column: pl.Series, is_number: bool | None, start: int) -> pl.Series:
    if is_number is None:
        return pl.Series(column.name, [None] * len(column))
    if is_number:
        is_ready = column.dtype == pl.Float64
        return column if is_ready else pl.Series(column.name, as_numbers(column, start), pl.Float64)
    text = as_text(column)
    if (text.str.len_chars() > limits.CELL).any():
        raise InputError(f"Column {column.name!r} has a cell of more than {limits.CELL:,} characters. Shorten it.")
    return text


def _is_complete(matrix: Array, names: list[str], start: int) -> bool:
    """Whether no cell is empty. An infinite one is refused."""
    cells = matrix.ravel("K")
    if np.vdot(cells, cells) <= _LARGEST_SQUARE:
        return True
    refuse_extremes(matrix, names, start)
    return not np.isnan(matrix).any()

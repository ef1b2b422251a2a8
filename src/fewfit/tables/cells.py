"""The cells of some columns, as numbers."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from fewfit import limits
from fewfit.errors import InputError
from fewfit.rows import Array
from fewfit.tables.frames import Table, dense

Kind = Literal["number", "boolean", "date", "category", "set aside"]

MICROSECONDS_A_DAY = 86_400e6


def kind_of(dtype: pl.DataType) -> Kind:
    if dtype == pl.Boolean:
        return "boolean"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    if dtype.is_numeric() or dtype.is_temporal():
        return "number"
    return "category" if dtype in (pl.String, pl.Categorical, pl.Enum) else "set aside"


def numbers(rows: Table, names: Sequence[str], start: int = 0) -> Array:
    """A float64 matrix with NaN for empty cells; a view where it can be. Times count in days, dates from 1970."""
    if not isinstance(rows, pl.DataFrame):
        every = dense(rows).astype(float, copy=False)
        return every if len(names) == rows.shape[1] else every[:, [int(name[1:]) for name in names]]
    matrix = np.empty((len(rows), len(names)), order="F")
    for index, name in enumerate(names):
        matrix[:, index] = as_numbers(rows[name], start)
    return matrix


def as_numbers(column: pl.Series, start: int = 0) -> Array:
    dtype = column.dtype
    if dtype.is_float() or dtype.is_integer():
        return column.to_numpy()
    if dtype.is_temporal():
        unit = pl.Duration("us") if dtype in (pl.Duration, pl.Time) else pl.Datetime("us")
        return column.cast(unit).to_physical().to_numpy() / MICROSECONDS_A_DAY
    if kind_of(dtype) != "category":
        return column.cast(pl.Float64).to_numpy()
    text = column.cast(pl.String).str.strip_chars().replace("", None)
    is_date = is_iso_date(text).any()
    values = text.str.to_datetime(strict=False) if is_date else text.cast(pl.Float64, strict=False)
    if len(unread := (values.is_null() & text.is_not_null()).arg_true()):
        raise InputError(
            f"Column {column.name!r} holds {text[unread[0]]!r} in row {start + unread[0]:,} (counting from 0), which "
            f"is not a {'date' if is_date else 'number'}. Correct or empty the cell, or name the column as a category."
        )
    return as_numbers(values)


def is_iso_date(text: pl.Series) -> pl.Series:
    return text.str.contains(r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$")


def refuse_extremes(matrix: Array, names: Sequence[str], start: int = 0) -> None:
    if len(extremes := np.argwhere(np.abs(matrix) > limits.MAGNITUDE)):
        row, column = extremes[0]
        raise InputError(
            f"Column {names[column]!r} holds {matrix[row, column]} in row {start + row:,} (counting from 0). "
            f"Give a finite number, at most {limits.MAGNITUDE:g} in size, or leave the cell empty."
        )

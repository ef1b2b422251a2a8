"""The tables that users hold in memory, brought to the three forms that fewfit reads: polars, NumPy and sparse."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from fewfit.errors import InputError, listing
from fewfit.rows import Array

Table: TypeAlias = Any  # a polars frame, a 2-D array of numbers, or a SciPy CSR matrix


def comes_from(thing: Any, package: str) -> bool:
    """Whether an object is of a package's class, without importing the package."""
    return any(f"{kind.__module__}.".startswith(f"{package}.") for kind in type(thing).__mro__)


def as_table(data: Any) -> Table:
    """Arrays of numbers and polars frames are not copied."""
    if isinstance(data, pl.DataFrame):
        return data
    if comes_from(data, "scipy.sparse"):
        return data.tocsr()
    if isinstance(data, pl.Series) or (comes_from(data, "pandas") and data.ndim == 1):
        return as_table(data.to_frame())
    if comes_from(data, "pandas"):
        names = [str(name) for name in data.columns]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"More than one column is named {listing(repeated)}. Rename or drop the others.")
        return pl.DataFrame([as_series(data.iloc[:, index], name) for index, name in enumerate(names)])
    if isinstance(data, Mapping):
        columns = [as_series(values, str(name)) for name, values in data.items()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"The columns differ in length: {listing(f'{c.name} has {len(c)}' for c in columns)}.")
        return pl.DataFrame(columns)
    if hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    if isinstance(data, Sequence) and data and isinstance(data[0], Mapping):
        return as_table({name: [row.get(name) for row in data] for name in {key: 0 for row in data for key in row}})
    return _from_array(data if isinstance(data, np.ndarray) else np.array(data, dtype=object))


def lone_row_as_table(data: Any, names: Sequence[str]) -> Any:
    """One row given as a vector, a dict or a pandas series; anything else is left as it is."""
    if comes_from(data, "pandas") and data.ndim == 1 and set(names) <= set(map(str, data.index)):
        return [data.to_dict()]
    if isinstance(data, Mapping):
        return data if all(np.ndim(cells) for cells in data.values()) else [data]
    is_vector = isinstance(data, np.ndarray | list | tuple) and len(data) == len(names) > 1
    return [data] if is_vector and not np.ndim(data[0]) and not isinstance(data[0], Mapping | np.void) else data


def _from_array(array: Array) -> Table:
    if array.dtype.names:
        return as_table({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise InputError(f"A table has rows and columns, but this has shape {array.shape}. Give an array or a frame.")
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind in "fiub":
        array = array.astype(float) if array.dtype == np.longdouble else array
        return np.ma.filled(array.astype(float), np.nan) if hasattr(array, "mask") else np.asarray(array)
    frame = as_table(dict(zip(names_of(array), array.T, strict=True)))
    return frame.to_numpy() if frame.width and all(dtype.is_numeric() for dtype in frame.dtypes) else frame


def as_series(values: Any, name: str) -> pl.Series:
    """One column. Cells of mixed types become text, and every kind of empty cell is null or NaN."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if comes_from(values, "pandas"):
        pandas = sys.modules["pandas"]
        if isinstance(values.dtype, pandas.CategoricalDtype):
            levels = as_series(values.dtype.categories, name)
            codes = pl.Series(pandas.Categorical(values).codes).replace(-1, None)
            return as_text(levels).gather(codes).cast(pl.Categorical)
        if isinstance(values.dtype, pandas.DatetimeTZDtype):
            return as_series(values.to_numpy(dtype=values.dtype.base), name).dt.replace_time_zone("UTC")
        is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind != "O"
        values = values.to_numpy() if is_plain else np.where(values.isna(), None, values.to_numpy(dtype=object))
    array = values if isinstance(values, np.ndarray) else np.array(list(values), dtype=object)
    if array.ndim != 1 or array.dtype.kind == "c":
        raise InputError(f"Each cell of {name!r} must hold one real number, word or date.")
    if array.dtype.kind in "Mm":
        return pl.Series(name, array if array.dtype.name.endswith("[ns]") else array.astype(f"{array.dtype.kind}8[us]"))
    if array.dtype.kind != "O":
        return pl.Series(name, array.astype(float) if array.dtype == np.longdouble else array)
    return _from_objects(name, [_plain(cell) for cell in array])


def _plain(cell: Any) -> Any:
    if isinstance(cell, float | np.floating | Decimal):
        return None if cell != cell else float(cell)
    return cell.item() if isinstance(cell, np.integer | np.bool_ | np.str_) else cell


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    kinds = {type(cell) for cell in cells} - {type(None)}
    if kinds == {int, float}:
        return pl.Series(name, [None if cell is None else float(cell) for cell in cells])
    if kinds == {np.datetime64}:
        return as_series(np.array(cells, dtype="datetime64"), name)
    is_huge = kinds == {int} and max(abs(cell or 0) for cell in cells) >= 2**63
    if len(kinds) < 2 and not is_huge and not (series := pl.Series(name, cells)).dtype.is_object():
        return series
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells])


def as_text(column: pl.Series) -> pl.Series:
    """Cells as text, in which 7 and 7.0 are the same."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def names_of(table: Table) -> list[str]:
    return table.columns if isinstance(table, pl.DataFrame) else [f"x{index}" for index in range(table.shape[1])]


def are_positional(names: list[str]) -> bool:
    """Whether these are the names that an array's columns get, and so none of the user's."""
    return names == names_of(np.empty((0, len(names))))


def dense(table: Table) -> Array:
    return table if isinstance(table, np.ndarray) else table.toarray()


def as_frame(table: Table) -> pl.DataFrame:
    return table if isinstance(table, pl.DataFrame) else pl.DataFrame(dense(table), names_of(table), orient="row")


def stack(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    if isinstance(tables[0], pl.DataFrame):
        return pl.concat(tables, how="vertical_relaxed")
    if isinstance(tables[0], np.ndarray):
        return np.concatenate(tables)
    return sys.modules["scipy.sparse"].vstack(tables, format="csr")

"""The names by which users know their rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from fewfit.errors import InputError, listing
from fewfit.rows import Array
from fewfit.tables.frames import as_series, as_text, comes_from


class Ids:
    """A column of distinct ids, or the positions from 0."""

    def __init__(self, size: int, column: pl.Series | None = None, index: Any = None) -> None:
        self.size, self.column = size, column
        self.index = index  # the pandas index behind the column, whose own values go back to the user

    def check(self) -> None:
        if self.column is None:
            return
        name, advice = self.column.name, "Give each row its own id, or use no id column."
        if len(self.column) != self.size:
            raise InputError(f"There are {len(self.column):,} ids for {self.size:,} rows. {advice}")
        ids = self.column.fill_nan(None) if self.column.dtype.is_float() else self.column
        if ids.has_nulls():
            raise InputError(
                f"The id {name!r} is empty in row {ids.is_null().arg_true()[0]:,} (counting from 0). {advice}"
            )
        if ids.n_unique() < self.size:
            repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
            raise InputError(f"These ids in {name!r} are repeated: {listing(map(repr, repeated))}. {advice}")

    def at(self, positions: Array) -> Array:
        if self.index is not None:
            return self.index[positions].to_numpy(copy=True)
        return positions.copy() if self.column is None else self.column.gather(positions).to_numpy(writable=True)

    def positions(self, ids: Any) -> Array:
        """Where these ids are. An id may be given as text, as it comes from a sheet."""
        given = as_series(id_list(ids), "id")
        known = pl.int_range(0, eager=True) if self.column is None else self.column
        if given.dtype == pl.Boolean and known.dtype != pl.Boolean:
            raise InputError("The ids are true and false. Give the ids of the rows, not a mask.")
        if known.dtype in (pl.Categorical, pl.Enum) or (known.dtype.is_temporal() and not given.dtype.is_temporal()):
            known = known.cast(pl.String)
        wanted = given if known.dtype.is_temporal() or given.dtype == known.dtype else as_text(given)
        wanted = wanted.cast(known.dtype, strict=False)
        if self.column is None:
            found = wanted.fill_null(-1).to_numpy(writable=True)
        else:
            matches = known.is_in(wanted.implode()).arg_true()
            where = dict(zip(known.gather(matches).to_physical(), matches, strict=True))
            found = np.array([where.get(one, -1) for one in wanted.to_physical()], dtype=np.int64)
        if (is_unknown := (found < 0) | (found >= self.size)).any():
            example = self.at(np.arange(min(self.size, 3))).tolist()
            raise InputError(
                f"The pool has no row with the id {listing(map(repr, given.filter(is_unknown)))}. "
                f"Its ids look like {listing(map(repr, example))}."
            )
        return found


def id_list(ids: Any) -> list[Any]:
    """From one id, a collection of them, or a batch."""
    ids = ids.ids if hasattr(ids, "ids") and hasattr(ids, "probabilities") else ids
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        return [ids]
    return ids.tolist() if isinstance(ids, np.ndarray) and ids.dtype.kind != "M" else list(ids)


def order_by_index(values: Any, ids: Any) -> Array | None:
    """Where each id stands in the index of a pandas series or frame, if that index holds them all, once each."""
    if not (comes_from(values, "pandas") and hasattr(values, "index") and values.index.nlevels == 1):
        return None
    where = {key: row for row, key in enumerate(_keys(values.index))}
    order = np.array([where.get(key, -1) for key in _keys(ids)], dtype=int)
    return order if len(where) == len(values) and (order >= 0).all() else None


def _keys(ids: Any) -> pl.Series:
    """Equal for the same id, whatever its type."""
    column = as_series(ids, "id")
    return column.dt.epoch("ns") if column.dtype in (pl.Date, pl.Datetime) else as_text(column)


def index_of(data: Any) -> pl.Series | None:
    """A pandas table's index, unless it only counts the rows."""
    if not comes_from(data, "pandas"):
        return None
    if data.index.nlevels > 1:
        raise InputError("The table's index has several levels. Call reset_index(), and name one column with id=.")
    values = np.asarray(data.index) if data.index.dtype == "category" else data.index
    index = as_series(values, str(data.index.name or "id"))
    is_plain = index.dtype.is_integer() and data.index.name is None and (index == np.arange(len(index))).all()
    return None if is_plain else index

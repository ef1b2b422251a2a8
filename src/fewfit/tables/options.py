"""From a table and the user's options about it to a checked pool."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fewfit.errors import InputError
from fewfit.tables.frames import as_series, comes_from
from fewfit.tables.ids import index_of
from fewfit.tables.pool import Pool, Roles


def make_pool(
    table: Any,
    *,
    id: Any = None,
    label: str | None = None,
    ignore: Sequence[str] | str = (),
    categories: Sequence[str] | str = (),
    target_weight: Any = None,
    cost: Any = None,
) -> Pool:
    """`id`, `target_weight` and `cost` are each a column's name, a value for each row, or a function of the rows.

    `target_weight` may also be a second table, of the cases that matter.
    """
    per_row = {"id": index_of(table) if id is None else id, "target_weight": target_weight, "cost": cost}
    named = {role: value for role, value in per_row.items() if isinstance(value, str)}
    roles = Roles(label=label, ignore=_names(ignore), categories=_names(categories), **named)
    pool = Pool(table, roles)
    for role, value in per_row.items():
        if value is not None and role not in named:
            pool = Pool(pool.source, roles, pool.extras | {role: _values(pool, role, value, table)}, pool.is_pandas)
    pool.check()
    return pool


def _names(columns: Sequence[str] | str) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))


def _values(pool: Pool, role: str, value: Any, table: Any) -> pl.Series:
    name = str(getattr(value, "name", "") or role)
    if role == "target_weight" and (isinstance(value, Path | pl.LazyFrame | dict) or np.ndim(value) == 2):
        from fewfit.tables.target import target_ratio

        even = Pool(pool.source, pool.roles)
        return pl.Series(role, even.apply(target_ratio(even, even.apply(np.array, value))))
    if callable(value):
        function = value
        of_block = lambda start, rows: np.ravel(function(pool.native(rows, start + np.arange(rows.shape[0]))))
        value = np.concatenate([*pool.source.map(of_block)])
    elif comes_from(value, "pandas") and comes_from(table, "pandas") and value.ndim == 1 and role != "id":
        is_labelled_alike = hasattr(value, "index") and value.index.is_unique and table.index.isin(value.index).all()
        value = value.loc[table.index] if is_labelled_alike else value
    if np.ndim(value) != 1:
        raise InputError(f"{role}= takes the name of a column, or one value for each row.")
    return as_series(value, name)

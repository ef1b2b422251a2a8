"""Adding rows to a pool."""

from typing import Any

import polars as pl

from fewfit.errors import InputError, listing
from fewfit.tables.frames import as_frame, as_series, as_table, as_text, names_of, stack
from fewfit.tables.ids import index_of
from fewfit.tables.pool import Pool
from fewfit.tables.sources import InMemory


def grown(pool: Pool, rows: Any, given: dict[str, Any]) -> Pool:
    """The pool with more rows after its own. `given` has their ids, target weights and costs, where not in columns."""
    if not (isinstance(pool.source, InMemory) and pool.source.is_resident):
        raise InputError("This pool stays on disk, so rows cannot be added to it. Start a study on the larger pool.")
    old, new = pool.source.table, as_table(rows)
    if isinstance(old, pl.DataFrame):
        new = as_frame(new)
        optional = {pool.roles.label, *pool.roles.ignore, *(c.name for c in pool.columns if c.kind == "set aside")}
        if missing := [name for name in old.columns if name not in {*new.columns, *optional}]:
            raise InputError(f"The new rows lack the pool's columns {listing(missing)}. Give every column.")
        pool.encoding.encode_new(new)  # refuses a word in a column of numbers
        shared = [_like(old[name], new[name]) for name in old.columns if name in new.columns]
        table = pl.concat([old.cast({pl.Enum: pl.Categorical}), pl.DataFrame(shared)], how="diagonal_relaxed")
    elif len(names_of(new)) != old.shape[1]:
        raise InputError(f"The new rows have {new.shape[1]} columns, and the pool has {old.shape[1]}.")
    else:
        table = stack([old, new.to_numpy() if isinstance(new, pl.DataFrame) else new])
    given = given | {"id": index_of(rows) if given["id"] is None else given["id"]}
    extras = {}
    for role, column in pool.extras.items():
        if given[role] is None:
            raise InputError(f"The pool has a {role} for each row, so the new rows need theirs. Give {role}=.")
        parts = [column.to_frame(), _like(column, as_series(given[role], column.name)).to_frame()]
        extras[role] = stack(parts).to_series()
    larger = Pool(table, pool.roles, extras, pool.is_pandas)
    larger.check()
    return larger


def _like(old: pl.Series, new: pl.Series) -> pl.Series:
    """New cells in a type that leaves the old ones as they are."""
    if old.dtype == pl.String:
        return as_text(new)
    if old.dtype.is_numeric() and new.dtype.is_numeric():
        return new
    try:
        return as_text(new).cast(pl.Categorical) if old.dtype in (pl.Categorical, pl.Enum) else new.cast(old.dtype)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Column {old.name!r} holds {old.dtype} in the pool, but not in the new rows.") from error

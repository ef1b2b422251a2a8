"""Reading a table, whatever its format."""

import gzip
import io
import json
import re
import sys
import warnings
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fewfit.errors import InputError, listing
from fewfit.files.columns import Columns, Kind
from fewfit.files.delimited import read_delimited
from fewfit.files.grid import Grid, kinds_in
from fewfit.files.reading import Reading

AS_FOUND = Reading()


def read_table(
    path: str | Path,
    reading: Reading = AS_FOUND,
    kinds: Mapping[str, Kind] | None = None,
    *,
    optional: Sequence[str] = (),
    others: Kind | None = None,
) -> pl.DataFrame:
    """The table in a file, or on standard input if the path is "-".

    The columns in `kinds` are found whatever their case and spacing, and must be there unless they are `optional`.
    Every other column is read as `others`, or else as what its cells look like.
    """
    kinds = kinds or {}
    grid = read_grid(path, reading, kinds)
    grid.require(name for name in kinds if name not in optional)
    if grid.cells.is_empty():
        raise InputError(f"{grid.source} has column names but no rows.")
    kinds = kinds_in(grid.cells.columns, kinds)
    columns = Columns(grid, reading, [name for name, kind in kinds.items() if kind in ("id", "text", "as it is")])
    return pl.DataFrame([columns.read(name, kinds.get(name, others)) for name in grid.cells.columns])


def read_grid(path: str | Path, reading: Reading, kinds: Mapping[str, Kind]) -> Grid:
    """The first bytes tell the format, since instruments save text as .xls and people save anything as .txt."""
    source = "standard input" if str(path) == "-" else str(path)
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from fewfit.files.workbook import read_workbook

        return read_workbook(data, source, reading, list(kinds)).matched(kinds)
    try:
        cells = _typed(data)
    except (pl.exceptions.PolarsError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{source} cannot be read: {str(error).splitlines()[0]}") from None
    if cells is None:
        return read_delimited(data, source, reading, kinds).matched(kinds)
    text = pl.col(pl.String, pl.Categorical, pl.Enum, pl.Null).cast(pl.String)
    cells = cells.with_columns(text.str.strip_chars().replace("", None))
    grid = Grid(source, cells, pl.int_range(1, cells.height + 1, eager=True), "record").matched(kinds)
    nested = [name for name, dtype in grid.cells.schema.items() if dtype.is_nested() and kinds.get(name) != "as it is"]
    if nested:
        raise InputError(f"{source}: {listing(map(repr, nested))} must hold one value a cell. Flatten or --ignore it.")
    return grid


def is_scannable(path: Path) -> bool:
    """Whether polars, with no options, finds the same columns here as `read_table` does. Only the top is looked at."""
    if path.is_dir() or path.suffix.lower() in (".parquet", ".pq", ".npy"):
        return True
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            top = file.read(200_000) + file.readline()
            grid = read_delimited(top, str(path), AS_FOUND, {})
            ours = {name: Columns(grid, AS_FOUND).read(name).dtype for name in grid.cells.columns}
        theirs = pl.read_csv(top, infer_schema_length=None, try_parse_dates=True).schema
    except (OSError, InputError, pl.exceptions.PolarsError):
        return False
    if list(ours) != list(theirs):
        return False
    has_zeros = lambda name: grid.cells[name].str.contains(r"^0\d").any()  # polars would read the id 007 as 7
    return not any(has_zeros(name) if theirs[name].is_numeric() else ours[name].is_numeric() for name in ours)


def _typed(data: bytes) -> pl.DataFrame | None:
    """The table in a format that carries its own names and types, or None for any other."""
    if data.startswith(b"PAR1"):
        return pl.read_parquet(data)
    if data.startswith(b"\x93NUMPY"):
        import numpy as np

        array = np.load(io.BytesIO(data))
        array = array.reshape(len(array), -1)
        return pl.DataFrame(array, [f"x{at}" for at in range(array.shape[1])], orient="row")
    if re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', data):
        return pl.DataFrame(_records(data), infer_schema_length=None, strict=False)
    return None


def _records(data: bytes) -> list[dict[str, Any]]:
    """JSON Lines, or a list of objects. Unlike polars, the json module reads NaN and says on which line it fails."""
    text = "\n".join(line.decode("utf-8-sig") for line in data.splitlines())
    decoder, blanks, records, at = json.JSONDecoder(), re.compile(r"\s*"), [], len(text) - len(text.lstrip())
    while at < len(text):
        found, at = decoder.raw_decode(text, at)
        records += found if isinstance(found, list) else [found]
        at = blanks.match(text, at).end()  # type: ignore[union-attr]
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("each record must be an object, with a name for each value")
    return records

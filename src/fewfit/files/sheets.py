"""Sheets: rows that go out with an empty label, pass through a spreadsheet, and come back filled in."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import polars as pl

from fewfit.errors import InputError, counted, listing
from fewfit.files.columns import Columns
from fewfit.files.grid import Grid
from fewfit.files.reading import Reading
from fewfit.files.table import read_grid
from fewfit.files.writing import GUARDED

FAILED = "failed"  # in place of a label: the row can never be measured
KEY = "fewfit_id"  # a copy of each id that a spreadsheet might change, in a form that it leaves alone
SAFE_ID = r"^(0|[1-9]\d{0,10}|[A-Za-z][\w.-]*(?: [\w.-]+)*)$"
WORD_THAT_IS_A_VALUE = (
    r"(?i)^(true|false|na|nan|null|none|inf|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]?\d.*)$"
)


def blank_sheet(rows: pl.DataFrame, label: str, as_text: bool) -> pl.DataFrame:
    """The rows, which start with their id, and an empty label. In a text file 007 and 1e3 need a safe copy."""
    ids = rows.to_series().cast(pl.String)
    at_risk = ~ids.str.contains(SAFE_ID) | ids.str.contains(WORD_THAT_IS_A_VALUE) | ids.str.contains(r"[^ -~]")
    if as_text and at_risk.any():
        keys = [f"id:{quote(id, safe='')}" if risky else None for id, risky in zip(ids, at_risk, strict=True)]
        rows = rows.with_columns(pl.Series(KEY, keys))
    return rows.with_columns(pl.lit(None, pl.Float64).alias(label))


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a sheet that hold an answer."""

    columns: Columns
    ids: pl.Series
    labels: pl.Series  # null where the row failed
    blank: int  # rows with no answer

    @property
    def source(self) -> str:
        return self.columns.grid.source

    def places(self, rows: pl.Series) -> str:
        """The line and id of each row that is marked."""
        return listing((f"{self.columns.grid.where(row)} (id {self.ids[row]})" for row in rows.arg_true()), 5)

    def strangers(self, known: pl.DataFrame) -> pl.Series:
        """The rows in which most numbers are not those of the `known` rows with the same ids, even after rounding.

        Such a sheet belongs to another study, or had some of its columns sorted without the others.
        """
        differing = compared = pl.zeros(len(self.ids), pl.Int64, eager=True)
        shared = [column for column in known if column.dtype.is_numeric() and column.name in self.columns.grid.cells]
        for column in shared[:50]:
            ours = column.cast(pl.Float64)
            far = self.columns.far_from(column.name, ours)
            differing, compared = differing + far.fill_null(False), compared + far.is_not_null()
        return 2 * differing > compared


def read_sheet(path: str | Path, reading: Reading, id: str, label: str) -> Sheet:
    return sheet_of(read_grid(path, reading, {id: "id", label: "as it is"}), reading, id, label)


def sheet_of(grid: Grid, reading: Reading, id: str, label: str) -> Sheet:
    """Refuses the whole sheet if any label is neither blank, a number nor the word "failed"."""
    grid = grid.matched([id, label, KEY])
    grid.require([id, label])
    typed = grid.cells[label].cast(pl.String).str.to_lowercase()
    answered = typed.is_not_null() & ~typed.is_in([mark.lower() for mark in reading.missing]).fill_null(False)
    columns = Columns(grid.filter(answered), reading, [id, KEY])
    ids, typed = _ids(columns, id), typed.filter(answered)
    labels = columns.numbers(label, label=True)
    faulty = ~labels.is_finite().fill_null(False) & (typed != FAILED)
    if faulty.any():
        cells = columns.grid.cells[label]
        faults = [f"  {columns.grid.where(row)}, id {ids[row]}: {str(cells[row])[:40]!r}" for row in faulty.arg_true()]
        raise InputError(
            f"{grid.source} has {counted(len(faults), 'label')} that cannot be read, so nothing was stored:\n"
            + "\n".join(faults[:20] + ["  and more"] * (len(faults) > 20))
            + f"\nType a number, leave a blank to keep the row pending, or type {FAILED} if it cannot be measured."
        )
    return Sheet(columns, ids, labels, grid.cells.height - len(ids))


def _ids(columns: Columns, id: str) -> pl.Series:
    grid = columns.grid
    ids = shown = columns.read(id, "id").str.replace(GUARDED, "$1")
    if KEY in grid.cells:
        keys = columns.read(KEY, "id")
        kept = pl.Series([key and unquote(key.removeprefix("id:")) for key in keys], dtype=pl.String)
        before, after = kept.cast(pl.Float64, strict=False), shown.cast(pl.Float64, strict=False)
        retyped = (
            (before - after).abs() > 0.01 * before.abs() * shown.str.contains("[eE]") + 1e-14 * before.abs()
        ).arg_true()
        if len(retyped):
            row = retyped[0]
            raise InputError(
                f"{grid.source}, {grid.where(row)}: the id is {shown[row]}, but {KEY} says {kept[row]}. "
                f"If the id is right, empty that row's {KEY}."
            )
        ids = kept.fill_null(shown)
    if ids.has_nulls():
        raise InputError(f"{grid.source}, {grid.where(ids.is_null().arg_true()[0])}: there is a label but no id.")
    return ids

"""What a column's cells mean: numbers, dates, true or false, or text. A cell that does not fit its column stops the
reading; it never turns the column into text."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from fewfit import limits
from fewfit.errors import InputError, listing
from fewfit.files.dates import looks_like_dates, read_dates
from fewfit.files.grid import Grid
from fewfit.files.levels import tidy_levels
from fewfit.files.numbers import EITHER_WAY, MISSING, MISSING_TEXT, OTHER_MARK, Numbers
from fewfit.files.reading import Reading, note

Kind = Literal["id", "label", "number", "date", "boolean", "text", "as it is"]
SAMPLE = 5_000  # cells that decide a column's kind


def kind_of(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric():
        return "number"
    return "date" if dtype in (pl.Date, pl.Datetime) else "boolean" if dtype == pl.Boolean else "text"


@dataclass(frozen=True, eq=False)
class Columns:
    """A grid's columns, read on request. Those in `verbatim` say nothing about how the file writes numbers."""

    grid: Grid
    reading: Reading
    verbatim: Collection[str] = ()

    def read(self, name: str, kind: Kind | None = None) -> pl.Series:
        cells = self.grid.cells[name]
        if kind in ("id", "text") and kind_of(cells.dtype) != "text":
            cells = whole(cells).cast(pl.String)
        if cells.dtype != pl.String:
            return cells if kind == "label" else whole(cells)
        if kind != "as it is":
            too_long = cells.str.len_chars() > limits.CELL
            self._refuse(name, too_long, f"is past the limit of {limits.CELL:,} characters", "Pass --ignore COLUMN.")
        if kind in ("id", "as it is"):
            return cells
        remedy = f" If the column holds categories, pass --category {name!r}; to leave it out, --ignore." * (not kind)
        kind = kind or self._kind(name)
        if kind == "text":
            return tidy_levels(cells.replace([*MISSING_TEXT, *self.reading.missing], None))
        given = self._given(name)
        if kind == "boolean":
            values = given.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
        else:
            values = self._dates(name) if kind == "date" else self.numbers(name, label=kind == "label")
        what = {"date": "a date", "boolean": "true or false"}.get(kind, "a number")
        fix = "Correct the cell, or pass --missing WORD if it means that there is no value."
        self._refuse(name, given.is_not_null() & values.is_null(), f"is not {what}", fix + remedy)
        return values if kind == "label" else whole(values)

    def numbers(self, name: str, label: bool = False) -> pl.Series:
        """Null where a cell is not a number. A label of 1,250 is never taken for a thousand without being told."""
        cells = self.grid.cells[name]
        if cells.dtype != pl.String:
            return cells.cast(pl.Float64, strict=False)
        numbers = Numbers.of(self._given(name), label)
        if self.reading.decimal:
            return numbers.values(self.reading.decimal)
        mark, unsettled = numbers.marks[0], pl.Series([False])
        if len(doubtful := numbers.doubtful):
            written, usual = "," if "," in cells[doubtful[0]] else ".", {self.grid.usual_decimal}
            mark, *others = self._shown_marks or usual
            if others or (mark != written and self._shown_marks != usual):
                unsettled = cells.str.contains(r"\d[.,]")
        if label and not unsettled.any():
            unsettled = cells.str.contains(EITHER_WAY) & cells.str.contains(OTHER_MARK[mark], literal=True)
        self._refuse(name, unsettled, "could hold a decimal mark or a thousands mark", "Pass --decimal ',' or '.'.")
        return numbers.values(mark)

    def far_from(self, name: str, known: pl.Series) -> pl.Series:
        """Whether each cell differs from a known number by more than rounding, whichever its decimal mark."""
        cells = self.grid.cells[name]
        readings = (
            Numbers.of(cells).under.values() if cells.dtype == pl.String else [cells.cast(pl.Float64, strict=False)]
        )
        close = [((values - known).abs() <= 0.02 * known.abs()) | _is_rounded(known, values) for values in readings]
        return ~pl.select(pl.max_horizontal(close)).to_series()

    @cached_property
    def _shown_marks(self) -> set[str]:
        """The decimal marks that the file's columns prove."""
        cells = self.grid.cells.drop(self.verbatim, strict=False).head(SAMPLE)
        shown = {
            Numbers.of(self._given(name, sampled=True)).shown_mark for name in cells.select(pl.col(pl.String)).columns
        }
        if any(whole(column).dtype.is_float() for column in cells):
            shown.add(".")
        return {mark for mark in shown if mark}

    def _given(self, name: str, sampled: bool = False) -> pl.Series:
        """The cells of a column that is not text, with the marks of a missing value made null."""
        cells = self.grid.cells[name]
        cells = cells.drop_nulls().gather_every(1 + cells.count() // SAMPLE) if sampled else cells
        marks = [*MISSING, *map(str.lower, self.reading.missing)]
        wordy = cells if self.reading.missing else cells.filter(~cells.str.contains(r"\d$"))
        found = wordy.filter(wordy.str.to_lowercase().is_in(marks)).unique()
        return cells.set(cells.is_in(found.implode()).fill_null(False), None) if len(found) else cells

    def _kind(self, name: str) -> Kind:
        cells = self._given(name, sampled=True).drop_nulls()
        if cells.is_empty():
            return "number"
        if cells.str.contains(r"^\d{3,}$").all() and cells.str.starts_with("0").any():
            note(f"{name!r} has leading zeros, so it is read as codes. If it is an amount, pass --number {name!r}.")
            return "text"
        if cells.cast(pl.Float64, strict=False).null_count() == 0:
            return "number"
        if cells.str.to_lowercase().is_in(["true", "false"]).sum() > 0.9 * len(cells):
            return "boolean"
        if looks_like_dates(cells):
            return "date"
        numbers = Numbers.of(cells)
        numeric = numbers.values(numbers.marks[0]).is_not_null()
        mostly = (
            2 * numeric.sum() >= len(cells) or cells.filter(numeric).n_unique() > 2 * cells.filter(~numeric).n_unique()
        )
        return "number" if mostly else "text"

    def _dates(self, name: str) -> pl.Series:
        under = read_dates(self._given(name))
        if self.reading.dates in under:
            return under[self.reading.dates]
        first, *_, last = [*under.values()] * 2
        self._refuse(name, first != last, "could have the day or the month first", "Pass --dates dmy or --dates mdy.")
        return first

    def _refuse(self, name: str, rows: pl.Series, fault: str, remedy: str = "") -> None:
        at = rows.arg_true()
        if len(at):
            cell = self.grid.cells[name][at[0]]
            others = listing(self.grid.lines.gather(at[1:]), 5)
            raise InputError(
                f"{self.grid.source}, {self.grid.where(at[0])}, column {name!r}: {cell[:40]!r} {fault}"
                + (f" (likewise {self.grid.line_word} {others})" if others else "")
                + f". {remedy}".rstrip()
            )


def _is_rounded(exact: pl.Series, shown: pl.Series) -> pl.Series:
    """A spreadsheet saves a number to CSV with the decimals that it shows."""
    return pl.select(pl.max_horizontal([exact.round(digits) == shown for digits in (1, 2, 3)])).to_series()


def whole(values: pl.Series) -> pl.Series:
    """As integers, if they all are: then 28 is written back as 28, whether it came as 28 or as 28.0."""
    if not values.dtype.is_float():
        return values
    values = values.fill_nan(None)
    integral = lambda some: ((some == some.floor()) & (some.abs() <= 2**53)).all()
    return values.cast(pl.Int64) if values.count() and integral(values.head(100)) and integral(values) else values

"""One pass over a table, to learn what each column is."""

import operator
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fewfit import limits
from fewfit.errors import InputError, counted, listing
from fewfit.rows import Array
from fewfit.tables.cells import Kind, is_iso_date, kind_of, numbers, refuse_extremes
from fewfit.tables.frames import Table, as_frame, as_text, stack
from fewfit.tables.sources import Source, pick
from fewfit.tables.summary import Moments, Ranges

NARROW = 128  # columns
MOST_CODES = 30  # text that reads as numbers is a category if it has no more distinct values than this
FEW_LEVELS = 10  # text with no more distinct values than this is never taken for an identifier, unless all differ


@dataclass(frozen=True)
class Column:
    """How a column of the table was read."""

    name: str
    kind: Kind
    empty: int = 0  # cells
    low: float = np.nan
    high: float = np.nan
    levels: dict[str, int] = field(default_factory=dict)  # rows at each level, the commonest first
    note: str = ""  # why it is set aside


@dataclass(frozen=True, eq=False)
class Survey:
    columns: list[Column]
    sample: Table
    moments: Moments | None  # of a narrow table of numbers, which spares the linear model a pass


@dataclass(frozen=True, eq=False)
class _Tally:
    ranges: Ranges
    moments: Moments | None
    levels: list[Counter[str | None] | None]  # None past the limit
    sample: list[Table]

    def __add__(self, other: "_Tally") -> "_Tally":
        pairs = zip(self.levels, other.levels, strict=True)
        levels = [_within_limit(ours + theirs) if ours and theirs else None for ours, theirs in pairs]
        moments = self.moments and other.moments and self.moments + other.moments
        return _Tally(self.ranges + other.ranges, moments, levels, self.sample + other.sample)


def survey(source: Source, names: Sequence[str], categories: Collection[str], sample: Array) -> Survey:
    """The named columns, and the rows at the sorted positions `sample`."""
    schema = source.empty.schema if isinstance(source.empty, pl.DataFrame) else dict.fromkeys(names, pl.Float64())
    kinds: dict[str, Kind] = {name: "category" if name in categories else kind_of(schema[name]) for name in names}
    found = _survey_as(source, kinds, sample)
    text = [name for name in names if schema[name] == pl.String and name not in categories]
    if hidden := {name: kind for name in text if (kind := _kind_in_text(found.sample[name])) != "category"}:
        found = _survey_as(source, kinds | hidden, sample)
    columns = [_judged(column, found.sample, source.size, column.name in categories) for column in found.columns]
    return replace(found, columns=columns)


def unused_columns(columns: Sequence[Column]) -> str:
    unused = [f"{column.name!r} ({column.note})" for column in columns if column.kind == "set aside"]
    return f"These columns are not used: {listing(unused)}." * bool(unused)


def _survey_as(source: Source, kinds: dict[str, Kind], sample: Array) -> Survey:
    numeric = [name for name, kind in kinds.items() if kind in ("number", "boolean", "date")]
    text = [name for name, kind in kinds.items() if kind == "category"]

    def tally(start: int, rows: Table) -> _Tally:
        matrix = numbers(rows, numeric, start)
        ranges = Ranges.of(matrix)
        if (np.maximum(-ranges.low, ranges.high) > limits.MAGNITUDE).any():
            refuse_extremes(matrix, numeric, start)
        moments = None if text or len(numeric) > NARROW or ranges.empty.any() else Moments.of(matrix)
        frame = as_frame(rows) if text else pl.DataFrame()
        return _Tally(ranges, moments, [_count(frame[name], start) for name in text], [pick(sample, start, rows)])

    total = source.fold(tally, operator.add)
    columns = {name: Column(name, "set aside", note="its cells are not numbers, words or dates") for name in kinds}
    for name, low, high, empty in zip(numeric, *(row.tolist() for row in vars(total.ranges).values()), strict=True):
        columns[name] = Column(name, kinds[name], empty, low, high)
    for name, counts in zip(text, total.levels, strict=True):
        counts = counts or Counter()
        empty = counts.pop(None, 0)
        ranked = sorted((-count, str(level)) for level, count in counts.items())
        columns[name] = Column(name, "category", empty, levels={level: -count for count, level in ranked})
    return Survey(list(columns.values()), stack(total.sample), total.moments)


def _count(column: pl.Series, start: int) -> Counter[str | None] | None:
    text = as_text(column).replace("", None)
    counts = text.alias("level").value_counts()
    if (counts["level"].str.len_chars() > limits.CELL).any():
        raise InputError(
            f"Column {column.name!r} has a cell of more than {limits.CELL:,} characters in row "
            f"{start + (text.str.len_chars() > limits.CELL).arg_true()[0]:,} (counting from 0). Ignore the column."
        )
    return _within_limit(Counter(dict(counts.head(limits.CATEGORIES + 2).iter_rows())))


def _within_limit(counts: Counter[str | None]) -> Counter[str | None] | None:
    return counts if len(counts) - (None in counts) <= limits.CATEGORIES else None


def _kind_in_text(sample: pl.Series) -> Kind:
    """Text that is mostly numbers or dates is read as such, so that a stray word is refused by name."""
    text = sample.str.strip_chars().replace("", None).drop_nulls()
    if is_iso_date(text).sum() > 0.8 * len(text):
        return "date"
    numeric = text.cast(pl.Float64, strict=False).count()
    are_codes = numeric == len(text) and text.n_unique() <= MOST_CODES and not text.str.contains(r"\.").any()
    return "number" if numeric > 0.8 * len(text) and not are_codes else "category"


def _judged(column: Column, sample: Table, size: int, is_declared: bool) -> Column:
    """Set aside a column that no model could learn from."""
    if column.empty == size:
        return Column(column.name, "set aside", size, note="every cell is empty")
    if column.kind != "category":
        return column
    cells = as_frame(sample)[column.name].drop_nulls()
    distinct = cells.n_unique()
    if not is_declared and (distinct > max(len(cells) / 2, FEW_LEVELS) or distinct == size > 4):
        note = f"{counted(distinct, 'different value')} in {len(cells):,} cells, like an identifier or free text"
        return Column(column.name, "set aside", column.empty, note=note)
    if not column.levels:
        raise InputError(
            f"Column {column.name!r} has more than {limits.CATEGORIES:,} categories, which is the limit. "
            "Group them into fewer, or ignore the column."
        )
    return column

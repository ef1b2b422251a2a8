"""Columns of numbers that a model must not learn from: those that only name the rows, and the label misspelled."""

import re
from difflib import SequenceMatcher

import polars as pl

from fewfit.files.grid import folded

NAMED_AS_ID = re.compile(
    r"(^|[\W_])((?i:ids?|index|idx|uid|pid|barcode|serial)|(?i:(sample|run|row|record|case|serial)[\W_]?(no|nr|num|number)))\W*$"
    r"|[a-z](Id|ID)$"
)
NAMED_AS_COUNT = re.compile(
    r"(?i)(#|no|nr|num|number|row|line|order|obs|observation|instant|run|sample|specimen|record|case|entry|"
    r"unnamed: 0|column_1|)\W*"
)


def numbering_columns(table: pl.DataFrame) -> list[str]:
    """Whole numbers that all differ, under a name such as PID, or counting upwards under a name such as Order.

    A count under any other name, such as day or x, may be a real setting, and is kept.
    """

    def only_numbers_rows(column: pl.Series) -> bool:
        if not column.dtype.is_integer() or column.has_nulls() or not column.head(100).is_unique().all():
            return False
        counts = bool(column.is_sorted() and column[-1] - column[0] < 2 * len(column))
        named = NAMED_AS_ID.search(column.name) and not re.search(r"(?i)\w[\W_]index", column.name)
        return bool(named or (counts and NAMED_AS_COUNT.fullmatch(column.name))) and column.is_unique().all()

    return [column.name for column in table if only_numbers_rows(column)] if table.width > 1 else []


def lookalike(label: str, table: pl.DataFrame) -> str | None:
    """A column that the user probably meant by `label`: one that differs by a typing error or by a unit in brackets,
    or has the label among its words and is, like most labels, last or partly empty. x10 is no slip for x1."""
    words = lambda name: set(re.findall(r"[^\W_]+", name.casefold()))
    letters = lambda name: re.sub(r"\d", "", folded(name))
    for column in table.select(pl.selectors.numeric()):
        name = column.name
        is_slip = letters(name) != letters(label) and SequenceMatcher(None, folded(name), folded(label)).ratio() > 0.85
        has_unit = folded(re.split(r"[(\[]", name)[0]) == folded(label)
        is_placed = name == table.columns[-1] or column.has_nulls()
        if is_slip or has_unit or (is_placed and len(label) > 1 and words(label) <= words(name)):
            return name
    return None

"""The levels of a column of text, which people type in more than one way."""

from collections.abc import Iterable

import polars as pl

from fewfit import limits
from fewfit.errors import listing
from fewfit.files.reading import note
from fewfit.files.writing import GUARDED


def tidy_levels(cells: pl.Series) -> pl.Series:
    """With each accent in one form, and no apostrophe that guards a formula."""
    levels = cells.drop_nulls().unique()
    tidy = levels.str.normalize("NFC").str.replace(GUARDED, "$1")
    return cells if tidy.equals(levels) else cells.replace(levels, tidy)


def note_twins(cells: pl.Series) -> None:
    """Levels that differ only in case stay apart, since Co is not CO."""
    levels = cells.drop_nulls().unique(maintain_order=True)
    if len(levels) <= limits.CATEGORIES and len(twins := levels.filter(_loosely(levels).is_duplicated())):
        note(f"{cells.name!r} has levels that are spelled alike but count as different: {listing(map(repr, twins))}.")


def respelled(cells: pl.Series, known: Iterable[str]) -> pl.Series:
    """A level that is not known takes the spelling of the only known one that is like it."""
    levels = pl.Series(list(known), dtype=pl.String)
    loose = _loosely(levels)
    spelling = dict(zip(loose.filter(loose.is_unique()), levels.filter(loose.is_unique()), strict=True))
    new = cells.filter(~cells.is_in(levels.implode())).unique(maintain_order=True)
    changes = {level: spelling[key] for level, key in zip(new, _loosely(new), strict=True) if key in spelling}
    if changes:
        note(f"In {cells.name!r}, {listing(f'{old!r} is read as {level!r}' for old, level in changes.items())}.")
    return cells.replace(changes) if changes else cells


def _loosely(levels: pl.Series) -> pl.Series:
    return levels.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")

"""Writing tables: whole or not at all, and with text that a spreadsheet shows as text."""

import glob
import io
import math
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from fewfit.errors import InputError, StoreError

# A spreadsheet runs a CSV cell that starts so, unless it is a number or a lone sign. An apostrophe in front stops it.
FORMULA = r"^([=@\t\r]|[-+].)"
SIGNED_NUMBER = r"^[-+][\d.,]+([eE][-+]?\d+)?$"
GUARDED = r"^'([-+=@\t\r])"
TEXT_FORMATS = (".csv", ".tsv", ".txt", "")
FORMATS = (*TEXT_FORMATS, ".xlsx", ".parquet", ".jsonl")
WORKBOOK_ROWS = 1_048_575


def unguarded(text: str) -> str:
    return re.sub(GUARDED, r"\1", text)


def _guarded(text: pl.Series) -> pl.Series:
    formula = (text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(formula, text).alias(text.name) if formula.any() else text


def format_of(path: Path | None) -> str:
    """The format to write, from the file's ending. Standard output, which is None, takes CSV."""
    suffix = path.suffix.lower() if path else ".csv"
    if suffix not in FORMATS:
        raise InputError(f"fewfit cannot write {path}. End its name with .csv, .tsv, .xlsx, .parquet or .jsonl.")
    return suffix


@contextmanager
def replacing(path: Path | None) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` when the block ends well. None is standard output."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        _sweep(target)
    except OSError as error:
        hint = " If a spreadsheet has it open, close it." if isinstance(error, PermissionError) else ""
        raise StoreError(f"{path} cannot be written: {error.strerror or error}.{hint}") from None


def _sweep(target: Path) -> None:
    """Delete the drafts that killed processes left. One that changed lately may still be in use."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.[0-9]*.part"):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - 600:
                draft.unlink()


def write_table(table: pl.DataFrame | Iterable[pl.DataFrame], path: Path | None, decimal_comma: bool = False) -> None:
    """Write a frame, or its blocks one by one."""
    suffix = format_of(path)
    with replacing(path) as file:
        dump([table] if isinstance(table, pl.DataFrame) else table, file, suffix, decimal_comma)


def dump(
    blocks: Iterable[pl.DataFrame], file: IO[bytes], suffix: str, decimal_comma: bool, to_fill: str | None = None
) -> None:
    """`to_fill` names a column that a person will type numbers into."""
    if suffix == ".xlsx":
        file.write(_workbook(pl.concat(blocks), to_fill))
    elif suffix == ".parquet":
        _write_parquet(iter(blocks), file)
    elif suffix == ".jsonl":
        file.writelines(block.write_ndjson().encode() for block in blocks)
    else:
        separator = "\t" if suffix == ".tsv" else ";" if decimal_comma else ","
        for at, block in enumerate(blocks):
            text = as_csv(block, separator, decimal_comma, header=at == 0)
            for_excel = to_fill and not text.isascii()  # without a byte-order mark, Excel misreads UTF-8
            file.write(text.encode("utf-8-sig" if for_excel else "utf-8"))


def _flat(block: pl.DataFrame) -> Iterator[pl.Series]:
    """Columns of the types that a cell can hold; any other as text."""
    for column in block:
        if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean, pl.Date, pl.Datetime):
            yield column
        else:
            yield pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)


def as_csv(block: pl.DataFrame, separator: str, decimal_comma: bool, header: bool) -> str:
    safe = pl.DataFrame([_guarded(column) if column.dtype == pl.String else column for column in _flat(block)])
    safe.columns = _guarded(pl.Series(block.columns)).to_list()
    return safe.write_csv(
        separator=separator, decimal_comma=decimal_comma, include_header=header, datetime_format="%F %T%.f"
    )


def _write_parquet(blocks: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    """Through a lazy source, so that the blocks are never all in memory."""
    from polars.io.plugins import register_io_source

    first = next(blocks)
    register_io_source(lambda *_: chain([first], blocks), schema=first.schema).sink_parquet(file)


def _workbook(table: pl.DataFrame, to_fill: str | None) -> bytes:
    import xlsxwriter

    if table.height > WORKBOOK_ROWS:
        raise InputError(f"A workbook holds {WORKBOOK_ROWS:,} rows, not {table.height:,}. Write .csv or .parquet.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True, "bottom": 1, "align": "center", "text_wrap": True})
        styles = {pl.String: "@", pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
        for at, column in enumerate(_flat(table)):
            look = {"num_format": styles.get(type(column.dtype), "General"), "align": "center"}
            style = book.add_format(look | {"bg_color": "#FFF6CC", "border": 4} if column.name == to_fill else look)
            sheet.write_string(0, at, column.name, bold)
            for row, value in enumerate(column, 1):
                if value is None:
                    sheet.write_blank(row, at, None, style)
                elif isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value)):
                    sheet.write_string(row, at, str(value), style)  # never a formula or a link
                else:
                    sheet.write(row, at, value, style)
            longest = max(len(str(value)) for value in [column.name[:20], *column.head(200)])
            sheet.set_column(at, at, min(max(longest, 12 if column.name == to_fill else 4) + 3, 40))
            if column.name == to_fill:
                sheet.set_selection(1, at, 1, at)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, table.height, table.width - 1)
        sheet.repeat_rows(0)
    return content.getvalue()

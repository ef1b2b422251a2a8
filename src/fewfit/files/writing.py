"""Writing tables: whole or not at all, and with text that a spreadsheet shows as text."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from fewfit.errors import InputError, StoreError

# A spreadsheet runs a CSV cell that starts so, unless it is a number or a lone sign. An apostrophe in front stops it.
FORMULA = r"^([=@\t\r]|[-+].)"
SIGNED_NUMBER = r"^[-+][\d.,]+([eE][-+]?\d+)?$"
GUARDED = r"^'([-+=@\t\r])"
FORMATS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".xlsx": None, ".parquet": None, ".jsonl": None}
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
    """A file that takes the place of `path` once it is complete and on disk. None is standard output."""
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
    except OSError as error:
        hint = " If a spreadsheet has it open, close it." if isinstance(error, PermissionError) else ""
        raise StoreError(f"{path} cannot be written: {error.strerror or error}.{hint}") from None


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: Path | None,
    *,
    decimal_comma: bool = False,
    to_fill: str | None = None,
) -> None:
    """Write a frame, or its blocks one by one. `to_fill` names a column that a person will type numbers into."""
    suffix = format_of(path)
    blocks = [table] if isinstance(table, pl.DataFrame) else table
    with replacing(path) as file:
        if suffix == ".xlsx":
            file.write(_workbook(pl.concat(blocks), to_fill))
        elif suffix == ".parquet":
            _write_parquet(iter(blocks), file)
        else:
            for at, block in enumerate(blocks):
                if suffix == ".jsonl":
                    file.write(block.write_ndjson().encode())
                    continue
                separator = ";" if decimal_comma and suffix != ".tsv" else FORMATS[suffix] or ","
                text = _as_csv(block, separator, decimal_comma, header=at == 0)
                for_excel = to_fill and path and not text.isascii()  # without a mark, Excel misreads UTF-8
                file.write(text.encode("utf-8-sig" if for_excel else "utf-8"))


def _as_csv(block: pl.DataFrame, separator: str, decimal_comma: bool, header: bool) -> str:
    safe = pl.DataFrame([_guarded(column) if column.dtype == pl.String else column for column in block])
    safe.columns = _guarded(pl.Series(block.columns)).to_list()
    return safe.write_csv(
        separator=separator, decimal_comma=decimal_comma, include_header=header, datetime_format="%F %T%.f"
    )


def _write_parquet(blocks: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    """Through a lazy source, so that the blocks are never all in memory."""
    from itertools import chain

    from polars.io.plugins import register_io_source

    first = next(blocks)
    register_io_source(lambda *_: chain([first], blocks), schema=first.schema).sink_parquet(file)


def _workbook(table: pl.DataFrame, to_fill: str | None) -> bytes:
    import io

    import xlsxwriter

    if table.height > WORKBOOK_ROWS:
        raise InputError(f"A workbook holds {WORKBOOK_ROWS:,} rows, not {table.height:,}. Write .csv or .parquet.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True, "bottom": 1})
        styles = {pl.String: "@", pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
        for at, column in enumerate(table):
            look = {"num_format": styles.get(type(column.dtype), "General")}
            style = book.add_format(look | {"bg_color": "#FFF6CC", "border": 4} if column.name == to_fill else look)
            write = sheet.write_string if column.dtype == pl.String else sheet.write  # never a formula or a link
            sheet.write_string(0, at, column.name, bold)
            for row, value in enumerate(column, 1):
                (sheet.write_blank if value is None else write)(row, at, value, style)
            longest = max(len(str(value)) for value in [column.name, *column.head(200)])
            sheet.set_column(at, at, min(max(longest, 12 if column.name == to_fill else 4) + 3, 40))
            if column.name == to_fill:
                sheet.set_selection(1, at, 1, at)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, table.height, table.width - 1)
        sheet.repeat_rows(0)
    return content.getvalue()

"""Workbooks: .xlsx, .xls, .xlsb and .ods."""

from collections.abc import Sequence

import fastexcel
import polars as pl

from fewfit.errors import InputError, listing
from fewfit.files.grid import Grid, folded
from fewfit.files.header import HEAD, find_header
from fewfit.files.reading import Reading


def read_workbook(data: bytes, source: str, reading: Reading, known: Sequence[str]) -> Grid:
    try:
        book = fastexcel.read_excel(data)
        name, cells = _worksheet(book, source, reading.worksheet, known)
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise InputError(f"{source} cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    cells = pl.DataFrame([_in_full(text, exact, reading.decimal) for text, exact in zip(cells, numbers, strict=True)])
    lines = pl.int_range(1, cells.height + 1, eager=True)
    filled = cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)).to_series()
    cells, lines = cells.filter(filled), lines.filter(filled)
    head = [[(cell or "").strip() for cell in row] for row in cells.head(HEAD).rows()]
    header = find_header(head, lines.head(HEAD).to_list(), source, known, reading.header)
    cells.columns = header.names
    return Grid(source, cells[header.start :], lines[header.start :], "row").tidied(header.unnamed)


def _worksheet(
    book: fastexcel.ExcelReader, source: str, name: str | None, known: Sequence[str]
) -> tuple[str, pl.DataFrame]:
    """The one that the user names, or the only one that holds a table, or the only one with the known columns."""
    if name is not None and name not in book.sheet_names:
        raise InputError(f"{source} has no worksheet {name!r}. It has {listing(map(repr, book.sheet_names))}.")
    sheets = [
        book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        for title in ([name] if name else book.sheet_names)
    ]
    tables = {
        sheet.name: sheet.to_polars() for sheet in sheets if sheet.height and (name or sheet.visible == "visible")
    }
    if not tables:
        raise InputError(f"{source} is empty.")
    wanted = set(map(folded, known))

    def fitness(cells: pl.DataFrame) -> tuple[int, bool]:
        words = {folded(cell) for row in cells.head(30).rows() for cell in row if cell}
        return len(wanted & words), min(cells.shape) > 1

    scores = {title: fitness(cells) for title, cells in tables.items()}
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise InputError(f"{source} has several worksheets: {listing(map(repr, best))}. Choose one with --worksheet.")
    return best[0], tables[best[0]]


def _in_full(text: pl.Series, exact: pl.Series, decimal: str | None) -> pl.Series:
    """fastexcel rounds a number to nine decimals when it gives it as text: put the other digits back."""
    shown = text.cast(pl.Float64, strict=False)
    full = exact.cast(pl.String).zip_with((shown != exact).fill_null(False), text)
    return full.str.replace(".", ",", literal=True).zip_with(shown.is_not_null(), full) if decimal == "," else full

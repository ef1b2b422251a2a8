"""Text with a row a line: commas, semicolons, tabs, bars or runs of blanks between the cells."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

import polars as pl

from fewfit import limits
from fewfit.errors import InputError
from fewfit.files.grid import Grid, kinds_in, match
from fewfit.files.header import HEAD, Header, find_header
from fewfit.files.numbers import EITHER_WAY, MISSING_TEXT
from fewfit.files.reading import Reading, note

LARGE = 1_000_000  # bytes; polars parses a larger file, if its rows are regular
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SEPARATORS = (",", ";", "\t", "|", " ", "")


def read_delimited(data: bytes, source: str, reading: Reading, kinds: Mapping[str, str]) -> Grid:
    """`kinds` has the names that the header may hold, and what their columns are."""
    data = _as_utf8(data, source, reading.encoding)
    top = data if len(data) <= LARGE else data[: data.find(b"\n", LARGE) + 1 or None]
    text = top.decode(errors="replace")
    given = reading.separator or _between(kinds, text)
    separator = given or _sniff(text)
    head = list(islice(_rows(text, separator, source, whole=top is data), HEAD))
    rows, lines = [[cell.strip() for cell in row] for _, row in head], [line for line, _ in head]
    if separator == " " and len(rows) > 1 and rows[0][0] == "#" and len(rows[0]) > len(rows[1]):  # numpy.savetxt
        del rows[0][0]
    header = find_header(rows, lines, source, list(kinds), reading.header)
    kinds = kinds_in(header.names, kinds)
    if not given and separator != ";" and len(rows) > 1 and all(";" in "".join(row) for row in rows):
        raise InputError(f"{source}: its cells could be separated by ';' or by {separator!r}. Pass --separator.")
    first = lines[header.start] if header.start < len(lines) else len(data) + 1
    parsed = None
    if top is not data and separator != " " and f'{separator} "'.encode() not in top and b"\0" not in top:
        numeric = (
            _plain_numbers(rows[header.start :], header, kinds)
            if reading.decimal != "," and not reading.missing
            else {}
        )
        parsed = _regular(data, separator, header, first, numeric) or _regular(data, separator, header, first, {})
    cells, at = parsed or _irregular(_decoded(data, "utf-8", source), separator, source, header, first, kinds)
    return Grid(source, cells, at, "line", "," if separator == ";" else ".").tidied(header.unnamed)


def _as_utf8(data: bytes, source: str, encoding: str | None) -> bytes:
    import chardet

    guess = encoding or chardet.detect(data, max_bytes=4 * LARGE, include_encodings=ENCODINGS)["encoding"]
    if guess is None:
        raise InputError(f"{source} is not text, a workbook, Parquet or JSON. If it is text, pass --encoding.")
    try:
        name = codecs.lookup(guess).name
    except LookupError:
        raise InputError(f"There is no encoding named {guess!r}. Some are utf-8, cp1251, shift_jis and gbk.") from None
    if name == "cp1252" and not encoding and not data.isascii():
        note(f"{source} was read as Western European text (cp1252). If letters look wrong, pass --encoding.")
    return (data if name == "utf-8" else _decoded(data, name, source).encode()).removeprefix(codecs.BOM_UTF8)


def _decoded(data: bytes, encoding: str, source: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}, line {line}: this is not {encoding} text. Pass --encoding, such as cp1252."
        ) from None


def _between(names: Iterable[str], text: str) -> str | None:
    """The separator of a first line that holds the expected names, as that of a sheet does."""
    line = re.split(r"[\r\n]", text, maxsplit=1)[0].replace('"', "")
    return next((separator for separator in ",;\t" if len(match(names, line.split(separator))) > 1), None)


def _sniff(text: str) -> str:
    from clevercsv import Detector

    lines = [line for line in text[:200_000].replace("\0", "").splitlines()[:40] if line.strip()]
    while len(lines) > 5 and sum(map(len, lines)) > 8_000:
        lines.pop()
    dialect = Detector().detect("\n".join(re.sub(" +", " ", line.strip(" ")) for line in lines), delimiters=SEPARATORS)
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _rows(text: str, separator: str, source: str, whole: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    lines: Iterator[str] = io.StringIO(text.replace("\0", ""), newline=None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=whole), 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: a quotation mark is unmatched, or a cell is past the limit of "
            f"{limits.CELL:,} characters ({error})."
        ) from None


def _irregular(
    text: str, separator: str, source: str, header: Header, first: int, kinds: Mapping[str, str]
) -> tuple[pl.DataFrame, pl.Series]:
    """Any file, row by row. A row may stop early only where nothing is lost: at a label, a margin or a remark."""
    spare = {*header.unnamed, *(name for name, kind in kinds.items() if kind in ("label", "as it is"))}
    needed = max((at for at, name in enumerate(header.names, 1) if name not in spare), default=header.width)
    rows, lines = [], []
    for line, row in _rows(text, separator, source):
        if line < first:
            continue
        if 1 < len(row) < needed or any(map(str.strip, row[header.width :])):
            remedy = "A decimal comma or a cell that holds the separator needs quotation marks around it."
            raise InputError(
                f"{source}, line {line} has {len(row)} cells where the table has {header.width} columns. "
                + (remedy if len(row) > header.width else "The row is cut short.")
                + " If the file is misread, pass --separator or --header."
            )
        rows.append(row if len(row) == header.width else (row + [""] * header.width)[: header.width])
        lines.append(line)
    return pl.DataFrame(rows, dict.fromkeys(header.names, pl.String), orient="row"), pl.Series(lines, dtype=pl.Int64)


def _plain_numbers(rows: Sequence[Sequence[str]], header: Header, kinds: Mapping[str, str]) -> dict[str, str]:
    """The columns whose first cells are numbers as programs write them, each with its likely mark of a gap."""
    plain = re.compile(r"-?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d+)?")
    columns = dict(zip(header.names, map(set, zip(*rows[:50], strict=False)), strict=False))
    gap = next((cell for cells in columns.values() for cell in cells if cell in MISSING_TEXT), "NA")
    numeric = {
        name: cells
        for name, column in columns.items()
        if kinds.get(name, "number") in ("number", "label") and (cells := column - {"", gap})
        if all(map(plain.fullmatch, cells))
    }
    pointed = [cell for cells in numeric.values() for cell in cells if "." in cell]
    has_commas = any(re.fullmatch(r"[-\d.]+,\d+", cell) for cells in columns.values() for cell in cells)
    is_certain = not has_commas and any(not re.match(EITHER_WAY, cell) for cell in pointed)
    return dict.fromkeys(numeric, gap) if is_certain or (not pointed and not has_commas) else {}


def _regular(
    data: bytes, separator: str, header: Header, first: int, numeric: dict[str, str]
) -> tuple[pl.DataFrame, pl.Series] | None:
    """The same cells at polars' speed, or None where a row needs a closer look."""
    schema = dict.fromkeys(header.names, pl.String()) | dict.fromkeys(numeric, pl.Float64())
    with suppress(pl.exceptions.PolarsError):
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=first - 1,
            schema=schema,
            null_values=numeric or None,
        )
        if any(cells.select(pl.col(pl.Float64).is_infinite().any()).row(0) if numeric else ()):
            return None
        if cells[:, -1].has_nulls():  # polars pads a short row without a word
            filled = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
            above = b"".join(islice(io.BytesIO(data), first - 1))
            if data.count(separator.encode(), len(above)) < filled * (header.width - 1):
                return None
        breaks = pl.sum_horizontal(pl.lit(0), pl.col(pl.String).str.count_matches("\n", literal=True))
        lines = pl.int_range(first, first + pl.len())
        return cells, cells.select(lines + breaks.cum_sum() - breaks if b'"' in data else lines).to_series()
    return None

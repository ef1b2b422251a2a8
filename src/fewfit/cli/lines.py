"""Records from a pipe, as CSV or JSON Lines, handed on as soon as they have come."""

import codecs
import csv
import io
import itertools
import json
import re
from collections import deque
from collections.abc import Collection, Iterator
from typing import Any

import polars as pl

from fewfit.errors import InputError, listing
from fewfit.files.numbers import MISSING
from fewfit.tables.frames import as_table

READ = 2**20  # bytes at most at a time
LONGEST_LINE = 2**26  # characters

Lines = list[tuple[int, list[Any]]]  # each record's line and cells


class Records:
    """CSV with a header, or JSON Lines if the first character is a brace. The first record names the columns."""

    def __init__(self, pipe: Any, separator: str | None) -> None:
        self._pipe, self._separator = pipe, separator
        self._waiting: deque[str] = deque()
        self.line, self.is_json = 0, False
        self._names: list[str] = []
        self._batches = self._batched()

    @property
    def names(self) -> list[str]:
        """Waits for the first record."""
        if not self._names and (first := next(self._batches, None)):
            self._batches = itertools.chain([first], self._batches)
        return self._names

    def batches(self) -> Iterator[Lines]:
        """All the records that have come. Those before a faulty line are handed on first."""
        return self._batches

    def _batched(self) -> Iterator[Lines]:
        batch: Lines = []
        try:
            for cells in self._records():
                if cells:
                    batch.append((self.line, cells))
                if batch and not self._waiting:
                    yield batch
                    batch = []
        except (ValueError, csv.Error, RecursionError) as error:
            yield from [batch] * bool(batch)
            raise InputError(f"Line {self.line:,} of the input cannot be read: {error}.") from None

    def frame(self, batch: Lines, verbatim: Collection[str]) -> pl.DataFrame:
        """The cells of CSV stay text. Outside the `verbatim` columns, a mark such as NA is an empty cell."""
        columns = dict(zip(self._names, zip(*(cells for _, cells in batch), strict=True), strict=True))
        if self.is_json:
            return as_table(columns)
        cells = pl.exclude(verbatim).str.normalize("NFC")
        is_known = ~cells.str.to_lowercase().is_in(["", *MISSING])
        stripped = pl.DataFrame(columns).select(pl.all().str.strip_chars())
        return stripped.with_columns(pl.when(is_known).then(cells).name.keep())

    def _records(self) -> Iterator[list[Any]]:
        lines = self._lines()
        first = next((line for line in lines if line.strip()), "")
        self.is_json, lines = first.lstrip().startswith("{"), itertools.chain([first], lines)
        if self.is_json:
            for line in lines:
                if not isinstance(record := json.loads(line) if line.strip() else {}, dict):
                    raise ValueError("it is not a JSON object")
                self._names = self._names or list(record)
                if (new := record.keys() - {*self._names}) and (absent := {*self._names} - record.keys()):
                    raise ValueError(f"it has {listing(sorted(new))} where the first has {listing(sorted(absent))}")
                yield [record.get(name) for name in self._names] * bool(record)
            return
        separator = self._separator or max(",;\t|", key=re.sub('"[^"]*"', "", first).count)
        reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=separator != " ")
        self._names = [name.strip() for name in next(reader, [])]
        if len({*self._names}) < len(self._names):
            raise ValueError("two columns have the same name")
        if len(self._names) == 1 and {*self._names[0]} & {*",;\t|"}:
            raise ValueError(f"the header is the one name {self._names[0]!r:.80}; check the --separator")
        for cells in reader:
            cells = cells if len(cells) > 1 or "".join(cells).strip() else []
            if cells and len(cells) != len(self._names):
                raise ValueError(f"it has {len(cells):,} cells, and the header has {len(self._names):,}")
            yield cells

    def _lines(self) -> Iterator[str]:
        decoder, rest = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True), ""
        while True:
            data = self._pipe.read1(READ)
            *lines, rest = (rest + decoder.decode(data, final=not data)).split("\n")
            if len(rest) > LONGEST_LINE:
                raise ValueError(f"the next line is longer than {LONGEST_LINE:,} characters")
            self._waiting.extend(lines if data else [*lines, rest])
            while self._waiting:
                self.line += 1
                yield self._waiting.popleft() + "\n"
            if not data:
                return

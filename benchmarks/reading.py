"""CPU seconds to read a table, beside polars when it is told the file's form.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from fewfit.files.table import read_table


def seconds(read, path):
    def once():
        begun = time.process_time()
        read(path)
        return time.process_time() - begun

    return min(once() for _ in range(3))


rows, rng = int(sys.argv[1]) if sys.argv[1:] else 1_000_000, np.random.default_rng(0)
numbers = pl.DataFrame(rng.normal(size=(rows, 10)).round(6))
mixed = numbers.with_columns(
    id=pl.format("S{}", pl.int_range(rows)),
    kind=pl.Series(rng.choice(["oil", "water", "ethanol"], rows)),
    made=pl.Series(rng.integers(19_000, 20_000, rows)).cast(pl.Date),
)
gappy = numbers.select(pl.when(pl.all() > -2).then(pl.all()))
european = {"separator": ";", "decimal_comma": True}
cases = {
    "CSV, 10 numbers": (numbers.write_csv, pl.read_csv),
    "with an id, a category and a date": (mixed.write_csv, partial(pl.read_csv, try_parse_dates=True)),
    "with NA": (partial(gappy.write_csv, null_value="NA"), partial(pl.read_csv, null_values="NA")),
    "with semicolons and decimal commas": (partial(numbers.write_csv, **european), partial(pl.read_csv, **european)),
    "Parquet, 13 columns": (mixed.write_parquet, pl.read_parquet),
}
print(f"{f'{rows:,} rows':36}{'fewfit':>8}{'polars':>8}")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "table"
    for title, (write, read) in cases.items():
        write(path)
        print(f"{title:36}{seconds(read_table, path):8.2f}{seconds(read, path):8.2f}")

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fewfit.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        return pl.read_csv(self.out.encode(), schema_overrides={"id": pl.String})


@pytest.fixture
def fewfit(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, code=0):
        with pytest.raises(SystemExit) as exit:
            main([*line.split(), *map(str, more)])
        result = Result(exit.value.code, *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return run


class Lab:
    """A pool of 200 rows in pool.csv, whose label y is linear in a, b and kind, with a little noise."""

    def __init__(self):
        rng = np.random.default_rng(0)
        a, b, kind = rng.uniform(0, 10, 200).round(2), rng.uniform(20, 80, 200).round(1), rng.choice(["p", "q"], 200)
        self.pool = pl.DataFrame({"name": [f"S{row}" for row in range(200)], "a": a, "b": b, "kind": kind})
        y = 10 + 2 * a + 0.1 * b + 3 * (kind == "q") + rng.normal(0, 0.1, 200)
        self.truth = dict(zip(self.pool["name"], y.round(2).tolist(), strict=True))
        self.pool.write_csv("pool.csv")

    def rows(self, sheet):
        with Path(sheet).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.reader(file))

    def ids(self, sheet):
        return [row[0] for row in self.rows(sheet)[1:]]

    def save(self, sheet, rows):
        with Path(sheet).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)

    def fill(self, sheet, labels=None):
        """Type these labels from the top, or the true label into every row. Returns the sheet's ids."""
        header, *rows = self.rows(sheet)
        for row, label in zip(rows, labels or [self.truth[row[0]] for row in rows], strict=False):
            row[-1] = label
        self.save(sheet, [header, *rows])
        return [row[0] for row in rows]


@pytest.fixture
def lab(fewfit):
    """With a study named s, not yet asked."""
    lab = Lab()
    fewfit("init s pool.csv --label y --id name --model linear --estimator plain --seed 1")
    return lab


@pytest.fixture
def measured(fewfit, lab):
    """With 40 labels told, from first.csv."""
    fewfit("ask s -n 40 -o first.csv")
    lab.fill("first.csv")
    fewfit("tell s first.csv")
    return lab

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fewfit import FewfitWarning, InputError, limits
from fewfit.tables.options import make_pool

DAY = datetime.date(1970, 1, 1)
CELLS = {
    "size": [1.0, None, 3.0, 5.0],
    "wet": [True, False, False, True],
    "day": [DAY + datetime.timedelta(days) for days in (1, 2, 3, 10)],
    "kind": ["b", "a", "b", None],
}
NAMES = ("size", "wet", "day", "size=(empty)", "kind=a", "kind=(empty)")
ENCODED = [[1, 1, 1, 0, 0, 0], [3, 0, 2, 1, 1, 0], [3, 0, 3, 0, 0, 0], [5, 1, 10, 0, 0, 1]]


def encoded(pool, table=None):
    return pool.apply(np.array, table).tolist()


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pl.DataFrame,
        pl.LazyFrame,
        pd.DataFrame,
        pa.table,
        lambda cells: pl.DataFrame(cells).to_dicts(),
        lambda cells: pd.DataFrame(cells).convert_dtypes(),
        lambda cells: pd.DataFrame(cells).astype({"kind": "category", "day": "datetime64[s]"}),
        lambda cells: pd.DataFrame(cells).assign(day=lambda rows: pd.to_datetime(rows.day, utc=True)),
        lambda cells: pl.DataFrame(cells).cast({"day": pl.String, "size": pl.String, "kind": pl.Categorical}),
        lambda cells: cells | {"size": [decimal.Decimal(1), None, decimal.Decimal(3), decimal.Decimal(5)]},
    ],
)
def test_every_form_of_a_table_encodes_alike(form):
    pool = make_pool(form(CELLS))
    assert pool.inputs.names == NAMES
    assert encoded(pool) == encoded(pool, CELLS) == ENCODED


def test_an_array_of_mixed_cells_is_read_by_column():
    assert encoded(make_pool(pd.DataFrame(CELLS).to_numpy())) == ENCODED


def test_columns_match_by_name_and_an_unseen_level_is_the_average():
    pool = make_pool(CELLS)
    with pytest.warns(FewfitWarning, match="kind is 'new', wet is empty"):
        x = encoded(pool, {"extra": [9], "kind": ["new"], "day": [DAY], "wet": [None], "size": [2]})
    assert x == [[2, 0, 0, 0, 0.25, 0.25]]
    with pytest.raises(InputError, match="lacks the pool's columns wet"):
        encoded(pool, pl.DataFrame(CELLS).drop("wet"))


def test_arrays_match_by_position():
    pool = make_pool({"a": [1, 2], "b": [3, 5]})
    assert encoded(pool, np.array([[7, 8]])) == encoded(pool, [7, 8]) == [[7, 8]]
    assert encoded(make_pool(np.eye(2)), pd.DataFrame([[7, 8]])) == [[7, 8]]
    with pytest.raises(InputError, match="has 3 columns, and the pool has 2"):
        encoded(pool, np.ones((4, 3)))


def test_number_codes_named_as_a_category_match_whatever_their_type():
    pool = make_pool({"site": [1, 1, 2]}, categories="site")
    assert encoded(pool, {"site": [2.0, 1.0]}) == encoded(pool, {"site": ["2", "1"]}) == [[1], [0]]


def test_a_stray_word_among_numbers_is_refused_by_place():
    cells = {"depth": ["1.5"] * 7 + ["deep"] + ["2"] * 7}
    with pytest.raises(InputError, match="'depth' holds 'deep' in row 7"):
        make_pool(cells)
    assert make_pool(cells, categories=["depth"]).columns[0].kind == "category"


def test_identifiers_and_empty_columns_are_set_aside():
    pool = make_pool({"x": range(30), "name": [f"n{row}" for row in range(30)], "none": [None] * 30})
    assert [column.kind for column in pool.columns] == ["number", "set aside", "set aside"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (np.array([[1, 2], [3, -np.inf]]), {}, "'x1' holds -inf in row 1"),
        (np.empty((0, 2)), {}, "no rows"),
        (np.ones((2, 2, 2)), {}, "shape"),
        (np.ones((2, limits.COLUMNS + 1)), {}, "limit is 10,000"),
        ({"a": ["w" * (limits.CELL + 1), "b"]}, {}, "more than 32,767 characters"),
        ({"a": [f"c{row % 2001}" for row in range(2001)]}, {"categories": "a"}, "more than 2,000 categories"),
        ({"a": [None, None]}, {}, "no column to learn from"),
        ({"size": [1, 2]}, {"id": "Size"}, "Did you mean 'size'"),
        ({"a": [1, 2]}, {"cost": [1, -1]}, "cost of 0 or more, but the id 1 has -1"),
        ({"a": [1, 2], "c": [None, 1]}, {"cost": "c"}, "cost of 0 or more, but the id 0 has nan"),
        ({"a": [1, 2]}, {"target_weight": [0, 0]}, "zero on every row"),
        ({"a": [1, 2]}, {"target_weight": [1]}, "for 2 rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "More than one column is named a"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        make_pool(table, **options)


def test_target_weight_as_a_column_values_or_a_function():
    table = pd.DataFrame({"x": [1.0, 2, 5], "w": [1.0, 2, 5]}, index=[30, 10, 20])
    for weight in ("w", [2, 4, 10], lambda rows: rows["x"], table["x"].sort_index()):
        assert make_pool(table, target_weight=weight).q == pytest.approx([3 / 8, 6 / 8, 15 / 8])


def test_one_row_in_any_form_and_names_like_an_arrays_still_match_by_name():
    pool = make_pool({"x1": [1, 2], "x0": [3, 5]})
    for row in ({"x0": 8, "x1": 7}, pd.Series({"x0": 8, "x1": 7}), pl.DataFrame({"x0": [8], "x1": [7]})):
        assert encoded(pool, row) == [[7, 8]]

"""Dates as people write them: 2024-01-31, 31.01.2024, 1/31/24 and 31 Jan 2024, each with or without a time."""

import polars as pl

DAY = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
DAY += r"|\d\d?[- ][A-Za-z]{3,9}[- ](?:\d\d){1,2}|[A-Za-z]{3,9} \d\d?,? \d{4})"
DATE = DAY + r"(?:,?[T ]\s*(\d\d?:\d\d.*))?$"
ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:[\d.]+)?$"
ORDERS = {"ymd": ["%Y-%m-%d"], "dmy": ["%d-%m-%Y", "%d-%B-%Y"], "mdy": ["%m-%d-%Y", "%B-%d-%Y"]}
TIMES = ["%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%#z", "%H:%M%#z", "%I:%M:%S %p", "%I:%M %p"]


def looks_like_dates(cells: pl.Series) -> bool:
    return 2 * cells.str.contains(DATE).sum() > cells.count()


def read_dates(cells: pl.Series) -> dict[str, pl.Series]:
    """The column under each order of day, month and year that reads the most cells. Time zones become UTC."""
    if cells.str.contains(ISO).all():  # the usual case, quickly
        stamps = cells.str.replace("T", " ", literal=True)
        layout = "%F" if stamps.str.len_bytes().max() == 10 else "%F %T%.f"
        if (values := stamps.str.to_datetime(layout, strict=False, time_unit="us")).count() == cells.count():
            return {"ymd": _days_if_whole(values)}
    day = cells.str.extract(DATE, 1).str.replace_all(r"[-/., ]+", "-")
    short_year = day.str.contains(r"^\d\d?-\w+-\d\d$").fill_null(False)
    century = day.str.replace(r"-([0-6]\d)$", "-20$1").str.replace(r"-([7-9]\d)$", "-19$1")
    day = century.zip_with(short_year, day)
    time = cells.str.extract(DATE, 2)
    stamp = day + " " + time.fill_null("00:00:00")
    year_first = day.str.contains(r"^\d{4}-").fill_null(False)
    under = {}
    for order, layouts in ORDERS.items():
        values = pl.Series(cells.name, [None] * len(cells), pl.Datetime("us"))
        for layout in (f"{date} {clock}" for clock in TIMES for date in layouts):
            left = values.is_null() & (year_first == (order == "ymd")) & stamp.is_not_null()
            if left.any():
                parsed = stamp.str.to_datetime(layout, strict=False, time_unit="us").dt.replace_time_zone(None)
                values = parsed.zip_with(left, values)
        under[order] = _days_if_whole(values)
    fewest = min(values.null_count() for values in under.values())
    return {order: values.alias(cells.name) for order, values in under.items() if values.null_count() == fewest}


def _days_if_whole(values: pl.Series) -> pl.Series:
    return values.dt.date() if (values == values.dt.truncate("1d")).all() else values

"""The demo's simulator: water flowing through a borehole between two aquifers.

The formula and the ranges are the usual test function's, as in https://rdrr.io/cran/gek/man/borehole.html.
"""

import numpy as np
import polars as pl

from fewfit.rows import Array

RANGES = {
    "well_radius_m": (0.05, 0.15),
    "influence_radius_m": (100, 50_000),
    "upper_transmissivity_m2_yr": (63_070, 115_600),
    "upper_head_m": (990, 1_110),
    "lower_transmissivity_m2_yr": (63.1, 116),
    "lower_head_m": (700, 820),
    "length_m": (1_120, 1_680),
    "conductivity_m_yr": (9_855, 12_045),
}


def sites(count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Settings spread evenly over the usual ranges."""
    return pl.DataFrame({name: rng.uniform(*span, count) for name, span in RANGES.items()})


def flow(rows: pl.DataFrame) -> Array:
    """In m³ a year: 2π Tu (Hu − Hl) / (ln(r/rw) (1 + 2 L Tu / (ln(r/rw) rw² Kw) + Tu/Tl))."""
    rw, r, tu, hu, tl, hl, length, kw = rows.select(*RANGES).to_numpy().T
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))

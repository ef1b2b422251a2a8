"""A made-up reaction, which stands in for your lab in the tutorial and in lab.py.

python examples/pretend_lab.py plan reactions.xlsx            the reactions that could be run
python examples/pretend_lab.py measure round-1.xlsx [--slip]  fill in a sheet; --slip drops a decimal point
"""

import argparse

import numpy as np
import polars as pl

COUNT = 2_000
NOISE = 1.5  # points of yield
SOLVENTS = {"water": -6.0, "ethanol": 5.0, "toluene": 0.0, "acetonitrile": 2.0}


def reactions() -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "sample": [f"R{number:04}" for number in range(COUNT)],
            "temperature_C": rng.integers(40, 121, COUNT),
            "time_min": rng.choice([15, 30, 45, 60, 90, 120], COUNT),
            "catalyst_pct": rng.uniform(0.5, 5, COUNT).round(1),
            "solvent": rng.choice(list(SOLVENTS), COUNT),
        }
    )


def measure(rows: pl.DataFrame) -> np.ndarray:
    """The yield in percent. It peaks near 90 °C, and levels off with time and catalyst."""
    temperature, time, catalyst = rows.select("temperature_C", "time_min", "catalyst_pct").to_numpy().T
    conversion = 1 - np.exp(-0.05 * time * np.sqrt(catalyst))
    truth = 20 + 60 * conversion * np.exp(-(((temperature - 90) / 40) ** 2))
    truth += [SOLVENTS[solvent] for solvent in rows["solvent"]]
    noise = np.random.default_rng(1).normal(0, NOISE, COUNT)
    return (truth + noise[[int(sample[1:]) for sample in rows["sample"]]]).round(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["plan", "measure"])
    parser.add_argument("workbook")
    parser.add_argument("--slip", action="store_true")
    arguments = parser.parse_args()
    if arguments.action == "plan":
        reactions().write_excel(arguments.workbook)
    else:
        sheet = pl.read_excel(arguments.workbook, schema_overrides={"yield": pl.Float64})
        yields = measure(sheet)
        yields[0] *= 10 if arguments.slip else 1
        sheet.with_columns(pl.Series("yield", yields)).write_excel(arguments.workbook)

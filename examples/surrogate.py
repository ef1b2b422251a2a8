"""A simulator's surrogate: replace a numerical integration by a fast model, and prove how good the model is.

The simulator gives the range of a ball thrown through air. `run` calls it until the error is low enough.
"""

import numpy as np
import polars as pl
from scipy.integrate import solve_ivp

import fewfit

TARGET = 1.0  # metres


def throw(speed: float, angle: float, drag: float, wind: float) -> float:
    def motion(_: float, state: np.ndarray) -> list[float]:
        _, _, across, up = state
        resistance = drag * np.hypot(across - wind, up)
        return [across, up, -resistance * (across - wind), -resistance * up - 9.81]

    def height(_: float, state: np.ndarray) -> float:
        return state[1]

    height.terminal = True
    start = [0, 2, speed * np.cos(np.radians(angle)), speed * np.sin(np.radians(angle))]
    return solve_ivp(motion, (0, 60), start, events=height, rtol=1e-6).y[0, -1]


def simulator(settings: pl.DataFrame) -> list[float]:
    return [throw(**row) for row in settings.iter_rows(named=True)]


def settings(count: int, seed: int) -> pl.DataFrame:
    """Candidates cost nothing, so draw many, spread as the surrogate will be used."""
    rng = np.random.default_rng(seed)
    ranges = {"speed": (10, 50), "angle": (15, 70), "drag": (0.002, 0.03), "wind": (-8, 8)}
    return pl.DataFrame({name: rng.uniform(low, high, count) for name, (low, high) in ranges.items()})


campaign = fewfit.Campaign(settings(10_000, seed=0), label="range_m", seed=0)
print(campaign.run(simulator, budget=300, until_error=TARGET))

# An audit freezes the model, and turns fresh random runs into a bound that assumes nothing about the simulator.
audit = campaign.audit(60)
campaign.tell(audit.ids, simulator(audit.rows))
print(campaign.audited())

surrogate, new = campaign.audited_fit(), settings(200, seed=1)
misses = surrogate.predict(new) - simulator(new)
print(f"On 200 new throws its RMS error is {np.sqrt(np.mean(misses**2)):.2f} m, ", end="")
print(f"and 90% of them are within ±{np.quantile(np.abs(misses), 0.9):.2f} m.")

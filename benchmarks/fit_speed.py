"""CPU seconds to fit and bound, once the libraries are loaded, and the process's peak memory.

python benchmarks/fit_speed.py
"""

import resource
import time

import numpy as np

import fewfit

for rows, columns, count in (
    (1_000, 2, 30),
    (20_000, 10, 200),
    (1_000_000, 20, 5_000),
):  # the first loads the libraries
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    y = np.exp(x[:, 0] / 2) + x[:, 1] * x[:, -1] / 3 + 0.3 * rng.normal(size=rows)
    for model in ("linear", "auto"):
        campaign = fewfit.Campaign(x, model, seed=0)
        batch = campaign.ask(count)
        campaign.tell(batch.ids, y[batch.ids])
        start = time.process_time()
        error = campaign.fit().error
        seconds, memory = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{count:5,} labels of {rows:9,} x {columns:2}  {model:6} {seconds:5.2f} s {memory:5.2f} GB  {error}")

"""design="optimal" beside BAIT forward-backward: the average variance tr((X_S'X_S)⁻¹X'X/n), and CPU seconds.

python benchmarks/optimal.py [--no-peers]
"""

import sys
import time

import numpy as np

import fewfit

pickers = {"fewfit": lambda x, count, seed: fewfit.select(x, count, "linear", seed, design="optimal").ids}
if "--no-peers" not in sys.argv:
    import peers

    pickers["BAIT"] = peers.PICKERS["bmdal_reg BAIT"]

for pick in pickers.values():  # so that imports are not timed
    pick(np.random.default_rng(0).normal(size=(200, 2)), 20, 0)
for rows, columns, count in ((20_000, 10, 200), (100_000, 50, 500)):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    design = np.column_stack([np.ones(rows), x])
    for name, pick in pickers.items():
        start = time.process_time()
        picked = design[pick(x, count, 0)]
        seconds = time.process_time() - start
        variance = np.trace(np.linalg.solve(picked.T @ picked, design.T @ design / rows))
        print(f"{rows:,} x {columns}, pick {count}  {name:7} variance {variance:.5f}  {seconds:6.2f} s", flush=True)

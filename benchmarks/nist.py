"""Digits of NIST's certified residual sums of squares that fewfit matches, with every row labelled.

python benchmarks/nist.py FOLDER    # of NIST's StRD linear least squares .dat files
"""

import re
import sys
from pathlib import Path

import numpy as np

import fewfit

for path in sorted(Path(sys.argv[1]).glob("*.dat")):
    text = path.read_text()
    certified = float(re.search(r"^Residual +\d+ +(\S+)", text, re.MULTILINE)[1])
    terms = re.findall(r"^ +B(\d+) ", text, re.MULTILINE)
    y, *columns = np.loadtxt(path, skiprows=60).T
    x = np.column_stack(columns) if len(columns) > 1 else columns[0][:, None] ** np.arange(1, int(terms[-1]) + 1)
    campaign = fewfit.Campaign(x, fewfit.bases.Linear(intercept="0" in terms))
    campaign.tell(range(len(y)), y)
    found = np.sum((y - campaign.fit().predict(x)) ** 2)
    error = abs(found - certified) / (certified or y @ y)  # where the certified sum is 0, relative to the labels'
    print(f"{path.stem:10} certified {certified:.9e}  found {found:.9e}  digits {-np.log10(max(error, 1e-15)):4.1f}")

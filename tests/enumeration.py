"""Every outcome of a procedure that tosses coins, with its exact probability."""

import numpy as np


class Unfinished(Exception):
    pass


def outcomes(procedure, most_tosses=np.inf):
    """Yield (probability, result) over each sequence of coins that procedure(toss) can meet."""
    scripts = [(1.0, ())]
    while scripts:
        chance, script = scripts.pop()
        remaining = list(script)

        def coin(p, remaining=remaining):
            if not 0 < p < 1:
                return p >= 1
            if not remaining:
                raise Unfinished(p)
            return remaining.pop(0)

        try:
            yield chance, procedure(lambda p: np.array([coin(one) for one in p], dtype=bool))
        except Unfinished as stop:
            if len(script) < most_tosses:
                (p,) = stop.args
                scripts += [(chance * p, (*script, True)), (chance * (1 - p), (*script, False))]

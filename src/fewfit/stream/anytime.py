"""From a bound that holds at one chosen moment to one that holds at every moment."""

import math

from fewfit.bounds.bound import failure_rate
from fewfit.bounds.evidence import FEWEST_LABELS

CROSSINGS = 8.0  # how many independent looks the first e-fold of labels is worth; checked by simulation


def at_each_look(confidence: float, labels: int) -> float:
    """The confidence at which to take a single look: 1 − δ/(c·(1 + t)²), with t = log(labels/20).

    The fit's error forgets its past only as the labels multiply, so the chance that it ever crosses a bound is about
    c times the integral over t of the chance at one look. That integral is δ/c.
    """
    return 1 - failure_rate(confidence) / (CROSSINGS * (1 + math.log(max(labels / FEWEST_LABELS, 1))) ** 2)

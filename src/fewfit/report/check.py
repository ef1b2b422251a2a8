"""Held-out predictions against the labels."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fewfit.errors import figure
from fewfit.report.chart import BLUE, GREY, Chart, plain
from fewfit.report.coverage import thinned
from fewfit.report.page import Charts, Section, Table
from fewfit.rows import Array, Labelled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WORST = 5


def check_section(labelled: Labelled, held_out: Array, label: str, ids: Callable[[Array], list[str]]) -> Section:
    y, misses = labelled.y, held_out - labelled.y
    worst = np.argsort(-np.abs(misses), kind="stable")[:WORST]
    shown = np.union1d(thinned(len(y)), worst)
    rows = [
        [id, figure(y[row], 5), figure(held_out[row], 5), f"{'+' * bool(misses[row] > 0)}{figure(misses[row], 3)}"]
        for id, row in zip(ids(labelled.positions[worst]), worst, strict=True)
    ]
    charts = [
        Chart("Predicted against measured", partial(_draw_agreement, y[shown], held_out[shown], label)),
        Chart("The misses", partial(_draw_misses, held_out[shown], misses[shown], label)),
    ]
    text = (
        "Each dot is a measured row, predicted without its own measurement. A perfect model would put every dot on "
        "the line. Unusual rows are chosen more often than others, so these misses can be larger than the pool's."
    )
    table = Table(["Largest misses, by id", "Measured", "Predicted", "Miss"], rows, numeric=[1, 2, 3])
    return Section("Predictions against measurements", [text, Charts(charts), table])


def _draw_agreement(y: Array, held_out: Array, label: str, axes: "Axes") -> None:
    ends = [min(y.min(), held_out.min()), max(y.max(), held_out.max())]
    axes.plot(ends, ends, color=GREY)
    _dots(y, held_out, axes)
    axes.set(xlabel=plain(f"{label}, measured"), ylabel="predicted")


def _draw_misses(held_out: Array, misses: Array, label: str, axes: "Axes") -> None:
    axes.axhline(0, color=GREY)
    _dots(held_out, misses, axes)
    axes.set(xlabel=plain(f"{label}, predicted"), ylabel="predicted − measured")


def _dots(across: Array, up: Array, axes: "Axes") -> None:
    axes.plot(across, up, "o", color=BLUE, markersize=4.5, markeredgewidth=0, alpha=0.7)

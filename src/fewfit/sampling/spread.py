"""The spread draw. It keeps each row's probability and the total, and like rows are rarely drawn together.

Pivotal sampling along a tree of principal directions (Deville and Tillé 1998) takes a few times too many rows, and
balanced halving takes the last steps, where most of the variance arises.
"""

import numpy as np

from fewfit.rows import Array
from fewfit.sampling.halving import halve
from fewfit.sampling.randomness import Toss

POWER_STEPS = 3  # a rough principal direction spreads as well as the exact one
SETTLED = 1e-9
HALVINGS = 3
CELL = 64  # draws in a leaf of the tree, when halving follows
HANDFUL = 16  # so few rows leave halving nothing to balance


def spread(coordinates: Array, p: Array, toss: Toss, cost: Array | None = None) -> Array:
    """Which rows are drawn. Σ cost·p is kept, up to one row where it cannot be met exactly."""
    drawn = p >= 1
    rows = np.flatnonzero(~drawn)
    if cost is None and len(rows) > HANDFUL:  # halving keeps a count, and cannot keep a sum of money
        drawn[rows] = by_halving(coordinates[rows], p[rows], toss)
    elif len(rows):
        order, leaves = split(coordinates[rows], p[rows])
        rows = rows[order]
        drawn[rows] = pivotal(p[rows], leaves, toss, None if cost is None else cost[rows])
    return drawn


def by_halving(coordinates: Array, p: Array, toss: Toss) -> Array:
    """Round 8p at random to a whole number of copies of each row, then halve the copies three times."""
    order, _ = split(coordinates, p / CELL)
    fraction, copies = np.modf(p[order] * 2**HALVINGS)
    between = np.flatnonzero(fraction)
    copies[between] += pivotal(fraction[between], np.zeros(len(between), dtype=int), toss)
    coordinates = coordinates[order]
    for _ in range(HALVINGS):
        copies = halve(coordinates, copies, toss)
    return copies[np.argsort(order)] > 0


def split(coordinates: Array, p: Array) -> tuple[Array, Array]:
    """Halve the rows again and again, across their principal direction, into cells that each expect one draw.

    Returns the rows in the tree's order, and the leaf of each: the bits of a leaf spell its path from the root.
    """
    points = coordinates - coordinates.mean(axis=0)
    points = np.ascontiguousarray(points.T / (np.abs(points).max(initial=0) or 1), dtype=np.float32)
    order, leaves = np.arange(len(p)), np.zeros(len(p), dtype=np.int64)
    rng = np.random.default_rng(0)  # only starts the power iterations
    for _ in range(int(np.ceil(np.log2(max(p.sum().round(), 2))))):
        starts = np.flatnonzero(np.diff(leaves, prepend=-1))
        sizes = np.diff(starts, append=len(p))
        weights = p[order].astype(np.float32)
        masses = np.add.reduceat(p[order], starts)
        centres = np.add.reduceat(points * weights, starts, axis=1) / masses.astype(np.float32).clip(1e-30)
        points -= centres.repeat(sizes, axis=1)
        along = rng.standard_normal(len(points), dtype=np.float32) @ points
        for _ in range(POWER_STEPS):
            directions = np.add.reduceat(points * (weights * along), starts, axis=1)
            directions /= np.abs(directions).max(axis=0, initial=1e-30)
            along = np.einsum("ij,ij->j", points, directions.repeat(sizes, axis=1))
        within = np.lexsort((along, leaves))
        order, points = order[within], points.take(within, axis=1)
        before = np.cumsum(p[order]) - p[order] / 2 - (np.cumsum(masses) - masses).repeat(sizes)
        leaves = 2 * leaves + (before > (masses.round() // 2).repeat(sizes))
    return order, leaves


def pivotal(p: Array, leaves: Array, toss: Toss, cost: Array | None = None) -> Array:
    """Let neighbours duel, within a leaf and then up the tree, until each probability is 0 or 1.

    A duel moves mass cost·p from one row to the other until one of them is full or empty, with the odds that leave
    both expectations as they were.
    """
    room = np.ones(len(p)) if cost is None else cost
    mass = room * p
    alive = np.arange(len(p))
    while len(alive) > 1:
        cell = leaves[alive]
        rank = np.arange(len(alive)) - np.searchsorted(cell, cell)
        pairs = np.flatnonzero((cell[:-1] == cell[1:]) & (rank[:-1] % 2 == 0))
        if not len(pairs):
            leaves = leaves // 2
            continue
        first, second = alive[pairs], alive[pairs + 1]
        gain = np.minimum(room[first] - mass[first], mass[second])
        loss = np.minimum(mass[first], room[second] - mass[second])
        moved = np.where(toss(loss / (gain + loss)), gain, -loss)
        mass[first] += moved
        mass[second] -= moved
        alive = alive[(mass[alive] > 0) & (mass[alive] < room[alive] * (1 - 1e-14))]
    share = mass / room
    drawn = share > 1 - SETTLED
    last = alive[(share[alive] > SETTLED) & ~drawn[alive]]
    drawn[last] = toss(share[last])
    return drawn

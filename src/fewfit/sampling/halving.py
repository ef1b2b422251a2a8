"""Balanced halving: split rows into two halves that are as alike as can be, then let a fair coin keep one.

However the split is found, the coin gives each row a chance of exactly 1/2.
"""

import numpy as np

from fewfit.rows import Array
from fewfit.sampling.randomness import Toss

GROUP = 512  # rows that are balanced together; the work per row is in proportion
NEIGHBOUR = 4  # the kernel reaches about as far as this neighbour


def halve(coordinates: Array, copies: Array, toss: Toss) -> Array:
    """Halve each row's number of copies, rounding an odd one up or down. Neighbours in the order should be alike."""
    odd, signs = np.flatnonzero(copies % 2), np.zeros(len(copies))
    groups = -(-len(odd) // GROUP)
    for group in np.split(odd, 2 * (np.arange(1, groups) * len(odd) // (2 * groups))) if groups else ():
        coin, *turns = np.where(toss(np.full(1 + len(group) // 8, 0.5)), 1, -1)
        start = np.resize([1, -1], len(group))
        start[: 8 * len(turns)] *= np.repeat(turns, 8).astype(int)  # so that each seed finds a split of its own
        signs[group] = coin * balance(_likeness(coordinates[group]), start)
    return (copies + signs) // 2


def balance(kernel: Array, signs: Array) -> Array:
    """Swap rows between the halves s = +1 and s = −1 while that lowers s'Ks. K has a zero diagonal."""
    pull = kernel @ signs.astype(kernel.dtype) / 2
    pulls = np.array([np.where(signs > 0, pull, -np.inf), np.where(signs < 0, pull, np.inf)])
    plus, minus = pulls
    for _ in range(len(signs)):
        leaving = plus.argmax()
        pulls -= kernel[leaving]
        coming = minus.argmin()
        if minus[coming] >= plus[leaving]:
            break
        pulls += kernel[coming]
        plus[coming], minus[coming] = minus[coming], np.inf
        minus[leaving], plus[leaving] = plus[leaving], -np.inf
    return np.where(np.isfinite(plus), 1, -1)


def _likeness(points: Array) -> Array:
    """K = 1/(1 + r²/h²)² between different rows, where h follows the distance between near neighbours."""
    points = points - points.mean(axis=0)
    points = (points / (np.abs(points).max(initial=0) or 1)).astype(np.float32)
    lengths, ones = np.einsum("ij,ij->i", points, points), np.ones(len(points), dtype=np.float32)
    kernel = np.column_stack([-2 * points, lengths, ones]) @ np.column_stack([points, ones, lengths]).T
    near = np.sort(kernel[:: 1 + len(points) // 32], axis=1)[:, min(NEIGHBOUR, len(points) // 2)]
    reach = np.float32(max(np.median(near) / 2, 1e-4 * lengths.max(), 1e-20))
    kernel += reach
    np.square(np.divide(reach, kernel, out=kernel), out=kernel)
    np.fill_diagonal(kernel, 0)
    return kernel

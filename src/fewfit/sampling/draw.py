"""One round's draw from a pool: scores, probabilities, then the design's sample."""

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewfit.rows import Array, Block, Population
from fewfit.sampling.independent import exact_count, within_budget
from fewfit.sampling.probabilities import proportional, rate
from fewfit.sampling.randomness import coins, generator, uniforms
from fewfit.sampling.spread import spread

CANDIDATES_PER_PICK = 10  # a large pool is thinned to this many rows for each one asked, then spread
FEWEST_CANDIDATES = 2_000
PILOT = 1_024  # rows that set the thinning rate and the floor
FLOOR = 0.05  # no row scores below this share of the mean: the paper's p_min
CHEAP = 0.04  # a row that costs less than this share of the mean is favoured no further
FREE = 1e-12  # stands in for a cost of zero


@dataclass(frozen=True, eq=False)
class Guide:
    """Which rows a model wants next. Both functions take encoded rows, and `score` works in slices."""

    score: Callable[[Array], Array]  # non-negative; p is proportional to q·score/√cost
    coordinates: Callable[[Array], Array]  # the space in which to spread the draw
    ceiling: float = np.inf  # no row scores higher, so one whose coin fails even at this score need not be scored


@dataclass(frozen=True, eq=False)
class Request:
    """What a round asks for: `amount` rows or, `in_money`, rows that cost no more than `amount` together."""

    amount: float
    taken: Array  # the sorted positions that are out of the frame
    seed: int
    round: int
    in_money: bool = False

    def is_open(self, block: Block) -> Array:
        """Which rows of a block, in the order of their positions, this round may draw."""
        is_open = block.cost <= self.amount if self.in_money else np.ones(len(block), dtype=bool)
        first, last = np.searchsorted(self.taken, [block.positions[0], block.positions[-1] + 1])
        return is_open & ~np.isin(block.positions, self.taken[first:last], assume_unique=True)

    def uniforms(self, block: Block) -> Array:
        first, last = block.positions[[0, -1]]
        u = uniforms(self.seed, self.round, first, last + 1 - first)
        return u if len(u) == len(block) else u[block.positions - first]


@dataclass(frozen=True, eq=False)
class Draw:
    positions: Array
    probabilities: Array
    planned: float  # the expected count


def draw_spread(pool: Population, guide: Guide, request: Request) -> Draw:
    """Thin independently with p₁, then spread with p₂ ∝ score/p₁. The weight 1/(p₁p₂) is unbiased."""
    candidates, scores, first = _thin(pool, guide, request)
    rng = generator(request.seed, request.round)
    cost = candidates.cost.clip(FREE) if request.in_money else None
    second = proportional(scores / first, request.amount, cost)
    drawn = spread(guide.coordinates(candidates.x), second, coins(rng), cost) if len(second) else second > 0
    positions, p = candidates.positions[drawn], (first * second)[drawn]
    if request.in_money:  # the last duel may overspend by part of a row
        kept, third = within_budget(np.ones(len(p)), candidates.cost[drawn], request.amount, rng.random(len(p)))
        positions, p = positions[kept], (p * third)[kept]
    return Draw(positions, p, float(second.sum()))


def draw_independent(pool: Population, guide: Guide, request: Request) -> Draw:
    """A coin for each row, tossed again until the count is exact."""
    toss = coins(generator(request.seed, request.round))
    return _draw_by_coins(pool, scorer(pool, guide), request, lambda p, u: exact_count(p, toss))


def draw_bernoulli(pool: Population, guide: Guide, request: Request) -> Draw:
    """The paper's w = 1{u < p}, whose count is right on average."""
    return _draw_by_coins(pool, scorer(pool, guide), request, operator.gt)


def draw_uniform(pool: Population, request: Request) -> Draw:
    """A simple random sample, in the order drawn."""
    if request.in_money:
        return _draw_by_coins(pool, lambda block: np.ones(len(block)), request, operator.gt)
    frame, count = pool.size - len(request.taken), int(request.amount)
    ranks = generator(request.seed, request.round).choice(frame, count, replace=False)
    skipped = np.searchsorted(request.taken - np.arange(len(request.taken)), ranks, side="right")
    return Draw(ranks + skipped, np.full(count, count / frame), count)


def scorer(pool: Population, guide: Guide) -> Callable[[Block], Array]:
    """q·score/√cost, floored so that every row has a chance."""
    pilot = pool.sample(PILOT)
    floor, worth = FLOOR * guide.score(pilot.x).mean() or 1.0, _worth(pilot)
    return lambda block: np.maximum(guide.score(block.x), floor) * worth(block.q, block.cost)


def _worth(pilot: Block) -> Callable[[Array, Array], Array]:
    """q/√cost, in which free rows do not crowd out all others."""
    cheap = CHEAP * pilot.cost.mean() or 1.0
    return lambda q, cost: (q + 1e-9) / np.sqrt(np.maximum(cost, cheap))


def _thin(pool: Population, guide: Guide, request: Request) -> tuple[Block, Array, Array]:
    """The rows with u < p₁ = min(1, c·score), with their scores and p₁. A pilot sample sets c."""
    score = scorer(pool, guide)
    pilot = pool.sample(PILOT)
    pilot_scores, worth = score(pilot), _worth(pilot)
    price = np.average(pilot.cost.clip(FREE), weights=pilot_scores) if request.in_money else 1
    wanted = max(CANDIDATES_PER_PICK * request.amount / price, FEWEST_CANDIDATES)
    typical = np.minimum(pilot_scores, np.quantile(pilot_scores, 0.995))
    c = rate(typical, len(pilot) * wanted / (pool.size - len(request.taken)))

    def screen(start: int, count: int, q: Array, cost: Array) -> Array:
        return np.flatnonzero(uniforms(request.seed, request.round, start, count) < c * guide.ceiling * worth(q, cost))

    def keep(block: Block) -> list[tuple[Block, Array]]:
        if not len(block):
            return [(block, np.empty(0))]
        scores = score(block)
        rows = np.flatnonzero((request.uniforms(block) < c * scores) & request.is_open(block))
        return [(block[rows], scores[rows])]

    for attempt in itertools.count(1):
        pays = c * guide.ceiling * worth(pilot.q, pilot.cost).mean() < 0.3
        blocks, parts = zip(*pool.fold(keep, operator.add, screen=screen if pays else None), strict=True)
        candidates, scores = blocks[0].join(*blocks[1:]), np.concatenate(parts)
        if c == np.inf or (candidates.cost.sum() if request.in_money else len(candidates)) >= 2 * request.amount:
            break
        c = c * max(wanted / (len(candidates) + 1), 2) if attempt < 5 else np.inf  # the pilot was unlike the frame
    return candidates, scores, np.minimum(1, c * scores)


def _draw_by_coins(
    pool: Population,
    score: Callable[[Block], Array],
    request: Request,
    choose: Callable[[Array, Array], Array],
) -> Draw:
    """Score every row of the frame, and let choose(p, u) draw; a budget in money draws by its own rule."""

    def frame_of(block: Block) -> list[Array]:
        columns = np.array([block.positions, score(block), block.cost, request.uniforms(block)])
        return [columns[:, request.is_open(block)]]

    positions, scores, cost, u = np.hstack(pool.fold(frame_of, operator.add))
    p = proportional(scores, request.amount, cost.clip(FREE) if request.in_money else None)
    planned = float(p.sum())
    drawn, p = within_budget(scores, cost, request.amount, u) if request.in_money else (choose(p, u), p)
    return Draw(positions[drawn].astype(np.int64), p[drawn], planned)

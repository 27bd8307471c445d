"""The pruned search: skip leaves by their boxes, screen in float32, measure the survivors exactly.

Survivors are only logged at first. Meanwhile a histogram of their likely distances guesses each query's
radius, so that most of them are dropped unmeasured. The guess is right if k curves turn out to lie
inside it; otherwise that query is searched again, with more caution.
"""

from typing import Any

import numba
import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel
from fxr._numeric.compiled.lanes import (
    SINGLES,
    add,
    at_most,
    larger,
    load,
    lowest_bit,
    multiply_add,
    prefetch,
    splat,
    store,
    subtract,
)
from fxr._numeric.compiled.pairs import one_distance
from fxr._numeric.compiled.shortlist import ROOM, is_allowed, is_due, settle, tighten
from fxr._numeric.compiled.sketch import BOX_AXES, LEAF

GROUP = 8  # leaves that share an outer box
STRETCH, AHEAD = 4096, 12  # pairs that are filtered at once, and that are fetched in advance
TINY = 2.0**-100  # covers whatever float32 loses to underflow

# A sketch takes two curves' remainders to be parallel. Guesses add this many times 2 |rest| |rest'|: first
# as if they were a little past orthogonal, and then as if opposite. A third search guesses nothing.
CAUTIONS = (1.1, 2.0, 0.0)
# A bin is the leading bits of a float32 square: 32 to an octave, from 2 ** -22 up.
BINS, SHIFT, FIRST_BIN = 1024, 18, (127 - 22) * 32


@numba.njit(inline="always")
def _limit(radius: float, norm: float, scale: float, slack: float) -> float:
    """The most that a point within ``radius`` can score; ``Screen`` derives it."""
    reach = radius * scale
    return reach * reach + slack * (2 * norm + reach) ** 2 + TINY


@numba.njit(inline="always")
def _bin(square: float) -> Any:
    return min(max((np.float32(square).view(np.int32) >> SHIFT) - FIRST_BIN, 0), BINS - 1)


@kernel
def _nearest_first(boxes: Array, leaves: int, leading: Array, queries: int) -> Array:
    """The leaves, sorted by the bin of their distance from the queries' mean."""
    squares, starts, order = np.zeros(leaves), np.zeros(BINS + 1, np.int64), np.zeros(leaves, np.int64)
    for c in range(BOX_AXES):
        mean = 0.0
        for i in range(queries):
            mean += leading[c, i] / queries
        for leaf in range(leaves):
            squares[leaf] += (boxes[leaf, 2, c] - mean) ** 2
    for leaf in range(leaves):
        starts[_bin(squares[leaf]) + 1] += 1
    for b in range(BINS):
        starts[b + 1] += starts[b]
    for leaf in range(leaves):
        order[starts[_bin(squares[leaf])]] = leaf
        starts[_bin(squares[leaf])] += 1
    return order


@numba.njit(inline="always")
def _near_box(leading: Array, limit: Array, boxes: Array, box: int, active: Array) -> int:
    """List the queries that a box is within reach of, and count them."""
    size, zero = 0, splat(np.float32(0))
    for first in range(0, len(limit), SINGLES):
        total = zero
        for c in range(BOX_AXES):
            scores = load(leading, c * len(limit) + first)
            gap = larger(subtract(splat(boxes[box, 0, c]), scores), subtract(scores, splat(boxes[box, 1, c])))
            gap = larger(gap, zero)
            total = multiply_add(gap, gap, total)
        near = at_most(total, load(limit, first))
        while near:
            active[size], size, near = first + lowest_bit(near), size + 1, near & (near - 1)
    return size


@numba.njit(inline="always")
def _score(panels: Array, panel: int, left: Array, limit: Array, active: Array, size: int, hit: Any) -> int:
    """Score a panel for the active queries. Keep the rows in which something survives, and count them."""
    who, masks, scores = hit
    last, base, kept = panels.shape[1] - 1, panel * panels.shape[1] * SINGLES, 0
    for u in range(0, size, 4):
        i0, i1, i2, i3 = active[u], active[u + 1], active[u + 2], active[u + 3]
        column = load(panels, base + last * SINGLES)
        t0, t1 = add(column, splat(left[i0, last])), add(column, splat(left[i1, last]))
        t2, t3 = add(column, splat(left[i2, last])), add(column, splat(left[i3, last]))
        for c in range(last):
            column = load(panels, base + c * SINGLES)
            t0 = multiply_add(splat(left[i0, c]), column, t0)
            t1 = multiply_add(splat(left[i1, c]), column, t1)
            t2 = multiply_add(splat(left[i2, c]), column, t2)
            t3 = multiply_add(splat(left[i3, c]), column, t3)
        for i, total, place in ((i0, t0, u), (i1, t1, u + 1), (i2, t2, u + 2), (i3, t3, u + 3)):
            mask = at_most(total, splat(limit[i]))
            who[kept], masks[kept] = i, mask
            store(scores, kept * SINGLES, total)
            kept += (mask != 0) & (place < size)
    return kept


@kernel
def _guess(tally: Any, need: float, excess: float, bounds: Any, radius: Array) -> None:
    """Lower to the top of the bin that reaches ``need`` each radius that holds ``excess`` more than that."""
    counts, top, held, guess = tally
    limit, norms, scale, slack = bounds
    for i in range(len(top)):
        b, inside = top[i], held[i]
        if inside < need + excess:
            continue
        while b >= 32:  # an octave at a time
            octave = 0
            for c in range(32):
                octave += counts[i, np.uint64(b - c)]
            if inside - octave < need:
                break
            b, inside = b - 32, inside - octave
        while b > 0 and inside - counts[i, b] >= need:
            b, inside = b - 1, inside - counts[i, b]
        top[i], held[i] = b, inside
        edge = np.sqrt(np.int32((FIRST_BIN + b + 1) << SHIFT).view(np.float32)) / scale
        if b < BINS - 1 and edge < radius[i]:
            radius[i], guess[i], limit[i] = edge, edge, _limit(edge, norms[i], scale, slack)


@kernel
def _measure(log: Any, size: int, bounds: Any, exact: Any, counted: Array, shortlist: Any) -> bool:
    """Offer the logged pairs that are still within reach to the shortlists. False if ties overflow one."""
    (asker, point, score), (limit, norms, scale, slack) = log, bounds
    queries, rows, points, weights = exact
    (distance, atom, _, filled, radius), k, _, _ = shortlist
    capacity, measured = distance.shape[1], np.empty(STRETCH)
    for first in range(0, size, STRETCH):  # three short loops, so that no distance waits for the last
        kept = 0
        for e in range(np.uint64(first), np.uint64(min(first + STRETCH, size))):
            i = asker[e]
            asker[kept], point[kept] = i, point[e]
            kept += score[e] <= limit[i]
        for e in range(-AHEAD, kept):
            start = point[min(e + AHEAD, kept)] * len(weights)  # the points lie scattered in memory
            for c in range(0, min(len(weights), 128), 8):
                prefetch(points, start + c)
            if e >= 0:
                measured[e] = one_distance(points, point[e], queries, rows[asker[e]], weights)
        for e in range(kept):
            i, d = asker[e], measured[e]
            place = np.uint64(filled[i])
            distance[i, place], atom[i, place] = d, point[e]
            filled[i] += d <= radius[i]
            if is_due(filled[i], counted[i], k, capacity):
                tighten(shortlist, np.int64(i), np.int64(i) + 1, counted, k // 8)
                limit[i] = _limit(radius[i], norms[i], scale, slack)
                if filled[i] > capacity - ROOM:
                    return False
    return True


@kernel
def search_tile(sketched: Any, tree: Any, exact: Any, shortlist: Any) -> bool:
    """Search the leaves, nearest first, for a tile of nearby queries. False if ties overflow a shortlist."""
    (sketch, box_scores), (panels, slots, boxes, scale, slack), rows = sketched, tree, exact[1]
    found, k, atoms, askers = shortlist
    (starts, members, spans), (own, _, asked), filled, radius = atoms, askers, found[3], found[4]
    n, depth, padded = len(rows), panels.shape[1], -(-len(rows) // SINGLES) * SINGLES

    # The product of ``left`` with a stored sketch, plus both squares, is their squared distance.
    left, leading = np.empty((n, depth), np.float32), np.zeros((BOX_AXES, padded), np.float32)
    limit, norms, stated = np.full(padded, -1, np.float32), np.empty(n), radius.copy()
    for i in range(n):
        for c in range(depth):
            left[i, c] = sketch[rows[i], c] * (-2 if c < depth - 1 else 1)
        for c in range(BOX_AXES):
            leading[c, i] = box_scores[rows[i], c]
        norms[i] = np.sqrt(left[i, depth - 1])
        limit[i] = _limit(radius[i], norms[i], scale, slack)
    leaves = _nearest_first(boxes, -(-len(slots) // LEAF), leading, n)
    bounds, counted, active = (limit, norms, scale, slack), np.zeros(n, np.int64), np.empty(n + 4, np.int64)
    who, masks, scores = hit = (
        np.empty(n + 4, np.uint32),
        active.copy(),
        np.empty((n + 4, SINGLES), np.float32),
    )
    room = 4 * found[0].size
    asker, point, score = log = (
        np.empty(room, np.uint16),
        np.empty(room, np.uint32),
        np.empty(room, np.float32),
    )

    for caution in CAUTIONS:
        need, logged, guessed, guess = k + 1 if caution else np.inf, 0, 0, np.full(n, np.inf)
        counts, top, held = np.zeros((n, BINS), np.uint16), np.full(n, BINS - 1), np.zeros(n, np.int64)
        tally, reached = (counts, top, held, guess), np.full(len(leaves), -1)
        for leaf in leaves:
            group = leaf // GROUP
            if reached[group] < 0:  # limits only fall, so a group that is out of reach stays so
                reached[group] = _near_box(leading, limit, boxes, len(leaves) + group, active)
            size = _near_box(leading, limit, boxes, leaf, active) if reached[group] else 0
            if size == 0:
                continue
            active[size : size + 4] = active[0]
            for panel in range(leaf * LEAF // SINGLES, min((leaf + 1) * LEAF // SINGLES, len(panels))):
                for u in range(_score(panels, panel, left, limit, active, size, hit)):
                    i, lanes = who[u], masks[u]
                    pull, inside, highest = np.float32(caution) * left[i, depth - 2], held[i], top[i]
                    while lanes:
                        lane, e = np.uint64(lowest_bit(lanes)), np.uint64(logged)
                        a, s = slots[np.uint64(panel * SINGLES) + lane], scores[u, lane]
                        asker[e], point[e], score[e] = i, a, s
                        lanes, logged = lanes & (lanes - 1), logged + 1
                        if not spans.shape[1] or is_allowed(members[starts[a]], spans, i, own, asked):
                            b = _bin(s - pull * panels[panel, depth - 2, lane])
                            counts[i, np.uint64(b)] += 1
                            inside += b <= highest
                    held[i] = inside
                if logged > room - n * SINGLES:
                    if not _measure(log, logged, bounds, exact, counted, shortlist):
                        return False
                    logged = guessed = 0
            if logged - guessed > n:
                _guess(tally, need, need / 4, bounds, radius)
                guessed = logged
        _guess(tally, need, 0.0, bounds, radius)
        if not _measure(log, logged, bounds, exact, counted, shortlist):
            return False
        settle(shortlist, counted)
        for i in range(n):
            limit[i] = -1
            if radius[i] == guess[i] < np.inf:  # k curves inside it would have lowered it
                counted[i], filled[i], radius[i] = 0, 0, stated[i]
                limit[i] = _limit(radius[i], norms[i], scale, slack)
        if not (limit >= 0).any():
            break
    return True

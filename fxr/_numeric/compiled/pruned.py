"""The pruned search: skip leaves by their boxes, screen in float32, measure the survivors exactly."""

from typing import Any

import numba
import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel
from fxr._numeric.compiled.lanes import (
    SINGLES,
    at_most,
    larger,
    load,
    lowest_bit,
    multiply_add,
    prefetch,
    splat,
    subtract,
)
from fxr._numeric.compiled.pairs import one_distance
from fxr._numeric.compiled.shortlist import ROOM, is_due, settle, tighten

FARTHEST = 2.0**40  # sketches are clipped here, which moves no two apart and keeps squares finite
GROUP = 8  # leaves that share an outer box
TINY = 2.0**-100  # covers whatever float32 loses to underflow


@kernel
def centre(points: Array, origin: Array, scale: Array, out: Array, squares: Array) -> None:
    for i in range(len(points)):
        total = 0.0
        for c in range(len(origin)):
            value = (points[i, c] - origin[c]) * scale[c]
            value = FARTHEST if value > FARTHEST else -FARTHEST if value < -FARTHEST else value
            out[i, c] = value
            total += value * value
        squares[i] = total


@numba.njit(inline="always")
def _limit(radius: float, norm: float, scale: float, slack: float) -> float:
    """The most that a point within ``radius`` can score; ``Screen`` derives it."""
    reach = radius * scale
    return reach * reach + slack * (2 * norm + reach) ** 2 + TINY


@numba.njit(inline="always")
def _near_box(leading: Array, limit: Array, low: Array, high: Array, box: int, active: Array) -> int:
    """List the queries that a box is within reach of, and count them."""
    size, zero = 0, splat(np.float32(0))
    for first in range(0, len(limit), SINGLES):
        total = zero
        for c in range(len(leading)):
            scores = load(leading, c * len(limit) + first)
            gap = larger(subtract(splat(low[box, c]), scores), subtract(scores, splat(high[box, c])))
            gap = larger(gap, zero)
            total = multiply_add(gap, gap, total)
        near = at_most(total, load(limit, first))
        while near:
            active[size], size, near = first + lowest_bit(near), size + 1, near & (near - 1)
    return size


@kernel
def search_tile(
    tile: Any, leaves: Array, tree: Any, exact: Any, found: Any, k: float, atoms: Any, askers: Any
) -> bool:
    """Search ``leaves`` in turn for a tile of nearby queries. False if ties overflow a shortlist."""
    queries, sketch, leading, norms = tile
    panels, slots, low, high, per_leaf, scale, slack = tree
    points, weights = exact
    distance, atom, _, filled, radius = found
    n, depth, capacity, spare = len(queries), panels.shape[1], distance.shape[1], k // 8
    counted, active, masks = np.zeros(n, np.int64), np.empty(n + 4, np.int64), np.empty(n + 4, np.int64)
    limit = np.full(leading.shape[1], -1, np.float32)
    judged, reached = np.zeros(len(leaves), np.bool_), np.zeros(len(leaves), np.bool_)
    for i in range(n):
        limit[i] = _limit(radius[i], norms[i], scale, slack)

    for leaf in leaves:
        group = leaf // GROUP
        if not judged[group]:  # limits only fall, so a group that is out of reach stays so
            judged[group] = True
            reached[group] = _near_box(leading, limit, low, high, len(leaves) + group, active) > 0
        size = _near_box(leading, limit, low, high, leaf, active) if reached[group] else 0
        if size == 0:
            continue
        active[size : size + 4] = active[0]

        for panel in range(leaf * per_leaf, min((leaf + 1) * per_leaf, len(panels))):
            base = panel * depth * SINGLES
            for u in range(0, size, 4):
                i0, i1, i2, i3 = active[u], active[u + 1], active[u + 2], active[u + 3]
                t0 = t1 = t2 = t3 = splat(np.float32(0))
                for c in range(depth):
                    column = load(panels, base + c * SINGLES)
                    t0 = multiply_add(splat(sketch[i0, c]), column, t0)
                    t1 = multiply_add(splat(sketch[i1, c]), column, t1)
                    t2 = multiply_add(splat(sketch[i2, c]), column, t2)
                    t3 = multiply_add(splat(sketch[i3, c]), column, t3)
                masks[u], masks[u + 1] = at_most(t0, splat(limit[i0])), at_most(t1, splat(limit[i1]))
                masks[u + 2], masks[u + 3] = at_most(t2, splat(limit[i2])), at_most(t3, splat(limit[i3]))

            wanted = 0
            for u in range(size):
                wanted |= masks[u]
            while wanted:  # the survivors lie scattered in memory, so ask for them all at once
                start = slots[panel * SINGLES + lowest_bit(wanted)] * len(weights)
                for c in range(0, min(len(weights), 128), 8):
                    prefetch(points, start + c)
                wanted &= wanted - 1

            for u in range(size):
                hits, i = masks[u], active[u]
                if hits == 0:
                    continue
                place = filled[i]
                while hits:
                    a = slots[panel * SINGLES + lowest_bit(hits)]
                    d = one_distance(points, a, queries, i, weights)
                    distance[i, place], atom[i, place] = d, a
                    hits, place = hits & (hits - 1), place + (d <= radius[i])
                filled[i] = place
                if is_due(place, counted[i], k, capacity):
                    tighten(found, i, counted[i], k, spare, atoms, askers)
                    counted[i], limit[i] = filled[i], _limit(radius[i], norms[i], scale, slack)
                    if filled[i] > capacity - ROOM:
                        return False
    settle(found, counted, k, atoms, askers)
    return True

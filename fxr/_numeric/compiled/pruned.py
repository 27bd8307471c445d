"""The loops of the pruned search: skip leaves by their boxes, screen in float32, measure the survivors.

- ``tree = (panels, slots, boxes, scale, slack)``; see ``Screen``.
- ``tile = (left, leading, norms, limit)``: for each query, its sketch as a left factor, its box scores, its
  norm, and the most that a point within its radius can score. A limit of -1 rests a query.
- ``log = (asker, point, score, bins)``, an entry for each surviving pair.
- ``exact = (queries, rows, points, weights)``, the tile being ``queries[rows]``.
"""

from typing import Any

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import helper, kernel
from fxr._numeric.compiled.guess import bin_of, lower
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
from fxr._numeric.compiled.shortlist import ROOM, has_twins, is_allowed, is_due, tighten
from fxr._numeric.compiled.sketch import BOX_AXES, LEAF

GROUP = 8  # leaves that share an outer box
STRETCH, AHEAD = 4096, 40  # pairs that are filtered at once, and that are fetched in advance
TINY = 2.0**-100  # covers whatever float32 loses to underflow


@kernel
def screen_leaves(
    leaves: Array, tree: Any, tile: Any, scratch: Any, tally: Any, log: Any, shortlist: Any
) -> Any:
    """Log survivors until the leaves end or the log is full. Gives the leaves done and the pairs logged."""
    (panels, _, boxes, scale, _), (_, leading, _, limit), (active, reached, hits) = tree, tile, scratch
    radius, logged, guessed, done = shortlist[0][4], np.int64(0), np.int64(0), 0
    _lower_limits(tile, radius, tree)
    while done < len(leaves) and logged + len(radius) * LEAF <= len(log[0]):
        leaf, done = leaves[done], done + 1
        group = leaf // GROUP
        if reached[group] < 0:  # limits only fall, so a group that is out of reach stays so
            reached[group] = _near_box(leading, limit, boxes, len(boxes) - len(reached) + group, active)
        size = _near_box(leading, limit, boxes, leaf, active) if reached[group] else 0
        while done < len(leaves) and not reached[leaves[done] // GROUP]:
            done += 1
        likely_next = leaves[min(done, len(leaves) - 1)] * LEAF // SINGLES
        for panel in range(leaf * LEAF // SINGLES, (leaf + 1) * LEAF // SINGLES if size else 0):
            after = panel + 1 if (panel + 1) * SINGLES % LEAF else likely_next
            rows = _score(panels, panel, after, tile, active, size, hits) if panel < len(panels) else 0
            if rows:
                logged = _record(hits, rows, tree, panel, tile, tally, log, logged)
        if logged - guessed > 2 * len(radius) or done == len(leaves):
            _recount(log, guessed, logged, tally, shortlist)
            lower(tally, 1.0 if done == len(leaves) else 1.25, scale, radius)
            _lower_limits(tile, radius, tree)
            guessed = logged
    _recount(log, guessed, logged, tally, shortlist)
    return done, logged


@helper
def _lower_limits(tile: Any, radius: Array, tree: Any) -> None:
    """To the most that a point within each radius can score; ``Screen`` derives it."""
    norms, limit, scale, slack = tile[2], tile[3], tree[3], tree[4]
    for i in range(len(radius)):
        reach = radius[i] * scale
        both = 2 * norms[i] + reach
        limit[i] = reach * reach + slack * both * both + TINY if limit[i] >= 0 else -1


@helper
def _near_box(leading: Array, limit: Array, boxes: Array, box: int, active: Array) -> int:
    """List the queries that a box is within reach of, padded to a multiple of four, and count them."""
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
    active[size] = active[size + 1] = active[size + 2] = active[0]
    return size


@helper
def _score(panels: Array, panel: int, after: int, tile: Any, active: Array, size: int, hits: Any) -> int:
    """Score a panel for the active queries. Keep the rows in which something survives, and count them.

    Meanwhile the panel ``after`` is fetched from memory.
    """
    (left, _, _, limit), (who, masks, scores) = tile, hits
    last, base, kept = panels.shape[1] - 1, panel * panels.shape[1] * SINGLES, 0
    line, end = after * panels.shape[1] * SINGLES, (after + 1) * panels.shape[1] * SINGLES
    for u in range(0, size, 4):
        i0, i1 = np.uint64(active[u]), np.uint64(active[u + 1])
        i2, i3 = np.uint64(active[u + 2]), np.uint64(active[u + 3])
        column = load(panels, base + last * SINGLES)
        t0, t1 = add(column, splat(left[i0, last])), add(column, splat(left[i1, last]))
        t2, t3 = add(column, splat(left[i2, last])), add(column, splat(left[i3, last]))
        for c in range(last):
            prefetch(panels, line + 16 * c)
            column = load(panels, base + c * SINGLES)
            t0 = multiply_add(splat(left[i0, c]), column, t0)
            t1 = multiply_add(splat(left[i1, c]), column, t1)
            t2 = multiply_add(splat(left[i2, c]), column, t2)
            t3 = multiply_add(splat(left[i3, c]), column, t3)
        line = line + 16 * last if line + 16 * last < end else line
        for i, total, place in ((i0, t0, u), (i1, t1, u + 1), (i2, t2, u + 2), (i3, t3, u + 3)):
            mask = at_most(total, splat(limit[i]))
            who[kept], masks[kept] = i, mask
            store(scores, kept * SINGLES, total)
            kept += (mask != 0) & (place < size)
    return kept


@helper
def _record(hits: Any, rows: int, tree: Any, panel: int, tile: Any, tally: Any, log: Any, logged: int) -> int:
    """Log a panel's survivors and tally their likely distances. Gives the new length of the log."""
    (who, masks, scores), (asker, point, score, bins), (_, caution, counts, top, held, _) = hits, log, tally
    panels, slots, left, rest = tree[0], tree[1], tile[0], tile[0].shape[1] - 2
    for u in range(rows):
        i, lanes = who[u], masks[u]
        pull, inside, highest = np.float32(caution) * left[i, rest], held[i], np.uint64(top[i])
        while lanes:
            lane, e = lowest_bit(lanes), np.uint64(logged)
            a, s = slots[np.uint64(panel * SINGLES + lane)], scores[np.uint64(u * SINGLES + lane)]
            b = bin_of(s - pull * panels[panel, rest, np.uint64(lane)])
            asker[e], point[e], score[e], bins[e] = i, a, s, b
            lanes, logged = lanes & (lanes - 1), logged + 1
            counts[i, b] += 1
            inside += b <= highest
        held[i] = inside
    return logged


@helper
def _recount(log: Any, first: int, stop: int, tally: Any, shortlist: Any) -> None:
    """Survivors were tallied as one curve each. Count all of their twins, or none if a rule excludes them."""
    (asker, point, _, bins), (_, _, counts, top, held, _) = log, tally
    (starts, members, spans), (own, _, asked) = shortlist[2], shortlist[3]
    twins = has_twins(starts, members)
    for e in range(first, stop if twins or spans.shape[1] else first):
        i, m, curves = asker[e], np.int64(point[e]), 1
        if twins:
            m, curves = starts[m], min(starts[m + 1] - starts[m], 4096)  # an overflow only spoils a guess
        extra = curves * is_allowed(m, members, spans, i, own, asked) - 1
        if extra:
            counts[i, bins[e]] += extra
            held[i] += extra * (bins[e] <= top[i])


@kernel
def measure(log: Any, size: int, tree: Any, tile: Any, exact: Any, counted: Array, shortlist: Any) -> bool:
    """Offer the logged pairs that are still within reach to the shortlists. False if ties overflow one."""
    (asker, point, score, _), limit, (queries, rows, points, weights) = log, tile[3], exact
    (distance, atom, _, filled, radius), k = shortlist[0], shortlist[1]
    capacity, measured = distance.shape[1], np.empty(STRETCH)
    for first in range(0, size, STRETCH):  # three short loops, so that no distance waits for the last
        kept = 0
        for e in range(np.uint64(first), np.uint64(min(first + STRETCH, size))):
            i = asker[e]
            asker[np.uint64(kept)], point[np.uint64(kept)] = i, point[e]
            kept += score[e] <= limit[i]
        for e in range(-AHEAD, kept):
            start = point[min(e + AHEAD, kept - 1)] * len(weights)  # the points lie scattered in memory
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
                if filled[i] > capacity - ROOM:
                    return False
        _lower_limits(tile, radius, tree)
    return True

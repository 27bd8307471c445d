"""Each query's nearest points so far, with every tie.

A shortlist is an unsorted row that points are appended to. When it has grown by half, a few
vectorised counts find a radius that still holds k curves, and the rest is dropped. That costs far
less than a heap, and ties need no special case.

Kernels take ``shortlist = (found, k, atoms, askers, floor)``:

- ``found = (distance, atom, count, filled, radius)``, a row or an entry for each query;
- ``atoms = (starts, members, spans)``: atom a stands for the identical curves
  ``members[starts[a]:starts[a + 1]]``, and ``spans`` are the members' intervals under the exclusion rules;
- ``askers = (own, own_atom, spans)``: each query's own curve and its atom, or -1, and what it excludes;
- ``floor``: for each query, a distance that is only rounding. No radius is less, and it counts as 0.
"""

from typing import Any

import numba
import numpy as np

from fxr._numeric.arrays import TIE, Array
from fxr._numeric.compiled import helper, kernel
from fxr._numeric.compiled.lanes import DOUBLES, SINGLES, at_most, load, lowest_bit, smaller, splat, store

ROOM = SINGLES  # free places that a row must have before a panel is offered to it


@numba.njit(inline="always")
def is_allowed(m: Any, members: Array, spans: Array, query: int, own: Array, asked: Array) -> bool:
    allowed = members[m] != own[query]
    for rule in range(spans.shape[1]):
        allowed &= (spans[m, rule, 0] > asked[query, rule, 1]) | (asked[query, rule, 0] > spans[m, rule, 1])
    return allowed


@numba.njit(inline="always")
def has_twins(starts: Array, members: Array) -> bool:
    return len(members) >= len(starts)


@helper
def cut(distance: Array, count: Array, k: float, spare: float) -> float:
    """A distance that holds k to ``k + spare`` curves, or k and their ties; inf if there are too few."""
    # Distances are never negative, so their bits order as integers do, and those vectorise.
    bits, low, high, held = distance.view(np.int64), np.int64(2**63 - 1), np.int64(0), 0.0
    for j in range(len(bits)):
        low, high, held = min(low, bits[j]), max(high, bits[j]), held + count[j]
    if held < k:
        return np.inf
    short, turn = 0.0, 0
    while held > k + spare and low < high:
        # Interpolation is quick on smooth data; halving now and then bounds the worst case.
        share = (k + spare / 2 - short) / (held - short)
        a, b = np.int64(low).view(np.float64), np.int64(high).view(np.float64)
        middle = low + (high - low) // 2 if turn % 3 == 2 else np.float64(a + share * (b - a)).view(np.int64)
        middle, turn = min(max(middle, low), high - 1), turn + 1
        below, above, inside = low, high, 0.0
        for j in range(len(bits)):
            near = bits[j] <= middle
            inside += count[j] if near else 0.0
            below = max(below, bits[j] if near else low)
            above = min(above, high if near else bits[j])
        if inside >= k:
            high, held = below, inside
        else:
            low, short = above, inside
    return np.int64(high).view(np.float64) * (1 + TIE)


@helper
def tighten(shortlist: Any, first: int, stop: int, counted: Array, spare: float) -> None:
    """Shrink each of some queries' radius to a cut, and drop what lies beyond it."""
    (distance, atom, count, filled, radius), k, atoms, (own, own_atom, asked), floor = shortlist
    (starts, members, spans), ruled = atoms, atoms[2].shape[1] > 0
    for i in range(first, stop):
        size, itself = filled[i], own_atom[i]
        for place in range(np.uint64(counted[i]), np.uint64(size)):  # how many curves each new entry is
            a = atom[i, place]
            if not has_twins(starts, members):
                count[i, place] = is_allowed(a, members, spans, i, own, asked) if ruled else a != itself
            elif ruled:
                allowed = 0
                for m in range(starts[a], starts[a + 1]):
                    allowed += is_allowed(m, members, spans, i, own, asked)
                count[i, place] = allowed
            else:
                count[i, place] = starts[a + 1] - starts[a] - (a == itself)
        radius[i] = min(radius[i], max(floor[i], cut(distance[i, :size], count[i, :size], k, spare)))
        kept, limit = np.uint64(0), radius[i]
        for j in range(size):
            d, c = distance[i, j], count[i, j]
            distance[i, kept], atom[i, kept], count[i, kept] = d, atom[i, j], c
            kept += np.uint64((d <= limit) & (c > 0))
        filled[i], counted[i] = kept, kept


@helper
def is_due(size: int, counted: int, k: float, capacity: int) -> bool:
    return size >= max(k, counted) + max(k // 2, 8) or size > capacity - ROOM


@kernel
def settle(shortlist: Any, counted: Array) -> None:
    """Cut every row to exactly k curves and their ties, and pad it to the longest."""
    (distance, atom, count, filled, _), width = shortlist[0], 1
    tighten(shortlist, np.int64(0), len(filled), counted, 0.0)
    for i in range(len(filled)):
        width = max(width, filled[i])
    for i in range(len(filled)):
        for j in range(filled[i], width):
            distance[i, j], atom[i, j], count[i, j] = np.inf, 0, 0.0


@kernel
def select(rows: Array, counted: Array, shortlist: Any) -> bool:
    """Shortlist from whole rows of distances, padded with NaN to whole panels. False if ties overflow."""
    (distance, atom, _, filled, radius), k, atoms, _, floor = shortlist
    capacity, spare = distance.shape[1], k // 8
    # The least of each of about 2 k groups, of which k + 1 surely hold k curves besides the query itself.
    groups = (int(min(2 * k, rows.shape[1])) // DOUBLES + 1) * DOUBLES
    least, ones = np.empty(groups), np.ones(groups)
    for i in range(len(rows)):
        if 2 * groups <= rows.shape[1] and not atoms[2].shape[1]:
            for first in range(0, groups, DOUBLES):
                smallest = splat(np.inf)
                for column in range(first, rows.shape[1], groups):
                    smallest = smaller(load(rows, i * rows.shape[1] + column), smallest)
                store(least, first, smallest)
            radius[i] = min(radius[i], max(floor[i], cut(least, ones, k + 1, spare)))
        for column in range(0, rows.shape[1], DOUBLES):
            hits, size = at_most(load(rows, i * rows.shape[1] + column), splat(radius[i])), filled[i]
            while hits:
                a = column + lowest_bit(hits)
                distance[i, size], atom[i, size] = rows[i, a], a
                hits, size = hits & (hits - 1), size + 1
            filled[i] = size
            if size > capacity - ROOM or (radius[i] == np.inf and is_due(size, counted[i], k, capacity)):
                tighten(shortlist, i, i + 1, counted, spare)
                if filled[i] > capacity - ROOM:
                    return False
    return True


@kernel
def arrange(order: Array, found: Any, floor: Array, distance: Array, atom: Array, count: Array) -> None:
    for i in range(len(order)):
        for j in range(order.shape[1]):
            place = order[i, j]
            distance[i, j] = found[0][i, place] if found[0][i, place] > floor[i] else 0.0
            atom[i, j], count[i, j] = found[1][i, place], found[2][i, place]


@kernel
def kth_distances(distance: Array, count: Array, ks: Array, out: Array) -> None:
    """Where sorted rows reach each ascending k. A row that falls short gives its last; an empty one, NaN."""
    for i in range(len(distance)):
        j, held, last = 0, 0.0, np.nan
        for c in range(len(ks)):
            while held < ks[c] and j < distance.shape[1] and count[i, j] > 0:
                j, held, last = j + 1, held + count[i, j], distance[i, j]
            out[i, c] = last

"""Loops over weighted points."""

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel


@kernel
def count_at_most(rows: Array, limits: Array, out: Array) -> None:
    """``searchsorted`` to the right, for each sorted row and its own limits."""
    for i in range(len(rows)):
        for c in range(limits.shape[1]):
            out[i, c] = 0
        size = rows.shape[1]
        while size:  # a step for every limit in turn, so that none waits for the last and none branches
            half = (size + 1) // 2
            for c in range(limits.shape[1]):
                out[i, c] += half * (rows[i, np.uint64(out[i, c] + half - 1)] <= limits[i, c])
            size //= 2


@kernel
def shell_products(y: Array, order: Array, ends: Array, out: Array) -> None:
    """``out[i, a, b]`` is the sum of ``max(y, y')`` over curves in shell a and curves in shell b.

    Shell a of query i holds its neighbours ``ends[i, a - 1]`` to ``ends[i, a]``; ``order`` sorts their y.
    Only the pairs in which the first is the larger are added, so the caller adds the transpose.
    """
    shells = ends.shape[1]
    shell_of, before = np.empty(y.shape[1], np.int64), np.empty(shells)
    for i in range(len(y)):
        start = 0
        for a in range(shells):
            shell_of[start : ends[i, a]] = a
            start = max(start, ends[i, a])
        before[:] = 0.0
        for j in order[i]:
            if j < start:
                a, value = shell_of[j], y[i, j]
                for b in range(shells):
                    out[i, a, b] += value * before[b]
                out[i, a, a] += value / 2
                before[a] += 1

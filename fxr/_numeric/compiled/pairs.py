"""Every distance between two sets of points, from direct differences."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel
from fxr._numeric.compiled.lanes import (
    DOUBLES,
    absolute,
    larger,
    load,
    multiply,
    multiply_add,
    root,
    splat,
    store,
    subtract,
)


@kernel
def pack(points: Array, panels: Array) -> None:
    """Lay points out as (panel, coordinate, lane). Lanes past the last point hold NaN and match nothing."""
    lanes = panels.shape[2]
    for panel in range(len(panels)):
        rows = points[panel * lanes : (panel + 1) * lanes]
        for c in range(points.shape[1]):
            for lane in range(lanes):
                panels[panel, c, lane] = rows[lane, c] if lane < len(rows) else np.nan


@numba.njit(inline="always")
def _add_square(total: Any, weight: Any, gap: Any) -> Any:
    return multiply_add(multiply(weight, gap), gap, total)


@numba.njit(inline="always")
def _add_absolute(total: Any, weight: Any, gap: Any) -> Any:
    return multiply_add(weight, absolute(gap), total)


@numba.njit(inline="always")
def _keep_largest(total: Any, weight: Any, gap: Any) -> Any:
    return larger(multiply(weight, absolute(gap)), total)


@numba.njit(inline="always")
def _sweep(add: Any, take_root: bool, queries: Array, panels: Array, weights: Array, out: Array) -> None:
    """Four queries at a time against each panel."""
    last, width = len(queries) - 1, out.shape[1]
    spill = np.empty(DOUBLES)
    for panel in range(len(panels)):
        column, base = panel * DOUBLES, panel * len(weights) * DOUBLES
        for i0 in range(0, len(queries), 4):
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            t0 = t1 = t2 = t3 = splat(0.0)
            for c in range(len(weights)):
                points, weight = load(panels, base + c * DOUBLES), splat(weights[c])
                t0 = add(t0, weight, subtract(points, splat(queries[i0, c])))
                t1 = add(t1, weight, subtract(points, splat(queries[i1, c])))
                t2 = add(t2, weight, subtract(points, splat(queries[i2, c])))
                t3 = add(t3, weight, subtract(points, splat(queries[i3, c])))
            if take_root:
                t0, t1, t2, t3 = root(t0), root(t1), root(t2), root(t3)
            for i, total in ((i0, t0), (i1, t1), (i2, t2), (i3, t3)):
                if column + DOUBLES <= width:
                    store(out, i * width + column, total)
                else:
                    store(spill, 0, total)
                    for lane in range(width - column):
                        out[i, column + lane] = spill[lane]


@kernel
def _euclidean(queries: Array, panels: Array, weights: Array, out: Array) -> None:
    _sweep(_add_square, True, queries, panels, weights, out)


@kernel
def _manhattan(queries: Array, panels: Array, weights: Array, out: Array) -> None:
    _sweep(_add_absolute, False, queries, panels, weights, out)


@kernel
def _supremum(queries: Array, panels: Array, weights: Array, out: Array) -> None:
    _sweep(_keep_largest, False, queries, panels, weights, out)


BY_POWER: dict[float, Callable[..., None]] = {2: _euclidean, 1: _manhattan, np.inf: _supremum}

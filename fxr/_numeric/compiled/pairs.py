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
    add,
    larger,
    load,
    multiply,
    multiply_add,
    prefetch,
    root,
    splat,
    store,
    subtract,
)


@kernel
def pack(points: Array, rows: Array, panels: Array) -> None:
    """Lay rows out as (panel, coordinate, lane). Lanes past the last hold NaN and match nothing."""
    lanes, size = panels.shape[2], points.shape[1]
    for panel in range(len(panels)):
        real = min(lanes, len(rows) - panel * lanes)
        for lane in range(real):
            for c in range(0, min(size, 64), 8):
                prefetch(points, rows[panel * lanes + lane] * size + c)
        for first in range(0, size, 64):  # a stretch of the panel that stays in cache
            for lane in range(lanes):
                row = np.uint64(rows[panel * lanes + min(lane, real - 1)])
                for c in range(np.uint64(first), np.uint64(min(first + 64, size))):
                    panels[panel, c, lane] = points[row, c] if lane < real else np.nan


@numba.njit(inline="always")
def _add_square(total: Any, weighted: Any, gap: Any) -> Any:
    return multiply_add(weighted, gap, total)


@numba.njit(inline="always")
def _add_absolute(total: Any, weighted: Any, gap: Any) -> Any:
    return add(total, absolute(weighted))


@numba.njit(inline="always")
def _keep_largest(total: Any, weighted: Any, gap: Any) -> Any:
    return larger(absolute(weighted), total)


@numba.njit(inline="always")
def _step(fold: Any, total: Any, points: Any, value: float, weight: float) -> Any:
    gap = subtract(points, splat(value))
    return fold(total, multiply(splat(weight), gap), gap)


@numba.njit(inline="always")
def _steps(fold: Any, totals: Any, points: Any, queries: Array, rows: Any, c: int, weight: float) -> Any:
    return (
        _step(fold, totals[0], points, queries[rows[0], c], weight),
        _step(fold, totals[1], points, queries[rows[1], c], weight),
        _step(fold, totals[2], points, queries[rows[2], c], weight),
        _step(fold, totals[3], points, queries[rows[3], c], weight),
    )


@numba.njit(inline="always")
def _sweep(
    fold: Any, take_root: bool, queries: Array, panels: Array, weights: Array, common: float, out: Array
) -> None:
    """Four queries at a time against each panel. Weights are multiples of ``common``."""
    last, width, size = len(queries) - 1, out.shape[1], len(weights)
    # On an even grid only the two ends need their weight, which saves a third of the arithmetic.
    even = size > 2 and (weights[1:-1] == 1).all()
    spill = np.empty(DOUBLES)
    for panel in range(len(panels)):
        column, base = panel * DOUBLES, panel * size * DOUBLES
        for i0 in range(0, len(queries), 4):
            rows = i0, min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            totals = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
            for c in range(0, size, size - 1 if even else 1):
                totals = _steps(fold, totals, load(panels, base + c * DOUBLES), queries, rows, c, weights[c])
            for c in range(1, size - 1 if even else 0):
                totals = _steps(fold, totals, load(panels, base + c * DOUBLES), queries, rows, c, 1.0)
            for i, total in zip(rows, totals):
                total = multiply(total, splat(common))
                total = root(total) if take_root else total
                if column + DOUBLES <= width:
                    store(out, i * width + column, total)
                else:
                    store(spill, 0, total)
                    for lane in range(width - column):
                        out[i, column + lane] = spill[lane]


@kernel
def _euclidean(queries: Array, panels: Array, weights: Array, common: float, out: Array) -> None:
    _sweep(_add_square, True, queries, panels, weights, common, out)


@kernel
def _manhattan(queries: Array, panels: Array, weights: Array, common: float, out: Array) -> None:
    _sweep(_add_absolute, False, queries, panels, weights, common, out)


@kernel
def _supremum(queries: Array, panels: Array, weights: Array, common: float, out: Array) -> None:
    _sweep(_keep_largest, False, queries, panels, weights, common, out)


BY_POWER: dict[float, Callable[..., None]] = {2: _euclidean, 1: _manhattan, np.inf: _supremum}


@numba.njit(inline="always")
def one_distance(a: Array, i: int, b: Array, j: int, weights: Array) -> float:
    total = 0.0
    for c in range(len(weights)):
        gap = a[i, c] - b[j, c]
        total += weights[c] * gap * gap
    return np.sqrt(total)


@kernel
def unpacked_euclidean(queries: Array, points: Array, weights: Array, out: Array, start: int) -> None:
    """For so few queries that packing the points would take longer than measuring them."""
    for j in range(len(points)):
        for i in range(len(queries)):
            out[i, start + j] = one_distance(points, j, queries, i, weights)


@kernel
def remeasure(queries: Array, exact: Any, found: Any) -> None:
    points, weights = exact
    distance, atom, _, filled, _ = found
    for i in range(len(queries)):
        for j in range(filled[i]):
            distance[i, j] = one_distance(points, atom[i, j], queries, i, weights)

"""Linear interpolation of many rows, each with its own coordinate and gaps."""

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel

ONE = np.uint64(1)  # unsigned indices skip numba's test for negative ones


@kernel
def interpolate(
    coordinates: Array, rows: Array, grid: Array, slack: Array, lookup: Array, max_gap: float, out: Array
) -> None:
    """Merging two sorted lists mispredicts every other branch, so points find their place by ``lookup``.

    ``coordinates`` has one row for all, or one for each. ``grid`` ascends, and a point within ``slack``
    of it is on it. ``lookup`` cuts the grid's span into equal bins, and counts the points before each.
    """
    x, y = np.zeros(rows.shape[1] + 2), np.zeros(rows.shape[1] + 2)
    latest = np.zeros(len(grid) + 1, np.uint64)
    reach = np.append(grid + slack, np.inf)
    bins = len(lookup) - 1
    scale = bins / (reach[-2] - reach[0]) if len(grid) > 1 else 0.0
    for r in range(len(rows)):
        count = _gather(coordinates[min(r, len(coordinates) - 1)], rows[r], x, y)
        for i in range(ONE, count + ONE):
            j = lookup[np.uint64(min(max((x[i] - reach[0]) * scale, 0.0), bins))]
            while reach[j] < x[i]:
                j += ONE
            latest[j] = i
        x[0], y[0], y[count + ONE] = np.nan, np.nan, np.nan  # nothing is known beyond either end
        result, left = out[r], np.uint64(0)
        for g in range(len(grid)):
            left = max(left, latest[g])
            latest[g] = 0
            past, gap = grid[g] - x[left], x[left + ONE] - x[left]
            between = y[left] + (y[left + ONE] - y[left]) * (past / gap)
            bridged = between if gap <= max_gap + 2 * slack[g] else np.nan
            result[g] = y[left] if past <= slack[g] else bridged


@kernel
def _gather(coordinate: Array, row: Array, x: Array, y: Array) -> np.uint64:
    """Put the finite points in ``x[1:]`` and ``y[1:]``, ascending, averaging repeats. Returns how many."""
    end, ascending, previous = ONE, True, -np.inf
    for i in range(len(row)):
        place, value = coordinate[i], row[i]
        if abs(place) < np.inf and abs(value) < np.inf:
            x[end], y[end] = place, value
            ascending &= place > previous
            previous = place
            end += ONE
    if ascending:
        return end - ONE
    return np.uint64(_sort(x[1:end], y[1:end]))


@kernel
def _sort(x: Array, y: Array) -> int:
    n = len(x)
    for i in range(n // 2 if x[0] > x[-1] else 0):
        x[i], x[n - 1 - i], y[i], y[n - 1 - i] = x[n - 1 - i], x[i], y[n - 1 - i], y[i]
    # Shell's sort: nearly ordered rows cost little, and it compiles far faster than argsort.
    stride = n
    while stride > 1:
        stride = max(1, stride * 5 // 12)
        for i in range(stride, n):
            j = i
            while j >= stride and x[j - stride] > x[j]:
                x[j], x[j - stride], y[j], y[j - stride] = x[j - stride], x[j], y[j - stride], y[j]
                j -= stride
    kept, repeats = 0, 1
    for i in range(1, n):
        if x[i] == x[kept]:
            repeats += 1
            y[kept] += (y[i] - y[kept]) / repeats
        else:
            kept, repeats = kept + 1, 1
            x[kept], y[kept] = x[i], y[i]
    return kept + 1

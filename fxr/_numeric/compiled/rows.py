"""Loops over single curves."""

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel


@kernel
def survey_rows(rows: Array, probe: Array, edges: Array, finite: Array, keys: Array, seen: Array) -> None:
    """Count each row's finite values, project each variable on ``probe``, and mark columns that have any."""
    for v in range(len(edges) - 1):
        start, stop, whole = np.uint64(edges[v]), np.uint64(edges[v + 1]), 0
        for i in range(len(rows)):
            count, total = edges[v + 1] - edges[v], 0.0
            for j in range(start, stop):
                total += rows[i, j] * probe[j]
            if abs(total) < np.inf:  # so nothing is missing
                whole += 1
            else:
                count, total = 0, 0.0
                for j in range(start, stop):
                    known = abs(rows[i, j]) < np.inf
                    count += known
                    total += (rows[i, j] if known else 0.0) * probe[j]
                    seen[j] += known
            finite[i] += count
            keys[i, v] = total
        for j in range(start, stop):
            seen[j] += whole


@kernel
def apply_band(rows: Array, start: int, first: Array, taps: Array, keeps_level: bool, out: Array) -> None:
    """Filter the run that begins at column ``start``. Differences come first, so offsets cancel exactly."""
    width, points = taps.shape
    low = width // 2
    high = points - (width - 1 - low)  # windows are centred from low to high
    for i in range(len(rows)):
        row, result = rows[i, start : start + points], out[i, start : start + points]
        for j in range(points):
            result[j] = row[j] if keeps_level else 0.0
        middle, centre = result[low:high], row[low:high]
        for t in range(width):
            tap, shifted = taps[t, low:high], row[t:]
            for j in range(len(middle)):
                middle[j] += tap[j] * (shifted[j] - centre[j])
        for end in range(width - 1):
            j = end if end < low else high + end - low
            total = 0.0
            for t in range(width):
                total += taps[t, j] * (row[first[j] + t] - row[j])
            result[j] += total


@kernel
def standardise(rows: Array, weights: Array, edges: Array, out: Array) -> None:
    for v in range(len(edges) - 1):
        weight = weights[edges[v] : edges[v + 1]]
        length = weight.sum()
        for i in range(len(rows) if len(weight) else 0):
            row, result = rows[i, edges[v] : edges[v + 1]], out[i, edges[v] : edges[v + 1]]
            level, mean, square = row[0], 0.0, 0.0
            for j in range(len(row)):
                result[j] = row[j] - level
                mean += weight[j] * result[j]
            mean /= length
            for j in range(len(row)):
                result[j] -= mean
                square += weight[j] * result[j] * result[j]
            spread = np.sqrt(square / length)
            factor = 1 / spread if spread > 1e-15 * abs(level) else 0.0  # rounding is not shape
            for j in range(len(row)):
                result[j] *= factor


@kernel
def project(rows: Array, origin: Array, directions: Array, centred: Array, out: Array) -> None:
    for i in range(len(rows)):
        for j in range(len(origin)):
            centred[j] = rows[i, j] - origin[j]
        for c in range(len(directions)):
            total = 0.0
            for j in range(len(origin)):
                total += centred[j] * directions[c, j]
            out[i, c] = total


@kernel
def add_moments(rows: Array, origin: Array, sums: Array, squares: Array) -> None:
    for i in range(len(rows)):
        for j in range(len(origin)):
            gap = rows[i, j] - origin[j]
            sums[j] += gap
            squares[j] += gap * gap


@kernel
def add_scatter_times(rows: Array, mean: Array, direction: Array, out: Array) -> None:
    """Add each centred row times its score. Four at a time keep more reads from memory in flight."""
    last = len(rows) - 1
    for i0 in range(0, len(rows), 4):
        i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
        s0 = s1 = s2 = s3 = 0.0
        for j in range(len(mean)):
            m, d = mean[j], direction[j]
            s0, s1 = s0 + (rows[i0, j] - m) * d, s1 + (rows[i1, j] - m) * d
            s2, s3 = s2 + (rows[i2, j] - m) * d, s3 + (rows[i3, j] - m) * d
        s1, s2, s3 = s1 * (i1 > i0), s2 * (i2 > i1), s3 * (i3 > i2)
        for j in range(len(mean)):
            m = mean[j]
            out[j] += (
                (rows[i0, j] - m) * s0
                + (rows[i1, j] - m) * s1
                + (rows[i2, j] - m) * s2
                + (rows[i3, j] - m) * s3
            )

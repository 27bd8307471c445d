"""Making the screen: points to sketches, and sketches to leaves."""

from typing import Any

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import helper, kernel
from fxr._numeric.compiled.shortlist import cut

FARTHEST = 2.0**40  # coordinates are clipped here, which moves no two apart and keeps squares finite
LEAF = 128
BOX_AXES = 8


@kernel
def centre(points: Array, origin: Array, scale: Array, width: int, out: Array, squares: Array) -> None:
    """Centre and scale, and sum every ``width`` adjacent coordinates."""
    bins, step = np.uint64(out.shape[1]), np.uint64(width)
    row = np.zeros(out.shape[1] * width)
    for i in range(len(points)):
        total = 0.0
        for c in range(len(origin)):
            value = (points[i, c] - origin[c]) * scale[c]
            value = FARTHEST if value > FARTHEST else -FARTHEST if value < -FARTHEST else value
            row[c] = value
            total += value * value
        squares[i] = total
        if width == 1:
            for b in range(bins):
                out[i, b] = row[b]
            continue
        for b in range(bins):
            total = 0.0
            for t in range(step):
                total += row[b * step + t]
            out[i, b] = total


@kernel
def sketch_rows(points: Array, frame: Any, axes: Array, head: int, sketch: Array, leading: Array) -> None:
    """Rows of (``head`` scores or else every coordinate, norm of the rest, square), and of box scores."""
    origin, scale, width = frame
    block, size = 64, sketch.shape[1] - 2  # few enough rows to stay in cache
    centred, squares = np.zeros((block, len(axes))), np.empty(block)
    scores = np.empty((block, axes.shape[1]))
    kept = scores if head else centred
    for first in range(0, len(points), block):
        centre(points[first : first + block], origin, scale, width, centred, squares)
        np.dot(centred, axes, scores)
        for i in range(min(block, len(points) - first)):
            row, rest = np.uint64(first + i), squares[i]
            for c in range(size):
                sketch[row, c] = kept[i, c]
                rest -= kept[i, c] * kept[i, c]
            sketch[row, size], sketch[row, size + 1] = np.sqrt(max(rest, 0.0)), squares[i]
            for c in range(BOX_AXES):
                leading[row, c] = scores[i, c] if c < scores.shape[1] else 0.0


@helper
def _box(leading: Array, rows: Array, step: int, box: Array) -> None:
    """The lowest, highest and mean scores of every ``step``-th row."""
    share = np.float32(1 / -(-len(rows) // step))
    for c in range(BOX_AXES):
        low, high, total = np.float32(np.inf), np.float32(-np.inf), np.float32(0)
        for j in range(0, len(rows), step):
            score = leading[np.uint64(rows[np.uint64(j)]), c]
            low, high, total = score if score < low else low, score if score > high else high, total + score
        box[0, c], box[1, c], box[2, c] = low, high, share * total


@kernel
def split(leading: Array, order: Array, most: int, boxes: Array) -> None:
    """Halve along the widest score, into parts of ``most`` points or fewer; box each at its first leaf.

    Every two leaves stay together, since they make a tile of queries.
    """
    n = len(order)
    keys, ones, right = np.empty(n), np.ones(n), np.empty(n, np.int64)
    stops, depth, start, spread = np.full(64, n), 0, 0, np.empty(BOX_AXES, np.float32)
    while start < n:
        rows, box = order[start : stops[depth]], boxes[start // LEAF]
        size = len(rows)
        _box(leading, rows, max(1, size // 32 * (size > LEAF)), box)
        if size <= most:
            start, depth = start + size, depth - 1
            continue
        spread[:], widest = 0, 0
        for j in range(0, size, size // 32):
            for c in range(BOX_AXES):
                spread[c] += abs(leading[rows[j], c] - box[2, c])
        for c in range(BOX_AXES):
            widest = c if spread[c] > spread[widest] else widest
        # Keys must not be negative. Position breaks their ties, or identical queries would join every tile.
        floor, nudge = box[2, widest] - np.float64(spread[widest]), 1e-5 * spread[widest] / size
        for j in range(size):
            keys[j] = max(0.0, leading[np.uint64(rows[j]), np.uint64(widest)] - floor) + j * nudge
        unit = LEAF if size <= 2 * LEAF else 2 * LEAF
        half = -(-size // (2 * unit)) * unit
        middle, kept, moved = cut(keys[:size], ones[:size], float(half), 0.0), 0, 0
        for j in range(size):
            stays = keys[j] <= middle
            rows[np.uint64(kept)] = right[np.uint64(moved)] = rows[j]
            kept, moved = kept + stays, moved + 1 - stays
        for j in range(moved):
            rows[kept + j] = right[j]
        depth += 1
        stops[depth] = start + half

"""A float32 sketch of the points, cut into leaves, that bounds every distance from below.

Points are centred, weighted and scaled to z, and sketched as their leading principal scores followed
by the norm of the rest. The axes may be constant over runs of adjacent coordinates, which are then summed
first; they are orthonormal all the same. In exact arithmetic no two sketches are farther apart than their
points.

Rounding. Let u = 2^-24 and v = 2^-53, and let z have p coordinates, of which m scores are kept.

1. The squared scores sum to within 4 p sqrt(m) v |z|^2 of the truth, the axes' own error included. So
   the norm of the rest is out by at most the root of that, and a stored sketch is within e |z| of the
   exact one, e = 2 u + 2 sqrt(p sqrt(m) v).
2. With s = |a| + |b|, two stored sketches are then at most d + e s apart. As d <= s, the square of
   that is at most d^2 + 3 e s^2.
3. Their squared distance is a float32 sum of two squares and m + 1 products, whose magnitudes sum to s^2,
   which adds at most (m + 5) u s^2. The distance to a leaf's box adds less.
4. A point within r of the query a has s <= 2 |a| + r.

So it scores at most r^2 + slack (2 |a| + r)^2, slack = 3 e + (m + 5) u. We double the slack, which
covers the terms of second order and rounding the limit itself.
"""

from itertools import pairwise

import numpy as np

from fxr._numeric.arrays import Array, evenly, frozen
from fxr._numeric.space import packed
from fxr._numeric.threads import in_threads, shares

MOST_AXES = 128
_EXACT_COST = 30  # of one coordinate of an exact distance, in coordinates of the screen


class Screen:
    def __init__(self, points: Array, weights: Array) -> None:
        from fxr._numeric.compiled.lanes import SINGLES
        from fxr._numeric.compiled.pruned import GROUP

        few = evenly(points, 63)
        # Medians, so that one wild curve costs the others no precision.
        self.origin = frozen(np.sort(few, axis=0)[len(few) // 2])
        spread = np.sort(np.sqrt((few - self.origin) ** 2 @ weights))
        spread = spread[spread > 0]
        self.scale = 1 / float(spread[len(spread) // 2]) if len(spread) else 1.0
        self.factors = frozen(np.sqrt(weights) * self.scale)
        self.width, self.axes, self.head = self._cheapest(points)
        size, kept = len(weights), self.head or len(weights)
        self.slack = 2 * (6 * (2**-24 + np.sqrt(size * np.sqrt(kept) * 2**-53)) + (kept + 5) * 2**-24)

        sketch, leading = self.sketch(points)
        self.slots, boxes = in_leaves(leading)
        self.panels, self.centres = packed(sketch, SINGLES, self.slots), boxes[:, 2].T.copy()
        groups = boxes[::GROUP].copy()
        for side, extreme in enumerate((np.minimum, np.maximum)):
            groups[:, side] = extreme.reduceat(boxes[:, side], np.arange(0, len(boxes), GROUP))
        self.boxes = np.concatenate([boxes, groups])

    def sketch(self, points: Array) -> tuple[Array, Array]:
        """Rows of (sketch, its square), and of the scores that the boxes use."""
        from fxr._numeric.compiled.sketch import BOX_AXES, sketch_rows

        n, size = points.shape
        sketch = np.empty((n, (self.head or size) + 2), np.float32)
        leading = np.empty((n, BOX_AXES), np.float32)

        frame, axes = (frozen(self.origin), frozen(self.factors), self.width), frozen(self.axes)

        def fill(rows: slice) -> None:
            sketch_rows(frozen(points[rows]), frame, axes, self.head, sketch[rows], leading[rows])

        in_threads(fill, shares(n, 2**16 // size))
        return sketch, leading

    def _centred(self, points: Array, width: int) -> tuple[Array, Array]:
        from fxr._numeric.compiled.sketch import centre

        centred, squares = np.empty((len(points), -(-points.shape[1] // width))), np.empty(len(points))
        centre(frozen(points), frozen(self.origin), frozen(self.factors), width, centred, squares)
        return centred, squares

    def _cheapest(self, points: Array) -> tuple[int, Array, int]:
        """By trial on a sample: how many coordinates to sum, the axes, and how many scores to keep.

        Keeping 0 scores means keeping every coordinate, unrotated.
        """
        from fxr._numeric.compiled.sketch import BOX_AXES

        n, size = points.shape
        sample = evenly(points, min(max(384, n // 100), 4096, max(384, 2**21 // size)))
        centred, squares = self._centred(sample, 1)
        probes = slice(None, None, len(sample) // 32 + 1)
        both = squares[probes, None] + squares
        rank = min(len(sample) - 1, 1 + 64 * len(sample) // n)
        radius = np.partition(both - 2 * centred[probes] @ centred.T, rank, axis=1)[:, rank, None]

        # Smooth curves lose little by summing adjacent points, which costs far less than a projection.
        width = -(-size // MOST_AXES)
        if width > 1:
            binned = self._centred(sample, width)[0] / np.sqrt(width)
            lost = squares - np.einsum("ij,ij->i", binned, binned)
            width, centred = (width, binned) if np.median(lost) < np.median(radius) / 20 else (1, centred)
        tamed = evenly(centred / np.sqrt(np.maximum(squares, 4))[:, None], 1024)
        axes = _leading_axes(tamed, MOST_AXES if n > 20_000 else MOST_AXES // 2)
        scores, needed = centred @ axes, (both - radius) / 2

        def survivors(head: int) -> float:
            kept = scores[:, :head]
            kept = np.column_stack(
                [kept, np.sqrt(np.maximum(squares - np.einsum("ij,ij->i", kept, kept), 0))]
            )
            return np.count_nonzero(kept[probes] @ kept.T >= needed) / needed.size

        scanned = min(1.0, 0.02 + 10 * survivors(BOX_AXES))
        costs = {0: scanned * size + _EXACT_COST * size * rank / len(sample)}
        for head in (8, 12, 16, 24, 32, 48, 64, 96, 128):
            if head < size and head <= axes.shape[1] and scanned * head < min(costs.values()):
                costs[head] = scanned * head + _EXACT_COST * size * max(survivors(head) - 1 / len(sample), 0)
        head = min(costs, key=costs.__getitem__)
        axes = axes[:, : head or BOX_AXES] / np.sqrt(width)
        return (width, axes, head) if head else (1, axes.repeat(width, 0)[:size], 0)


def _leading_axes(sample: Array, most: int) -> Array:
    """Orthonormal columns near the principal axes. How near affects speed alone."""
    if sample.shape[1] <= MOST_AXES:
        return np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, ::-1])
    mixing = np.random.default_rng(0).standard_normal((len(sample), most))
    basis = np.linalg.qr(sample.T @ mixing)[0]
    return basis @ _leading_axes(sample @ basis, most)


def in_leaves(leading: Array) -> tuple[Array, Array]:
    """An order in which each leaf's points are close together; and each leaf's low, high and mean scores."""
    from fxr._numeric.compiled.sketch import BOX_AXES, LEAF, split

    order, boxes = np.arange(len(leading)), np.empty((-(-len(leading) // LEAF), 3, BOX_AXES), np.float32)
    edges = [0, len(order)]
    if len(order) > 2**14:  # a first cut, so that two threads can share the rest
        edges.insert(1, -(-len(order) // (4 * LEAF)) * 2 * LEAF)
        split(leading, order, edges[1], boxes)
    in_threads(
        lambda ends: split(leading, order[slice(*ends)], LEAF, boxes[ends[0] // LEAF :]),
        list(pairwise(edges)),
    )
    return order, boxes

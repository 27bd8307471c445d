"""A float32 sketch of the points, cut into leaves, that bounds every distance from below.

Points are centred, weighted and scaled to z, and sketched as their leading principal scores followed
by the norm of the rest. In exact arithmetic no two sketches are farther apart than their points.

Rounding. Let u = 2^-24 and v = 2^-53, and let z have p coordinates, of which m scores are kept.

1. The squared scores sum to within 4 p sqrt(m) v |z|^2 of the truth, the axes' own error included. So
   the norm of the rest is out by at most the root of that, and a stored sketch is within e |z| of the
   exact one, e = 2 u + 2 sqrt(p sqrt(m) v).
2. With s = |a| + |b|, two stored sketches are then at most d + e s apart. As d <= s, the square of
   that is at most d^2 + 3 e s^2.
3. Their squared distance is evaluated as a float32 product of m + 3 terms whose magnitudes sum to s^2,
   which adds at most (m + 5) u s^2. The distance to a leaf's box adds less.
4. A point within r of the query a has s <= 2 |a| + r.

So it scores at most r^2 + slack (2 |a| + r)^2, slack = 3 e + (m + 5) u. We double the slack, which
covers the terms of second order and rounding the limit itself.
"""

from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, frozen, slices
from fxr._numeric.source import BATCH_VALUES
from fxr._numeric.space import packed
from fxr._numeric.threads import in_threads

LEAF = 128
BOX_AXES = 8
MOST_AXES = 128
_EXACT_COST = 12  # of one coordinate of an exact distance, in coordinates of the screen


class Screen:
    def __init__(self, points: Array, weights: Array) -> None:
        from fxr._numeric.compiled.lanes import SINGLES
        from fxr._numeric.compiled.pruned import GROUP

        sample = points[:: -(-len(points) // 512)]
        # Medians, so that one wild curve costs the others no precision.
        self.origin = frozen(np.sort(sample[::8], axis=0)[len(sample) // 16])
        spread = np.sqrt((sample - self.origin) ** 2 @ weights)
        self.scale = 1 / float(np.median(spread[spread > 0])) if spread.any() else 1.0
        self.factors = frozen(np.sqrt(weights) * self.scale)
        centred, squares = self._centred(sample)
        centred /= np.sqrt(np.maximum(squares, 4))[:, None]
        axes = _leading_axes(centred, MOST_AXES if len(points) > 20_000 else MOST_AXES // 2)
        self.head = self._cheapest_head(points, axes)
        self.axes = np.ascontiguousarray(axes[:, : self.head or BOX_AXES])
        size, kept = len(weights), self.head or len(weights)
        self.slack = 2 * (6 * (2**-24 + np.sqrt(size * np.sqrt(kept) * 2**-53)) + (kept + 5) * 2**-24)

        sketch, leading, _ = self.sketch(points)
        self.slots = frozen(leaf_order(leading), np.int64)
        self.panels = packed(sketch, SINGLES, self.slots)
        self.per_leaf = LEAF // SINGLES
        boxes, starts = leading.take(self.slots, 1), np.arange(0, len(points), LEAF)
        self.low, self.high = (  # each leaf's box, and then each group's
            np.hstack([extreme.reduceat(boxes, edges, 1) for edges in (starts, starts[::GROUP])]).T.copy()
            for extreme in (np.minimum, np.maximum)
        )
        self.centres = np.add.reduceat(boxes, starts, 1) / np.diff(starts, append=len(points)).astype("f4")

    def sketch(self, points: Array) -> tuple[Array, Array, Array]:
        """Rows of (sketch, its square, 1); the scores that the boxes use, transposed; and the norms."""
        n, head = len(points), self.head
        sketch = np.empty((n, (head + 1 if head else points.shape[1]) + 2), np.float32)
        leading, norms = np.empty((min(BOX_AXES, self.axes.shape[1]), n), np.float32), np.empty(n)

        def fill(rows: slice) -> None:
            centred, squares = self._centred(points[rows])
            scores = centred @ self.axes
            leading[:, rows], norms[rows] = scores[:, :BOX_AXES].T, np.sqrt(squares)
            sketch[rows, -2], sketch[rows, -1] = squares, 1
            if head:
                sketch[rows, :head], sketch[rows, head] = scores, _rest(squares, scores)
            else:
                sketch[rows, :-2] = centred

        in_threads(fill, slices(n, max(256, BATCH_VALUES // 2 // points.shape[1])))
        return sketch, leading, norms

    def search(
        self, queries: Array, sketched: tuple[Array, Array, Array], exact: Any, *shortlist: Any
    ) -> bool:
        """Fill the shortlists of one tile of nearby queries."""
        from fxr._numeric.compiled.lanes import SINGLES
        from fxr._numeric.compiled.pruned import search_tile

        sketch, leading, norms = sketched
        # The product of this with a stored row is their squared distance.
        left = sketch * np.float32(-2)
        left[:, -2], left[:, -1] = 1, sketch[:, -2]
        padded = np.zeros((len(leading), -(-len(queries) // SINGLES) * SINGLES), np.float32)
        padded[:, : len(queries)] = leading
        leaves = np.argsort(np.square(self.centres - leading.mean(1, keepdims=True)).sum(0))
        tile = frozen(queries), left, padded, frozen(norms)
        stored = (
            frozen(self.panels, "f4"),
            frozen(self.slots, "i8"),
            frozen(self.low, "f4"),
            frozen(self.high, "f4"),
        )
        return search_tile(tile, leaves, (*stored, self.per_leaf, self.scale, self.slack), exact, *shortlist)

    def _centred(self, points: Array) -> tuple[Array, Array]:
        from fxr._numeric.compiled.pruned import centre

        centred, squares = np.empty(points.shape), np.empty(len(points))
        centre(frozen(points), frozen(self.origin), frozen(self.factors), centred, squares)
        return centred, squares

    def _cheapest_head(self, points: Array, axes: Array) -> int:
        """How many scores to keep, by trying each on a sample. 0 keeps every coordinate, unrotated."""
        centred, squares = self._centred(
            points[:: max(1, min(32, len(points) // 512), len(points) // 4096)][:4096]
        )
        probes, scores = slice(None, None, len(centred) // 32 + 1), centred @ axes
        both = squares[probes, None] + squares
        distances = both - 2 * centred[probes] @ centred.T
        rank = min(len(centred) - 1, 1 + 64 * len(centred) // len(points))
        radius = np.partition(distances, rank, axis=1)[:, rank, None]

        def survivors(head: int) -> float:
            rest = _rest(squares, scores[:, :head])
            bound = both - 2 * (scores[probes, :head] @ scores[:, :head].T + rest[probes, None] * rest)
            return float(np.mean(bound <= radius))

        size = points.shape[1]
        scanned = min(1.0, 0.02 + 10 * survivors(BOX_AXES))
        costs = {0: scanned * size + _EXACT_COST * size * rank / len(centred)}
        for head in (8, 12, 16, 24, 32, 48, 64, 96, 128):
            if head < size and head <= axes.shape[1] and scanned * head < min(costs.values()):
                costs[head] = scanned * head + _EXACT_COST * size * max(survivors(head) - 1 / len(centred), 0)
        return min(costs, key=costs.__getitem__)


def _rest(squares: Array, scores: Array) -> Array:
    return np.sqrt(np.maximum(squares - np.einsum("ij,ij->i", scores, scores), 0))


def _leading_axes(sample: Array, most: int) -> Array:
    """Orthonormal columns near the principal axes. How near affects speed alone."""
    if sample.shape[1] <= MOST_AXES:
        return np.linalg.eigh(sample.T @ sample)[1][:, ::-1]
    mixing = np.random.default_rng(0).standard_normal((len(sample), most))
    basis = np.linalg.qr(sample.T @ mixing)[0]
    return basis @ _leading_axes(sample @ basis, most)


def leaf_order(leading: Array) -> Array:
    """An order in which every ``LEAF`` points in a row, and every two such leaves, are close together."""
    order, pending = np.arange(leading.shape[1]), [(0, leading.shape[1])]
    while pending:
        start, stop = pending.pop()
        if stop - start > LEAF:
            rows, unit = order[start:stop], LEAF if stop - start <= 2 * LEAF else 2 * LEAF
            sample = leading[:, rows[:: len(rows) // 64]]
            sample -= sample.sum(1, keepdims=True) / sample.shape[1]
            widest = np.abs(sample).sum(1).argmax()
            half = -(-len(rows) // (2 * unit)) * unit
            order[start:stop] = rows[leading[widest].take(rows).argpartition(half)]
            pending += [(start, start + half), (start + half, stop)]
    return order

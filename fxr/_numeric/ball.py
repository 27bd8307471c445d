"""The curves around each query, nearest first, and what a search is asked for."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fxr._numeric.arrays import TIE, Array, frozen

ENTRIES = 2**20  # numbers in one array of a batch of balls

# Identical curves share one entry with their mean y; or each has its own; or only the first k have.
Twins = Literal["pooled", "listed", "first"]


@dataclass(frozen=True)
class Reach:
    """Ascending sizes of ball: numbers of neighbours, or else bandwidths."""

    sizes: Array
    by_count: bool = True
    twins: Twins = "pooled"

    @classmethod
    def nearest(cls, k: int, twins: Twins = "pooled") -> "Reach":
        return cls(np.array([k]), True, twins)

    @property
    def k(self) -> float:
        return float(self.sizes[-1]) if self.by_count else np.inf

    @property
    def radius(self) -> float:
        return np.inf if self.by_count else float(self.sizes[-1]) * (1 + TIE)

    def radii(self, ball: "Ball") -> Array:
        """The bandwidth of each query at each size."""
        if self.by_count:
            return ball.kth_distances(self.sizes)
        return np.tile(self.sizes.astype(float), (len(ball.rows), 1))


@dataclass(frozen=True)
class Ball:
    """Arrays of (query, entry), padded with distance inf and count 0. Every tie at the edge is there."""

    rows: Array  # which queries these are
    distance: Array
    index: Array  # the position of a curve that the entry stands for
    count: Array  # how many identical curves that is
    y: Array | None = None  # (query, entry, response): their mean, where that is not ``y[index]``

    def __getitem__(self, part: slice | Array) -> "Ball":
        y = None if self.y is None else self.y[part]
        return Ball(self.rows[part], self.distance[part], self.index[part], self.count[part], y)

    def narrowed(self, width: int) -> "Ball":
        """The nearest entries of a ball whose twins are listed."""
        return Ball(self.rows, self.distance[:, :width], self.index[:, :width], self.count[:, :width])

    def responses(self, y: Array) -> Array:
        return y.take(self.index, axis=0) if self.y is None else self.y

    def kth_distances(self, ks: Array) -> Array:
        from fxr._numeric.compiled.shortlist import kth_distances

        out = np.empty((len(self.rows), len(ks)))
        kth_distances(frozen(self.distance), frozen(self.count), frozen(ks), out)
        return out

    def radius(self, reach: Reach) -> Array:
        """How far a curve may be, for each query, and still enter."""
        full = self.count.sum(1) >= reach.k
        return np.where(full, reach.radii(self)[:, -1] * (1 + TIE), reach.radius)


def merged(balls: list[Ball], reach: Reach, y: Array) -> Ball:
    """One ball from those that the same queries have in several blocks of curves."""
    distance = np.concatenate([ball.distance for ball in balls], axis=1)
    order = np.argsort(distance, axis=1)
    rows = np.arange(len(order))[:, None]
    count = np.concatenate([ball.count for ball in balls], axis=1)[rows, order]
    whole = Ball(balls[0].rows, distance[rows, order], order, count)
    inside = (whole.distance <= whole.radius(reach)[:, None]) & (count > 0)
    width = max(1, inside.sum(1).max())
    order, inside = order[:, :width], inside[:, :width]
    index = np.concatenate([ball.index for ball in balls], axis=1)[rows, order]
    ball = Ball(
        whole.rows, np.where(inside, whole.distance[:, :width], np.inf), index, count[:, :width] * inside
    )
    if all(part.y is None for part in balls):
        return ball
    return replace(ball, y=np.concatenate([part.responses(y) for part in balls], axis=1)[rows, order])

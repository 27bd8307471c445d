"""Neighbours among all of a model's curves, whether they are held in memory or streamed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.ball import ENTRIES, Ball, Reach
from fxr._numeric.index import Index
from fxr._numeric.source import Held
from fxr._numeric.space import Space
from fxr._numeric.streaming import streamed_balls
from fxr._numeric.threads import in_threads, once
from fxr._numeric.training import Queries, Training


class Search:
    def __init__(self, training: Training, space: Space) -> None:
        self.training, self.space = training, space
        self._built: dict[str, Any] = {}

    def release(self) -> None:
        """Free the embedded curves until they are next needed."""
        self._built.clear()

    def by_norm(self) -> tuple[Array, Array]:
        """The curves in order of their distance from the zero curve, and those distances."""

        def build() -> tuple[Array, Array]:
            rows = self.training.rows
            norms = self.training.table(Space(self.training.domain.weights), self.space.norm)[rows, 0]
            return rows[np.argsort(norms)], np.sort(norms)

        return once(self._built, "norms", build)

    def visit(self, queries: Queries, reach: Reach, work: Callable[[Ball], Any], load: int = 1) -> None:
        """Hand ``work`` the ball of every query, in batches and from several threads.

        ``load`` is how many numbers ``work`` needs for each entry of a ball, which bounds the batches.
        """

        def in_batches(ball: Ball) -> None:
            for batch in slices(len(ball.rows), ENTRIES // (load * ball.distance.shape[1])):
                work(ball[batch])

        source = self.training.source
        if isinstance(source, Held):
            block = slice(0, source.shape[0])
            index = once(self._built, "index", lambda: Index(self.training, self.space, source.values, block))
            radius = np.full(len(queries), reach.radius) if queries.bound is None else queries.bound
            index.visit(queries, reach, radius, in_batches)
        else:
            for balls in streamed_balls(self.training, self.space, queries, reach):
                in_threads(in_batches, balls)
                balls.clear()  # before the next pass

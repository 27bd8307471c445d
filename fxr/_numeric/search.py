"""Neighbours among all of a model's curves, whether they are held in memory or streamed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.ball import ENTRIES, Ball, Reach, merged
from fxr._numeric.index import TILE, Index
from fxr._numeric.source import Held, rows_in
from fxr._numeric.space import Space
from fxr._numeric.threads import in_threads, once, with_progress
from fxr._numeric.training import Queries, Training

STREAMED_ENTRIES = 2**23  # of the balls that one pass over streamed curves carries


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
            return
        step = int(STREAMED_ENTRIES // (2 * reach.k)) if reach.by_count else len(queries)
        pending = slices(len(queries), step)
        while pending:
            part = pending.pop()
            tiles = self._stream(queries[part], reach)
            if tiles is None:
                middle = (part.start + part.stop) // 2
                pending += [slice(part.start, middle), slice(middle, part.stop)]
            else:
                in_threads(in_batches, [replace(ball, rows=ball.rows + part.start) for ball in tiles])

    def _stream(self, queries: Queries, reach: Reach) -> list[Ball] | None:
        """One pass, in which each wave of blocks prunes with the radius that the earlier ones reached.

        Gives the balls tile by tile, or None if they turn out too wide for this many queries at once.
        """
        training, radius, earlier = self.training, np.full(len(queries), reach.radius), 0
        tiles = slices(len(queries), TILE // 4)
        best: list[Ball] = []
        for wave in with_progress(waves := training.source.waves(), len(waves)):
            blocks = [block for block in wave if len(training.rows[rows_in(block, training.rows)])]
            if not blocks:
                continue
            search = partial(
                _search_block, training.without_curves(), self.space, queries, reach, radius, earlier
            )
            found: list[Any] = training.source.map(search, blocks)
            if any(ball is None for ball in found):
                return None
            parts = [best[i : i + 1] + [ball[tile] for ball in found] for i, tile in enumerate(tiles)]
            best = in_threads(partial(merged, reach=reach, y=training.y), parts)
            if any(_too_wide(len(queries), ball) for ball in best):
                return None
            radius = np.concatenate([ball.radius(reach) for ball in best])
            earlier = rows_in(blocks[-1], training.rows).stop
            del found, parts  # before the next wave arrives
        return best


def _too_wide(queries: int, ball: Ball) -> bool:
    width = ball.distance.shape[1] if ball.y is None else ball.y[0].size
    return queries > 1 and queries * width > STREAMED_ENTRIES


def _search_block(
    training: Training,
    space: Space,
    queries: Queries,
    reach: Reach,
    radius: Array,
    earlier: int,
    values: Array,
    block: slice,
) -> Ball | None:
    parts: list[Ball | None] = []

    def keep(ball: Ball) -> None:
        parts.append(None if _too_wide(len(queries), ball) else ball)

    Index(training, space, values, block).visit(queries, reach, radius, keep, earlier)
    balls = [part for part in parts if part is not None]
    if len(balls) < len(parts):
        return None
    shape = (len(queries), max(ball.distance.shape[1] for ball in balls))
    y = None if balls[0].y is None else np.zeros((*shape, training.y.shape[1]))
    whole = Ball(np.arange(len(queries)), np.full(shape, np.inf), np.zeros(shape, int), np.zeros(shape), y)
    for ball in balls:
        at = ball.rows, slice(ball.distance.shape[1])
        whole.distance[at], whole.index[at], whole.count[at] = ball.distance, ball.index, ball.count
        if y is not None:
            y[at] = ball.y
    return whole

"""The search among curves that are read block by block."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.ball import Ball, Reach, merged
from fxr._numeric.index import TILE, Index
from fxr._numeric.sample import Sample
from fxr._numeric.source import rows_in, waves_with
from fxr._numeric.space import Space
from fxr._numeric.threads import in_threads, with_progress
from fxr._numeric.training import BLOCK_VALUES, Queries, Training

STREAMED_ENTRIES = 2**23  # of the balls that one pass over streamed curves carries
MARGIN = 4.0  # of a guessed radius, in standard deviations of the sample's count


@dataclass(frozen=True)
class Job:
    """What every block of a pass needs."""

    training: Training
    space: Space
    queries: Queries
    reach: Reach


def streamed_balls(training: Training, space: Space, queries: Queries, reach: Reach) -> Iterator[list[Ball]]:
    """The ball of every query, a pass at a time. Queries whose radius was guessed too small go again."""
    guess, worth = _guessed_radius(training, space, queries, reach)
    step = int(STREAMED_ENTRIES // (2 * reach.k)) if reach.by_count else len(queries)
    rows = np.arange(len(queries))
    while len(rows):
        pending, again = [rows[part] for part in slices(len(rows), step)], []
        while pending:
            part = pending.pop()
            asked = queries if len(part) == len(queries) else queries[part]
            balls = _one_pass(training, space, asked, reach, guess[part], worth)
            if balls is None:
                pending += np.array_split(part, 2)
                continue
            right = [ball.radius(reach) <= guess[part[ball.rows]] for ball in balls]
            again += [part[ball.rows[~kept]] for ball, kept in zip(balls, right)]
            balls = [ball if kept.all() else ball[kept] for ball, kept in zip(balls, right) if kept.any()]
            balls = [replace(ball, rows=part[ball.rows]) for ball in balls]
            yield balls
        rows = np.concatenate(again)
        guess, worth = np.full(len(queries), reach.radius), 0  # so the second round is the last


def _guessed_radius(training: Training, space: Space, queries: Queries, reach: Reach) -> tuple[Array, int]:
    """A radius that very likely holds k curves, from a sample; and how many curves it is as good as."""
    radius, n = np.full(len(queries), reach.radius), len(training.rows)
    size = min(n // 8, BLOCK_VALUES // training.source.shape[1])
    expected = reach.k * size / n
    if not reach.by_count or expected < 8 or len(queries) < TILE:  # the pass for a sample would not pay
        return radius, 0
    sample = Sample.of(training, training.sample(size))
    within = Reach.nearest(max(1, int(expected + MARGIN * (np.sqrt(expected) + 1))))

    def note(ball: Ball) -> None:
        radius[ball.rows] = ball.radius(within)

    index = Index(sample.training, space, sample.curves, slice(0, size))
    index.visit(sample.renumbered(queries), within, radius.copy(), note)
    return radius, int(n * expected / within.k)


def _one_pass(
    training: Training, space: Space, queries: Queries, reach: Reach, radius: Array, worth: int
) -> list[Ball] | None:
    """Each wave of blocks prunes with the radius that the earlier ones reached.

    Gives the balls tile by tile, or None if they turn out too wide for this many queries at once.
    """
    tiles = slices(len(queries), TILE // 4)
    best: list[Ball] = []
    found: list[Any] = []
    waves = waves_with(training.source, training.rows)
    job = training.source.send(Job(training.without_curves(), space, queries, reach))
    for blocks in with_progress(waves, len(waves)):
        found += training.source.map(partial(_search_block, radius, worth), blocks, job)
        if any(ball is None for ball in found):
            return None
        is_little = reach.by_count and sum(ball.distance.shape[1] for ball in found) < reach.k / 2
        if is_little and blocks is not waves[-1]:
            continue
        parts = [best[i : i + 1] + [ball[tile] for ball in found] for i, tile in enumerate(tiles)]
        best = in_threads(partial(merged, reach=reach, y=training.y), parts)
        if any(_too_wide(len(queries), ball) for ball in best):
            return None
        radius = np.minimum(radius, np.concatenate([ball.radius(reach) for ball in best]))
        worth = max(worth, rows_in(blocks[-1], training.rows).stop)
        found, parts = [], []  # freed before the next wave arrives
    return best


def _too_wide(queries: int, ball: Ball) -> bool:
    width = ball.distance.shape[1] if ball.y is None else ball.y[0].size
    return queries > 1 and queries * width > STREAMED_ENTRIES


def _search_block(radius: Array, worth: int, job: Job, values: Array, block: slice) -> Ball | None:
    training, queries = job.training, job.queries
    parts: list[Ball | None] = []

    def keep(ball: Ball) -> None:
        parts.append(None if _too_wide(len(queries), ball) else ball)

    Index(training, job.space, values, block).visit(queries, job.reach, radius, keep, worth)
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

"""Questions about the curves alone: distances, neighbours, weights and the mass of small balls."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fxr._numeric.arrays import TIE, Array, slices
from fxr._numeric.ball import ENTRIES, Reach
from fxr._numeric.kernels import Kernel
from fxr._numeric.local import smoother_weights
from fxr._numeric.notes import Kind
from fxr._numeric.selection import require_curves
from fxr._numeric.source import rows_in, scan
from fxr._numeric.space import FEW, Ruler, Space
from fxr._numeric.threads import in_threads, once
from fxr._numeric.training import Queries, Training, embedded
from fxr._numeric.view import BetaRecipe, MetricRecipe, Nearby, View


@dataclass(frozen=True)
class Proximity:
    metric: MetricRecipe
    beta: BetaRecipe | None = None
    chooses = False

    def together(self, curves: int) -> int:
        return 1

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Surveyor":
        return Surveyor(View(training, self.metric, [self.beta] if self.beta else []))


class Surveyor:
    def __init__(self, view: View) -> None:
        self.view, self.training = view, view.training
        self.learnt: dict[str, Array] = {}
        self._rulers: dict[bool, Ruler] = {}

    def neighbors(self, queries: Queries, out: dict[str, Array]) -> None:
        require_curves(out["index"].shape[2], len(self.training.rows), queries.position is not None)
        write_neighbors(self.view, queries, out, np.zeros(1, int))

    def weights(self, queries: Queries, out: dict[str, Array], reach: Reach, kernel: Kernel) -> None:
        require_curves(
            reach.k if reach.by_count else 1, len(self.training.rows), queries.position is not None
        )

        def work(near: Nearby) -> None:
            ball = near.ball
            weights = smoother_weights(ball, near.offsets[0], reach.radii(ball)[:, 0], kernel)
            empty, (i, j) = np.isnan(weights[:, :1]), np.nonzero(ball.count)
            out["weights"][ball.rows, 0] = np.where(empty, np.nan, 0)
            out["weights"][ball.rows[i], 0, ball.index[i, j]] = weights[i, j]
            queries.flag(Kind.EMPTY_BALL, ball.rows[empty[:, 0]])

        self.view.visit(queries, replace(reach, twins="listed"), work, [0])

    def distance(self, queries: Queries, out: dict[str, Array], block: slice | None = None) -> None:
        """Distances to the curves in memory, or to one block of streamed ones; NaN for missing curves."""
        matrix, training = out["distance"][:, 0], self.training
        for fold, rows, part in self.view.by_fold(queries):
            space = self.view.search(fold).space
            points = embedded(space, training.domain, part.curves)
            target = matrix if part is queries else np.empty((len(rows), matrix.shape[1]))
            if block is None:
                _fill(training, self._ruler(fold, len(points) <= FEW), points, target)
            else:
                job = partial(_block_distances, training.without_curves(), space, points)
                (target[:],) = training.source.map(job, [block])
            if part is not queries:
                matrix[rows] = target

    def small_ball(self, queries: Queries, out: dict[str, Array], radii: Array) -> None:
        """The share of the curves within each radius of a query, the query itself aside."""
        training, own = self.training, np.zeros(len(queries))
        if queries.position is not None:
            own += np.isin(queries.position, training.rows)
        for fold, rows, part in self.view.by_fold(queries):
            space = self.view.search(fold).space
            points = embedded(space, training.domain, part.curves)
            counts = sum(
                scan(training.source, partial(_block_counts, training.without_curves(), space, points, radii))
            )
            out["share"][rows, 0] = (counts - own[rows, None]) / np.maximum(
                len(training.rows) - own[rows, None], 1
            )

    def _ruler(self, fold: int, few: bool) -> Ruler:
        job = partial(_block_ruler, self.training, self.view.search(fold).space, few)
        return once(self._rulers if fold < 0 else {}, few, lambda: next(scan(self.training.source, job)))


def _block_ruler(training: Training, space: Space, few: bool, values: Array, block: slice) -> Ruler:
    rows = training.rows[rows_in(block, training.rows)] - block.start
    return Ruler(
        space, embedded(space, training.domain, values, rows) if len(rows) else np.empty((0, 1)), few
    )


def _in_strips(ruler: Ruler, points: Array, work: Callable[[slice], object]) -> None:
    in_threads(
        work, slices(len(points), max(32, min(256, ENTRIES // max(1, ruler.size)))) if ruler.size else []
    )


def _fill(training: Training, ruler: Ruler, points: Array, out: Array, start: int = 0) -> Array:
    """Distances to the curves from position ``start`` on, with NaN for those that are missing."""
    if ruler.size == out.shape[1] and out.flags.c_contiguous:
        # Written in place, so strips can be tall enough to repay reading the curves from memory.
        in_threads(lambda rows: ruler.measure(points[rows], out[rows]), slices(len(points), 104))
        return out
    columns = training.rows[training.rows.searchsorted(start) :][: ruler.size] - start
    out[:] = np.nan
    _in_strips(ruler, points, lambda rows: out.__setitem__((rows, columns), ruler.measure(points[rows])))
    return out


def _block_distances(training: Training, space: Space, points: Array, values: Array, block: slice) -> Array:
    ruler = _block_ruler(training, space, len(points) <= FEW, values, block)
    return _fill(training, ruler, points, np.empty((len(points), len(values))), block.start)


def _block_counts(
    training: Training, space: Space, points: Array, radii: Array, values: Array, block: slice
) -> Array:
    ruler, counts = (
        _block_ruler(training, space, len(points) <= FEW, values, block),
        np.zeros((len(points), len(radii))),
    )

    def count(rows: slice) -> None:
        distances = ruler.measure(points[rows])
        for c, radius in enumerate(radii * (1 + TIE)):
            counts[rows, c] = (distances <= radius).view(np.uint8).sum(1, dtype=np.uint32)

    _in_strips(ruler, points, count)
    return counts


def write_neighbors(view: View, queries: Queries, out: dict[str, Array], responses: Array) -> None:
    """Exactly k neighbours, nearest first and ties by position; NaN and -1 where there are fewer."""
    k = out["index"].shape[2]

    def work(near: Nearby) -> None:
        ball = near.ball
        distance, index = ball.distance, ball.index
        apart = distance[:, 1:] > distance[:, :-1] * (1 + TIE)
        if len(tied := np.flatnonzero(~apart.all(1))):
            group = np.cumsum(np.insert(apart[tied], 0, False, axis=1), axis=1)
            index[tied] = np.sort(group << 40 | index[tied], axis=1) & (1 << 40) - 1
        if distance.shape[1] < k or not ball.count[:, k - 1].all():
            pad = ((0, 0), (0, max(0, k - distance.shape[1])))
            real = np.pad(ball.count > 0, pad)
            distance, index = (
                np.where(real, np.pad(distance, pad), np.nan),
                np.where(real, np.pad(index, pad), -1),
            )
        for response in responses:
            out["distance"][ball.rows, response], out["index"][ball.rows, response] = (
                distance[:, :k],
                index[:, :k],
            )

    view.visit(queries, Reach.nearest(k, "first"), work)

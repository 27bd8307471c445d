"""The second paper's estimator of the conditional CDF, for one model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fxr._numeric.arrays import TIE, Array
from fxr._numeric.ball import Ball, Reach
from fxr._numeric.kernels import kernel_weights
from fxr._numeric.lepski import RUNGS, Lepski, Path
from fxr._numeric.notes import Kind
from fxr._numeric.points import Points, Summary, in_order
from fxr._numeric.selection import Candidates, Chosen, Selector
from fxr._numeric.sharing import answer_shared
from fxr._numeric.training import Queries, Training
from fxr._numeric.view import Nearby


@dataclass(frozen=True)
class Distribution(Candidates):
    lepski: Lepski | None = None  # if given, ``reach`` only bounds its search

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "CdfEstimator":
        return CdfEstimator(training, self, learnt)


class CdfEstimator(Selector):
    """Candidates are judged by the continuous ranked probability score."""

    twins = "listed"

    def __init__(self, training: Training, candidates: Distribution, learnt: dict[str, Array] | None) -> None:
        self.lepski, self.kernel = candidates.lepski, candidates.kernel
        self.most_left_out = 500 if self.lepski else 2000
        super().__init__(training, candidates, learnt)

    def losses(self, queries: Queries, near: Nearby, beta: int, reach: Reach) -> Array:
        ball = near.ball
        y, observed = (
            ball.responses(self.training.y),
            self.training.y[np.asarray(queries.position)[ball.rows]],
        )
        losses = np.empty((len(y), len(reach.sizes), 1, y.shape[2]))
        for c in range(y.shape[2]):
            radii = self._path(queries, near, y[..., c]).radius[:, None] if self.lepski else reach.radii(ball)
            for size, points in enumerate(self._points(ball, y[..., c], radii)):
                losses[:, size, 0, c] = points.crps(observed[:, c])
        return losses

    def blind_loss(self, observed: Array) -> Array:
        losses = np.empty(observed.shape)
        for c, y in enumerate(np.sort(self.training.y[self.training.rows], axis=0).T):
            n, below = len(y), y.searchsorted(observed[:, c])
            sums = np.concatenate([[0], np.cumsum(y - y[0])])
            absolute = (2 * below - n) * (observed[:, c] - y[0]) + sums[-1] - 2 * sums[below]
            losses[:, c] = absolute / n - (y - y[0]) @ (2 * np.arange(n) + 1 - n) / n**2
        return losses

    def summarise(self, queries: Queries, out: dict[str, Array], summary: Summary) -> None:
        # Lepski's rule reads y, unless every candidate's ball is the twins alone.
        fewest = self.candidates.reach.k + 1 if self.lepski else 0
        answer = partial(self._summarise, summary)
        answer_shared(self.training, queries, out["summary"], answer, summary.thresholds, fewest)

    def _summarise(self, summary: Summary, queries: Queries, out: Array) -> None:
        def work(chosen: Chosen) -> None:
            ball = chosen.ball
            for c, response in enumerate(chosen.responses):
                y = chosen.y[..., c]
                radius = self._path(queries, chosen.near, y).radius if self.lepski else chosen.radius
                (points,) = self._points(ball, y, radius[:, None])
                out[ball.rows, response] = summary(points)
                _flag(queries, ball, points.is_empty)

        self.each(queries, work, "listed", self._load())

    def path(self, queries: Queries, out: dict[str, Array], thresholds: Array) -> None:
        width = out["bias"].shape[2]

        def work(chosen: Chosen) -> None:
            ball = chosen.ball
            for c, response in enumerate(chosen.responses):
                path, place = self._path(queries, chosen.near, chosen.y[..., c]), (ball.rows, response)
                for name in ("bandwidth", "bias", "variance"):
                    out[name][place] = getattr(path, name)[:, :width]
                out["selected"][place] = path.selected[:, None] == np.arange(width)
                family = self._points(ball, chosen.y[..., c], path.bandwidth[:, :width])
                out["cdf"][place] = np.stack([points.cdf(thresholds) for points in family], axis=1)
                _flag(queries, ball, path.selected < 0)

        self.each(queries, work, "listed", self._load())

    def _load(self) -> int:
        return RUNGS if self.lepski and self.kernel != "uniform" else 8

    def _require(self, k: float, leaving_out: bool) -> None:
        super()._require(1 if self.lepski else k, leaving_out)

    def _points(self, ball: Ball, y: Array, radii: Array) -> Iterator[Points]:
        """The estimate at each column of radii, from one sort."""
        reached = ball.distance <= np.fmax.reduce(radii, 1, keepdims=True) * (1 + TIE)
        ball = ball.narrowed(int(reached.any(0).sum()) or 1)
        y = y[:, : ball.distance.shape[1]]
        order = in_order(y)
        values = y.take(order)
        for radius in radii.T:
            yield Points.of_sorted(values, kernel_weights(self.kernel, ball, radius).take(order))

    def _path(self, queries: Queries, near: Nearby, y: Array) -> Path:
        assert self.lepski
        training, ball, asking = self.training, near.ball, queries[near.ball.rows]
        available = training.count_allowed(asking, training.rows, np.full((len(y), 1), len(training.rows)))[
            :, 0
        ]
        radii, mass = self.lepski.radii(ball, available), None
        if self.lepski.about_origin:
            order, norms = near.search.by_norm()
            mass = training.count_allowed(asking, order, norms.searchsorted(radii * (1 + TIE), "right"))
        return self.lepski.path(ball, y, self.kernel, radii, available, mass)


def _flag(queries: Queries, ball: Ball, failed: Array) -> None:
    alone = ball.count[:, 0] == 0
    queries.flag(Kind.EMPTY_BALL, ball.rows[alone])
    queries.flag(Kind.EMPTY_ORIGIN, ball.rows[failed & ~alone])

"""Local linear fits on a lens's scores: the members that use every training curve, under any rule."""

from dataclasses import replace

import numpy as np

from fxr._numeric.arrays import TIE, Array, frozen
from fxr._numeric.ball import Ball, Reach
from fxr._numeric.domain import Domain
from fxr._numeric.lens import Lens
from fxr._numeric.local import fit_locally
from fxr._numeric.search import Search
from fxr._numeric.source import Held
from fxr._numeric.space import Space
from fxr._numeric.training import Queries, Training

KS = (8, 16, 32, 64, 128, 256, 512)
RIDGES = np.array([1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1])
PINNED_RIDGE = 3  # the place of the ridge that serves when none may be chosen
_SLOPES = 20
_WHITENING = 0.25


class Lines:
    """Distances and slopes are both in the leading scores, partly whitened."""

    def __init__(self, training: Training, lens: Lens, margin: float) -> None:
        self.margin = margin  # how far an estimate may pass the range of its neighbours' y, as a share of it
        self.gain = np.exp(_WHITENING * lens.emphasis[:_SLOPES] / 2)
        self.table = frozen(training.table(lens.space, self._leading))
        scores = replace(training, source=Held(self.table), domain=Domain([[np.arange(len(self.gain))]]))
        self.search = Search(scores, Space(np.ones(len(self.gain))))

    def _leading(self, scores: Array) -> Array:
        return scores[:, :_SLOPES] * self.gain

    def fit(self, queries: Queries, scores: Array, ks: Array, ridges: Array) -> tuple[Array, Array]:
        """Estimates as (query, k, ridge, response), NaN where there is no neighbour; and bandwidths."""
        own, reach, responses = self._leading(scores), Reach(ks), self.search.training.y
        estimates = np.empty((len(queries), len(ks), len(ridges), responses.shape[1]))
        bandwidths = np.empty(estimates.shape[:2])

        def work(ball: Ball) -> None:
            y, radii = ball.responses(responses), reach.radii(ball)
            offsets = self.table.take(ball.index, axis=0)
            offsets -= own[ball.rows, None]
            estimate = fit_locally(ball, offsets[:, :, None], y, radii, "epanechnikov", ridges).estimate
            # Many slopes can throw an odd curve far out, so stay near the range of its neighbours' y.
            inside = [np.count_nonzero(ball.distance <= h[:, None] * (1 + TIE), axis=1) for h in radii.T]
            last = np.arange(len(y))[:, None], np.transpose(inside) - 1, None
            low, high = np.minimum.accumulate(y, axis=1)[last], np.maximum.accumulate(y, axis=1)[last]
            margin = self.margin * (high - low)
            estimates[ball.rows] = np.clip(estimate, low - margin, high + margin)
            bandwidths[ball.rows] = radii

        self.search.visit(replace(queries, curves=own), reach, work, max(_SLOPES, responses.shape[1]))
        return estimates, bandwidths

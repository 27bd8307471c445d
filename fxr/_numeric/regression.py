"""kNN local linear and kernel regression for one model: the answers that a ``Model`` can be asked for."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from fxr._numeric.arrays import Array, Outputs
from fxr._numeric.ball import Reach
from fxr._numeric.kernels import kernel_weights
from fxr._numeric.local import LocalFit, fit_locally
from fxr._numeric.notes import Kind
from fxr._numeric.points import Summary
from fxr._numeric.proximity import write_neighbors
from fxr._numeric.sample import Sample, sampled_rows
from fxr._numeric.selection import Candidates, Chosen, Selector
from fxr._numeric.sharing import answer_shared
from fxr._numeric.spread import Spread, Spreads, piled_bounds
from fxr._numeric.training import Queries, Training
from fxr._numeric.view import Nearby


@dataclass(frozen=True)
class Regression(Candidates):
    always_scores: bool = False

    @property
    def chooses(self) -> bool:
        return self.always_scores or super().chooses

    def scored(self) -> "Regression":
        """The same, but with a left-out error even for a lone candidate."""
        return replace(self, always_scores=True)

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Regressor":
        return Regressor(training, self, learnt)


class Regressor(Selector):
    def __init__(self, training: Training, candidates: Candidates, learnt: dict[str, Array] | None) -> None:
        super().__init__(training, candidates, learnt)
        self._built: dict[int, Spread] = {}

    def losses(self, queries: Queries, near: Nearby, beta: int, reach: Reach) -> Array:
        y, candidates, ball, offsets = self.training.y, self.candidates, near.ball, near.offsets[beta]
        ridges = np.array(candidates.ridges)
        error = fit_locally(
            ball, offsets, ball.responses(y), reach.radii(ball), candidates.kernel, ridges
        ).estimate
        error -= y[np.asarray(queries.position)[ball.rows], None, None]
        return np.square(error, out=error)

    def blind_loss(self, observed: Array) -> Array:
        return (observed - self.training.y[self.training.rows].mean(0)) ** 2

    def predict(self, queries: Queries, out: Outputs) -> None:
        def work(chosen: Chosen) -> None:
            out["estimate"][chosen.place] = self._fit(queries, chosen).estimate[:, 0, 0]

        self.each(queries, work, "pooled")

    def local_fit(self, queries: Queries, out: Outputs) -> None:
        def work(chosen: Chosen) -> None:
            fit, place = self._fit(queries, chosen), chosen.place
            estimate = fit.estimate[:, 0, 0]
            inside = kernel_weights("uniform", chosen.ball, chosen.radius).sum(1, keepdims=True)
            out["intercept"][place], out["bandwidth"][place] = estimate, chosen.radius[:, None]
            out["k"][place] = chosen.size if self.candidates.reach.by_count else inside
            if "slope" in out:
                slopes = np.full((*estimate.shape, out["slope"].shape[2]), np.nan)
                slopes[inside[:, 0] > 0, :, : fit.slopes.shape[2]] = fit.slopes[inside[:, 0] > 0]
                out["slope"][place], out["degenerate"][place] = slopes, fit.dropped & (inside > 0)

        self.each(queries, work, "pooled")
        self.spreads.flag_novel(queries, out)

    def summarise(self, queries: Queries, out: Outputs, summary: Summary) -> None:
        def answer(queries: Queries, out: Array) -> None:
            estimate = np.empty(out.shape[:2])
            self.predict(queries, {"estimate": estimate})
            self.spreads.summarise(queries, estimate, out, summary)

        answer_shared(self.training, queries, out["summary"], answer)

    @property
    def spreads(self) -> Spreads:
        return Spreads(self.training, self._spread, self._built)

    def _spread(self, training: Training) -> Spread:
        """Left-out errors are found when a distribution is first asked for, so that a fit costs none."""
        lenient = copy(self)
        lenient.candidates = replace(self.candidates, widens=True)  # k may be every curve, with one left out
        if training is not self.training:
            lenient = Regressor(training, lenient.candidates, self.learnt)
        sample = Sample.of(training, sampled_rows(training))
        estimate = np.empty(sample.training.y.shape)
        lenient.predict(sample.left_out(), {"estimate": estimate})
        spaces = [lenient.views[metric].search().space for metric in np.unique(self.choice[:, 0])]
        return Spread(sample, spaces, sample.training.y - estimate, piled_bounds(training.y[training.rows]))

    def neighbors(self, queries: Queries, out: Outputs) -> None:
        for metric in np.unique(self.choice[:, 0]):
            write_neighbors(self.views[metric], queries, out, np.flatnonzero(self.choice[:, 0] == metric))

    def _fit(self, queries: Queries, chosen: Chosen) -> LocalFit:
        radii, ridges = chosen.radius[:, None], np.array([chosen.ridge])
        fit = fit_locally(chosen.ball, chosen.offsets, chosen.y, radii, self.candidates.kernel, ridges)
        queries.flag(Kind.EMPTY_BALL, chosen.ball.rows[np.isnan(fit.estimate[:, 0, 0, 0])])
        return fit

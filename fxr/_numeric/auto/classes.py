"""Probabilities of classes, from the default model's estimates of their indicators."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.auto.blend import Blend
from fxr._numeric.auto.members import Roster
from fxr._numeric.threads import once
from fxr._numeric.training import Queries, Training

_FLOOR = 0.05  # added to an estimate before its logarithm is taken
_PRIOR_VARIANCE = 3  # of every coefficient


@dataclass(frozen=True)
class Classifying:
    roster: Roster
    classes: int
    chooses = True

    def together(self, curves: int) -> int:
        return self.classes

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Classifier":
        return Classifier(Blend(self.roster, training, learnt))


class Classifier:
    """A multinomial logistic regression on the blend's left-out estimates and on the leading lens's scores.

    The scores mend the borders between similar classes, which least squares places badly. Their
    coefficients come from every sampled curve, so under exclusion rules they are not used.
    """

    def __init__(self, blend: Blend) -> None:
        self.blend, self.learnt, self.training = blend, blend.learnt, blend.members.training
        self.seen = self.training.y[self.training.rows].any(0)
        self._coefficients: dict[int, Array] = {}

    def probability(self, queries: Queries, out: dict[str, Array]) -> None:
        estimate = self.blend.estimate(queries)
        if self.blend.members.roster.pinned:  # nothing may be learnt from the labels
            out["probability"][:] = estimate / estimate.sum(1, keepdims=True)
            return
        evidence, features = self._evidence(estimate), self._features(queries.curves)
        folds = np.full(len(queries), -1) if queries.position is None else self.training.fold_of(queries)
        out["probability"][:] = np.where(np.isnan(evidence[:, :1]), np.nan, 0)
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            coefficients = once(self._coefficients, fold, partial(self._fit, fold))
            logs = _log_probabilities(coefficients, evidence[rows], features[rows])
            out["probability"][rows[:, None], self.seen] = np.exp(logs)

    def _evidence(self, estimate: Array) -> Array:
        return np.log(np.clip(estimate[:, self.seen], 0, 1) + _FLOOR)

    def _features(self, curves: Array) -> Array:
        ones, lens = np.ones((len(curves), 1)), self.blend.members.lens(self.blend.guide)
        return ones if self.training.rules else np.hstack([ones, lens.of(curves)])

    def _fit(self, fold: int) -> Array:
        from scipy.optimize import minimize

        sample = self.blend.judged
        estimate = sample.training.y - self.learnt["residual"][:, : len(sample)].T
        rows = np.isfinite(estimate[:, 0])
        if fold >= 0:
            rows &= self.training.folds.teachers[fold, sample.rows]
        y, evidence = sample.training.y[rows][:, self.seen], self._evidence(estimate[rows])
        features = self._features(sample.curves)[rows]
        start = np.r_[1, np.zeros(features.shape[1] * y.shape[1])]  # the blend's own word

        def objective(coefficients: Array) -> tuple[float, Array]:
            logs, gap = _log_probabilities(coefficients, evidence, features), coefficients - start
            excess = np.exp(logs) - y
            gradient = np.r_[(excess * evidence).sum(), (features.T @ excess).ravel()]
            return gap @ gap / (2 * _PRIOR_VARIANCE) - (y * logs).sum(), gradient + gap / _PRIOR_VARIANCE

        bounds = [(0, None), *[(None, None)] * (len(start) - 1)]
        return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x


def _log_probabilities(coefficients: Array, evidence: Array, features: Array) -> Array:
    logits = coefficients[0] * evidence + features @ coefficients[1:].reshape(features.shape[1], -1)
    logits -= logits.max(1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(1, keepdims=True))

"""Processes fitted to the square root of a skewed y, whose largest values would otherwise rule the fit."""

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.auto.process import Covariance, Process, tune
from fxr._numeric.lens import Lens
from fxr._numeric.spread import piled_bounds

NO_ROOT = np.full(3, np.nan)
_SKEWED = 1.5
_BENEFIT = 1.3  # of the doubt, in squared error: a few large values make the comparison noisy


def rooted(y: Array, root: Array) -> Array:
    """``root`` holds an origin just past y's short tail, a unit signed as its long one, and a variance."""
    u = (y - root[0]) / root[1]
    return np.sign(u) * np.sqrt(np.abs(u))


def _restored(z: Array, root: Array) -> Array:
    """The mean of y, which is more than the square of its root's mean by that root's variance."""
    return root[0] + root[1] * (np.maximum(z, 0) ** 2 + root[2])


class Rooted(Process):
    def __init__(
        self, covariance: Covariance, scores: Array, y: Array, leaves_out: bool, root: Array
    ) -> None:
        super().__init__(covariance, scores, rooted(y, root), leaves_out)
        self.root = root

    def predict(self, scores: Array, barred: Array, prior: Array) -> Array:
        return _restored(super().predict(scores, barred, rooted(prior, self.root)), self.root)


def better_root(lens: Lens, settings: Array, y: Array, tame: Array, tuning: Array) -> Array:
    """The root of one skewed response, unless a process with these settings does clearly better without."""
    own, scores = y[tame], lens.scores[tame]
    skew = np.mean((own - own.mean()) ** 3) / own.std() ** 3 if np.ptp(own) else 0
    if y.shape[1] > 1 or abs(skew) < _SKEWED or np.isfinite(piled_bounds(own)).any():
        return NO_ROOT
    unit = np.sign(skew) * own.std()
    root = np.array([(own.min() if skew > 0 else own.max()) - unit / 10, unit, 0])
    z = rooted(y, root)
    errors = Process(Covariance(lens, tune(lens, tuning, z)[0]), scores, z[tame], True).left_out_errors()
    root[2] = np.mean(errors**2)
    plain = Process(Covariance(lens, settings), scores, own, True).left_out_errors()
    better = np.mean((own - _restored(z[tame] - errors, root)) ** 2) < _BENEFIT * np.mean(plain**2)
    return root if better else NO_ROOT

"""What is known of a query before its y, and the two regressions that read its difficulty from that."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.ball import Ball, Reach
from fxr._numeric.kernels import kernel_weights
from fxr._numeric.lens import Lens
from fxr._numeric.sample import Sample
from fxr._numeric.search import Search
from fxr._numeric.space import Space
from fxr._numeric.training import Queries

NOVEL = 2  # times as far from the training curves as they are from each other

# Remoteness is the distance to the 4th curve, which replicate scans do not shrink; errors are pooled over 32.
_REACH = Reach(np.array([4, 32]))
_SCORES = 4


class Signs:
    """What is known of a query before its y, standardised and kept within the range of the sample's ``own``.

    In each space: how remote it is, and the mean of ``local`` over its neighbours, which is the size of
    their errors and the bound that they lay on. Then the rank of its estimate, and its leading scores.
    """

    def __init__(self, sample: Sample, spaces: Sequence[Space], local: Array, estimates: Array) -> None:
        self.sample, self.ranked = sample, np.sort(estimates, axis=0)
        self.searches = [Search(replace(sample.training, y=local), space) for space in spaces]
        self.lens = Lens(sample, spaces[0], _SCORES) if spaces[0].is_euclidean else None
        remoteness, local = self._surroundings(sample.left_out())
        self.usual = np.where(remoteness.any(0), remoteness.mean(0), 1)
        self.limit = np.quantile(remoteness, 0.99, axis=0, method="higher")
        raw = self._raw(sample.curves, remoteness, local, estimates)
        self.ends = np.quantile(raw, [0.005, 0.995], axis=0)
        raw = np.clip(raw, *self.ends)
        self.centre, self.unit = raw.mean(0), np.maximum(raw.std(0), 1e-3)
        self.own = (raw - self.centre) / self.unit

    def of(self, queries: Queries, estimate: Array) -> tuple[Array, Array]:
        """Signs as (query, sign, response), and each query's remoteness over the sample's limit."""
        remoteness, local = self._surroundings(queries)
        raw = np.clip(self._raw(queries.curves, remoteness, local, estimate), *self.ends)
        novelty = np.where(remoteness > 0, NOVEL + 1.0, 0.0)  # if the sampled curves are all the same
        np.divide(remoteness, self.limit, out=novelty, where=self.limit > 0)
        return (raw - self.centre) / self.unit, novelty.max(1)

    def _raw(self, curves: Array, remoteness: Array, local: Array, estimate: Array) -> Array:
        sizes, sides = np.split(local, 2, axis=2)
        shared = [np.log(remoteness / self.usual + 0.3)]
        shared += [self.lens.of(curves)] if self.lens else []
        levels = np.linspace(0, 1, len(self.ranked))
        rank = [np.interp(e, ranked, levels) for e, ranked in zip(np.nan_to_num(estimate).T, self.ranked.T)]
        repeated = np.hstack(shared)[..., None].repeat(len(rank), axis=2)
        return np.hstack([np.log(sizes + 0.1), sides, np.transpose(rank)[:, None], repeated])

    def _surroundings(self, queries: Queries) -> tuple[Array, Array]:
        remoteness = np.zeros((len(queries), len(self.searches)))
        local = np.zeros((*remoteness.shape, self.searches[0].training.y.shape[1]))
        for s, search in enumerate(self.searches):

            def work(ball: Ball, s: int = s, values: Array = search.training.y) -> None:
                radii, some = _REACH.radii(ball), ball.count[:, 0] > 0
                weights = kernel_weights("epanechnikov", ball, radii[:, 1])[some]
                total = np.einsum("ij,ijc->ic", weights, ball.responses(values)[some])
                remoteness[ball.rows[some], s] = radii[some, 0]
                local[ball.rows[some], s] = total / weights.sum(1, keepdims=True)

            search.visit(self.sample.renumbered(queries), _REACH, work, local.shape[2])
        return remoteness, local


def relative_sizes(errors: Array) -> Array:
    """Absolute errors over their mean, with the very largest cut down so that no one curve sets a scale."""
    sizes = np.abs(errors)
    sizes = np.minimum(sizes, 3 * np.quantile(sizes, 0.98, axis=0, method="lower"))
    return np.divide(sizes, sizes.mean(0), out=np.ones(sizes.shape), where=sizes.any(0))


def log_linear(signs: Array, sizes: Array) -> tuple[Array, Array]:
    """Slopes (sign, response) of the log of the expected size, and each curve's as if it were left out.

    The likelihood is Laplace's. A slope of t standard errors keeps the share 1 - 2 / t ** 2 of itself, so
    that a sign which tells nothing drops out (Breiman's garrote).
    """
    n, slopes, fitted = len(sizes), np.zeros(signs.shape[1:]), np.zeros(sizes.shape)

    def excess() -> Array:
        return np.minimum(sizes * np.exp(-fitted), 6) - 1

    for _ in range(20):
        fitted += excess().mean(0)
        for j, sign in enumerate(signs.swapaxes(0, 1)):
            pull = (sign * excess()).sum(0) + n * slopes[j]
            slope = pull * (1 - 2 * n / np.maximum(pull**2, 2 * n)) / (n + 10)
            fitted += sign * (slope - slopes[j])
            slopes[j] = slope
    leverage = 2 * (signs**2 * (slopes != 0)).sum(1) / (n + 10)  # twice, since the signs were also chosen
    return slopes, (signs * slopes).sum(1) - np.minimum(leverage, 0.5) * excess()


def logistic(features: Array, happened: Array, ridges: Array) -> Array:
    """The slopes of the log odds, by Newton's method with a penalty on each."""
    from scipy.special import expit

    slopes = np.zeros(len(ridges))
    for _ in range(25):
        chance = expit(features @ slopes)
        curvature = (features.T * (chance * (1 - chance))) @ features + np.diag(ridges)
        step = np.linalg.solve(curvature, features.T @ (happened - chance) - ridges * slopes)
        slopes += step / max(1, np.abs(step).max())
    return slopes

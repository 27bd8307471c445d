"""The distribution around any estimate, from the errors that it made on curves left out."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fxr._numeric.arrays import TIE, Array, slices
from fxr._numeric.ball import Ball, Reach
from fxr._numeric.kernels import kernel_weights
from fxr._numeric.notes import Kind
from fxr._numeric.points import Points
from fxr._numeric.sample import Sample
from fxr._numeric.search import Search
from fxr._numeric.space import Space
from fxr._numeric.threads import in_threads
from fxr._numeric.training import Queries

NOVEL = 2  # times as far from the training curves as they are from each other

# Remoteness is the distance to the 4th curve, which replicate scans do not shrink; errors are pooled over 32.
_REACH = Reach(np.array([4, 32]))


def piled_bounds(y: Array) -> Array:
    """(response, 2): the least and the greatest y where 5% and three values lie on it, and else infinite."""
    ends = np.stack([y.min(0), y.max(0)], axis=1)
    piled = (y[..., None] == ends).sum(0) >= max(3, 0.05 * len(y))
    return np.where(piled, ends, [-np.inf, np.inf])


class Spread:
    """A query's y is its estimate plus its own scale times one of the sample's scaled left-out errors.

    The log of the scale is linear in two signs of difficulty in each space: how remote the query is, and how
    large the errors of its neighbours were. Past the remoteness of the sample it grows in proportion.
    """

    def __init__(self, sample: Sample, spaces: Sequence[Space], errors: Array, bounds: Array) -> None:
        known = np.flatnonzero(np.isfinite(errors).all(1))
        if 0 < len(known) < len(sample):
            sample, errors = sample[known], errors[known]
        errors = np.nan_to_num(errors)
        self.sample, self.bounds, self.estimates = sample, bounds, sample.training.y - errors
        sizes = _relative_sizes(errors)
        self.searches = [Search(replace(sample.training, y=sizes), space) for space in spaces]
        remoteness, local = self._surroundings(sample.left_out())
        self.usual = remoteness.mean(0)
        self.limit = np.quantile(remoteness, 0.99, axis=0, method="higher")
        signs = self._signs(remoteness, local)
        self.centre = signs.mean(0)
        self.slopes = _log_linear(signs - self.centre, sizes)
        self.scaled = errors / np.exp(((signs - self.centre) * self.slopes).sum(1))

    def scale(self, queries: Queries) -> tuple[Array, Array]:
        """The factor on the scaled errors, as (query, response), and the novelty of each query."""
        remoteness, local = self._surroundings(queries)
        beyond = np.where(remoteness > 0, NOVEL + 1.0, 0.0)  # of curves that are all the same
        novelty = np.divide(remoteness, self.limit, out=beyond, where=self.limit > 0).max(1)
        scale = np.exp(((self._signs(remoteness, local) - self.centre) * self.slopes).sum(1))
        return scale * np.maximum(novelty, 1)[:, None], novelty

    def summarise(
        self, queries: Queries, estimate: Array, out: Array, summary: Callable[[Points], Array]
    ) -> None:
        scale, orders = self.scale(queries)[0], np.argsort(self.scaled, axis=0).T

        def work(rows: slice) -> None:
            own = None if queries.position is None else queries.position[rows]
            allowed = ~self.sample.barred(queries.spans[rows], own)
            queries.flag(Kind.EMPTY_BALL, rows.start + np.flatnonzero(~allowed.any(1)))
            for c, order in enumerate(orders):
                points = self._points(c, order, estimate[rows, c, None], scale[rows, c, None], allowed)
                out[rows, c] = summary(points)

        in_threads(work, slices(len(queries), 2**17 // len(self.sample)))

    def _points(self, c: int, order: Array, estimate: Array, scale: Array, allowed: Array) -> Points:
        values = np.nan_to_num(estimate) + scale * self.scaled[order, c]
        allowed = allowed.take(order, axis=1) & ~np.isnan(estimate)
        (low, high), y = self.bounds[c], self.sample.training.y[order, c]
        if np.isinf(self.bounds[c]).all():
            return Points.of_sorted(values, allowed.astype(float))
        # The mass on a bound is the share that lay on it among the curves with a similar estimate.
        gaps = np.abs(np.clip(self.estimates[order, c], low, high) - np.clip(estimate, low, high))
        gaps[~allowed] = np.inf
        k = min(len(y), max(40, int(len(y) ** 0.7))) - 1
        allowed &= gaps <= np.partition(gaps, k, axis=1)[:, k, None] + 1e3 * TIE * np.ptp(y)
        values = np.where((y == low) | (y == high), y, np.clip(values, low, high))
        return Points.of(values, allowed.astype(float)).within(low, high)

    def _surroundings(self, queries: Queries) -> tuple[Array, Array]:
        """Remoteness as (query, space), and the mean size of nearby errors as (query, space, response)."""
        remoteness = np.zeros((len(queries), len(self.searches)))
        local = np.ones((*remoteness.shape, len(self.bounds)))
        for s, search in enumerate(self.searches):

            def work(ball: Ball, s: int = s, sizes: Array = search.training.y) -> None:
                radii, some = _REACH.radii(ball), ball.count[:, 0] > 0
                weights = kernel_weights("epanechnikov", ball, radii[:, 1])[some]
                total = np.einsum("ij,ijc->ic", weights, ball.responses(sizes)[some])
                remoteness[ball.rows[some], s] = radii[some, 0]
                local[ball.rows[some], s] = total / weights.sum(1, keepdims=True)

            search.visit(self.sample.renumbered(queries), _REACH, work, len(self.bounds))
        return remoteness, local

    def _signs(self, remoteness: Array, local: Array) -> Array:
        relative = np.minimum(remoteness, self.limit) / np.where(self.usual > 0, self.usual, 1)
        return np.log(np.hstack([np.broadcast_to(relative[..., None] + 0.3, local.shape), local + 0.1]))


def _relative_sizes(errors: Array) -> Array:
    """Absolute errors over their mean, with the very largest cut down so that no one curve sets a scale."""
    sizes = np.abs(errors)
    sizes = np.minimum(sizes, 3 * np.quantile(sizes, 0.98, axis=0, method="lower"))
    return np.divide(sizes, sizes.mean(0), out=np.ones(sizes.shape), where=sizes.any(0))


def _log_linear(signs: Array, sizes: Array) -> Array:
    """Slopes (sign, response) of the log of the expected size, none negative, by a Laplace likelihood.

    A slope loses one standard error, so that a sign which tells nothing is left out.
    """
    n, unit = len(sizes), np.maximum(signs.std(0), 1e-3)
    signs, slopes, fitted = signs / unit, np.zeros(unit.shape), np.zeros(sizes.shape)
    for _ in range(20):
        fitted += (np.minimum(sizes * np.exp(-fitted), 6) - 1).mean(0)
        for j, sign in enumerate(signs.swapaxes(0, 1)):
            pull = (sign * (np.minimum(sizes * np.exp(-fitted), 6) - 1)).sum(0) + n * slopes[j]
            slope = np.maximum(pull - np.sqrt(n), 0) / (n + 10)
            fitted += sign * (slope - slopes[j])
            slopes[j] = slope
    return slopes / unit

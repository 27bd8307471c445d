"""The distribution around any estimate, from the errors that it made on curves left out."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.ball import Ball, Reach
from fxr._numeric.kernels import kernel_weights
from fxr._numeric.lens import Lens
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
_SCORES = 4


def piled_bounds(y: Array) -> Array:
    """(response, 2): the least and the greatest y where 5% and three values lie on it, and else infinite."""
    ends = np.stack([y.min(0), y.max(0)], axis=1)
    piled = (y[..., None] == ends).sum(0) >= max(3, 0.05 * len(y))
    return np.where(piled, ends, [-np.inf, np.inf])


class Spread:
    """A query's y is its estimate plus its own scale times one of the sample's scaled left-out errors.

    The log of the scale is linear in the query's signs of difficulty. Past the remoteness of the sample
    it grows in proportion. Where y has a bound, the errors are those of the curves that were as likely
    as the query to lie on it, and those that did stay there.
    """

    def __init__(self, sample: Sample, spaces: Sequence[Space], errors: Array, bounds: Array) -> None:
        known = np.flatnonzero(np.isfinite(errors).all(1))
        if 0 < len(known) < len(sample):
            sample, errors = sample[known], errors[known]
        y, errors = sample.training.y, np.nan_to_num(errors)
        self.sample, self.bounds, sizes = sample, bounds, _relative_sizes(errors)
        self.side = (y == bounds[:, 1]).astype(float) - (y == bounds[:, 0])
        self.signs = _Signs(sample, spaces, np.hstack([sizes, self.side]), y - errors)
        self.scale_slopes, log_scales = _log_linear(self.signs.own, sizes)
        self.side_slopes = _linear(self.signs.own, self.side)
        self.scaled = errors / np.exp(log_scales)
        self.leaning = (self.signs.own * self.side_slopes).sum(1)

    def novelty(self, queries: Queries, estimate: Array) -> Array:
        return self.signs.of(queries, estimate)[1]

    def summarise(
        self, queries: Queries, estimate: Array, out: Array, summary: Callable[[Points], Array]
    ) -> None:
        orders = np.argsort(self.scaled, axis=0).T

        def work(rows: slice) -> None:
            asked = queries[rows]
            signs, novelty = self.signs.of(asked, estimate[rows])
            scale = np.exp((signs * self.scale_slopes).sum(1)) * np.maximum(novelty, 1)[:, None]
            leaning = (signs * self.side_slopes).sum(1)
            allowed = ~self.sample.barred(asked.spans, asked.position)
            queries.flag(Kind.EMPTY_BALL, rows.start + np.flatnonzero(~allowed.any(1)))
            for c, order in enumerate(orders):
                centre = estimate[rows, c, None]
                values = np.nan_to_num(centre) + scale[:, c, None] * self.scaled[order, c]
                counted = allowed.take(order, axis=1) & ~np.isnan(centre)
                out[rows, c] = summary(self._points(c, order, values, counted, leaning[:, c, None]))

        in_threads(work, slices(len(queries), 2**17 // len(self.sample)))

    def _points(self, c: int, order: Array, values: Array, counted: Array, leaning: Array) -> Points:
        (low, high), y = self.bounds[c], self.sample.training.y[order, c]
        if np.isinf(self.bounds[c]).all():
            return Points.of_sorted(values, counted.astype(float))
        gaps = np.where(counted, np.abs(self.leaning[order, c] - leaning), np.inf)
        last = min(len(y), max(40, int(len(y) ** 0.7))) - 1
        alike = counted & (gaps <= np.partition(gaps, last, axis=1)[:, last, None] + 1e-9)
        # A point that would pass a bound takes its curve's own y, so that it adds no mass to the bound.
        values = np.where((low < y) & (y < high) & (low < values) & (values < high), values, y)
        return Points.of(values, alike.astype(float)).within(low, high)


class _Signs:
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


def _relative_sizes(errors: Array) -> Array:
    """Absolute errors over their mean, with the very largest cut down so that no one curve sets a scale."""
    sizes = np.abs(errors)
    sizes = np.minimum(sizes, 3 * np.quantile(sizes, 0.98, axis=0, method="lower"))
    return np.divide(sizes, sizes.mean(0), out=np.ones(sizes.shape), where=sizes.any(0))


def _log_linear(signs: Array, sizes: Array) -> tuple[Array, Array]:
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


def _linear(signs: Array, targets: Array) -> Array:
    """Slopes (sign, response) by ridge regression."""
    signs = signs.transpose(2, 1, 0)
    products = signs @ signs.swapaxes(1, 2) + 30 * np.eye(signs.shape[1])
    return np.linalg.solve(products, signs @ targets.T[..., None])[..., 0].T

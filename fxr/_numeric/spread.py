"""The distribution around any estimate, from the errors that it made on curves left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.notes import Kind
from fxr._numeric.points import Points, Summary
from fxr._numeric.sample import Sample
from fxr._numeric.signs import NOVEL, Signs, log_linear, logistic, relative_sizes
from fxr._numeric.space import Space
from fxr._numeric.threads import in_threads, once
from fxr._numeric.training import Queries, Training

_FEWEST = 3  # errors that a fold's own spread needs
_SUPPORT = 10  # an error made from fewer curves than this says little of an estimate made from many
_MOST_KEPT = 2**21  # values in a sample, past which the folds' spreads are rebuilt rather than kept


def piled_bounds(y: Array) -> Array:
    """(response, 2): the least and the greatest y where 5% and three values lie on it, and else infinite."""
    ends = np.stack([y.min(0), y.max(0)], axis=1)
    piled = (y[..., None] == ends).sum(0) >= max(3, 0.05 * len(y))
    return np.where(piled, ends, [-np.inf, np.inf])


@dataclass(frozen=True)
class Spreads:
    """Serves each query from a spread that ``build`` makes of curves none of which the query excludes.

    Those are the teachers of its fold. If they are too few, the query gets the errors that it may see among
    those of the whole training set, with no scale learnt from them.
    """

    training: Training
    build: Callable[[Training], "Spread"]
    _built: dict[Any, Any]  # its owner's, who makes it afresh each time so as to be in no reference cycle

    @property
    def whole(self) -> "Spread":
        return once(self._built, -1, partial(self.build, self.training))

    def flag_novel(self, queries: Queries, out: dict[str, Array]) -> None:
        out["novelty"][:] = self.whole.signs.of(queries, out["intercept"])[1][:, None]
        out["novel"][:] = out["novelty"] > NOVEL

    def summarise(self, queries: Queries, estimate: Array, out: Array, summary: Summary) -> None:
        def serve(spread: Spread, rows: Array, scales: bool = True) -> None:
            part = np.empty((len(rows), *out.shape[1:]))
            asked = queries if len(rows) == len(queries) else queries[rows]
            queries.flag(
                Kind.EMPTY_BALL, rows[spread.summarise(asked, estimate[rows], part, summary, scales)]
            )
            out[rows] = part

        training = self.training
        if queries.position is None and not training.rules:
            return serve(self.whole, np.arange(len(queries)))
        folds, teachers = training.fold_of(queries), training.folds.teachers
        for fold in np.unique(folds).tolist():
            rows, count = np.flatnonzero(folds == fold), np.count_nonzero(teachers[fold])
            if count == len(training.rows):
                serve(self.whole, rows)
                continue
            few = np.full(len(rows), count < _FEWEST)
            if 3 * count < len(training.rows):
                ends = np.full((len(rows), 1), len(training.rows))
                few |= 3 * count < training.count_allowed(queries[rows], training.rows, ends)[:, 0]
            if not few.all():
                spread = self._built.get(fold) or self.build(_among(training, teachers[fold]))
                if spread.sample.curves.size <= _MOST_KEPT:
                    self._built[fold] = spread
                few |= spread.count < _FEWEST
                if not few.all():
                    serve(spread, rows[~few])
            if few.any():
                serve(self.whole, rows[few], scales=False)


def _among(training: Training, teachers: Array) -> Training:
    return replace(training, rows=np.flatnonzero(teachers), y=np.where(teachers[:, None], training.y, 0))


class Spread:
    """A query's y is its estimate plus its own scale times one of the sample's scaled left-out errors.

    The log of the scale is linear in the query's signs of difficulty. Past the remoteness of the sample
    it grows in proportion.
    """

    def __init__(self, sample: Sample, spaces: Sequence[Space], errors: Array, bounds: Array) -> None:
        self.support = np.count_nonzero(~sample.barred(sample.training.rules.asked, sample.rows), axis=1)
        known = np.flatnonzero(np.isfinite(errors).all(1))
        if 0 < len(known) < len(sample):
            sample, errors, self.support = sample[known], errors[known], self.support[known]
        # In one layout, so that sums round alike whether the errors were just found or read from a file.
        y, self.errors = sample.training.y, np.ascontiguousarray(np.nan_to_num(errors))
        self.sample, self.count, sizes = sample, len(known), relative_sizes(self.errors)
        side, estimates = (y == bounds[:, 1]).astype(float) - (y == bounds[:, 0]), y - self.errors
        self.signs = Signs(sample, spaces, np.hstack([sizes, side]), estimates)
        self.slopes, log_scales = log_linear(self.signs.own, sizes)
        self.piles = {
            c: _Piles(y[:, c], bounds[c], self.signs.own[..., c], estimates[:, c])
            for c in np.flatnonzero(np.isfinite(bounds).any(1)).tolist()
        }
        self.ends = np.full(bounds.T.shape, [[-np.inf], [np.inf]])  # of the log scale
        for c, piles in self.piles.items():  # errors on a bound are often 0, and tell nothing of the rest
            self.slopes[:, c], log_scales[:, c], self.ends[:, c] = 0, 0, 0
            if len(rows := np.flatnonzero(~piles.on.any(0))):
                own = self.signs.own[rows, :, c, None]
                centre, unit = own.mean(0), np.maximum(own.std(0), 1)
                slopes, logs = log_linear((own - centre) / unit, relative_sizes(self.errors[rows, c, None]))
                self.slopes[:, c, None] = slopes / unit
                log_scales[rows, c] = logs[:, 0] + centre[:, 0] @ self.slopes[:, c]
                self.ends[:, c] = np.quantile(own[..., 0] @ self.slopes[:, c], [0, 1])
        self.scaled = self.errors / np.exp(log_scales)

    def summarise(
        self, queries: Queries, estimate: Array, out: Array, summary: Summary, scales: bool
    ) -> Array:
        """Fill ``out``, and say which queries may see no error."""
        errors = self.scaled if scales else self.errors
        orders = np.argsort(errors, axis=0).T

        def work(rows: slice) -> Array:
            asked = queries[rows]
            signs, novelty = self.signs.of(asked, estimate[rows])
            novelty = np.maximum(novelty, 1)[:, None]
            scale = np.exp(np.clip((signs * self.slopes).sum(1), *self.ends) * scales) * novelty
            allowed = ~self.sample.barred(asked.spans, asked.position)
            if self.support.min() < _SUPPORT:
                allowed &= self.support >= np.minimum((allowed * self.support).max(1) / 2, _SUPPORT)[:, None]
            for c, order in enumerate(orders):
                centre = np.nan_to_num(estimate[rows, c, None])
                counted = allowed & ~np.isnan(estimate[rows, c, None])
                if c in self.piles:
                    values = centre + scale[:, c, None] * errors[:, c]
                    points = self.piles[c].points(values, counted, signs[..., c], centre[:, 0], novelty)
                else:
                    values = centre + scale[:, c, None] * errors[order, c]
                    points = Points.of_sorted(values, counted.take(order, axis=1).astype(float))
                out[rows, c] = summary(points)
            return np.logical_not(allowed.any(1))

        return np.concatenate(in_threads(work, slices(len(queries), 2**17 // len(self.sample))))


class _Piles:
    """A response that often lies on a bound. A logistic regression gives each query's chance of that.

    The rest of its mass is on the errors of the curves that were off the bounds, and about as likely to be.
    """

    def __init__(self, y: Array, bounds: Array, signs: Array, estimate: Array) -> None:
        self.y, self.bounds = y, bounds
        self.on = np.array([y == bounds[0], y == bounds[1]])
        self.centre, self.unit = estimate.mean(), estimate.std() if np.ptp(estimate) > 0 else np.inf
        features, ridges = self._features(signs, estimate), np.r_[0.01, 0.2, np.full(signs.shape[1], 10)]
        self.slopes = np.zeros((len(ridges), 2))
        for side, on in enumerate(self.on):
            slopes = logistic(features, on, ridges) if on.any() else self.slopes[:, side]
            if (
                slopes[1] * (2 * side - 1) <= 0
            ):  # the estimate has no skill, so the share is all that is known
                share = np.clip(on.mean(), 1e-9, 1 - 1e-9)
                slopes = np.r_[np.log(share / (1 - share)), np.zeros(len(ridges) - 1)]
            self.slopes[:, side] = slopes
        self.leaning = features @ self.slopes @ [-1, 1]

    def _features(self, signs: Array, estimate: Array) -> Array:
        return np.column_stack([np.ones(len(signs)), (estimate - self.centre) / self.unit, signs])

    def points(self, values: Array, counted: Array, signs: Array, estimate: Array, novelty: Array) -> Points:
        from scipy.special import expit

        (low, high), between = self.bounds, ~self.on.any(0)
        odds = self._features(signs, estimate) @ self.slopes
        gaps = np.where(counted & between, np.abs(self.leaning - odds @ [[-1], [1]]), np.inf)
        last = min(len(self.y), max(30, int(np.count_nonzero(between) ** 0.8))) - 1
        alike = counted & between & (gaps <= np.partition(gaps, last, axis=1)[:, last, None] + 1e-9)
        parts = np.stack([counted & self.on[0], counted & self.on[1], alike], axis=1)
        counts = parts.sum(2)
        chances = expit(odds) * (counts[:, :2] > 0)
        chances = np.column_stack([chances, np.maximum(1 - chances.sum(1), 0)]) + 1e-9
        # The more novel a query, the less is known of which part it falls in.
        chances = chances / novelty + (1 - 1 / novelty) / np.maximum((counts > 0).sum(1), 1)[:, None]
        weights = np.einsum("ip,ipj->ij", chances / np.maximum(counts, 1), parts)
        # A point that would pass a bound takes its curve's own y, so that it adds no mass to the bound.
        values = np.where(between & (low < values) & (values < high), values, self.y)
        return Points.of(values, weights).within(low, high)

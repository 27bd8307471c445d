"""A conditional distribution as weighted points, and everything that is read from one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fxr._numeric.arrays import Array, frozen

_SLACK = 1e-12  # so that eight tenths reach 0.8


@dataclass(frozen=True)
class Points:
    """Arrays of (query, point), ascending in value. A query with no weight at all gives NaN."""

    values: Array
    weights: Array  # summing to 1
    levels: Array  # (query, point + 1): the CDF before each point, and after the last
    bounds: tuple[float, float] = (-np.inf, np.inf)  # that y cannot pass

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Points":
        order = in_order(values)
        return cls.of_sorted(values.take(order), weights.take(order))

    @classmethod
    def of_sorted(cls, values: Array, weights: Array) -> "Points":
        levels = np.zeros((len(weights), weights.shape[1] + 1))
        np.cumsum(weights, axis=1, out=levels[:, 1:])
        total = np.where(levels[:, -1:] > 0, levels[:, -1:], np.nan)
        return cls(values, weights / total, levels / total)

    def within(self, low: float, high: float) -> "Points":
        return replace(self, bounds=(low, high))

    @property
    def is_empty(self) -> Array:
        return np.isnan(self.levels[:, -1])

    def cdf(self, thresholds: Array) -> Array:
        return _pick(self.levels, count_at_most(self.values, thresholds))

    def quantile(self, q: Array) -> Array:
        """The smallest value of positive weight at which the CDF reaches q, which may vary by query."""
        short = count_at_most(self.levels[:, 1:], np.maximum(np.nextafter(q - _SLACK, -1), 0))
        found = _pick(self.values, np.minimum(short, self.values.shape[1] - 1))
        return np.where(self.is_empty[:, None], np.nan, found)

    def interval(self, coverage: float) -> Array:
        """Ends at conformal ranks: a new value falls below the j-th of m equal points j times in m + 1.

        Where there are too few points for that, their range is stretched as Student's t would be.
        """
        from scipy.special import stdtrit

        tail, m = (1 - coverage) / 2, np.maximum(np.count_nonzero(self.weights, axis=1), 2)[:, None]
        rank = np.clip(tail * (m + 1), 1, np.maximum(np.ceil(tail * m - _SLACK), 1))
        outer = np.floor(rank)
        ends = self.quantile(np.hstack([outer, m + 1 - outer]) / m)
        ends += (rank - outer) * (self.quantile(np.hstack([outer + 1, m - outer]) / m) - ends)
        stretch = np.maximum(stdtrit(m - 1, 1 - max(tail, 1e-9)) / stdtrit(m - 1, m / (m + 1)), 1)
        return np.clip(ends + (stretch - 1) * (ends - ends[:, ::-1]) / 2, *self.bounds)

    def crps(self, observed: Array) -> Array:
        """The integral of ``(F(t) - [observed <= t]) ** 2``, summed as quantile losses."""
        error = self.values - observed[:, None]
        return 2 * (self.weights * error * ((error > 0) - self.levels[:, 1:] + self.weights / 2)).sum(1)

    def density(self, at: Array) -> Array:
        """The points smoothed by a Gaussian, at values that may vary by query."""
        width = self._smoothing()
        at = np.broadcast_to(at, (len(width), at.shape[-1]))
        sums = [self._pull(column[:, None], width).sum(1) for column in at.T]
        return np.stack(sums, axis=1) / (width * np.sqrt(2 * np.pi))

    def mode(self) -> Array:
        """The top of ``density``, climbed to by mean shift from the best of 32 quantiles.

        A bound takes its place if more mass lies on the bound than about that top.
        """
        starts, width = self.quantile((np.arange(32) + 0.5) / 32), self._smoothing()
        best = np.nan_to_num(self.density(starts)).argmax(1)
        mode = _pick(starts, best[:, None])
        for _ in range(30):
            pull = self._pull(mode, width)
            mode = mode + (pull * (self.values - mode)).sum(1, keepdims=True) / pull.sum(1, keepdims=True)
        low, high = self.bounds
        mass = (self._pull(mode, width) * ((low < self.values) & (self.values < high))).sum(1)
        mode = np.clip(mode[:, 0], low, high)
        for bound in filter(np.isfinite, self.bounds):
            piled = (self.weights * (self.values == bound)).sum(1)
            mode, mass = np.where(piled > mass, bound, mode), np.maximum(piled, mass)
        return mode

    def _pull(self, at: Array, width: Array) -> Array:
        return self.weights * np.exp(-0.5 * np.square(np.minimum(np.abs(self.values - at) / width, 30)))

    def _smoothing(self) -> Array:
        """Silverman's rule, with the effective number of points; a sliver if they all coincide."""
        low, middle, high = self.quantile(np.array([0.25, 0.5, 0.75])).T
        centred = self.values - middle[:, None]
        centred -= (self.weights * centred).sum(1, keepdims=True)
        spread = np.sqrt((self.weights * centred**2).sum(1))
        spread = np.where(high > low, np.minimum(spread, (high - low) / 1.34), spread)
        spread = np.where(spread > 0, spread, 1e-9 * np.where(middle == 0, 1, np.abs(middle)))
        return (0.9 * spread * (self.weights**2).sum(1) ** 0.2)[:, None]


@dataclass(frozen=True)
class Summary:
    """What to read from each query's points."""

    read: Callable[[Points], Array]
    thresholds: Array | None = None  # where, if it is the CDF

    def __call__(self, points: Points) -> Array:
        return self.read(points)


def _pick(rows: Array, columns: Array) -> Array:
    return rows.take(columns + np.arange(len(rows))[:, None] * rows.shape[1])


def in_order(values: Array) -> Array:
    """Flat positions that sort each row. Taking by them is quicker than ``take_along_axis``."""
    return np.argsort(values, axis=1) + np.arange(len(values))[:, None] * values.shape[1]


def count_at_most(rows: Array, limits: Array) -> Array:
    """How many values of each ascending row are at or below each limit."""
    from fxr._numeric.compiled import cdf

    out = np.empty((len(rows), limits.shape[-1]), np.int64)
    cdf.count_at_most(frozen(rows), frozen(np.broadcast_to(limits, out.shape)), out)
    return out

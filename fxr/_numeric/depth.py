"""Depth and outliers. Both follow from how many curves lie below and above a curve at each point."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import starmap
from typing import Any

import numpy as np

from fxr._numeric.arrays import TIE, Array, slices
from fxr._numeric.notes import TooFewCurves
from fxr._numeric.source import BATCH_VALUES, Held, rows_in, scan
from fxr._numeric.threads import in_threads, once
from fxr._numeric.training import Queries, Training

RANKED_VALUES = 2**16  # ranked at once, so that they stay in cache
SLAB_VALUES = 2**25  # of a streamed source held at once: every curve, at some of the points

Statistic = Callable[[Array, Array, int], list[Array]]  # of the counts below and above, out of n


def modified_band(below: Array, above: Array, n: int) -> list[Array]:
    """A value is outside the band of two curves only if both are on one side of it."""
    return [1 - (below * (below - 1) + above * (above - 1)) / (n * (n - 1))]


def fraiman_muniz(below: Array, above: Array, n: int) -> list[Array]:
    return [1 - np.abs(above / n - 0.5)]


def rank_moments(below: Array, above: Array, n: int) -> list[Array]:
    centred = (below - above) / (2 * n)
    return [centred, centred * centred]


DEPTHS: dict[str, Statistic] = {"modified_band": modified_band, "fraiman_muniz": fraiman_muniz}


@dataclass(frozen=True)
class Ranking:
    weight: Callable[[Training], Array]  # of each point, summing to 1
    chooses = False

    def together(self, curves: int) -> int:
        return 1

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Ranks":
        if len(training.rows) < 2:
            raise TooFewCurves("Depth needs at least 2 usable curves, and there is 1. Check `sample_dim`.")
        return Ranks(training, self.weight(training))


class Ranks:
    """The curves of one model as a yardstick. A training curve is ranked among all, itself included."""

    def __init__(self, training: Training, weights: Array) -> None:
        self.training, self.n = training, len(training.rows)
        self.columns, self.weights = (
            np.flatnonzero(training.domain.present)[weights > 0],
            weights[weights > 0],
        )
        self.learnt: dict[str, Array] = {}
        self._cache: dict[Any, Any] = {}

    def depth(self, queries: Queries, out: dict[str, Array], method: str) -> None:
        out["values"][:, 0] = np.clip(self._means(DEPTHS[method], queries)[0], 0, 1)

    def boxplot(self, queries: Queries, out: dict[str, Array], factor: float) -> None:
        low, high = once(self._cache, "envelope", self._central_envelope)
        fences = np.full((2, queries.curves.shape[1]), [[-np.inf], [np.inf]])
        # A value on the fence stays inside it in any units, however it is rounded.
        margin = factor * (high - low) + 8 * np.finfo(float).eps * np.maximum(-low, high)
        fences[:, self.columns] = low - margin, high + margin

        def flag(rows: slice) -> None:
            curves = queries.curves[rows]
            outside = (curves < fences[0]) | (curves > fences[1])
            out["values"][rows, 0] = outside.any(1)

        in_threads(flag, slices(len(queries), BATCH_VALUES // fences.shape[1]))

    def outliergram(self, queries: Queries, out: dict[str, Array], factor: float) -> None:
        def spread(asked: Queries | None) -> Array:
            mean, square = self._means(rank_moments, asked)
            return square - mean**2

        first, third = np.quantile(spread(None), [0.25, 0.75])
        out["values"][:, 0] = spread(queries) > third + factor * (third - first) + 1e-14

    def _central_envelope(self) -> Array:
        """The range of the deeper half. Curves that tie with its last all count, so order never matters."""
        (depth,) = self._means(modified_band, None)
        central = self.training.rows[depth >= np.partition(depth, self.n // 2)[self.n // 2] - TIE]
        ranges = [r for block in scan(self.training.source, partial(_ranges, central)) for r in block]
        return _widest(ranges)[:, self.columns]

    def _means(self, statistic: Statistic, queries: Queries | None) -> Array:
        """Each part of ``statistic``, averaged over the argument, for each query or each training curve."""
        if queries is not None and queries.position is None:
            return self._of_new(statistic, queries.curves)
        table = once(self._cache, statistic, partial(self._of_own, statistic))
        if queries is None or queries.position is None:
            return table
        return table[:, self.training.rows.searchsorted(queries.position)]

    def _of_own(self, statistic: Statistic) -> Array:
        def of_slab(values: Array, rows: Array | None, columns: Array, weights: Array) -> Array:
            return self._summed(
                statistic, lambda part: _sides(None, _by_point(values, rows, columns[part])), weights, self.n
            )

        return reduce(np.add, starmap(of_slab, self._slabs()))  # a loop's variable would keep two slabs alive

    def _slabs(self) -> Iterator[tuple[Array, Array | None, Array, Array]]:
        """Values, with the rows and columns of them to rank and their weights. A streamed slab is a pass."""
        source, rows = self.training.source, self.training.rows
        if isinstance(source, Held):
            yield source.values, rows, self.columns, self.weights
            return
        for part in slices(len(self.columns), SLAB_VALUES // self.n):
            slab, start = np.empty((self.n, part.stop - part.start), source.dtype, "F"), 0
            for block in scan(source, partial(_cut, rows, self.columns[part])):
                slab[start : start + len(block)] = block
                start += len(block)
            yield slab, None, np.arange(slab.shape[1]), self.weights[part]

    def _of_new(self, statistic: Statistic, curves: Array) -> Array:
        source, rows, columns = self.training.source, self.training.rows, self.columns
        if isinstance(source, Held):
            among = once(self._cache, "ordered", lambda: _ordered(source.values, rows, columns))
            sides = partial(_sides_of_part, among, curves, columns)
            return self._summed(statistic, sides, self.weights, len(curves))
        # Counts add up over blocks, so one pass serves. Each block's are as large as the queries.
        counts = np.zeros((2, len(columns), len(curves)))
        blocks = [block for wave in source.waves() for block in wave]
        for wave in slices(len(blocks), min(16, 2 * SLAB_VALUES // counts.size)):
            for found in source.map(partial(_block_sides, rows, columns, curves), blocks[wave]):
                counts += found
        return self._summed(statistic, lambda part: counts[:, part], self.weights, len(curves))

    def _summed(
        self, statistic: Statistic, sides: Callable[[slice], Array], weights: Array, size: int
    ) -> Array:
        """The weighted sum over points, in an order that gives identical curves identical sums."""
        parts = slices(len(weights), RANKED_VALUES // size)

        def of_part(part: slice) -> Array:
            below, above = sides(part)
            return np.array([(term * weights[part, None]).sum(0) for term in statistic(below, above, self.n)])

        groups = slices(len(parts), -(-len(parts) // 8))  # few, since each holds a number for every curve
        return reduce(np.add, in_threads(lambda group: reduce(np.add, map(of_part, parts[group])), groups))


def _sides_of_part(among: Array, curves: Array, columns: Array, part: slice) -> Array:
    return _sides(among[part], _by_point(curves, None, columns[part]))


def _sides(among: Array | None, values: Array) -> Array:
    """(below or above, point, curve) counts among sorted rows, or among the values themselves."""
    from fxr._numeric.compiled.ranks import count_sides, pack_keys, unpack_keys

    mask, failed = 2 ** values.shape[1].bit_length() - 1, np.empty(len(values), bool)
    order, ordered = np.empty(values.shape, np.int64), np.empty(values.shape)
    pack_keys(values.view(np.int64), mask, order)
    order.sort()
    unpack_keys(values, mask, order, ordered, failed)
    for j in np.flatnonzero(failed):
        order[j] = np.argsort(values[j])
        ordered[j] = values[j, order[j]]
    counts = np.empty((2, *values.shape))
    count_sides(ordered if among is None else among, ordered, order, *counts)
    return counts


def _by_point(values: Array, rows: Array | None, columns: Array) -> Array:
    """A new (point, curve) array."""
    by_point = np.ascontiguousarray(values.T[columns], float)
    return by_point if rows is None or len(rows) == len(values) else by_point.take(rows, axis=1)


def _ordered(values: Array, rows: Array, columns: Array) -> Array:
    out = np.empty((len(columns), len(rows)))
    parts = slices(len(columns), BATCH_VALUES // len(values))
    in_threads(lambda part: np.copyto(out[part], np.sort(_by_point(values, rows, columns[part]))), parts)
    return out


def _cut(rows: Array, columns: Array, values: Array, block: slice) -> Array:
    return _by_point(values, rows[rows_in(block, rows)] - block.start, columns).T


def _block_sides(rows: Array, columns: Array, curves: Array, values: Array, block: slice) -> Array:
    ordered = _ordered(values, rows[rows_in(block, rows)] - block.start, columns)
    counts = np.empty((2, len(columns), len(curves)), np.int32)
    for part in slices(len(columns), RANKED_VALUES // len(curves)):
        counts[:, part] = _sides_of_part(ordered, curves, columns, part)
    return counts


def _ranges(rows: Array, values: Array, block: slice) -> list[Array]:
    local = rows[rows_in(block, rows)] - block.start

    def of_batch(batch: slice) -> Array:
        curves = values[local[batch]]
        return np.array([curves.min(0), curves.max(0)])

    ranges = in_threads(of_batch, slices(len(local), max(64, BATCH_VALUES // values.shape[1])))
    return [_widest(ranges)] if ranges else []


def _widest(ranges: list[Array]) -> Array:
    return np.array([np.min(ranges, (0, 1)), np.max(ranges, (0, 1))], float)

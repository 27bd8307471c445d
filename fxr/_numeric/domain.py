"""Where curves are sampled, and how to integrate over it."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from fxr._numeric.arrays import Array


@dataclass(frozen=True)
class Run:
    """Consecutive present points of one variable: their columns and their coordinate."""

    columns: slice
    coordinate: Array


class Domain:
    """The points of a curve: one or more variables end to end, each on monotonic axes.

    ``present`` marks the points that some curve has. Everything else here speaks of those alone.
    ``rescale`` says that the variables have their own units and must be brought to one scale.
    """

    def __init__(self, axes: list[list[Array]], present: Array | None = None, rescale: bool = False) -> None:
        shapes = [tuple(map(len, variable)) for variable in axes]
        edges = np.cumsum([0, *map(prod, shapes)])
        self.axes, self.rescale = axes, rescale
        self.present = np.ones(edges[-1], bool) if present is None else present
        self.complete = bool(self.present.all())
        self._masks = [self.present[a:b].reshape(shape) for a, b, shape in zip(edges, edges[1:], shapes)]
        self.weights = np.concatenate([_trapezoid(*variable) for variable in zip(axes, self._masks)])
        self.edges = np.cumsum([0, *(mask.sum() for mask in self._masks)])  # the columns of each variable

    @property
    def is_field(self) -> bool:
        return any(len(variable) > 1 for variable in self.axes)

    def restricted(self, present: Array) -> "Domain":
        return self if present.all() else Domain(self.axes, present, self.rescale)

    def select(self, rows: Array) -> Array:
        """The present points of whole curves, as contiguous float64."""
        return np.ascontiguousarray(rows if self.complete else rows[:, self.present], np.float64)

    def runs(self) -> Iterator[Run]:
        """The stretches between missing points, which nothing may bridge."""
        if self.is_field:
            raise ValueError("This needs curves with one argument, not a field. Pass one name as `dim`.")
        column = 0
        for (coordinate,), mask in zip(self.axes, self._masks):
            for start, stop in np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2):
                yield Run(slice(column, column + stop - start), coordinate[start:stop])
                column += stop - start


def _trapezoid(axes: list[Array], present: Array) -> Array:
    """Along each axis, an interval with both ends present gives half its length to each."""
    weights = np.ones(present.shape)
    for axis, coordinate in enumerate(axes):
        if len(coordinate) > 1:
            along = np.moveaxis(present, axis, -1)
            halves = np.abs(np.diff(coordinate)) / 2 * (along[..., 1:] & along[..., :-1])
            share = np.zeros(along.shape)
            share[..., 1:] += halves
            share[..., :-1] += halves
            weights *= np.moveaxis(share, -1, axis)
    return weights[present]

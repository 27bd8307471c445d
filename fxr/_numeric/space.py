"""A semi-metric made concrete: an embedding, then a weighted norm of differences."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fxr._numeric.arrays import Array, frozen, slices
from fxr._numeric.filters import Transform
from fxr._numeric.threads import in_threads, shares

FEW = 8  # queries that are measured sooner than the points could be packed
ROUNDING = 1e-14  # of an embedded point, relative to its norm


@dataclass(frozen=True)
class Space:
    """``d(a, b) = (sum(weights * |embed(a) - embed(b)| ** power)) ** (1 / power)``.

    Weights stay outside the embedding so that differences are taken first, and offsets cancel exactly.
    """

    weights: Array
    steps: tuple[Transform, ...] = ()
    power: float = 2
    pairwise: Callable[[Array, Array], float] | None = None  # a user's distance, in place of the norm
    is_principal: bool = False  # the coordinates are principal scores, the largest first
    removed: float = 0  # the norm of what centring took from every point, whose rounding stays behind

    @property
    def is_euclidean(self) -> bool:
        return self.power == 2 and self.pairwise is None

    def then(self, step: Transform, size: int | None = None) -> "Space":
        """Add a step. One that leaves the grid gives its ``size`` of orthonormal coordinates."""
        return replace(
            self, steps=(*self.steps, step), weights=self.weights if size is None else np.ones(size)
        )

    def embed(self, rows: Array) -> Array:
        for step in self.steps:
            rows = step(rows)
        return frozen(rows)

    def norm(self, rows: Array) -> Array:
        """Each curve's distance from the zero curve, as a column."""
        zero = self.embed(np.zeros((1, rows.shape[1])))
        return Ruler(self, self.embed(rows), few=True).measure(zero).T

    def rounding(self, points: Array) -> Array:
        """For each embedded point, the distance that the steps' rounding may put between it and its equal."""
        if not self.steps or self.pairwise is not None:
            return np.zeros(len(points))
        norms = Ruler(self, points, few=True).measure(np.zeros((1, points.shape[1])))[0]
        return ROUNDING * (norms + self.removed)


class Ruler:
    """Embedded points, for measuring every distance to them from ``few`` queries or from many."""

    def __init__(self, space: Space, points: Array, few: bool) -> None:
        from fxr._numeric.compiled.pairs import BY_POWER

        self.space, self.points, self.size = space, frozen(points), len(points)
        packs = space.pairwise is None and space.power in BY_POWER and not (few and space.is_euclidean)
        self.packed = self._pack() if packs else None

    def measure(self, queries: Array, out: Array | None = None) -> Array:
        """The (queries, points) distances. Columns of ``out`` past the last point hold NaN."""
        from fxr._numeric.compiled.pairs import BY_POWER, unpacked_euclidean

        out = np.empty((len(queries), self.size)) if out is None else out
        space, queries, weights = self.space, frozen(queries), frozen(self.space.weights)
        if self.packed:
            panels, relative, common = self.packed
            BY_POWER[space.power](queries, frozen(panels), frozen(relative), common, out)
        elif space.is_euclidean:
            in_threads(
                lambda part: unpacked_euclidean(queries, frozen(self.points[part]), weights, out, part.start),
                shares(self.size, 2**19 // len(weights)),
            )
        elif space.pairwise is None:
            for columns in slices(self.size, 2**15 // len(weights)):
                for i, query in enumerate(queries):
                    out[i, columns] = _power_norm(self.points[columns] - query, space)
        else:
            out[:, : self.size] = _user_distances(space.pairwise, queries, self.points)
        out[:, self.size :] = np.nan
        return out

    def _pack(self) -> tuple[Array, Array, float]:
        from fxr._numeric.compiled.lanes import DOUBLES

        weights = self.space.weights
        common = float(weights[len(weights) // 2]) or 1.0
        # The steps of an even grid differ only by how its coordinate was rounded.
        relative = np.where(np.abs(weights / common - 1) < 2e-13, 1, weights / common)
        return packed(self.points, DOUBLES), relative, common


def packed(points: Array, lanes: int, order: Array | None = None) -> Array:
    """Points, in their own order or another, as panels of (coordinate, lane)."""
    from fxr._numeric.compiled.pairs import pack

    # Aligned to a cache line, so that no load of a vector straddles two.
    shape = (-(-len(points) // lanes), points.shape[1], lanes)
    size = shape[0] * shape[1] * lanes
    buffer = np.empty(size + 16, points.dtype)
    start = -buffer.__array_interface__["data"][0] % 64 // buffer.itemsize
    panels = buffer[start : start + size].reshape(shape)

    rows = np.arange(len(points)) if order is None else order

    def fill(part: slice) -> None:
        pack(frozen(points, points.dtype), frozen(rows[part.start * lanes :], np.int64), panels[part])

    in_threads(fill, shares(len(panels), 2**18 // (lanes * points.shape[1])))
    return panels


def _power_norm(gaps: Array, space: Space) -> Array:
    np.abs(gaps, out=gaps)
    largest = gaps.max(1, initial=np.finfo(float).tiny)  # divided out, so that high powers cannot overflow
    gaps *= 1 / largest[:, None]
    return largest * np.einsum("ij,j->i", np.power(gaps, space.power, out=gaps), space.weights) ** (
        1 / space.power
    )


def _user_distances(function: Callable[[Array, Array], float], queries: Array, points: Array) -> Array:
    from scipy.spatial.distance import cdist

    distances = cdist(queries, points, function)
    if (wrong := ~np.isfinite(distances) | (distances < 0)).any():
        raise ValueError(
            f"The Pairwise function gave {distances[wrong][0]}. It must be finite and not negative."
        )
    return np.abs(distances)  # -0.0 would sort first by its bits

"""Transforms of each curve on its own. Identical curves give identical results, in any block."""

from collections.abc import Callable
from functools import lru_cache, partial
from math import factorial, isqrt

import numpy as np

from fxr._numeric.arrays import Array, frozen, slices
from fxr._numeric.domain import Domain

Transform = Callable[[Array], Array]


def default_window(points: int, order: int) -> int:
    """The root of the number of points, up to 101, so that finer grids smooth more but blur less."""
    return max(min(isqrt(points), 101), order + 3) | 1


def local_polynomial(
    domain: Domain, order: int, window: int | None = None, degree: int | None = None
) -> Transform:
    """The derivative of a least-squares polynomial through the ``window`` points around each point.

    This is Savitzky and Golay's filter on the real coordinate. Windows shift inwards at the ends of
    a run and shrink to fit it. A run of ``order`` points or fewer has derivative 0.
    """
    degree = order + 2 if degree is None else degree
    bands = [
        (run.columns.start, *_band(run.coordinate.tobytes(), order, window, degree)) for run in domain.runs()
    ]
    return partial(_filter, bands, order == 0)


@lru_cache(maxsize=32)  # grid cells share their coordinate
def _band(buffer: bytes, order: int, window: int | None, degree: int) -> tuple[Array, Array]:
    coordinate = np.frombuffer(buffer)
    points = len(coordinate)
    width = min(points, window or default_window(points, order))
    degree = min(degree, width - 1)
    first = np.clip(np.arange(points) - width // 2, 0, points - width)
    taps = np.full((points, width), float(width == 1 and order == 0))
    for part in slices(points if degree >= order and width > 1 else 0, 2**17 // width):
        offset = coordinate[first[part, None] + np.arange(width)] - coordinate[part, None]
        reach = np.abs(offset).max(1, keepdims=True)
        powers = np.polynomial.polynomial.polyvander(offset / reach, degree)
        taps[part] = np.linalg.pinv(powers)[:, order] * factorial(order) / reach**order
    return frozen(first, np.int64), frozen(taps.T)


def _filter(bands: list[tuple[int, Array, Array]], keeps_level: bool, rows: Array) -> Array:
    from fxr._numeric.compiled.rows import apply_band

    out = np.empty(rows.shape)
    for start, first, taps in bands:
        apply_band(frozen(rows), start, first, taps, keeps_level, out)
    return out


def standard_normal_variate(domain: Domain) -> Transform:
    """Give each variable of each curve mean 0 and variance 1 over its argument. A flat one becomes 0."""
    return partial(_standardise, frozen(domain.weights), frozen(domain.edges, np.int64))


def _standardise(weights: Array, edges: Array, rows: Array) -> Array:
    from fxr._numeric.compiled.rows import standardise

    out = np.empty(rows.shape)
    standardise(frozen(rows), weights, edges, out)
    return out


def projector(origin: Array, directions: Array) -> Transform:
    """``(rows - origin) @ directions.T``, which BLAS would round differently from block to block."""
    return partial(_project, frozen(origin), frozen(directions))


def _project(origin: Array, directions: Array, rows: Array) -> Array:
    from fxr._numeric.compiled.rows import project

    out = np.empty((len(rows), len(directions)))
    project(frozen(rows), origin, directions, np.empty(len(origin)), out)
    return out

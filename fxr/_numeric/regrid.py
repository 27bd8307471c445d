"""Linear interpolation along the last axis."""

from math import prod

import numpy as np

from fxr._numeric.arrays import Array, frozen, slices
from fxr._numeric.threads import in_threads

_BLOCK = 2**18  # values to a task


def interpolate(coordinates: Array, values: Array, grid: Array, rounding: float, max_gap: float) -> Array:
    """``values`` at ``grid``; NaN outside each row's range and between points over ``max_gap`` apart.

    ``coordinates`` broadcasts against ``values``. Places that differ by the share ``rounding`` are equal.
    """
    from fxr._numeric.compiled import regrid

    shape = np.broadcast_shapes(coordinates.shape, values.shape)
    flat = (prod(shape[:-1]), shape[-1])
    rows = np.broadcast_to(values, shape).reshape(flat)
    shared = coordinates.size == shape[-1]
    places = (
        coordinates.reshape(1, shape[-1]) if shared else np.broadcast_to(coordinates, shape).reshape(flat)
    )

    order = np.argsort(grid)
    ascending = frozen(grid[order])
    slack = frozen(rounding * np.abs(ascending))
    reach = ascending + slack
    # A bin's count is taken a little before its edge, so that rounding never overshoots.
    bins = 32 * len(grid)
    edges = reach[0] + (np.arange(bins + 1) - 0.01) * (reach[-1] - reach[0]) / bins
    lookup = frozen(np.searchsorted(reach, edges), np.uint64)
    out: Array = np.empty((len(rows), len(grid)), result_dtype(values.dtype))
    direct = out.dtype == np.float64 and (np.diff(order) == 1).all()

    def fill(block: slice) -> None:
        result = out[block] if direct else np.empty(out[block].shape)
        own = frozen(places if shared else places[block])
        regrid.interpolate(own, frozen(rows[block]), ascending, slack, lookup, float(max_gap), result)
        if not direct:
            out[block] = result.take(np.argsort(order), axis=1)

    in_threads(fill, slices(len(rows), _BLOCK // max(shape[-1], len(grid))))
    return out.reshape(*shape[:-1], len(grid))


def result_dtype(dtype: np.dtype) -> type:
    """Single precision stays single: interpolation adds no digits."""
    return np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64

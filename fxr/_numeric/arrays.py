"""Array types and sizes that the whole layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Outputs = dict[str, Array]  # each (query, response, ...), to be filled in

TIE = 1e-12  # distances this close, relatively, are equal


def frozen(values: Any, dtype: Any = np.float64) -> Array:
    """A contiguous read-only view, so that a kernel is compiled once for any input."""
    view = np.ascontiguousarray(values, dtype).view()
    view.setflags(write=False)
    return view


def slices(total: int, step: int) -> list[slice]:
    """Cut ``range(total)`` into pieces of at most ``step``."""
    step = max(1, step)
    return [slice(start, min(start + step, total)) for start in range(0, total, step)]


def evenly(rows: Array, most: int) -> Array:
    """At most ``most`` of the rows, evenly spaced."""
    return rows if len(rows) <= most else rows[((np.arange(most) + 0.5) * len(rows) / most).astype(int)]

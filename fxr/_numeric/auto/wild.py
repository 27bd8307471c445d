"""Training curves so unlike the rest, in shape or in response, that learning from them would do harm.

A heavy tail is not wild: only a few values that stand apart from all the others by a clear gap are.
"""

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.auto.process import Process


def far_out(values: Array, weights: Array) -> Array:
    """The few rows that are three times as far from the median as any other.

    At twenty times they may be more, since a code for a missing value can stand in many rows.
    """
    sizes = np.sqrt((values - np.median(values, axis=0)) ** 2 @ weights)
    order, most = np.argsort(-sizes), _most(values)
    sizes = sizes[order]
    distinct = np.cumsum(np.r_[True, sizes[1:] < sizes[:-1]])
    coded = min(int((sizes[1:] > 0).sum()) // 3, int((distinct <= most + 1).sum()))
    return order[: max(_apart(sizes[: most + 1], 3), _apart(sizes[: coded + 1], 20))]


def ill_predicted(process: Process) -> Array:
    """The rows whose left-out error is over five standard deviations, and twice that of any other."""
    rows, sizes = process.surprises(_most(process.targets[:, :-1]) + 1)
    return rows[: _apart(np.maximum(sizes, 2.5), 2)]


def _most(values: Array) -> int:
    """None where many rows share the least or greatest value: beside dry days, any storm looks wild."""
    n = len(values)
    piled = max(np.count_nonzero((values == end).all(1)) for end in (values.min(0), values.max(0)))
    return 0 if piled > 0.4 * n else min(3 + n // 200, n // 10)


def _apart(sizes: Array, ratio: float) -> int:
    """How many of some descending sizes come before their last gap. A drop to 0 is no gap, but a pile."""
    gaps = (sizes[:-1] > ratio * sizes[1:]) & (sizes[1:] > 0)
    return int(np.flatnonzero(gaps).max(initial=-1)) + 1

"""Training curves so unlike the rest, in shape or in response, that learning from them would do harm.

A heavy tail is not wild: only a few values that stand apart from all the others by a clear gap are.
"""

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.auto.process import Process


def far_out(values: Array, weights: Array) -> Array:
    """The rows that are three times as far from the median as any other."""
    sizes = np.sqrt((values - np.median(values, axis=0)) ** 2 @ weights)
    order = np.argsort(-sizes)[: _most(len(values)) + 1]
    return order[: _apart(sizes[order], 3)]


def ill_predicted(process: Process) -> Array:
    """The rows whose left-out error is over five standard deviations, and twice that of any other."""
    rows, sizes = process.surprises(_most(len(process.scores)) + 1)
    return rows[: _apart(np.maximum(sizes, 2.5), 2)]


def _most(curves: int) -> int:
    return min(3 + curves // 200, curves // 10)


def _apart(sizes: Array, ratio: float) -> int:
    """How many of some descending sizes come before their last gap. A drop to 0 is no gap, but a pile."""
    gaps = (sizes[:-1] > ratio * sizes[1:]) & (sizes[1:] > 0)
    return int(np.flatnonzero(gaps).max(initial=-1)) + 1

"""Ranks with ties."""

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel


@kernel
def count_sides(ordered: Array, values: Array, order: Array, below: Array, above: Array) -> None:
    """Row by row, how many of ``ordered`` lie strictly below and above each value. ``order`` sorts values."""
    n = ordered.shape[1]
    for j in range(len(values)):
        row, low, high = ordered[j], 0, 0
        for i in order[j]:
            value = values[j, i]
            while low < n and row[low] < value:
                low += 1
            high = max(high, low)
            while high < n and row[high] <= value:
                high += 1
            below[j, i], above[j, i] = low, n - high

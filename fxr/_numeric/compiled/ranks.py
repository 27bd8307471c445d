"""Ranks with ties. Sorting keys that carry their own position is several times quicker than argsort."""

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel


@kernel
def pack_keys(bits: Array, mask: int, keys: Array) -> None:
    """Integers that sort as the floats with these ``bits`` do, but hold their position under ``mask``."""
    for j in range(len(bits)):
        for i in range(bits.shape[1]):
            size = bits[j, i] & 0x7FFFFFFFFFFFFFFF
            keys[j, i] = ((size if bits[j, i] >= 0 else -size) & ~mask) | i


@kernel
def unpack_keys(values: Array, mask: int, keys: Array, ordered: Array, failed: Array) -> None:
    """Turn sorted keys into positions, and fetch their values.

    Values that differ only under the mask are put right by insertion. A row with too many has ``failed``.
    """
    n = values.shape[1]
    for j in range(len(values)):
        order, row, moves = keys[j], ordered[j], 0
        for i in range(n):
            position = order[i] & mask
            value, place = values[j, position], i
            while place > 0 and row[place - 1] > value and moves < 8 * n:
                row[place], order[place] = row[place - 1], order[place - 1]
                place, moves = place - 1, moves + 1
            row[place], order[place] = value, position
        failed[j] = moves == 8 * n


@kernel
def count_sides(among: Array, ordered: Array, order: Array, below: Array, above: Array) -> None:
    """In sorted rows, count ``among`` strictly below and above each value, and put that at its ``order``."""
    n = among.shape[1]
    for j in range(len(ordered)):
        row, low, high = among[j], 0, 0
        for i in range(ordered.shape[1]):
            value = ordered[j, i]
            if i == 0 or value != ordered[j, i - 1]:
                low = high
                while low < n and row[low] < value:
                    low += 1
                high = low
                while high < n and row[high] == value:
                    high += 1
            below[j, order[j, i]], above[j, order[j, i]] = low, n - high

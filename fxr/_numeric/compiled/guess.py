"""Guessing each query's radius from a histogram of likely squared distances.

``tally = (need, caution, counts, top, held, guess)``: how many curves a guess should hold; one of
``CAUTIONS``; and for each query its histogram, the bin that its guess has come down to, the count up to that
bin, and the last guess that lowered its radius.
"""

from typing import Any

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import helper

# A sketch takes two curves' remainders to be parallel. Guesses add this many times 2 |rest| |rest'|: first
# as if they were a little past orthogonal, and then as if opposite. A third search guesses nothing.
CAUTIONS = (1.1, 2.0, 0.0)

# A bin is the leading bits of a float32: 32 to an octave, from 2 ** -22 up. The last has no upper edge.
BINS, SHIFT, FIRST_BIN = 1024, 18, (127 - 22) * 32


@helper
def bin_of(square: float) -> Any:
    place = (np.float32(square).view(np.int32) >> SHIFT) - FIRST_BIN
    return np.uint64(0 if place < 0 else place if place < BINS else BINS - 1)


def empty_tally(queries: int, need: float, caution: float) -> Any:
    counts, held = np.zeros((queries, BINS), np.uint16), np.zeros(queries, np.int64)
    return need, caution, counts, np.full(queries, BINS - 1), held, np.full(queries, np.nan)


@helper
def lower(tally: Any, excess: float, scale: float, radius: Array) -> None:
    """Bring each radius that holds ``excess`` times the need down to the bin that just meets it."""
    need, _, counts, top, held, guess = tally
    for i in range(len(top)):
        b, inside = top[i], held[i]
        if inside < need * excess:
            continue
        while b >= 32:  # an octave at a time
            octave = 0
            for c in range(32):
                octave += counts[i, np.uint64(b - c)]
            if inside - octave < need:
                break
            b, inside = b - 32, inside - octave
        while b > 0 and inside - counts[i, b] >= need:
            b, inside = b - 1, inside - counts[i, b]
        top[i], held[i] = b, inside
        edge = np.sqrt(np.int32((FIRST_BIN + b + 1) << SHIFT).view(np.float32)) / scale
        if b < BINS - 1 and edge < radius[i]:
            radius[i] = guess[i] = edge

"""One model's curves that fit in no worker: every pass over them is a few dask computations."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import dask
import numpy as np

from fxr._chunked.blocks import BLOCK_BYTES, chunks_of, cuts, parallel_tasks, regrouped, shared
from fxr._numeric.arrays import Array
from fxr._numeric.threads import serial_blas


class Streamed:
    """A ``Source`` over a (curve, point) dask array. Nothing is kept from one wave to the next."""

    def __init__(self, array: Any) -> None:
        self.shape, self.dtype = array.shape, array.dtype
        rows = BLOCK_BYTES // (8 * array.shape[1])
        chunks = regrouped(chunks_of(array, 0), rows, 3 * rows)
        self._blocks = cuts(chunks)
        self._delayed = dict(
            zip((b.start for b in self._blocks), array.rechunk((chunks, -1)).to_delayed()[:, 0])
        )
        self._tasks = parallel_tasks()

    def waves(self) -> Sequence[Sequence[slice]]:
        """Small waves first, so that the large ones start from a tight radius."""
        waves, start = [], 0
        while start < len(self._blocks):
            size = int(np.clip(start, self._tasks, 4 * self._tasks))
            waves.append(self._blocks[start : start + size])
            start += size
        return waves

    def map(self, function: Callable[[Array, slice], Any], blocks: Sequence[slice]) -> list[Any]:
        job, run = shared(function), dask.delayed(_run)
        return compute([run(job, self._delayed[block.start], block.start) for block in blocks])


def _run(function: Callable[[Array, slice], Any], values: Array, start: int) -> Any:
    with serial_blas():
        return function(values, slice(start, start + len(values)))


def compute(tasks: list[Any]) -> list[Any]:
    # A pass carries its queries to the workers on purpose, and the user cannot act on this advice.
    warnings.filterwarnings("ignore", "Sending large graph", module="distributed")
    return list(dask.compute(*tasks))

"""One model's curves that fit in no worker: every pass over them is a few dask computations."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import dask

from fxr._chunked.blocks import BLOCK_BYTES, chunks_of, cuts, parallel_tasks, regrouped, shared
from fxr._numeric.arrays import Array, slices
from fxr._numeric.threads import is_pooled, pooled, serial_blas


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
        """One block for each thread: given more, dask would read them all before it searched any."""
        return [self._blocks[wave] for wave in slices(len(self._blocks), self._tasks)]

    def map(self, function: Callable[[Array, slice], Any], blocks: Sequence[slice]) -> list[Any]:
        job, run = shared(function), dask.delayed(_run)
        return compute([run(job, self._delayed[block.start], block.start, is_pooled()) for block in blocks])


def _run(function: Callable[[Array, slice], Any], values: Array, start: int, from_pool: bool) -> Any:
    with serial_blas(), pooled(from_pool):
        return function(values, slice(start, start + len(values)))


def compute(tasks: list[Any]) -> list[Any]:
    if not sys.modules.get("distributed"):
        return list(dask.compute(*tasks))
    # A pass carries its queries to the workers on purpose, and the user cannot act on this advice.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return list(dask.compute(*tasks))

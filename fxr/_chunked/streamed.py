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

    def map(self, function: Callable[..., Any], blocks: Sequence[slice], *sent: Any) -> list[Any]:
        job, run = shared(function), dask.delayed(_run)
        return compute(
            [run(job, self._delayed[rows.start], rows.start, is_pooled(), *sent) for rows in blocks]
        )

    def send(self, value: Any) -> Any:
        with _large_graphs():
            return shared(value).persist()


def _run(function: Callable[..., Any], values: Array, start: int, from_pool: bool, *sent: Any) -> Any:
    with serial_blas(), pooled(from_pool):
        return function(*sent, values, slice(start, start + len(values)))


def compute(tasks: list[Any]) -> list[Any]:
    with _large_graphs():
        return list(dask.compute(*tasks))


def _large_graphs() -> Any:
    """A pass carries its queries to the workers on purpose, and the user cannot act on dask's advice."""
    quiet = {"distributed.admin.large-graph-warning-threshold": "1TB"}
    return dask.config.set(quiet if sys.modules.get("distributed") else {})

"""Cutting arrays into blocks of a useful size, and handing them to tasks."""

import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask
import dask.array
import numpy as np
from dask.system import CPU_COUNT

BLOCK_BYTES = 2**26
HELD_BYTES = 2**29  # one model's curves are held by a task up to this size, and streamed beyond it


def workers() -> list[dict[str, Any]] | None:
    """The workers of the current ``dask.distributed`` client, if there is one."""
    if not sys.modules.get("distributed"):
        return None
    try:
        client = sys.modules["distributed"].get_client()
    except ValueError:
        return None
    return list(client.sync(client.scheduler.identity)["workers"].values())


def parallel_tasks() -> int:
    return max(2, sum(worker["nthreads"] for worker in workers() or []) or CPU_COUNT)


def can_hold(values: int) -> bool:
    """Whether a task can hold this many float64 numbers with the few copies that a search makes."""
    limits = [worker["memory_limit"] / 6 for worker in workers() or [] if worker["memory_limit"]]
    return 8 * values <= min([HELD_BYTES, *limits])


def regrouped(chunks: Sequence[int], least: int, most: int) -> tuple[int, ...]:
    """Join neighbouring chunks up to ``least`` and split those past ``most``, moving no other boundary."""
    most, sizes = max(1, most), [0]
    for chunk in filter(None, chunks):
        if chunk > most:
            parts = -(-chunk // most)
            sizes += [chunk // parts + (i < chunk % parts) for i in range(parts)]
        elif sizes[-1] + chunk <= min(least, most):
            sizes[-1] += chunk
        else:
            sizes.append(chunk)
    return tuple(filter(None, sizes)) or (0,)


def chunks_of(array: Any, axis: int) -> tuple[int, ...]:
    return getattr(array, "chunks", [(size,) for size in array.shape])[axis]


def cuts(chunks: Sequence[int]) -> list[slice]:
    edges = np.cumsum([0, *chunks]).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def pieces(array: Any, first: Sequence[int], second: Sequence[int]) -> list[list[Any]]:
    """A (cell, curve, ...) array as delayed blocks, cut along its first two axes."""
    if isinstance(array, np.ndarray):
        return [[shared(array[cells, rows]) for rows in cuts(second)] for cells in cuts(first)]
    chunks = (tuple(first), tuple(second), *array.shape[2:])
    return array.rechunk(chunks).to_delayed().reshape(len(first), len(second)).tolist()


class Sealed:
    """Keeps dask from looking inside a value, or computing one that is itself lazy."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def shared(value: Any) -> Any:
    """One copy of ``value`` in the graph, however many tasks use it."""
    return dask.delayed(Sealed(value), name="fxr-value")(dask_key_name=f"fxr-value-{uuid4().hex}")


def machine_memory() -> float:
    """Bytes of physical memory, or of the container's allowance if that is less."""
    import psutil

    limit = Path("/sys/fs/cgroup/memory.max")
    allowed = limit.read_text().strip() if limit.exists() else "max"
    return min(psutil.virtual_memory().total, np.inf if allowed == "max" else int(allowed))


def map_with(function: Callable[[Any, Any], Any], array: Any, whole: Any, dtype: Any) -> Any:
    """``function(block, whole)`` for each block of ``array``, in the same shape."""
    whole = shared(whole) if isinstance(whole, np.ndarray) else whole.rechunk(-1).to_delayed().item()
    return array.map_blocks(function, whole, dtype=dtype, meta=np.empty((0,) * array.ndim, dtype))


def lazily(function: Callable[..., Any], arguments: Sequence[Any], shape: tuple[int, ...]) -> Any:
    """``function`` of whole arrays, as a float array of one chunk."""
    return dask.array.from_delayed(dask.delayed(function)(*arguments), shape, float)

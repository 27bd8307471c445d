"""One pool of threads for all eager work, with BLAS held to one thread beneath it."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from fxr._numeric.arrays import slices

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()
_lock = threading.Lock()
_holders = 0
_limit: Any = None
_building: dict[tuple[int, Any], threading.Lock] = {}


def thread_count() -> int:
    """``OMP_NUM_THREADS``, which dask's worker processes set to 1, or else every core we may use."""
    stated = os.environ.get("OMP_NUM_THREADS", "")
    if stated.isdigit():
        return max(1, int(stated))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "fxr", initializer=lambda: setattr(_this_thread, "pooled", True))


def _forget_threads() -> None:
    """No other thread survives a fork, so nothing that one held may be waited for."""
    global _lock
    _lock = threading.Lock()
    _pool.cache_clear()
    _building.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


def is_pooled() -> bool:
    return getattr(_this_thread, "pooled", False)


@contextmanager
def pooled(value: bool) -> Iterator[None]:
    """For work that a pool thread waits on elsewhere, and that must therefore not wait on the pool."""
    before, _this_thread.pooled = is_pooled(), value
    try:
        yield
    finally:
        _this_thread.pooled = before


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is limited too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last holder to leave restores it."""
    global _holders, _limit
    with _lock:
        if _holders == 0:
            _limit = _blas().limit(limits=1)
            # threadpoolctl obeys only the thread that set a limit, until that thread has left a ``with``.
            with _blas().limit():
                pass
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                with _limit:
                    pass


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``map`` over the pool, in order. Work that is already in the pool stays in its thread."""
    if len(items) < 2 or is_pooled():
        return [function(item) for item in items]
    size, pending, results = thread_count(), iter(range(len(items))), {}

    def work(steps: Iterable[int]) -> None:
        """Take the next item that no thread has, and let ``steps`` catch up with it."""
        place = -1
        try:
            for step in steps:
                if step > place and (place := next(pending, len(items))) < len(items):
                    results[place] = function(items[place])
        finally:
            deque(pending, 0)  # after an error or an interrupt, the others take no more

    # The main thread joins in, which saves waking it. Dask's threads wait, so that no core is shared.
    joins = size == 1 or threading.current_thread() is threading.main_thread()
    with serial_blas():
        helpers = [_pool(size).submit(work, range(len(items))) for _ in range(min(size, len(items)) - joins)]
        if joins:
            with pooled(True):
                work(with_progress(range(len(items)), len(items)))
        for helper in helpers:
            if not (joins and helper.cancel()):
                helper.result()
    return [results[place] for place in range(len(items))]


def shares(total: int, least: int) -> list[slice]:
    """A few pieces for each thread, for work that needs no scratch space and that no cut can change."""
    return slices(total, max(least, -(-total // (4 * thread_count()))))


def once(cache: dict[Any, Result], key: Any, build: Callable[[], Result]) -> Result:
    """``cache[key]``, built by the first thread to ask while the others wait."""
    found = cache.get(key)
    if found is not None:
        return found
    if is_pooled():  # the pool never waits, since the builder may be waiting for the pool
        return cache.setdefault(key, build())
    with _building.setdefault((id(cache), key), threading.Lock()):
        try:
            found = cache.get(key)
            return cache.setdefault(key, build()) if found is None else found
        finally:
            _building.pop((id(cache), key), None)


def with_progress(steps: Iterable[Item], total: int) -> Iterable[Item]:
    """Show a bar after two seconds, in a terminal or notebook, for work the user is waiting on."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if total < 2 or not watched or threading.current_thread() is not threading.main_thread():
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc="fxr", total=total, delay=2, leave=False)

"""One model's curves, read block by block, and the first look at them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Protocol, TypeVar

import numpy as np

from fxr._numeric.arrays import Array, frozen, slices
from fxr._numeric.domain import Domain
from fxr._numeric.notes import Kind, Note
from fxr._numeric.threads import in_threads, shares, with_progress

Result = TypeVar("Result")

BATCH_VALUES = 2**18  # of curves handled at once: enough to hide Python, few enough to stay in cache


class Source(Protocol):
    """A (curves, points) array that need not fit in memory."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def waves(self) -> Sequence[Sequence[slice]]:
        """The blocks of rows, in groups that are worked on at the same time."""

    def map(self, function: Callable[..., Result], blocks: Sequence[slice], *sent: Any) -> list[Result]:
        """``function(*sent, values, rows)`` for each block."""

    def send(self, value: Any) -> Any:
        """A large argument for several calls of ``map``, which then travels to the workers once."""


class Held:
    """A source in memory: one block."""

    def __init__(self, values: Array) -> None:
        self.values, self.shape, self.dtype = values, values.shape, values.dtype

    def waves(self) -> Sequence[Sequence[slice]]:
        return [[slice(0, self.shape[0])]]

    def map(self, function: Callable[..., Result], blocks: Sequence[slice], *sent: Any) -> list[Result]:
        return [function(*sent, self.values[rows], rows) for rows in blocks]

    def send(self, value: Any) -> Any:
        return value


def scan(source: Source, function: Callable[[Array, slice], Result]) -> Iterator[Result]:
    """One pass over the source, in order."""
    for wave in with_progress(waves := source.waves(), len(waves)):
        yield from source.map(function, wave)


def take(source: Source, rows: Array) -> Array:
    """The curves at ascending positions, reading only the blocks that have one."""
    waves = waves_with(source, rows)
    return np.concatenate([part for wave in waves for part in source.map(partial(_take, rows), wave)])


def waves_with(source: Source, rows: Array) -> list[list[slice]]:
    """The source's waves, less the blocks that have none of these ascending positions."""
    waves = ([block for block in wave if len(rows[rows_in(block, rows)])] for wave in source.waves())
    return [wave for wave in waves if wave]


def _take(rows: Array, values: Array, block: slice) -> Array:
    return values[rows[rows_in(block, rows)] - block.start]


def rows_in(block: slice, rows: Array) -> slice:
    """The stretch of ascending positions that lies in a block."""
    return slice(int(rows.searchsorted(block.start)), int(rows.searchsorted(block.stop)))


@dataclass(frozen=True)
class Survey:
    """The rule on missing values, applied to one set of curves."""

    domain: Domain  # without the points that every curve lacks
    usable: Array  # has every point of that domain
    partial: Array  # has some of them
    key: Array  # equal for identical curves, and orders the others whatever their position or units

    def notes(self, kind: Kind) -> list[Note]:
        count = int(np.count_nonzero(self.partial))
        return [Note(kind, count, int(self.partial.argmax()))] if count else []


def survey(source: Source, domain: Domain) -> Survey:
    probe = _probe(tuple(tuple((len(a), a[0] > a[-1]) for a in axes) for axes in domain.axes))
    look = partial(_survey_block, probe, frozen(domain.edges, np.int64))
    batches = [batch for block in scan(source, look) for batch in block]
    finite, keys, seen = batches[0]
    if len(batches) > 1:
        finite, keys = (np.concatenate([batch[field] for batch in batches]) for field in (0, 1))
        seen = np.sum([batch[2] for batch in batches], axis=0)
    key = keys[:, 0]
    if keys.shape[1] > 1:  # variables have their own units, so only their ranks may be combined
        key = np.sqrt(np.sort([np.unique(k, return_inverse=True)[1] for k in keys.T], axis=0) + 1).sum(0)
    some = finite > 0
    usable = some & (finite == np.count_nonzero(seen))
    return Survey(domain.restricted(seen > 0), usable, some & ~usable, key)


@lru_cache(maxsize=32)
def _probe(variables: tuple[tuple[tuple[int, bool], ...], ...]) -> Array:
    """Arbitrary positive numbers tied to the ascending grid, from a generator that never changes."""
    parts = []
    for axes in variables:
        values = np.random.RandomState(0).uniform(1, 2, [size for size, _ in axes])
        parts.append(
            np.flip(values, tuple(i for i, (_, descending) in enumerate(axes) if descending)).ravel()
        )
    return frozen(np.concatenate(parts))


def _survey_block(
    probe: Array, edges: Array, values: Array, block: slice
) -> list[tuple[Array, Array, Array]]:
    from fxr._numeric.compiled.rows import survey_rows

    def look(batch: slice) -> tuple[Array, Array, Array]:
        rows = frozen(values[batch])
        n = len(rows)
        found = np.zeros(n, np.int64), np.empty((n, len(edges) - 1)), np.zeros(len(probe), np.int64)
        survey_rows(rows, probe, edges, *found)
        return found

    uncopied = values.dtype == np.float64 and values.flags.c_contiguous
    step = BATCH_VALUES // len(probe)
    return in_threads(
        look, (shares(len(values), 2 * step) if uncopied else slices(len(values), step)) or [slice(0, 0)]
    )


def group_twins(values: Array, rows: Array, key: Array) -> tuple[Array, Array]:
    """Group identical curves, each group in order of position: where each starts, and the members.

    If there are none, the rows keep their order.
    """
    keys = np.sort(key[rows])
    suspects = np.flatnonzero(keys[1:] == keys[:-1])
    if not len(suspects):
        return np.arange(len(rows) + 1), rows
    members = rows[np.argsort(key[rows], kind="stable")]
    begins = np.ones(len(rows) + 1, bool)
    for batch in slices(len(suspects), BATCH_VALUES // values.shape[1]):
        a, b = values[members[suspects[batch]]], values[members[suspects[batch] + 1]]
        begins[suspects[batch] + 1] = ((a != b) & ((a == a) | (b == b))).any(1)
    return np.flatnonzero(begins), rows if begins.all() else members

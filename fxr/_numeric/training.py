"""What one model learns from, and what it is asked about."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, evenly, slices
from fxr._numeric.domain import Domain
from fxr._numeric.notes import Kind, Note
from fxr._numeric.rules import Folds, Rules, make_folds
from fxr._numeric.source import BATCH_VALUES, Held, Source, rows_in, scan, take
from fxr._numeric.space import Space
from fxr._numeric.threads import in_threads, once

BLOCK_VALUES = 2**23  # of left-out curves fetched from a streamed source at once
ALL_LEFT_OUT = 2**26  # with more values than this, a choice leaves out a sample of the curves

OnBatch = Callable[[Array, Array], Any]  # of embedded curves and their positions


@dataclass(frozen=True)
class Queries:
    curves: Array  # whole, as stored, and none missing
    spans: Array  # what each excludes
    position: Array | None = None  # where each is among the training curves, if it is to be left out
    flagged: list[tuple[Kind, Array]] = field(default_factory=list)
    bound: Array | None = None  # a distance known to hold each one's ball, which only speeds the search

    def __len__(self) -> int:
        return len(self.curves)

    def __getitem__(self, rows: Array | slice) -> "Queries":
        position, bound = (None if values is None else values[rows] for values in (self.position, self.bound))
        return Queries(self.curves[rows], self.spans[rows], position, bound=bound)

    def flag(self, kind: Kind, rows: Array) -> None:
        """Have the user warned about these queries."""
        if len(rows):
            self.flagged.append((kind, rows))

    def notes(self, places: Array) -> list[Note]:
        """The flags, for queries that stand at ``places``."""
        kinds = {kind for kind, _ in self.flagged}
        rows = {kind: np.unique(np.concatenate([r for k, r in self.flagged if k is kind])) for kind in kinds}
        return [Note(kind, len(found), int(places[found[0]])) for kind, found in rows.items()]


@dataclass(frozen=True)
class Training:
    """Curves that may be streamed, with everything else in memory and indexed by position."""

    source: Source
    domain: Domain
    rows: Array  # the ascending positions of the curves to learn from
    y: Array  # (position, response), 0 at the other positions
    key: Array  # see ``Survey``
    rules: Rules
    teachers: Array | None = None  # who may teach what is learnt from y, if not everyone
    _cache: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def folds(self) -> Folds:
        def build() -> Folds:
            if self.teachers is not None:
                return Folds(np.zeros(len(self.y), int), self.teachers[None])
            trained = np.zeros(len(self.y), bool)
            trained[self.rows] = True
            return make_folds(self.key, self.rules, trained)

        return once(self._cache, "folds", build)

    def fold_of(self, queries: Queries) -> Array:
        """The row of ``folds.teachers`` that serves each query."""
        folds = np.full(len(queries), -1) if queries.position is None else self.folds.of[queries.position]
        folds[folds < 0] = self.folds.serving(self.rules, queries.spans[folds < 0])
        return folds

    def taught_by(self, fold: int) -> "Training":
        return replace(self, teachers=self.folds.teachers[fold])

    def count_allowed(self, queries: Queries, order: Array, ends: Array) -> Array:
        """How many of the curves ``order[:end]`` each query may learn from, for each of its ``ends``."""
        own = np.full(len(queries), -1) if queries.position is None else queries.position
        if not self.rules:
            rank = np.full(len(self.y) + 1, len(order))
            rank[order] = np.arange(len(order))
            return ends - (rank[own, None] < ends)
        low, high = self.rules.held[order].T
        counts = np.empty_like(ends)
        for i, spans in enumerate(queries.spans):
            allowed = ((low > spans[:, 1:]) | (spans[:, :1] > high)).all(0) & (order != own[i])
            counts[i] = [np.count_nonzero(allowed[:end]) for end in ends[i]]
        return counts

    def without_curves(self) -> "Training":
        """What a task needs beside its own block of curves."""
        return replace(self, source=Held(np.empty((0, 0))))

    def sample(self, size: int) -> Array:
        """The positions of at most ``size`` curves: the same curves in whatever order they come."""
        if size >= len(self.rows):
            return self.rows
        ranks = evenly(np.arange(len(self.rows)), size)
        keys = self.key[self.rows]
        return np.sort(self.rows[(keys.argpartition(ranks) if size == 1 else keys.argsort())[ranks]])

    def curves(self, rows: Array) -> Array:
        return self.domain.select(take(self.source, rows))

    def typical(self) -> Array:
        """One curve from the middle of the rest, to measure offsets from."""
        return once(self._cache, "typical", lambda: self.curves(self.sample(1)))

    def left_out(self, most: int | None = None) -> Iterator[Queries]:
        """Training curves as queries that leave themselves out, in blocks that fit in memory."""
        points = self.source.shape[1]
        size = (
            len(self.rows) if len(self.rows) * points <= ALL_LEFT_OUT else max(2000, BLOCK_VALUES // points)
        )
        rows = self.sample(min(size, most or size))
        held = self.source.values if isinstance(self.source, Held) else None
        for part in slices(len(rows), BLOCK_VALUES // points if held is None else len(rows)):
            whole = held is not None and len(rows) == len(held)
            curves = held if held is not None and whole else take(self.source, rows[part])
            yield Queries(curves, self.rules.asked[rows[part]], rows[part])

    def total(self, space: Space, function: OnBatch, least: int = 1024) -> list[Array]:
        """In one pass, sum the arrays that ``function`` returns for batches of ``least`` curves or more."""
        sums = scan(self.source, partial(_total, self.domain, self.rows, space, function, least))
        return reduce(_add, sums)

    def table(self, space: Space, function: Callable[[Array], Array]) -> Array:
        """In one pass, ``function`` of each embedded curve, by position, with 0 at the other positions."""
        blocks = scan(self.source, partial(_table, self.domain, self.rows, space.then(function)))
        parts = [block for block in blocks if len(block)]
        values = np.require(parts[0], requirements="W") if len(parts) == 1 else np.concatenate(parts)
        if len(values) == len(self.y):
            return values
        table = np.zeros((len(self.y), *values.shape[1:]))
        table[self.rows] = values
        return table


def embedded(space: Space, domain: Domain, values: Array, rows: Array | None = None) -> Array:
    """Stored curves as points of a space. Curves that already are such points are not copied."""
    everything = rows is None or (len(rows) == len(values) and bool((rows[1:] > rows[:-1]).all()))
    n = len(values) if rows is None else len(rows)

    def embed(batch: slice) -> Array:
        return space.embed(
            domain.select(values[batch] if rows is None or everything else values[rows[batch]])
        )

    batches = slices(n, BATCH_VALUES // values.shape[1])
    plain = everything and domain.complete and not space.steps and values.flags.c_contiguous
    if len(batches) < 2 or (plain and values.dtype == np.float64):
        return embed(slice(None))
    out = np.empty((n, *embed(slice(1)).shape[1:]))
    in_threads(lambda batch: np.copyto(out[batch], embed(batch)), batches)
    return out


def _table(domain: Domain, rows: Array, space: Space, values: Array, block: slice) -> Array:
    local = rows[rows_in(block, rows)] - block.start
    return embedded(space, domain, values, local) if len(local) else np.empty(0)


def _total(
    domain: Domain, rows: Array, space: Space, function: OnBatch, least: int, values: Array, block: slice
) -> Any:
    rows = rows[rows_in(block, rows)]
    batches = [rows[batch] for batch in slices(len(rows), max(least, BATCH_VALUES // values.shape[1]))]

    def over(group: slice) -> Any:
        points = (
            space.embed(domain.select(_rows_of(values, batch - block.start))) for batch in batches[group]
        )
        return reduce(_add, map(function, points, batches[group]))

    # Few groups, since each holds a sum that may be a large matrix; and the same for any number of threads.
    groups = 8 if len(space.weights) <= 2048 else 2
    return reduce(_add, in_threads(over, slices(len(batches), -(-len(batches) // groups))), None)


def _rows_of(values: Array, rows: Array) -> Array:
    """Ascending rows, uncopied if they are consecutive."""
    return values[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else values[rows]


def _add(a: Any, b: Any) -> Any:
    return b if a is None else a if b is None else [x + y for x, y in zip(a, b)]

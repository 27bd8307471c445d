"""The exact search within one block of curves that is in memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, frozen, slices
from fxr._numeric.ball import ENTRIES, Ball, Reach
from fxr._numeric.pruning import search_tile
from fxr._numeric.screen import Screen, in_leaves
from fxr._numeric.source import group_twins, rows_in
from fxr._numeric.space import FEW, Ruler, Space
from fxr._numeric.threads import in_threads, once, thread_count
from fxr._numeric.training import Queries, Training, embedded

TILE = 256  # queries searched together: two leaves


class Index:
    """A block's curves, embedded, with identical ones merged into atoms so that they cost as one."""

    def __init__(self, training: Training, space: Space, values: Array, block: slice) -> None:
        self.space, self.domain, self.start = space, training.domain, block.start
        rows = training.rows[rows_in(block, training.rows)] - block.start
        self.starts, self.members = group_twins(values, rows, training.key[block])
        self.has_twins = len(self.starts) <= len(rows)
        self.firsts = self.members[self.starts[:-1]] if self.has_twins else self.members
        self.atom_of = np.full(len(values) + 1, -1)  # the last entry answers for queries from elsewhere
        atoms = np.arange(len(self.firsts))
        self.atom_of[self.members] = np.repeat(atoms, np.diff(self.starts)) if self.has_twins else atoms
        self.points = embedded(space, self.domain, values, self.firsts)
        self.y, self.spans = training.y[block], training.rules.held[block][self.members]
        self._sums = self._sums_of_twins() if self.has_twins else ()
        self._built: dict[Any, Any] = {}
        self._searched = False

    def visit(
        self, queries: Queries, reach: Reach, radius: Array, work: Callable[[Ball], Any], earlier: int = 0
    ) -> None:
        """Hand ``work`` the ball of every query, some queries at a time, from several threads.

        Nothing beyond ``radius`` is wanted: a bandwidth, or what ``earlier`` curves of other blocks reached.
        """
        points = embedded(self.space, self.domain, queries.curves)
        own = np.full(len(points), -1) if queries.position is None else queries.position - self.start
        own = np.where((own >= 0) & (own < len(self.y)), own, -1)
        tiles, fill = self._plan(points, reach, earlier)
        floor = self.space.rounding(points)
        radius = np.maximum(radius, floor)

        def search(tile: Array) -> None:
            # A loop, since a closure that called itself would keep this block alive until garbage collection.
            pending = [(tile, int(min(2 * reach.k if reach.by_count else 512, len(self.points))) + 128)]
            while pending:
                rows, capacity = pending.pop()
                if len(rows) > 1 and len(rows) * capacity > ENTRIES:
                    pending += [(rows[part], capacity) for part in slices(len(rows), ENTRIES // capacity)]
                    continue
                shape, filled = (len(rows), capacity), np.zeros(len(rows), np.int64)
                found = np.empty(shape), np.empty(shape, np.int64), np.empty(shape), filled, radius[rows]
                askers = own[rows], self.atom_of[own[rows]], frozen(queries.spans[rows])
                if fill(rows, (found, reach.k, self._atoms(), askers, floor[rows])):
                    for ball in self._balls(rows, found, askers, floor[rows], reach):
                        work(ball)
                else:
                    pending.append((rows, min(4 * capacity, len(self.points) + 128)))

        in_threads(search, tiles)

    def _atoms(self) -> tuple[Array, Array, Array]:
        return frozen(self.starts, np.int64), frozen(self.members, np.int64), frozen(self.spans)

    def _plan(self, queries: Array, reach: Reach, earlier: int) -> tuple[list[Array], Callable[..., bool]]:
        """Tiles of queries, and the way to fill their shortlists: by the screen, or by measuring all."""
        from fxr._numeric.compiled.pairs import DOUBLES, remeasure
        from fxr._numeric.compiled.shortlist import select, settle

        n, asked_before, self._searched = len(self.points), self._searched, True
        size = self.points.shape[1]
        # A survivor of the screen costs as much as this many pairs measured side by side.
        selective = not reach.by_count or reach.k * min(32, 12 + 2000 / size) <= n + 3 * earlier
        can_screen = self.space.is_euclidean and n >= 1024 and selective
        exact = frozen(self.points), frozen(self.space.weights)
        if can_screen and screening_pays(n, size, len(queries), asked_before):
            screen = once(self._built, "screen", lambda: Screen(self.points, self.space.weights))
            sketch, leading = screen.sketch(queries)
            same = queries.__array_interface__ == self.points.__array_interface__
            order = screen.slots if same else in_leaves(leading)[0]

            def prune(rows: Array, shortlist: Any) -> bool:
                asked = frozen(queries), frozen(rows, "i8")
                return search_tile(
                    screen, sketch.take(rows, 0), leading.take(rows, 0), asked + exact, shortlist
                )

            # Larger tiles read the points from memory less often, if there are enough for every thread.
            tiles_each = len(order) / TILE / thread_count()
            step = TILE // 2 if tiles_each < 1 else TILE if tiles_each < 32 else 2 * TILE
            return [order[tile] for tile in slices(len(order), step)], prune

        few, width = len(queries) <= FEW, -(-n // DOUBLES) * DOUBLES
        ruler = once(self._built, ("ruler", few), lambda: Ruler(self.space, self.points, few))

        def measure(rows: Array, shortlist: Any) -> bool:
            counted = np.zeros(len(rows), np.int64)
            if not select(ruler.measure(queries[rows], np.empty((len(rows), width))), counted, shortlist):
                return False
            settle(shortlist, counted)
            if can_screen:  # as the screen would round them, so that no answer depends on the way taken
                remeasure(frozen(queries[rows]), exact, shortlist[0])
            return True

        step = max(16, min(TILE, ENTRIES // 4 // width))
        return [np.arange(tile.start, tile.stop) for tile in slices(len(queries), step)], measure

    def _balls(self, rows: Array, found: Any, askers: Any, floor: Array, reach: Reach) -> Iterator[Ball]:
        """Sort the shortlists, and turn atoms back into curves."""
        from fxr._numeric.compiled.shortlist import arrange

        order = np.argsort(found[0][:, : max(1, found[3].max())], axis=1)
        distance, atom, count = np.empty(order.shape), np.empty(order.shape, np.int64), np.empty(order.shape)
        arrange(order, found, floor, distance, atom, count)
        if not self.has_twins:
            index = atom if len(self.firsts) == len(self.y) else self.firsts.take(atom)
            yield Ball(rows, distance, index + self.start if self.start else index, count)
            return

        from fxr._numeric.compiled.twins import list_members, pool

        if reach.twins == "pooled":
            for part in slices(len(rows), ENTRIES // (atom[0].size * self.y.shape[1])):
                y = np.zeros((*atom[part].shape, self.y.shape[1]))
                asking = tuple(field[part] for field in askers)
                pool(atom[part], count[part], self._atoms(), asking, tuple(map(frozen, self._sums)), y)
                yield Ball(
                    rows[part], distance[part], self.firsts.take(atom[part]) + self.start, count[part], y
                )
            return
        count = np.minimum(count, reach.k) if reach.twins == "first" else count
        lengths = count.sum(1).astype(int)
        for batch in _of_like_length(lengths):
            shape = (len(batch), max(1, lengths[batch].max()))
            listed, index = np.full(shape, np.inf), np.zeros(shape, np.int64)
            asking = tuple(field[batch] for field in askers)
            list_members(distance[batch], atom[batch], count[batch], self._atoms(), asking, listed, index)
            yield Ball(rows[batch], listed, index + self.start, np.isfinite(listed).astype(float))

    def _sums_of_twins(self) -> tuple[Array, ...]:
        from fxr._numeric.compiled.twins import sums_of_twins

        totals, others = np.empty((len(self.firsts), self.y.shape[1])), np.zeros(self.y.shape)
        sums_of_twins(*self._atoms()[:2], frozen(self.y), totals, others)
        return self.y, totals, others


def _of_like_length(lengths: Array) -> Iterator[Array]:
    """Batches of rows, such that a few long ones do not pad all the rest."""
    long = lengths > 4 * max(1, lengths.min())
    for rows in filter(len, (np.flatnonzero(~long), np.flatnonzero(long))):
        yield from (rows[part] for part in slices(len(rows), ENTRIES // max(1, lengths[rows].max())))


def screening_pays(points: int, size: int, queries: int, asked_before: bool) -> bool:
    """Compare rough costs in nanoseconds. A model that is asked again will be asked often."""
    repeats = 100 if asked_before else 1
    packing = 4 if queries <= FEW else 30  # in queries
    measuring = repeats * points * (queries + packing) * (size + 16) / 45
    return 2e6 + points * (70 + 0.7 * size) + repeats * queries * (500 + 8 * size) < measuring

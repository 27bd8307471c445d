"""The first paper's beta(X_i, x) for the curves in a ball: the variables that slopes are fitted on.

Each form is bound to some queries, and then gives an array of (query, entry, response, slope) for any
ball of theirs. The response axis has length 1 unless the form is learnt from y.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.ball import Ball
from fxr._numeric.filters import Transform, projector
from fxr._numeric.space import ROUNDING, Space
from fxr._numeric.training import Queries, Training, embedded

Offsets = Callable[[Ball], Array]


class Slopes(Protocol):
    size: int  # numbers for each entry

    def of(self, queries: Queries) -> Offsets: ...


class NoSlopes:
    """Nadaraya-Watson."""

    size = 0

    def of(self, queries: Queries) -> Offsets:
        return lambda ball: np.empty((*ball.index.shape, 1, 0))


class DistanceSlopes:
    size = 1

    def of(self, queries: Queries) -> Offsets:
        return lambda ball: np.where(ball.count > 0, ball.distance, 0)[..., None, None]


class LinearSlopes:
    """Differences of scores on directions of shape (fold, response, slope, coordinate)."""

    def __init__(self, training: Training, space: Space, directions: Array) -> None:
        self.training, self.shape = training, directions.shape[:-1]
        self.size = self.shape[1] * self.shape[2]
        origin, self.weights = space.embed(training.typical())[0], space.weights
        self.removed = space.removed + np.sqrt(origin**2 @ space.weights)
        score = projector(origin, directions.reshape(-1, directions.shape[-1]))
        self.scores = space.then(partial(self._with_size, score))
        self.gains = np.sqrt(directions**2 @ (1 / np.where(space.weights > 0, space.weights, np.inf)))
        # Fold by fold, so that the rows one query reads are close together.
        table = training.table(space, score).reshape(-1, *self.shape)
        self.table = np.ascontiguousarray(table.swapaxes(0, 1)).reshape(-1, *self.shape[1:])

    def of(self, queries: Queries) -> Offsets:
        training, n = self.training, len(queries)
        fold = training.fold_of(queries) if self.shape[0] > 1 else np.zeros(n, int)
        found = embedded(self.scores, training.domain, queries.curves)
        own = found[:, :-1].reshape(n, *self.shape)[np.arange(n), fold]
        floor = ROUNDING * found[:, -1, None, None] * self.gains[fold]
        return partial(self._offsets, fold * len(training.y), own, floor)

    def _with_size(self, score: Transform, points: Array) -> Array:
        """Scores, and then the norm that their rounding is in proportion to."""
        return np.column_stack([score(points), np.sqrt(points**2 @ self.weights) + self.removed])

    def _offsets(self, start: Array, own: Array, floor: Array, ball: Ball) -> Array:
        scores, floor = self.table.take(ball.index + start[ball.rows, None], axis=0), floor[ball.rows, None]
        scores -= own[ball.rows, None]
        if (np.abs(scores[:, :1]) <= floor).any():  # otherwise a real offset dwarfs any rounding
            scores *= np.abs(scores) > floor
        return scores


class UserSlopes:
    """Any function of a training curve and a query."""

    size = 1

    def __init__(self, training: Training, function: Callable[[Array, Array], float]) -> None:
        self.training, self.function = training, function

    def of(self, queries: Queries) -> Offsets:
        return partial(self._offsets, queries)

    def _offsets(self, queries: Queries, ball: Ball) -> Array:
        real = ball.count > 0
        offsets = np.zeros(real.shape)
        if real.any():
            rows, places = np.unique(ball.index[real], return_inverse=True)
            curves, asking = (
                self.training.curves(rows),
                self.training.domain.select(queries.curves[ball.rows]),
            )
            pairs = zip(places, np.nonzero(real)[0])
            offsets[real] = [float(self.function(curves[j], asking[i])) for j, i in pairs]
        if not np.isfinite(offsets).all():
            raise ValueError("The beta function gave NaN or infinity. It must return one finite number.")
        return offsets[..., None, None]

"""The training curves as one semi-metric sees them, with nothing learnt from a left-out curve's own y."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.ball import Ball, Reach
from fxr._numeric.search import Search
from fxr._numeric.slopes import Offsets, Slopes
from fxr._numeric.space import Space
from fxr._numeric.threads import once
from fxr._numeric.training import Queries, Training


class MetricRecipe(Protocol):
    @property
    def _supervised(self) -> bool: ...

    def _space(self, training: Training, base: Space) -> Space: ...


class BetaRecipe(Protocol):
    @property
    def _supervised(self) -> bool: ...

    def _slopes(self, training: Training, space: Space) -> Slopes: ...


@dataclass(frozen=True)
class Nearby:
    """What a search found for a batch of queries."""

    ball: Ball
    offsets: dict[int, Array]  # for each beta asked for; see ``slopes``
    search: Search


class View:
    """Spaces, searches and slopes are built when first needed: one of each, or one for each fold."""

    def __init__(self, training: Training, metric: MetricRecipe, betas: Sequence[BetaRecipe] = ()) -> None:
        self.training, self.metric, self.betas = training, metric, betas
        self._searches: dict[int, Search] = {}
        self._slopes: dict[tuple[int, int], Slopes] = {}

    def search(self, fold: int = -1) -> Search:
        """The search that serves a fold, or new queries."""

        def build() -> Search:
            training = self.training.taught_by(fold) if self.metric._supervised else self.training
            return Search(training, self.metric._space(training, Space(training.domain.weights)))

        return once(self._searches, fold, build)

    def slopes(self, beta: int, fold: int = -1) -> Slopes:
        search = self.search(fold)
        return once(
            self._slopes, (fold, beta), lambda: self.betas[beta]._slopes(search.training, search.space)
        )

    def release(self) -> None:
        for search in list(self._searches.values()):
            search.release()

    def by_fold(self, queries: Queries) -> Iterator[tuple[int, Array, Queries]]:
        """The queries that share a space: its fold, their rows, and themselves."""
        if not self.metric._supervised:
            yield -1, np.arange(len(queries)), queries
            return
        folds = self.training.fold_of(queries)
        folds[folds == len(self.training.folds.teachers) - 1] = -1
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            yield fold, rows, queries[rows]
            if fold >= 0:
                self.search(fold).release()

    def visit(
        self,
        queries: Queries,
        reach: Reach,
        work: Callable[[Nearby], Any],
        betas: Sequence[int] = (),
        load: int = 1,
    ) -> None:
        """As ``Search.visit``; each ball comes with its offsets under each of ``betas``."""
        for fold, rows, part in self.by_fold(queries):
            slopes = {beta: self.slopes(beta, fold) for beta in betas}
            offsets = {beta: form.of(part) for beta, form in slopes.items()}

            sizes = [load, self.training.y.shape[1], *(form.size for form in slopes.values())]
            search = self.search(fold)
            search.visit(part, reach, partial(_relay, work, rows, offsets, search), max(sizes))


def _relay(
    work: Callable[[Nearby], Any], rows: Array, offsets: dict[int, Offsets], search: Search, ball: Ball
) -> None:
    work(
        Nearby(replace(ball, rows=rows[ball.rows]), {beta: of(ball) for beta, of in offsets.items()}, search)
    )

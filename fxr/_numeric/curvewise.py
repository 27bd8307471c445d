"""A function of each curve alone, as a model: so it meets missing values, cells and dask as the rest do."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.filters import Transform
from fxr._numeric.source import BATCH_VALUES
from fxr._numeric.threads import in_threads
from fxr._numeric.training import Queries, Training


@dataclass(frozen=True)
class Curvewise:
    transform: Callable[[Training], Transform]
    chooses = False

    def together(self, curves: int) -> int:
        return 1

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Transformer":
        return Transformer(training, self.transform(training))


class Transformer:
    def __init__(self, training: Training, transform: Transform) -> None:
        self.domain, self.transform = training.domain, transform
        self.learnt: dict[str, Array] = {}

    def values(self, queries: Queries, out: dict[str, Array]) -> None:
        """For a transform that leaves the grid."""
        self._apply(queries, out["values"][:, 0], slice(None))

    def curves(self, queries: Queries, out: dict[str, Array]) -> None:
        """For a transform that gives curves. Points that were missing stay so."""
        present = self.domain.present
        out["values"][:, 0, np.flatnonzero(~present)] = np.nan
        self._apply(queries, out["values"][:, 0], slice(None) if self.domain.complete else present)

    def _apply(self, queries: Queries, out: Array, columns: Array | slice) -> None:
        def fill(rows: slice) -> None:
            out[rows, columns] = self.transform(self.domain.select(queries.curves[rows]))

        in_threads(fill, slices(len(queries), BATCH_VALUES // 4 // queries.curves.shape[1]))

"""A bounded sample of the training curves, held in memory, for work that cannot afford them all."""

from dataclasses import dataclass, replace

import numpy as np

from fxr._numeric.arrays import Array, evenly
from fxr._numeric.rules import Rules
from fxr._numeric.source import Held, take
from fxr._numeric.training import Queries, Training

MOST_CURVES = 1500
MOST_VALUES = 2**25


def sampled_rows(training: Training, without: Array | tuple[()] = ()) -> Array:
    """Positions that name the same curves, in the same order, however the training curves were ordered."""
    rows = training.rows[~np.isin(training.rows, without)]
    most = np.clip(MOST_VALUES // training.source.shape[1], 200, MOST_CURVES)
    return evenly(rows[np.lexsort((*training.y[rows].T, training.key[rows]))], most)


def positions(learnt: Array) -> Array:
    """Positions that were kept as floats, and padded with NaN."""
    return learnt[~np.isnan(learnt)].astype(int)


@dataclass(frozen=True)
class Sample:
    rows: Array  # where its curves are among the training curves
    curves: Array
    training: Training  # of those curves alone, numbered from 0

    @classmethod
    def of(cls, training: Training, rows: Array) -> "Sample":
        ascending = np.argsort(rows)
        curves = take(training.source, rows[ascending])[np.argsort(ascending)]
        rules = Rules(training.rules.held[rows], training.rules.asked[rows])
        y, key = training.y[rows], training.key[rows]
        return cls(rows, curves, Training(Held(curves), training.domain, np.arange(len(rows)), y, key, rules))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: Array) -> "Sample":
        return replace(Sample.of(self.training, places), rows=self.rows[places])

    def left_out(self) -> Queries:
        """Its curves, as queries to the whole training set that leave themselves out."""
        return Queries(self.curves, self.training.rules.asked, self.rows)

    def renumbered(self, queries: Queries) -> Queries:
        """Queries to the whole training set, as queries to the sample."""
        if queries.position is None:
            return queries
        order = np.argsort(self.rows)
        places = order[np.minimum(self.rows[order].searchsorted(queries.position), len(self) - 1)]
        return replace(queries, position=np.where(self.rows[places] == queries.position, places, -1))

    def barred(self, spans: Array, position: Array | None) -> Array:
        """Which of its curves each query may not learn from, as (query, curve)."""
        barred = (
            np.zeros((len(spans), len(self)), bool) if position is None else position[:, None] == self.rows
        )
        for (low, high), asked in zip(self.training.rules.held.transpose(1, 2, 0), spans.swapaxes(0, 1)):
            barred |= (asked[:, :1] <= high) & (low <= asked[:, 1:])
        return barred

"""The estimates that the default model averages: the mean, Gaussian processes, and local linear fits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.auto.lines import KS, RIDGES, Lines
from fxr._numeric.auto.process import Covariance, Process
from fxr._numeric.auto.root import NO_ROOT, Rooted
from fxr._numeric.lens import Lens
from fxr._numeric.sample import Sample
from fxr._numeric.space import Space
from fxr._numeric.threads import once
from fxr._numeric.training import Training
from fxr._numeric.view import MetricRecipe


@dataclass(frozen=True)
class Roster:
    """Every member that may be tried. Arrays over members hold them in the order of ``by_kind``."""

    metrics: tuple[MetricRecipe, ...]  # Euclidean, and not learnt from y
    stated_ks: tuple[int, ...] = ()  # if any, the members are local fits alone
    labels: bool = False  # the responses are the indicators of classes

    @property
    def ks(self) -> Array:
        return np.array(self.stated_ks or KS)

    @property
    def pinned(self) -> bool:
        """With one k and one metric stated there is one member, and nothing about it is learnt from y."""
        return len(self.stated_ks) == len(self.metrics) == 1

    @property
    def size(self) -> int:
        return 1 + len(self.metrics) * (1 + len(self.ks) * len(RIDGES))

    def by_kind(self, values: Array) -> tuple[Array, Array, Array]:
        """Views of such an array: the mean; processes by metric; local fits by metric, k and ridge."""
        count = len(self.metrics)
        lines = values[1 + count :].reshape(count, -1, len(RIDGES), *values.shape[1:])
        return values[:1], values[1 : 1 + count], lines


class Members:
    """The parts of each member, built when first needed. None of them learns from the ``wild`` curves."""

    def __init__(self, roster: Roster, training: Training, sample: Sample, wild: Array) -> None:
        self.roster, self.training, self.sample, self.wild = roster, training, sample, wild
        self.root = NO_ROOT  # what the processes make of y
        self._built: dict[tuple[str, int], Any] = {}

    @property
    def tame(self) -> Array:
        """Which of the sampled curves are not wild."""
        return ~np.isin(self.sample.rows, self.wild)

    def space(self, metric: int) -> Space:
        held, recipe = self.sample.training, self.roster.metrics[metric]
        return once(self._built, ("space", metric), lambda: recipe._space(held, Space(held.domain.weights)))

    def lens(self, metric: int) -> Lens:
        scores = int(np.clip(len(self.sample) // 6, 30, 50))
        return once(self._built, ("lens", metric), lambda: Lens(self.sample, self.space(metric), scores))

    def lines(self, metric: int) -> Lines:
        return once(self._built, ("lines", metric), lambda: self.lines_among(self.training, metric))

    def lines_among(self, training: Training, metric: int) -> Lines:
        tame = replace(training, rows=training.rows[~np.isin(training.rows, self.wild)])
        # A pinned model learns no bounds, and keeps within them by keeping within its neighbours' range.
        return Lines(tame, self.lens(metric), margin=0 if self.roster.pinned else 0.1)

    def release_lines(self, metric: int) -> None:
        self._built.pop(("lines", metric), None)

    def process(self, metric: int, settings: Array, leaves_out: bool = False) -> Process:
        lens, tame = self.lens(metric), self.tame
        fit = Covariance(lens, settings), lens.scores[tame], self.sample.training.y[tame], leaves_out
        return Process(*fit) if np.isnan(self.root[0]) else Rooted(*fit, self.root)

    def mean(self, spans: Array, position: Array | None) -> tuple[Array, Array]:
        """The mean y of the tame sampled curves that each query may learn from, and those that it may not."""
        tame = self.tame
        barred, y = self.sample.barred(spans, position).compress(tame, axis=1), self.sample.training.y[tame]
        count, gaps = len(y) - np.count_nonzero(barred, axis=1), y - y[0]
        total = gaps.sum(0) - (barred @ gaps if barred.any() else 0)
        return y[0] + total / np.where(count > 0, count, np.nan)[:, None], barred

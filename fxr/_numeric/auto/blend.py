"""The default model of one cell: the answers that a ``Model`` can be asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.auto.learning import learn
from fxr._numeric.auto.lines import RIDGES
from fxr._numeric.auto.members import Members, Roster
from fxr._numeric.auto.process import Process
from fxr._numeric.notes import Kind
from fxr._numeric.points import Points
from fxr._numeric.proximity import write_neighbors
from fxr._numeric.sample import MOST_CURVES, Sample, positions, sampled_rows
from fxr._numeric.spread import NOVEL, Spread
from fxr._numeric.threads import in_threads, once
from fxr._numeric.training import Queries, Training
from fxr._numeric.view import View

Outputs = dict[str, Array]  # each (query, response, ...), to be filled in

_BATCH = 2**16  # queries whose scores and local estimates are held at once
_MOST_ERRORS = 2**16  # of each member, over the curves and responses that are judged together


@dataclass(frozen=True)
class Blending:
    roster: Roster
    shared: bool = False  # whether responses may have the same settings and weights
    chooses = True

    def together(self, curves: int) -> int:
        return _MOST_ERRORS // min(curves, MOST_CURVES) if self.shared else 1

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Blend":
        return Blend(self.roster, training, learnt)


class Blend:
    """``learnt`` holds, for each response:

    - ``rows``: the positions of the sampled curves, and ``residual``: the left-out error of each;
    - ``curves``: how many training curves there were, and ``wild``: the positions of those set aside;
    - ``settings``: those of each metric's process;
    - ``weight`` and ``loss``: each member's share and mean squared left-out error, NaN if untried;
    - ``guide``: the metric with the most weight; and ``bounds``: the least and greatest y allowed.
    """

    def __init__(self, roster: Roster, training: Training, learnt: dict[str, Array] | None) -> None:
        if learnt is None:
            self.members, learnt = learn(roster, training)
            self.judged = self.members.sample
        else:
            wild = positions(learnt["wild"][0])
            self.judged = sample = Sample.of(training, positions(learnt["rows"][0]))
            if len(training.rows) > learnt["curves"][0]:  # a backtest's record has grown since the choices
                sample = Sample.of(training, sampled_rows(training, without=wild))
            self.members = Members(roster, training, sample, wild)
        self.learnt, self.guide = learnt, int(learnt["guide"][0])
        self.weights = roster.by_kind(learnt["weight"][0])
        self.view = View(training, roster.metrics[self.guide])
        self._built: dict[Any, Any] = {}

    def predict(self, queries: Queries, out: Outputs) -> None:
        out["estimate"][:] = self.estimate(queries)

    def summarise(self, queries: Queries, out: Outputs, summary: Callable[[Points], Array]) -> None:
        self._spread().summarise(queries, self.estimate(queries), out["summary"], summary)

    def local_fit(self, queries: Queries, out: Outputs) -> None:
        members, (mean, processes, lines) = self.members, self.weights
        out["intercept"][:] = self.estimate(queries)
        out["novelty"][:] = self._spread().novelty(queries, out["intercept"])[:, None]
        out["novel"][:] = out["novelty"] > NOVEL
        out["k"][:], out["bandwidth"][:] = np.count_nonzero(members.tame), np.inf
        if lines.sum() > mean.sum() + processes.sum():
            metric, place = map(int, np.unravel_index(lines.sum(2).argmax(), lines.shape[:2]))
            k, scores = members.roster.ks[place, None], members.lens(metric).of(queries.curves)
            out["k"][:] = min(k[0], len(members.training.rows) - len(members.wild))
            out["bandwidth"][:] = members.lines(metric).fit(queries, scores, k, RIDGES[:1])[1]

    def neighbors(self, queries: Queries, out: Outputs) -> None:
        write_neighbors(self.view, queries, out, np.arange(len(self.learnt["guide"])))

    def estimate(self, queries: Queries) -> Array:
        estimate = np.concatenate([self._blend(queries[rows]) for rows in slices(len(queries), _BATCH)])
        queries.flag(Kind.EMPTY_BALL, np.flatnonzero(np.isnan(estimate[:, 0])))
        return np.clip(estimate, *self.learnt["bounds"].T)

    def _blend(self, queries: Queries) -> Array:
        members, (of_mean, of_processes, of_lines) = self.members, self.weights
        used = np.flatnonzero(of_processes + of_lines.sum((1, 2))).tolist()
        processes = once(self._built, "processes", self._processes)
        scores = {metric: members.lens(metric).of(queries.curves) for metric in used}
        total = np.zeros((len(queries), len(self.learnt["guide"])))

        def add_sampled(rows: slice) -> None:
            own = None if queries.position is None else queries.position[rows]
            mean, barred = members.mean(queries.spans[rows], own)
            total[rows] += of_mean * mean
            for metric, process in processes.items():
                total[rows] += of_processes[metric] * process.predict(scores[metric][rows], barred, mean)

        if queries.position is not None:  # or else each of the threads would build them
            [process.inverse for process in processes.values()]
        if processes or of_mean.any():
            in_threads(add_sampled, slices(len(queries), 2**18 // len(members.sample)))
        for metric in np.flatnonzero(of_lines.any((1, 2))).tolist():
            weights = of_lines[metric]
            ks, ridges = weights.any(1), weights.any(0)
            fits = members.lines(metric).fit(queries, scores[metric], members.roster.ks[ks], RIDGES[ridges])
            total += np.einsum("ikrc,kr->ic", fits[0], weights[ks][:, ridges])
        return total

    def _processes(self) -> dict[int, Process]:
        metrics, settings = np.flatnonzero(self.weights[1]).tolist(), self.learnt["settings"][0]
        return dict(zip(metrics, in_threads(lambda m: self.members.process(m, settings[m]), metrics)))

    def _spread(self) -> Spread:
        spaces = [self.members.space(metric) for metric in sorted({0, self.guide})]
        errors = self.learnt["residual"][:, : len(self.judged)].T
        return once(
            self._built, "spread", partial(Spread, self.judged, spaces, errors, self.learnt["bounds"])
        )

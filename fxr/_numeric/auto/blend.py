"""The default model of one cell: the answers that a ``Model`` can be asked for."""

from dataclasses import replace
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, Outputs, slices
from fxr._numeric.auto.learning import learn
from fxr._numeric.auto.lines import PINNED_RIDGE, RIDGES
from fxr._numeric.auto.members import Members, Roster
from fxr._numeric.auto.process import Process
from fxr._numeric.notes import Kind
from fxr._numeric.points import Summary
from fxr._numeric.proximity import write_neighbors
from fxr._numeric.sample import Sample, positions, sampled_rows
from fxr._numeric.sharing import answer_shared
from fxr._numeric.spread import Spread, Spreads, piled_bounds
from fxr._numeric.threads import in_threads, once
from fxr._numeric.training import Queries, Training
from fxr._numeric.view import View

_BATCH = 2**16  # queries whose scores and local estimates are held at once
DIRECTIONS = 3  # principal scores that ``local_fit`` gives slopes on
_STEP = 0.25  # standard deviations of a score, to either side, that a slope is taken over


class Blend:
    """``learnt`` holds, for each response:

    - ``rows``: the positions of the sampled curves, and ``residual``: the left-out error of each;
    - ``curves``: how many training curves there were, and ``wild``: the positions of those set aside;
    - ``settings``: those of each metric's process, and ``root``: that of a skewed y, or NaN;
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
            self.members.root = learnt["root"][0]
        self.learnt, self.guide = learnt, int(learnt["guide"][0])
        self.weights = roster.by_kind(np.ascontiguousarray(learnt["weight"].T))  # with the responses last
        self.view = View(training, roster.metrics[self.guide])
        self._built: dict[Any, Any] = {}

    def predict(self, queries: Queries, out: Outputs) -> None:
        out["estimate"][:] = self.estimate(queries)

    def summarise(self, queries: Queries, out: Outputs, summary: Summary) -> None:
        def answer(queries: Queries, out: Array) -> None:
            self.spreads.summarise(queries, self.estimate(queries), out, summary)

        answer_shared(self.view.training, queries, out["summary"], answer)

    def local_fit(self, queries: Queries, out: Outputs) -> None:
        members, (mean, processes, lines) = self.members, self.weights
        out["intercept"][:], out["slope"][:] = self.estimate(queries), self._slopes(queries)
        self.spreads.flag_novel(queries, out)
        out["k"][:], out["bandwidth"][:] = np.count_nonzero(members.tame), np.inf
        is_local = lines.sum((0, 1, 2)) > mean[0] + processes.sum(0)
        leading = lines.sum(2).reshape(-1, len(is_local)).argmax(0)
        for number in np.unique(leading[is_local]).tolist():
            (metric, place), own = divmod(number, lines.shape[1]), is_local & (leading == number)
            k, scores = members.roster.ks[place, None], members.lens(metric).of(queries.curves)
            out["k"][:, own] = min(k[0], len(members.training.rows) - len(members.wild))
            out["bandwidth"][:, own] = members.lines(metric).fit(queries, scores, k, RIDGES[:1])[1]

    def _slopes(self, queries: Queries) -> Array:
        """Central differences, along the change of curve that goes with each of the guide's scores."""
        curves, scores = self.members.sample.curves, self.members.lens(self.guide).scores[:, :DIRECTIONS]
        slopes = np.full((len(queries), len(self.learnt["guide"]), DIRECTIONS), np.nan)
        with np.errstate(invalid="ignore"):  # points that the model does not use may be infinite
            steps = _STEP * (scores / scores.std(0)).T @ (curves - curves.mean(0, dtype=float)) / len(curves)
        for j, step in enumerate(steps):
            up, down = (replace(queries, curves=queries.curves + s, flagged=[]) for s in (step, -step))
            slopes[..., j] = (self.estimate(up) - self.estimate(down)) / (2 * _STEP)
        return slopes

    def neighbors(self, queries: Queries, out: Outputs) -> None:
        write_neighbors(self.view, queries, out, np.arange(len(self.learnt["guide"])))

    def estimate(self, queries: Queries) -> Array:
        estimate = np.concatenate([self._blend(queries[rows]) for rows in slices(len(queries), _BATCH)])
        queries.flag(Kind.EMPTY_BALL, np.flatnonzero(np.isnan(estimate[:, 0])))
        return estimate if self.members.roster.pinned else np.clip(estimate, *self.learnt["bounds"].T)

    def _blend(self, queries: Queries) -> Array:
        members, (of_mean, of_processes, of_lines) = self.members, self.weights
        used = np.flatnonzero(of_processes.any(1) | of_lines.any((1, 2, 3))).tolist()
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
        for metric in np.flatnonzero(of_lines.any((1, 2, 3))).tolist():
            weights = of_lines[metric]
            ks, ridges = weights.any((1, 2)), weights.any((0, 2))
            fits = members.lines(metric).fit(queries, scores[metric], members.roster.ks[ks], RIDGES[ridges])
            total += np.einsum("ikrc,krc->ic", fits[0], weights[ks][:, ridges])
        return total

    def _processes(self) -> dict[int, Process]:
        metrics, settings = np.flatnonzero(self.weights[1].any(1)).tolist(), self.learnt["settings"][0]
        return dict(zip(metrics, in_threads(lambda m: self.members.process(m, settings[m]), metrics)))

    @property
    def spreads(self) -> Spreads:
        return Spreads(self.members.training, self._spread, self._built)

    def _spread(self, training: Training) -> Spread:
        members, sample, bounds = self.members, self.judged, self.learnt["bounds"]
        errors = self.learnt["residual"][:, : len(sample)].T
        if training is not members.training:
            kept = np.flatnonzero(np.isin(sample.rows, training.rows))
            if not len(kept):
                return Spread(sample, [members.space(0)], errors * np.nan, bounds)
            sample, errors = sample[kept], errors[kept]
            if members.roster.pinned and self.weights[2].any():  # one local fit is cheap to repeat
                lines, scores = members.lines_among(training, 0), members.lens(0).of(sample.curves)
                fits = lines.fit(sample.left_out(), scores, members.roster.ks, RIDGES[PINNED_RIDGE, None])[0]
                errors, bounds = sample.training.y - fits[:, 0, 0], piled_bounds(sample.training.y)
        return Spread(sample, [members.space(metric) for metric in sorted({0, self.guide})], errors, bounds)

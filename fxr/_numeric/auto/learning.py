"""What the default model learns: its members' settings and weights, and errors that nothing leaked into."""

from itertools import product

import numpy as np

from fxr._numeric.arrays import Array, evenly
from fxr._numeric.auto.lines import PINNED_RIDGE, RIDGES
from fxr._numeric.auto.members import Members, Roster
from fxr._numeric.auto.process import Covariance, Process, tune
from fxr._numeric.auto.root import better_root, rooted
from fxr._numeric.auto.wild import far_out, ill_predicted
from fxr._numeric.notes import NO_NEIGHBOURS, TooFewCurves
from fxr._numeric.sample import Sample, sampled_rows
from fxr._numeric.spread import piled_bounds
from fxr._numeric.threads import in_threads
from fxr._numeric.training import Training, embedded

_TUNED = 200  # the most curves that a process is tuned on
_MOST_BARRED = 64  # past this, leaving curves out of a process costs more than a fit
_DRAWS = 20  # weights are multiples of its inverse
_EVENNESS = 30  # the penalty on the sum of squared weights, in squared errors of the best member


def learn(roster: Roster, training: Training) -> tuple[Members, dict[str, Array]]:
    """The members, and what ``Blend`` keeps of them."""
    if len(training.rows) < 3:
        count = len(training.rows)
        raise TooFewCurves(f"The default model needs 3 curves and has {count}. Use method='kernel', k=1.")
    trial = _Trial(_screened(roster, training))
    members, y, fold = trial.members, trial.y, trial.fold
    numbers, estimates = trial.left_out_estimates()
    errors = y - estimates
    judged = np.isfinite(errors).all((0, 2))
    if np.count_nonzero(judged) < 2:
        raise TooFewCurves(NO_NEIGHBOURS)

    def weights(curves: Array) -> Array:
        """(member, response). The indicators of classes share theirs."""
        scaled = errors[:, curves] / trial.unit
        parts = [scaled] if roster.labels else np.split(scaled, y.shape[1], axis=2)
        return np.broadcast_to(np.transpose([blend_weights(part) for part in parts]), scaled.shape[::2])

    # Each fold's errors are those of a blend weighted without it.
    residual = np.full(y.shape, np.nan)
    for own in fold == np.unique(fold)[:, None]:
        others = judged & ~own if (judged & ~own).any() else judged
        residual[own] = np.einsum("mc,mic->ic", weights(others), errors[:, own])
    weight, loss = np.zeros((roster.size, y.shape[1])), np.full((roster.size, y.shape[1]), np.nan)
    weight[numbers], loss[numbers] = weights(judged), (errors[:, judged] ** 2).mean(1)

    _, by_process, by_lines = roster.by_kind(weight.sum(1))
    for metric in np.flatnonzero(~by_lines.any((1, 2))).tolist():
        members.release_lines(metric)
    shared = {
        "rows": members.sample.rows,
        "curves": len(training.rows),
        "wild": members.wild,
        "root": members.root,
        "settings": trial.settings,
        "guide": (by_process + by_lines.sum((1, 2))).argmax(),
    }
    learnt = {name: np.repeat(np.array([value], float), y.shape[1], axis=0) for name, value in shared.items()}
    bounds = piled_bounds(training.y[training.rows[~np.isin(training.rows, members.wild)]])
    if not roster.pinned:
        residual = y - np.clip(y - residual, *bounds.T)
    return members, learnt | {"weight": weight.T, "loss": loss.T, "residual": residual.T, "bounds": bounds}


def blend_weights(errors: Array) -> Array:
    """Greedy selection with replacement (Caruana and others, 2004), from (member, curve, response).

    A curve that every member misses by far counts as if missed by twice the usual.
    """
    squares = (errors**2).mean((0, 2))
    errors = errors * np.sqrt(np.minimum(1, 4 * squares.mean() / np.maximum(squares, 1e-300)))[:, None]
    flat = errors.reshape(len(errors), -1)
    products = flat @ flat.T
    products += _EVENNESS * products.diagonal().min() / errors.shape[1] * np.eye(len(flat))
    draws = np.zeros(len(flat))
    for _ in range(_DRAWS):
        cost = 2 * products @ draws + products.diagonal()
        draws[(cost <= cost.min() + 1e-9 * abs(cost.min())).argmax()] += 1  # rounding breaks no tie
    return draws / _DRAWS


def _screened(roster: Roster, training: Training) -> Members:
    """Members on a sample without the responses and curves that are far out."""
    rows, y = training.rows, training.y[training.rows]
    wild = rows[:0]
    if not (roster.labels or roster.pinned):
        wild = rows[np.unique(np.concatenate([far_out(column[:, None], np.ones(1)) for column in y.T]))]
    sample = Sample.of(training, sampled_rows(training, without=wild))
    members = Members(roster, training, sample, wild)

    def far_curves(metric: int) -> Array:
        space = members.space(metric)
        points = embedded(space, training.domain, sample.curves)
        return far_out(points, space.weights)

    far = np.concatenate(in_threads(far_curves, range(len(roster.metrics))))
    if not len(far):
        return members
    rest = sample[np.delete(np.arange(len(sample)), far)]
    return Members(roster, training, rest, np.union1d(wild, sample.rows[far]))


def _unit(y: Array) -> Array:
    return np.where(np.ptp(y, axis=0) > 0, y.std(0), 1)


class _Trial:
    """Every member's estimate for each sampled curve, with its y in neither the fit nor the tuning."""

    def __init__(self, members: Members) -> None:
        self.members, held, roster = members, members.sample.training, members.roster
        self.y, self.queries = held.y, members.sample.left_out()
        self.unit = np.full(1, _unit(self.y).max()) if roster.labels else _unit(self.y)
        self.standard = (self.y - np.median(self.y, axis=0)) / self.unit
        self.barred = members.sample.barred(self.queries.spans, self.queries.position)
        lenses = in_threads(members.lens, range(len(roster.metrics)))
        self.metrics = [metric for metric, lens in enumerate(lenses) if len(lens.variance)]
        self.settings = np.full((len(lenses), 5), np.nan)
        # With enough curves half of them tune as well as all, so two folds do, and one of them is final.
        self.halves = len(self.y) > 2 * _TUNED
        groups = held.folds.of if held.rules else np.unique(held.key, return_inverse=True)[1]
        self.fold = groups % (2 if self.halves else 5)

    def left_out_estimates(self) -> tuple[Array, Array]:
        """The numbers of the members tried, and their estimates as (member, curve, response)."""
        members, roster, metrics = self.members, self.members.roster, self.metrics
        mean, process, lines = roster.by_kind(np.arange(roster.size))
        found: dict[int, Array] = {}
        if metrics and not roster.stated_ks and self._can_leave_out():
            found = dict(zip(process[metrics], self._processes()))
            squares = [
                np.nansum(((self.y - found[process[m]]) / self.unit)[members.tame] ** 2) for m in metrics
            ]
            sees_all = len(members.training.rows) <= len(self.y) + len(members.wild)
            needs_lines = not sees_all or members.training.rules or roster.labels
            metrics = [metrics[best] for best in np.argsort(squares)[: 2 if needs_lines else 0]]
        ks = roster.ks[: roster.ks.searchsorted(len(members.training.rows) - 1) + 1]
        for metric in metrics:
            estimates = members.lines(metric).fit(self.queries, members.lens(metric).scores, ks, RIDGES)[0]
            tried = [(0, PINNED_RIDGE)] if roster.pinned else np.ndindex(estimates.shape[1:3])
            found |= {lines[metric, k, r]: estimates[:, k, r] for k, r in tried}
        if not (found and roster.stated_ks):
            found[mean[0]] = members.mean(self.queries.spans, self.queries.position)[0]
        return np.array(sorted(found)), np.array([found[number] for number in sorted(found)])

    def _can_leave_out(self) -> bool:
        """Whether the rules bar few curves from each query, or the same curves from many."""
        if self.barred.sum(1).mean() <= _MOST_BARRED:
            return True
        return len({row.tobytes() for row in self.barred}) <= _MOST_BARRED

    def _processes(self) -> Array:
        """Tune each lens's process, set aside what the best cannot explain, then repeat without each fold."""
        members, metrics = self.members, self.metrics
        rows = self._tuning_rows(self.fold > 0 if self.halves else members.tame)
        targets = self.standard
        tuned = in_threads(lambda metric: tune(members.lens(metric), rows, self.standard), metrics)
        self.settings[metrics] = [settings for settings, _ in tuned]
        if not members.roster.labels and self.standard.any():
            best = metrics[np.argmin([error for _, error in tuned])]
            lens = members.lens(best)
            process = Process(Covariance(lens, self.settings[best]), lens.scores, self.standard, True)
            members.wild = np.union1d(members.wild, members.sample.rows[ill_predicted(process)])
            members.root = better_root(lens, self.settings[best], self.y, members.tame, rows)
            if not np.isnan(members.root[0]):
                targets = rooted(self.y, members.root)
                self.settings[metrics] = in_threads(
                    lambda m: tune(members.lens(m), rows, targets)[0], metrics
                )

        mean, barred = members.mean(self.queries.spans, self.queries.position)
        teachers = {fold: self._tuning_rows(members.tame & (self.fold != fold)) for fold in set(self.fold)}
        estimates = np.empty((len(self.settings), *self.y.shape))

        def estimate(metric: int, fold: int) -> None:
            lens, own, final = members.lens(metric), self.fold == fold, self.halves and fold == 0
            settings = self.settings[metric] if final else tune(lens, teachers[fold], targets)[0]
            process = members.process(metric, settings, leaves_out=True)
            estimates[metric, own] = process.predict(lens.scores[own], barred[own], mean[own])

        in_threads(lambda job: estimate(*job), list(product(metrics, teachers)))
        return estimates[metrics]

    def _tuning_rows(self, allowed: Array) -> Array:
        """Curves that differ and do not exclude each other: twins or replicates would pass for no noise."""
        rows = np.flatnonzero(allowed)
        rows = rows[np.unique(self.members.sample.training.key[rows], return_index=True)[1]]
        if self.members.training.rules:
            taken, apart = np.zeros(len(self.y), bool), []
            for row in rows:
                if not taken[row]:
                    apart.append(row)
                    taken |= self.barred[row] & self.barred[:, row]
            rows = np.array(apart) if len(apart) >= max(8, len(rows) / 30) else rows
        return evenly(rows, _TUNED)

"""Choosing among semi-metrics, slopes, ridges and sizes of ball by left-out error."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np

from fxr._numeric.arrays import TIE, Array
from fxr._numeric.ball import Ball, Reach, Twins
from fxr._numeric.kernels import Kernel
from fxr._numeric.notes import NO_NEIGHBOURS, TooFewCurves
from fxr._numeric.source import Held
from fxr._numeric.training import Queries, Training
from fxr._numeric.view import BetaRecipe, MetricRecipe, Nearby, View

ROUNDS = (50, 200, 800, 2000)  # the largest k of each widening
AUTO_K = np.unique(np.r_[5:50, *(np.geomspace(a, b, 15).round() for a, b in pairwise(ROUNDS))]).astype(int)


@dataclass(frozen=True)
class Candidates:
    """Every combination of these is a candidate."""

    metrics: tuple[MetricRecipe, ...]
    betas: tuple[BetaRecipe, ...]
    ridges: tuple[float, ...]
    reach: Reach
    kernel: Kernel
    widens: bool = False  # the sizes are k="auto", to be tried only as far as they help

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.metrics), len(self.betas), len(self.ridges), len(self.reach.sizes)

    @property
    def chooses(self) -> bool:
        return self.widens or max(self.shape) > 1

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Selector":
        raise NotImplementedError

    def together(self, curves: int) -> int:
        """How many responses can share one model's searches."""
        if any(metric._supervised for metric in self.metrics):
            return 1
        return max(1, (2**20 if any(beta._supervised for beta in self.betas) else 2**26) // curves)


@dataclass(frozen=True)
class Chosen:
    """One candidate at work on a batch of queries, for the responses that chose it."""

    near: Nearby
    offsets: Array  # (query, entry, 1 or response, slope)
    y: Array  # (query, entry, response)
    radius: Array
    size: float
    ridge: float
    responses: Array

    @property
    def ball(self) -> Ball:
        return self.near.ball

    @property
    def place(self) -> tuple[Array, Array]:
        """Where its answers go in an array of (query, response, ...)."""
        return self.ball.rows[:, None], self.responses


class Selector(ABC):
    """A predictor that picks one candidate for each response.

    ``learnt`` holds, for each response, the ``choice`` as an index into ``Candidates.shape``, the mean
    left-out ``loss`` of every candidate (NaN if untried), and how many curves were ``left_out``.
    """

    twins: Twins = "pooled"
    most_left_out: int | None = None

    def __init__(self, training: Training, candidates: Candidates, learnt: dict[str, Array] | None) -> None:
        self.training, self.candidates = training, candidates
        self.views = [View(training, metric, candidates.betas) for metric in candidates.metrics]
        # For each view: a few k, and each curve's left-out distance at them, as found while choosing.
        self._reached: dict[View, tuple[Array, Array]] = {}
        if not candidates.chooses:
            self._require(candidates.reach.sizes[0], leaving_out=False)
            learnt = {"choice": np.zeros((training.y.shape[1], 4))}
        self.learnt = learnt or self.choose()
        self.choice = self.learnt["choice"].astype(int)

    @abstractmethod
    def losses(self, queries: Queries, near: Nearby, beta: int, reach: Reach) -> Array:
        """The loss of left-out queries, as (query, size, ridge, response); NaN where there is no estimate."""

    @abstractmethod
    def blind_loss(self, observed: Array) -> Array:
        """The loss, as (query, response), of an estimate that ignores the curves."""

    def choose(self) -> dict[str, Array]:
        candidates, r = self.candidates, self.training.y.shape[1]
        sizes, shape = candidates.reach.sizes, candidates.shape
        self._require(1, leaving_out=True)
        self._require(1 if candidates.widens else sizes[0], leaving_out=False)
        feasible = len(sizes)
        if candidates.reach.by_count:
            feasible = max(1, int(sizes.searchsorted(len(self.training.rows))))
        ends = np.minimum(sizes.searchsorted(ROUNDS, "right"), feasible) if candidates.widens else [feasible]
        loss, wanted, start = np.full((r, *shape), np.nan), np.ones((r, shape[0]), bool), 0
        left_out = partial(self.training.left_out, self.most_left_out)
        judges = list(islice(left_out(), 2))
        judges = judges if len(judges) == 1 else []  # one block is kept, and more are read again each time
        for end in dict.fromkeys(ends):
            for metric in np.flatnonzero(wanted.any(0)):
                scores, count = self._score(self.views[metric], sizes[start:end], judges or left_out())
                loss[wanted[:, metric], metric, ..., start:end] = scores[wanted[:, metric]]
                if shape[0] > 1:
                    self.views[metric].release()
            choice = np.transpose(np.unravel_index(self._best(loss.reshape(r, -1)), shape))
            near_the_top = sizes[choice[:, 3]] > 0.75 * sizes[end - 1]
            wanted, start = wanted & (choice[:, :1] == np.arange(shape[0])) & near_the_top[:, None], end
        return {"choice": choice, "loss": loss, "left_out": np.full(r, count)}

    def _best(self, loss: Array) -> Array:
        """The first candidate that is as good as any, up to rounding."""
        loss = np.where(np.isnan(loss), np.inf, loss)
        noise = 1e-20 * self.blind_loss(self.training.y[self.training.rows]).mean(0)
        return (loss <= (loss.min(1) * (1 + 1e-10) + noise)[:, None]).argmax(1)

    def _score(self, view: View, sizes: Array, judges: Iterable[Queries]) -> tuple[Array, int]:
        """Mean losses as (response, beta, ridge, size), and how many curves they are over."""
        reach = replace(self.candidates.reach, sizes=sizes, twins=self.twins)
        parts: dict[int, tuple[Array, int]] = {}
        reached = np.full(len(sizes), reach.by_count)  # whether any ball of each size held a curve
        ks = sizes[:: -max(1, len(sizes) // 8)][::-1]
        distances = np.full((len(self.training.y), len(ks)), np.nan) if self._remembers(reach) else None
        for queries in judges:

            def work(near: Nearby, queries: Queries = queries) -> None:
                ball, losses = (
                    near.ball,
                    np.stack([self.losses(queries, near, b, reach) for b in near.offsets]),
                )
                position = np.asarray(queries.position)[ball.rows]
                if distances is not None:
                    distances[position] = ball.kth_distances(ks)
                if reach.by_count:  # a curve that the rules leave no neighbour cannot judge
                    accompanied = ball.count[:, 0] > 0
                    losses = losses if accompanied.all() else losses[:, accompanied]
                else:  # an empty ball must not flatter a small bandwidth
                    blind = self.blind_loss(self.training.y[position])[:, None, None]
                    reached[~np.isnan(losses).all((0, 1, 3, 4))] = True
                    losses = np.where(np.isnan(losses), blind, losses)
                parts[position[0]] = losses.sum(1), losses.shape[1]

            view.visit(queries, reach, work, range(len(view.betas)))
        if distances is not None:
            self._reached[view] = ks, distances
        count = sum(n for _, n in parts.values())
        if not count:
            raise TooFewCurves(NO_NEIGHBOURS)
        total = np.sum([parts[first][0] for first in sorted(parts)], axis=0)  # in an order no thread sets
        total[:, ~reached & reached.any()] = np.inf
        return total.transpose(3, 0, 2, 1) / count, count

    def each(self, queries: Queries, work: Callable[[Chosen], Any], twins: Twins, load: int = 1) -> None:
        """Run ``work`` for every chosen candidate, with one search for each chosen semi-metric."""
        candidates = self.candidates
        for metric, groups in self._groups():
            sizes = candidates.reach.sizes[sorted({size for *_, size in groups})]
            reach = replace(candidates.reach, sizes=sizes, twins=twins)
            if not candidates.widens:
                self._require(sizes[-1], leaving_out=queries.position is not None)

            def serve(near: Nearby, groups: Any = groups, reach: Reach = reach) -> None:
                y, radii = near.ball.responses(self.training.y), reach.radii(near.ball)
                for (beta, ridge, place), responses in groups.items():
                    size, b = candidates.reach.sizes[place], near.offsets[beta]
                    own = slice(None) if len(responses) == y.shape[2] else responses
                    radius = radii[:, reach.sizes.searchsorted(size)]
                    b = b if b.shape[2] == 1 else b[:, :, own]
                    work(Chosen(near, b, y[:, :, own], radius, size, candidates.ridges[ridge], responses))

            view = self.views[metric]
            view.visit(self._bounded(view, queries, reach), reach, serve, list({b for b, *_ in groups}), load)

    def _remembers(self, reach: Reach) -> bool:
        return reach.by_count and self.most_left_out is None and isinstance(self.training.source, Held)

    def _bounded(self, view: View, queries: Queries, reach: Reach) -> Queries:
        """Left-out queries were searched while choosing, and need not find their radius again."""
        ks, distances = self._reached.get(view, (np.zeros(1), np.zeros(0)))
        if queries.position is None or reach.k > ks[-1]:
            return queries
        bound = distances[queries.position, ks.searchsorted(reach.k)] * (1 + 10 * TIE)
        return replace(queries, bound=np.where(np.isnan(bound), np.inf, bound))

    def _groups(self) -> Iterator[tuple[int, dict[tuple[int, ...], Array]]]:
        groups: dict[int, dict[tuple[int, ...], list[int]]] = {}
        for response, (metric, *rest) in enumerate(self.choice.tolist()):
            groups.setdefault(metric, {}).setdefault(tuple(rest), []).append(response)
        for metric, by_choice in groups.items():
            yield metric, {choice: np.array(responses) for choice, responses in by_choice.items()}

    def _require(self, k: float, leaving_out: bool) -> None:
        require_curves(k if self.candidates.reach.by_count else 1, len(self.training.rows), leaving_out)


def require_curves(k: float, curves: int, leaving_out: bool) -> None:
    if k > curves - leaving_out:
        aside = f" ({curves} less the one left out)" if leaving_out else ""
        remedy = f"Use k={curves - leaving_out} or less." if curves > leaving_out else "Give more curves."
        raise TooFewCurves(
            f"k={k:.0f} is more than the {curves - leaving_out} curves available{aside}. {remedy}"
        )

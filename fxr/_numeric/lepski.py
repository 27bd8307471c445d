"""Goldenshluger and Lepski's choice of a bandwidth for each query (Chagny and Roche, 2014)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fxr._numeric.arrays import TIE, Array, frozen
from fxr._numeric.ball import Ball, Reach
from fxr._numeric.kernels import Kernel, kernel_weights
from fxr._numeric.points import count_at_most

LARGEST_K = 2000
RUNGS = 20


@dataclass(frozen=True)
class Path:
    """Arrays of (query, candidate). A bandwidth whose ball is empty is no candidate, and has NaN."""

    bandwidth: Array
    bias: Array
    variance: Array
    selected: Array  # (query,): the chosen candidate, or -1

    @property
    def radius(self) -> Array:
        return np.where(
            self.selected >= 0, self.bandwidth[np.arange(len(self.selected)), self.selected], np.nan
        )


@dataclass(frozen=True)
class Lepski:
    kappa: float | None
    bandwidths: Array | None
    y_range: tuple[float, float] | None
    about_origin: bool

    @property
    def reach(self) -> Reach:
        return (
            Reach.nearest(LARGEST_K)
            if self.bandwidths is None
            else Reach(self.bandwidths[-1:], by_count=False)
        )

    def width(self, curves: int) -> int:
        """The most candidates that a query can have among this many curves."""
        if self.bandwidths is not None:
            return len(self.bandwidths)
        return max(int(np.count_nonzero(default_ks(n))) for n in range(max(1, curves - 50), curves + 1))

    def radii(self, ball: Ball, available: Array) -> Array:
        if self.bandwidths is not None:
            return np.where(ball.distance[:, :1] <= self.bandwidths * (1 + TIE), self.bandwidths, np.nan)
        ks = np.array([default_ks(n) for n in available.tolist()])
        return np.where(ks > 0, np.take_along_axis(ball.distance, ks - 1, axis=1), np.nan)

    def path(
        self, ball: Ball, y: Array, kernel: Kernel, radii: Array, available: Array, mass: Array | None
    ) -> Path:
        """``mass`` is n phi(h) about the origin, or None to count around each query."""
        members = count_at_most(ball.distance, radii * (1 + TIE))
        valid = members > 0
        y = y if self.y_range is None else np.clip(y, *self.y_range)
        with np.errstate(divide="ignore", invalid="ignore"):
            if kernel == "uniform":
                gaps, spread = _compare_counted(y - y[:, :1], members)
            else:
                gaps, spread = _compare_weighted(ball, y, kernel, radii)
            kappa = _default_kappa(gaps, spread, members) if self.kappa is None else self.kappa
            mass = members if mass is None else mass
            variance = np.where(mass > 0, (kappa * np.log(available))[:, None] / mass, np.inf)
            excess = gaps - variance[:, None]
        # Where h' is the larger, F_max(h, h') is F_h' itself and the term is never positive.
        smaller = np.tri(radii.shape[1], k=-1, dtype=bool) & valid[:, None]
        bias = np.where(smaller, excess, 0).max(2)
        score = np.where(valid, bias + variance, np.inf)
        best = score.min(1, keepdims=True)
        largest = score.shape[1] - 1 - (score <= best * (1 + TIE))[:, ::-1].argmax(1)
        selected = np.where(best[:, 0] < np.inf, largest, -1)
        return Path(radii, np.where(valid, bias, np.nan), np.where(valid, variance, np.nan), selected)


@lru_cache(maxsize=4096)
def default_ks(n: int) -> Array:
    """Geometric from sqrt(n) / 2 to n, or to ``LARGEST_K``; padded with zeros to ``RUNGS``."""
    top = min(n, LARGEST_K)
    ks = np.unique(np.rint(np.geomspace(min(max(2, np.sqrt(n) / 2), top), top, RUNGS))) if n else np.empty(0)
    return np.pad(ks.astype(int), (0, RUNGS - len(ks)))


def _default_kappa(gaps: Array, spread: Array, members: Array) -> Array:
    """Large where a pilot ball's CDF differs from the widest ball's by no more than chance would have it."""
    rank, queries = np.cumsum(members > 0, axis=1), np.arange(len(members))
    pilot, widest = (rank > 2 * rank[:, -1:] // 3).argmax(1), (rank == rank[:, -1:]).argmax(1)
    spread = spread[queries, pilot]
    chance = spread * (1 / members[queries, pilot] - 1 / members[queries, widest])
    both = chance + gaps[queries, widest, pilot]
    return spread * (1 / 6 + np.where(chance > 0, chance / both, 1))


def _compare_counted(y: Array, members: Array) -> tuple[Array, Array]:
    """Squared distances between the candidates' CDFs, and each one's integral of F (1 - F).

    For draws Y_a and Y_b from two CDFs let M_ab be the mean of their maximum. Then the squared distance is
    2 M_ab - M_aa - M_bb, and the integral is M_aa less the mean. One sweep in order of y gives every M.
    """
    from fxr._numeric.compiled.cdf import shell_products

    shells = np.zeros((*members.shape, members.shape[1]))
    shell_products(frozen(y), np.argsort(y, axis=1), frozen(members, np.int64), shells)
    maxima = (shells + shells.swapaxes(1, 2)).cumsum(1).cumsum(2) / (members[:, None] * members[:, :, None])
    own = np.diagonal(maxima, axis1=1, axis2=2)
    mean = np.take_along_axis(y.cumsum(1), members - 1, axis=1) / members
    gaps = np.maximum(2 * maxima - own[:, None] - own[:, :, None], 0)
    return gaps * (members[:, None] != members[:, :, None]), np.maximum(own - mean, 0)


def _compare_weighted(ball: Ball, y: Array, kernel: Kernel, radii: Array) -> tuple[Array, Array]:
    """The same for any kernel, from the steps of each CDF."""
    order = np.argsort(y, axis=1)
    steps = np.diff(np.take_along_axis(y, order, axis=1), axis=1)[:, None]
    levels = np.stack(
        [np.take_along_axis(kernel_weights(kernel, ball, h), order, 1) for h in radii.T], 1
    ).cumsum(2)
    levels = levels[..., :-1] / levels[..., -1:]
    products = (levels * steps) @ levels.swapaxes(1, 2)
    own = np.diagonal(products, axis1=1, axis2=2)
    gaps = np.maximum(own[:, None] + own[:, :, None] - 2 * products, 0)
    return gaps * (radii[:, None] != radii[:, :, None]), (levels * (1 - levels) * steps).sum(2)

"""Partial least squares: directions learnt from the curves and y."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.components import NEGLIGIBLE, Components, rounding
from fxr._numeric.space import Space
from fxr._numeric.training import Training


@dataclass(frozen=True)
class Pls:
    mean: Array  # (fold, coordinate)
    directions: Array  # (fold, response, component, coordinate), as in ``Components``
    loadings: Array  # the same shape


def partial_least_squares(training: Training, space: Space, count: int, loadings: bool = False) -> Pls:
    """PLS1 for every fold and response together, in one pass a component.

    A fold's result is computed from its teachers alone: no other y enters it, even by rounding. The last
    component's loadings cost one more pass and are zero unless asked for.
    """
    teachers = training.folds.teachers
    origin, sizes = space.embed(training.typical())[0], np.maximum(teachers.sum(1), 1)
    y_mean = np.array([training.y[own].sum(0) for own in teachers]) / sizes[:, None]
    varies = np.array([_varies(training.y[own]) for own in teachers])
    sums, covariance = training.total(space, partial(_cross_products, origin, teachers, training.y, y_mean))
    mean = origin + sums / sizes[:, None]
    times = partial(_by_a_pass, training, space, origin, teachers, mean)
    directions, loads, _ = _extract(covariance * varies[..., None], times, space.weights, count, loadings)
    return Pls(mean, directions, loads)


def pls_axes(training: Training, space: Space, count: int) -> list[tuple[Components, Array]]:
    """For each response, the PLS1 components of all the curves, and the slope of y on each score."""
    origin, n, weights = space.embed(training.typical())[0], len(training.rows), space.weights
    y = training.y[training.rows]
    # Where the scatter matrix costs less than a pass for each component, one pass is all.
    at_once = len(weights) <= min(n, 64 * count, 2**12)
    targets = training.y - y.mean(0)
    sums, squares, covariance = training.total(space, partial(_pls_sums, origin, targets, at_once))
    covariance -= targets[training.rows].sum(0)[:, None] * sums / n  # what rounding left of y's mean
    mean = origin + sums / n
    if at_once:
        scatter = squares - sums[:, None] * sums / n
        total, times = scatter.diagonal() @ weights, partial(_by_a_matrix, scatter)
    else:
        total = (squares - sums**2 / n) @ weights
        teachers = np.isin(np.arange(len(training.y)), training.rows)[None]
        times = partial(_by_a_pass, training, space, origin, teachers, mean[None])
    covariance = covariance * _varies(y)[:, None]
    least = max(NEGLIGIBLE * total, rounding(n, origin, space))
    (directions,), (loads,), (spread,) = _extract(covariance[None], times, weights, count, True, least)
    slopes = np.einsum("rcj,rj->rc", directions, covariance) * _inverse(spread, spread > 0)
    return [
        (Components(mean, directions[r], loads[r], spread[r] / (n - 1), total / (n - 1)), slopes[r])
        for r in range(y.shape[1])
    ]


def _extract(
    covariance: Array,
    times: Callable[[Array], Array],
    weights: Array,
    count: int,
    loadings: bool,
    least: float | None = None,
) -> tuple[Array, Array, Array]:
    """Directions, loadings and the scores' sums of squares, by Dayal and MacGregor's (1997) algorithm.

    ``times`` multiplies by the curves' scatter matrix. Scores with a sum of squares up to ``least`` are
    rounding, and end the components.
    """
    shape = (*covariance.shape[:2], count, len(weights))
    directions, loads, spreads = np.zeros(shape), np.zeros(shape), np.zeros(shape[:3])
    floor = 1e-26 * (covariance**2 @ weights)
    for c in range(count):
        square = covariance**2 @ weights
        direction = covariance * weights * _inverse(np.sqrt(square), square > floor)[..., None]
        overlaps = np.einsum("frcj,frj->frc", loads, direction)
        direction = direction - np.einsum("frc,frcj->frj", overlaps, directions)
        if c + 1 < count or loadings:
            product = times(direction)
            spread = (product * direction).sum(-1)
            if least is not None:
                real = spread > least
                direction, spread = direction * real[..., None], spread * real
            spreads[:, :, c], loads[:, :, c] = spread, product * _inverse(spread, spread > 0)[..., None]
            covariance = covariance - loads[:, :, c] * (direction * covariance).sum(-1, keepdims=True)
        directions[:, :, c] = direction
    return directions, loads, spreads


def _varies(y: Array) -> Array:
    """A constant y must give no direction, though its mean may be rounded."""
    return (y != y[:1]).any(0)


def _by_a_matrix(scatter: Array, direction: Array) -> Array:
    return direction @ scatter


def _by_a_pass(
    training: Training, space: Space, origin: Array, teachers: Array, mean: Array, direction: Array
) -> Array:
    return training.total(space, partial(_scatter_times, origin, teachers, mean, direction))[0]


def _pls_sums(origin: Array, targets: Array, whole: bool, points: Array, rows: Array) -> list[Array]:
    centred = points - origin
    squares = centred.T @ centred if whole else np.einsum("ij,ij->j", centred, centred)
    return [np.ones(len(centred)) @ centred, squares, targets[rows].T @ centred]


def _inverse(values: Array, where: Array) -> Array:
    return np.divide(1, values, out=np.zeros(values.shape), where=where)


def _cross_products(
    origin: Array, teachers: Array, y: Array, y_mean: Array, points: Array, rows: Array
) -> list[Array]:
    centred, own = points - origin, teachers[:, rows]
    targets = (y[rows].T - y_mean[:, :, None]) * own[:, None]
    return [own.astype(float) @ centred, np.tensordot(targets, centred, 1)]


def _scatter_times(
    origin: Array, teachers: Array, mean: Array, direction: Array, points: Array, rows: Array
) -> list[Array]:
    centred = points - origin
    scores = np.tensordot(direction, centred.T, 1) - direction @ (mean - origin)[:, :, None]
    return [np.tensordot(scores * teachers[:, None, rows], centred, 1)]

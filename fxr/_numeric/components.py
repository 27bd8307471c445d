"""Directions learnt from the curves: principal axes, and partial least squares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.source import Held
from fxr._numeric.space import Space
from fxr._numeric.threads import in_threads
from fxr._numeric.training import Training

NEGLIGIBLE = 1e-13  # a variance this far below the largest is rounding
MOST_VALUES = 2**28  # in the matrix that principal axes come from


@dataclass(frozen=True)
class Components:
    """Scores are ``(embedded - mean) @ directions.T``. Past the rank of the data, directions are zero."""

    mean: Array
    directions: Array  # (component, coordinate)
    loadings: Array  # curves are near ``mean + scores @ loadings``
    variance: Array  # of each score, with n - 1 degrees of freedom
    total: float  # the variance of all components, kept or not


def moments(training: Training, space: Space) -> tuple[Array, Array]:
    """The mean and variance of each coordinate."""
    origin, n = space.embed(training.typical())[0], len(training.rows)
    sums, squares = training.total(space, partial(_sums_and_squares, origin))
    return origin + sums / n, np.maximum(squares - sums**2 / n, 0) / max(n - 1, 1)


def _sums_and_squares(origin: Array, points: Array, rows: Array) -> list[Array]:
    centred = points - origin
    return [centred.sum(0), np.einsum("ij,ij->j", centred, centred)]


def principal_axes(training: Training, space: Space, count: int) -> Components:
    """The leading eigenvectors of the covariance, in one pass, from the smaller side of the data."""
    origin, n = space.embed(training.typical())[0], len(training.rows)
    root = np.sqrt(space.weights)
    if n * len(root) > MOST_VALUES and len(root) ** 2 > MOST_VALUES:
        raise ValueError(
            f"Principal axes of {n:,} curves of {len(root):,} points need a matrix of over 2 GB. "
            "Coarsen the curves, or use a metric and beta that learn nothing."
        )
    idle = root == 0  # points that weigh nothing still follow the scores
    # A few axes of a large matrix in memory are found sooner by products with it than from its scatter.
    implicit = isinstance(training.source, Held) and min(n, len(root)) > 600 * count
    from_rows = n < len(root) or implicit
    if from_rows:
        centred = training.table(space, partial(np.add, -origin))
        centred = centred if n == len(centred) else centred[training.rows]
        shift = centred.mean(0)
        centred -= shift
        followers = centred[:, idle]
        centred *= root
        scatter = _gram_operator(centred) if implicit else centred @ centred.T
        trace = float(np.vdot(centred, centred))
    else:
        sums, scatter = training.total(space, partial(_sums_and_scatter, origin))
        shift = sums / n
        scatter = (scatter - sums[:, None] * shift) * root[:, None]
        followers = scatter[:, idle]
        scatter *= root
        trace = np.trace(scatter)
    values, vectors = _leading_eigenpairs(scatter, count, trace)
    rank = np.count_nonzero(values > max(NEGLIGIBLE * values[0], _rounding(n, origin, space)))
    values, axes = values[:rank], vectors[:, :rank].T
    (directions, loadings), variance = np.zeros((2, count, len(root))), np.zeros(count)
    if from_rows:
        axes = axes / np.sqrt(values)[:, None]
        axes, loadings[:rank, idle] = axes @ centred, axes @ followers
    else:
        loadings[:rank, idle] = axes @ followers / values[:, None]
    directions[:rank], variance[:rank] = axes * root, values / max(n - 1, 1)
    np.divide(axes, root, out=loadings[:rank], where=~idle)
    # The variables of a Dataset have their own units, which must not decide a sign.
    signs = _signs((directions[:, ~idle] / root[~idle]) if training.domain.rescale else loadings[:, ~idle])
    return Components(origin + shift, directions * signs, loadings * signs, variance, trace / max(n - 1, 1))


def _rounding(n: int, origin: Array, space: Space) -> float:
    """The scatter that rounding alone gives curves of this size."""
    return n * np.finfo(float).eps ** 2 * (origin**2 @ space.weights)


def _sums_and_scatter(origin: Array, points: Array, rows: Array) -> list[Array]:
    centred = points - origin
    return [np.ones(len(centred)) @ centred, centred.T @ centred]


def _gram_operator(rows: Array) -> Any:
    """``rows @ rows.T``, never formed."""
    from scipy.sparse.linalg import LinearOperator

    strips = slices(len(rows), -(-len(rows) // 8))

    def times(vector: Array) -> Array:
        combined = np.sum(in_threads(lambda strip: vector[strip] @ rows[strip], strips), axis=0)
        return np.concatenate(in_threads(lambda strip: rows[strip] @ combined, strips))

    return LinearOperator((len(rows), len(rows)), times, dtype=float)


def _leading_eigenpairs(matrix: Any, count: int, trace: float) -> tuple[Array, Array]:
    from scipy.linalg.lapack import dsyevr

    size = matrix.shape[0]
    count = min(count, size)
    if not trace > 0:
        return np.zeros(count), np.zeros((size, count))
    if size > 200 + 10 * count:
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).standard_normal(size)
        values, vectors = eigsh(matrix / trace, count, which="LA", v0=start, ncv=2 * count + 10)
        values *= trace
    else:
        values, vectors = dsyevr(matrix, range="I", il=size - count + 1, iu=size)[:2]
    return values[:count][::-1], vectors[:, ::-1]


def _signs(functions: Array) -> Array:
    """A column of factors that make each function's largest entry positive."""
    highest, lowest = functions.max(1, initial=0), functions.min(1, initial=0)
    return np.where(highest < -lowest * (1 + 1e-9), -1.0, 1.0)[:, None]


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
    least = max(NEGLIGIBLE * total, _rounding(n, origin, space))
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

"""Directions learnt from the curves: principal axes, and partial least squares."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.space import Space
from fxr._numeric.training import Training

NEGLIGIBLE = 1e-13  # a variance this far below the largest is rounding
MOST_VALUES = 2**28  # in the matrix that principal axes come from


@dataclass(frozen=True)
class Components:
    """Scores are ``(embedded - mean) @ directions.T``. Past the rank of the data, directions are zero."""

    mean: Array
    directions: Array  # (component, coordinate)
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
    if n < len(root):
        centred = training.table(space, partial(np.add, -origin))[training.rows]
        shift = centred.mean(0)
        centred = (centred - shift) * root
        scatter = centred @ centred.T
    else:
        sums, scatter = training.total(space, partial(_sums_and_scatter, origin))
        shift = sums / n
        scatter = (scatter - sums[:, None] * shift) * root * root[:, None]
    values, vectors = _leading_eigenpairs(scatter, count)
    rounding = n * np.finfo(float).eps ** 2 * (origin**2 @ space.weights)
    rank = np.count_nonzero(values > max(NEGLIGIBLE * values[0], rounding))
    values, axes = values[:rank], vectors[:, :rank].T
    if n < len(root):
        axes = axes @ centred / np.sqrt(values)[:, None]
    directions, variance = np.zeros((count, len(root))), np.zeros(count)
    directions[:rank], variance[:rank] = axes * root, values / max(n - 1, 1)
    return Components(origin + shift, _signed(directions, space), variance, np.trace(scatter) / max(n - 1, 1))


def _sums_and_scatter(origin: Array, points: Array, rows: Array) -> list[Array]:
    centred = points - origin
    return [np.ones(len(centred)) @ centred, centred.T @ centred]


def _leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    from scipy.linalg.lapack import dsyevr

    size = len(matrix)
    count = min(count, size)
    if size > 200 + 10 * count and np.trace(matrix) > 0:
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).standard_normal(size)
        values, vectors = eigsh(matrix / np.trace(matrix), count, which="LA", v0=start)
        values *= np.trace(matrix)
    else:
        values, vectors = dsyevr(matrix, range="I", il=size - count + 1, iu=size)[:2]
    return values[:count][::-1], vectors[:, ::-1]


def as_functions(directions: Array, space: Space) -> Array:
    """The functions whose inner products with a curve are its scores."""
    return np.divide(directions, space.weights, out=np.zeros(directions.shape), where=space.weights > 0)


def _signed(directions: Array, space: Space) -> Array:
    """Make each function's largest entry positive."""
    functions = as_functions(directions, space)
    return directions * np.where(functions.max(1) < -functions.min(1) * (1 + 1e-9), -1.0, 1.0)[:, None]


@dataclass(frozen=True)
class Pls:
    """Arrays of (fold, response, component, coordinate), but ``mean``, which is (fold, coordinate)."""

    mean: Array
    directions: Array  # as in ``Components``
    loadings: Array  # curves are near ``mean + scores @ loadings``


def partial_least_squares(training: Training, space: Space, count: int, loadings: bool = False) -> Pls:
    """PLS1 for every fold and response together, in one pass a component (Dayal and MacGregor, 1997).

    A fold's result is computed from its teachers alone: no other y enters it, even by rounding. The last
    component's loadings cost one more pass and are zero unless asked for.
    """
    teachers, weights = training.folds.teachers, space.weights
    origin, sizes = space.embed(training.typical())[0], np.maximum(teachers.sum(1), 1)
    y_mean = np.array([training.y[own].sum(0) for own in teachers]) / sizes[:, None]
    # A constant y must give no direction, though its mean may be rounded.
    varies = np.array([(training.y[own] != training.y[own][:1]).any(0) for own in teachers])
    sums, covariance = training.total(space, partial(_cross_products, origin, teachers, training.y, y_mean))
    mean = origin + sums / sizes[:, None]
    covariance *= varies[..., None]
    shape = (*covariance.shape[:2], count, len(weights))
    directions, loads = np.zeros(shape), np.zeros(shape)
    floor = 1e-26 * (covariance**2 @ weights)
    for c in range(count):
        square = covariance**2 @ weights
        direction = covariance * weights * _inverse(np.sqrt(square), square > floor)[..., None]
        overlaps = np.einsum("frcj,frj->frc", loads, direction)
        directions[:, :, c] = direction = direction - np.einsum("frc,frcj->frj", overlaps, directions)
        if c + 1 < count or loadings:
            (product,) = training.total(space, partial(_scatter_times, origin, teachers, mean, direction))
            spread = (product * direction).sum(-1)
            loads[:, :, c] = product * _inverse(spread, spread > 0)[..., None]
            covariance = covariance - loads[:, :, c] * (direction * covariance).sum(-1, keepdims=True)
    return Pls(mean, directions, loads)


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

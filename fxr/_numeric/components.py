"""The mean, variance and principal axes of the curves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, frozen, slices
from fxr._numeric.eigen import leading_eigenpairs
from fxr._numeric.source import Held
from fxr._numeric.space import Space
from fxr._numeric.threads import in_threads
from fxr._numeric.training import BLOCK_VALUES, Training, embedded

NEGLIGIBLE = 1e-13  # a variance this far below the largest is rounding
MOST_VALUES = 2**28  # in the matrix that principal axes come from

# The mean less the origin; the weighted scatter's trace; a matrix with its eigenvalues; and the function
# that turns that matrix's eigenvalues and eigenvectors into curves.
Eigenproblem = tuple[Array, float, Any, Callable[[Array, Array], Array]]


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


def _sums_and_squares(origin: Array, points: Array, *_: Array) -> list[Array]:
    from fxr._numeric.compiled.rows import add_moments

    sums, squares = np.zeros((2, len(origin)))
    add_moments(points, frozen(origin), sums, squares)
    return [sums, squares]


def principal_axes(training: Training, space: Space, count: int) -> Components:
    """The leading eigenvectors of the covariance, by whichever of three ways costs least."""
    origin, n = space.embed(training.typical())[0], len(training.rows)
    root = np.sqrt(space.weights)
    if n * len(root) > MOST_VALUES and len(root) ** 2 > MOST_VALUES:
        raise ValueError(
            f"Principal axes of {n:,} curves of {len(root):,} points need a matrix of over 2 GB. "
            "Coarsen the curves, or use a metric and beta that learn nothing."
        )
    if isinstance(training.source, Held) and min(n, len(root)) > 250 + 150 * count:
        way = _from_products
    else:
        way = _from_rows if n < len(root) else _from_scatter
    shift, trace, matrix, as_curves = way(training, space, origin)
    values, vectors = leading_eigenpairs(matrix, count, trace)
    rank = np.count_nonzero(values > max(NEGLIGIBLE * values[0], rounding(n, origin, space)))
    loadings, variance = np.zeros((count, len(root))), np.zeros(count)
    loadings[:rank], variance[:rank] = (
        as_curves(values[:rank], vectors[:, :rank].T),
        values[:rank] / max(n - 1, 1),
    )
    directions, idle = loadings * space.weights, root == 0
    # The variables of a Dataset have their own units, which must not decide a sign.
    signs = _signs((directions[:, ~idle] / root[~idle]) if training.domain.rescale else loadings[:, ~idle])
    return Components(origin + shift, directions * signs, loadings * signs, variance, trace / max(n - 1, 1))


def rounding(n: int, origin: Array, space: Space) -> float:
    """The scatter that rounding alone gives curves of this size."""
    return n * np.finfo(float).eps ** 2 * (origin**2 @ space.weights)


def _from_scatter(training: Training, space: Space, origin: Array) -> Eigenproblem:
    """In one pass, from the matrix of points by points."""
    # Each batch makes a whole matrix, so wide curves come in large batches.
    least = max(1024, min(2 * len(origin), BLOCK_VALUES // training.source.shape[1]))
    sums, scatter = training.total(space, partial(_sums_and_scatter, origin), least)
    shift, root = sums / len(training.rows), np.sqrt(space.weights)
    scatter -= sums[:, None] * shift
    matrix = scatter * root * root[:, None]
    return shift, np.trace(matrix), matrix, partial(_loadings, root, lambda u: u @ scatter)


def _sums_and_scatter(origin: Array, points: Array, *_: Array) -> list[Array]:
    centred = points - origin
    return [np.ones(len(centred)) @ centred, centred.T @ centred]


def _from_rows(training: Training, space: Space, origin: Array) -> Eigenproblem:
    """In one pass, from the matrix of curves by curves."""
    centred = training.table(space, partial(np.add, -origin))
    centred = centred if len(training.rows) == len(centred) else centred[training.rows]
    shift, root = centred.mean(0), np.sqrt(space.weights)
    centred -= shift
    scale = np.where(root > 0, root, 1)
    idle = centred[:, root == 0]
    centred *= root
    matrix = centred @ centred.T

    def loadings(values: Array, vectors: Array) -> Array:
        mixed = vectors @ centred / scale
        mixed[:, root == 0] = vectors @ idle
        return mixed / np.sqrt(values)[:, None]

    return shift, np.trace(matrix), matrix, loadings


def _from_products(training: Training, space: Space, origin: Array) -> Eigenproblem:
    """A few axes of wide curves in memory are found sooner by a pass for each product with the scatter."""
    from scipy.sparse.linalg import LinearOperator

    from fxr._numeric.compiled.rows import add_scatter_times

    assert isinstance(training.source, Held)
    points, root = (
        embedded(space, training.domain, training.source.values, training.rows),
        np.sqrt(space.weights),
    )
    strips = [frozen(points[strip]) for strip in slices(len(points), -(-len(points) // 8))]
    sums, squares = np.sum(in_threads(partial(_sums_and_squares, origin), strips), axis=0)
    shift = sums / len(points)

    def times(direction: Array) -> Array:
        parts, centre, direction = (
            np.zeros((len(strips), len(root))),
            frozen(origin + shift),
            frozen(direction),
        )
        in_threads(lambda i: add_scatter_times(strips[i], centre, direction, parts[i]), range(len(strips)))
        return parts.sum(0)

    matrix = LinearOperator((len(root), len(root)), lambda vector: root * times(root * vector), dtype=float)
    return shift, (squares - sums * shift) @ space.weights, matrix, partial(_loadings, root, times)


def _loadings(root: Array, times: Callable[[Array], Array], values: Array, vectors: Array) -> Array:
    """Eigenvectors as curves. Points that weigh nothing still follow the scores."""
    idle = root == 0
    loadings = vectors / np.where(idle, 1, root)
    for row, value, vector in zip(loadings, values, vectors) if idle.any() else ():
        row[idle] = times(vector * root)[idle] / value
    return loadings


def _signs(functions: Array) -> Array:
    """A column of factors that make each function's largest entry positive."""
    highest, lowest = functions.max(1, initial=0), functions.min(1, initial=0)
    return np.where(highest < -lowest * (1 + 1e-9), -1.0, 1.0)[:, None]

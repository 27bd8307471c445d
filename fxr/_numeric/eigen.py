"""The leading eigenpairs of a scatter matrix, with every copy of a repeated eigenvalue.

Curves that are shifts of one shape, such as a peak at any season, have their eigenvalues in equal pairs.
"""

from typing import Any

import numpy as np

from fxr._numeric.arrays import Array

_EXACT, _ROUGH = 1e-12, 1e-3  # tolerances of Lanczos' method


def leading_eigenpairs(matrix: Any, count: int, trace: float) -> tuple[Array, Array]:
    """Descending values, and vectors as columns. A large matrix may be a ``LinearOperator``."""
    size = matrix.shape[0]
    count = min(count, size)
    if not trace > 0:
        return np.zeros(count), np.zeros((size, count))
    if size > 200 + 10 * count:
        values, vectors = _iterated(matrix / trace, count)
        return values[::-1] * trace, vectors[:, ::-1]

    from scipy.linalg.lapack import dsyevr

    values, vectors, found, _, failed = dsyevr(matrix, range="I", il=size - count + 1, iu=size)
    if failed or found < count:  # as when the range cuts through equal eigenvalues
        values, vectors = (part[..., -count:] for part in np.linalg.eigh(matrix))
    return values[:count][::-1], vectors[:, ::-1]


def _iterated(matrix: Any, count: int) -> tuple[Array, Array]:
    """Ascending, for a matrix of trace 1. One start finds one copy of each value, so look in what is left."""
    random = np.random.default_rng(0)
    values, vectors = _lanczos(matrix, count, _EXACT, random)
    while count > 1 and 1 - values.sum() > values[1] / 2 + _EXACT:  # the rest has room for a copy
        rest = _without(matrix, values, vectors)
        if _lanczos(rest, 1, _ROUGH, random)[0] < values[1] * (1 - 10 * _ROUGH):
            break
        (value,), vector = _lanczos(rest, 1, _EXACT, random)
        if value <= values[0] + _EXACT:
            break
        values[0], vectors[:, :1] = value, vector
        values, vectors = np.sort(values), vectors[:, values.argsort()]
    return values, vectors


def _without(matrix: Any, values: Array, vectors: Array) -> Any:
    from scipy.sparse.linalg import aslinearoperator

    return aslinearoperator(matrix) - aslinearoperator(vectors * values) @ aslinearoperator(vectors.T)


def _lanczos(matrix: Any, count: int, tolerance: float, random: np.random.Generator) -> tuple[Array, Array]:
    from scipy.sparse.linalg import ArpackError, eigsh

    size, basis = matrix.shape[0], 2 * count + 8
    while True:
        try:
            return eigsh(matrix, count, which="LA", v0=random.standard_normal(size), ncv=basis, tol=tolerance)
        except ArpackError:  # many equal eigenvalues stall a small basis
            if basis == size:
                raise
            basis = min(2 * basis, size)

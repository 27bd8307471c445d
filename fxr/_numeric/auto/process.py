"""Gaussian process regression on principal scores (Rasmussen and Williams, 2006, sections 2.2 and 5.4).

The covariance of two curves is a Matern 5/2 function of their weighted distance, plus their weighted inner
product, plus 1. Five settings fix it: the log of the total weight and the degree of whitening, for each of
those two terms, and the log of the noise.
"""

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.lens import Lens
from fxr._numeric.threads import once

_PRIOR_MEAN = np.array([-1, 0.3, 0, 0.3, -3])
_PRIOR_PRECISION = np.array([1 / 9, 0, 1 / 9, 0, 1 / 36])
_BOUNDS = np.array([(-10, 4), (0, 1), (-10, 8), (0, 1), (-16, 8)])
_SUSPECT = 4.5  # standard deviations of a left-out error, past which a curve is not tuned on


class Covariance:
    def __init__(self, lens: Lens, settings: Array) -> None:
        self.lens = lens
        self.near, self.linear = self._weights(*settings[:2]), self._weights(*settings[2:4])
        self.noise = np.exp(settings[4])
        self.jitter = 1e-7 + 1e-10 * np.exp(settings[2])  # keeps the matrix positive through rounding

    def _weights(self, log_total: float, whitening: float) -> Array:
        weights = np.exp(whitening * self.lens.emphasis)
        return weights * np.exp(log_total) / (weights @ self.lens.variance)

    def between(self, a: Array, b: Array) -> tuple[Array, Array]:
        """The covariances, and -6/5 of the Matern term's derivative in the squared distance."""
        near = 5 * self.near
        r = (-2 * a * near) @ b.T
        r += (a**2 @ near)[:, None]
        r += b**2 @ near
        np.sqrt(np.abs(r, out=r), out=r)
        decay = np.exp(-r)
        slope = (r + 1) * decay
        r *= r
        r *= decay
        values = (a * self.linear) @ b.T
        values += r / 3 + slope + 1
        return values, slope

    def of(self, a: Array, b: Array) -> Array:
        """The covariances alone, in strips that stay in cache."""
        values = np.empty((len(a), len(b)))
        for rows in slices(len(a), 2**16 // len(b)):
            values[rows] = self.between(a[rows], b)[0]
        return values

    def factor(self, values: Array) -> Array:
        """The upper Cholesky factor of the covariances among training curves, with noise. Overwrites them."""
        from scipy.linalg import cholesky

        values.flat[:: len(values) + 1] += self.noise + self.jitter
        return cholesky(values.T, overwrite_a=True, check_finite=False)


def _inverse(factor: Array) -> Array:
    from scipy.linalg.lapack import dpotri

    half = dpotri(factor)[0].T
    whole = half + half.T
    whole.flat[:: len(whole) + 1] /= 2
    return whole


class Process:
    """The fit to ``y`` (curve, response) at some ``scores``. ``leaves_out`` readies it for barred curves."""

    def __init__(self, covariance: Covariance, scores: Array, y: Array, leaves_out: bool = False) -> None:
        from scipy.linalg import cho_solve

        self.covariance, self.scores, self.centre = covariance, scores, y.mean(0)
        factor = self._factor()
        # The last column is the fit to a constant, which lets each query have a prior mean of its own.
        self.targets = np.column_stack([y - self.centre, np.ones(len(y))])
        self.coefficients = cho_solve((factor, False), self.targets, check_finite=False)
        self._built = {"inverse": _inverse(factor)} if leaves_out else {}

    def _factor(self) -> Array:
        return self.covariance.factor(self.covariance.of(self.scores, self.scores))

    @property
    def inverse(self) -> Array:
        return once(self._built, "inverse", lambda: _inverse(self._factor()))

    def predict(self, scores: Array, barred: Array, prior: Array) -> Array:
        """For each query, the fit about its ``prior`` mean that never saw the curves ``barred`` to it."""
        covariances = self.covariance.of(scores, self.scores)
        fit, counts = covariances @ self.coefficients, np.count_nonzero(barred, axis=1)
        if len(rows := np.flatnonzero(counts == 1)):
            out = barred[rows].argmax(1)
            share = np.einsum("ij,ij->i", covariances[rows], self.inverse[out]) / self.inverse[out, out]
            fit[rows] -= share[:, None] * self.coefficients[out]
        alike: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(counts > 1).tolist():
            alike.setdefault(barred[row].tobytes(), []).append(row)
        for group in alike.values():
            out = np.flatnonzero(barred[group[0]])
            inverse = self.inverse[out]
            errors = np.linalg.solve(inverse[:, out], self.coefficients[out])
            fit[group] -= covariances[group] @ (inverse.T @ errors)
        return prior + fit[:, :-1] - (prior - self.centre) * fit[:, -1:]

    def left_out_errors(self) -> Array:
        return self.coefficients[:, :-1] / self.inverse.diagonal()[:, None]

    def surprises(self, count: int) -> tuple[Array, Array]:
        """The curves that the rest predict worst, each set aside before the next is found, and by how much.

        That is in standard deviations, which are estimated without any of them.
        """
        inverse, y, coefficients = self.inverse, self.targets[:, :-1], self.coefficients[:, :-1]
        rows, squares, removed, diagonal = [], [], np.empty((0, len(y))), inverse.diagonal()
        for _ in range(count):
            sizes = (coefficients**2).mean(1) / diagonal
            row = sizes.argmax()
            column = (inverse[row] - removed[:, row] @ removed) / np.sqrt(diagonal[row])
            coefficients = coefficients - np.outer(column, coefficients[row] / column[row])
            diagonal, removed = diagonal - column**2, np.vstack([removed, column])
            diagonal[row] = np.inf
            rows.append(row)
            squares.append(sizes[row])
        variance = (y * coefficients).mean(1).sum() / (len(y) - count)
        return np.array(rows), np.sqrt(np.array(squares) / max(variance, 1e-12))


def tune(lens: Lens, rows: Array, y: Array) -> tuple[Array, float]:
    """The most probable settings for some rows of a standardised y, and the mean absolute left-out error."""
    settings, error = _PRIOR_MEAN, np.inf
    for _ in range(3):
        if len(rows) < 2 or not np.ptp(y[rows], axis=0).any():
            break
        settings = _most_probable(lens, lens.scores[rows], y[rows] - y[rows].mean(0), settings)
        process = Process(Covariance(lens, settings), lens.scores[rows], y[rows], leaves_out=True)
        error = np.abs(process.left_out_errors()).mean()
        worst, size = process.surprises(1)
        if len(rows) < 10 or size[0] < _SUSPECT:
            break
        rows = np.delete(rows, worst)
    return settings, error


def unexplained(lens: Lens, y: Array) -> Array:
    """Roughly, the share of each response's variance that a process leaves, found without tuning one."""
    if not len(lens.variance):
        return np.ones(y.shape[1])
    covariances = (Covariance(lens, np.r_[_PRIOR_MEAN[:4], noise]) for noise in (-9, -6, -3, -1, 1))
    errors = [Process(covariance, lens.scores, y, True).left_out_errors() for covariance in covariances]
    return np.square(errors).mean(1).min(0) / np.where(np.ptp(y, axis=0) > 0, y.var(0), 1)


def _most_probable(lens: Lens, scores: Array, y: Array, start: Array) -> Array:
    from scipy.optimize import minimize

    stretch = np.ones(5)
    stretch[[1, 3]] = max(1, lens.emphasis.std())  # so that a step does about as much along every axis

    def objective(point: Array) -> tuple[float, Array]:
        value, gradient = improbability(Covariance(lens, point / stretch), scores, y)
        gap = point / stretch - _PRIOR_MEAN
        return value + _PRIOR_PRECISION @ gap**2 / 2, (gradient + _PRIOR_PRECISION * gap) / stretch

    bounds, options = _BOUNDS * stretch[:, None], {"maxfun": 30, "ftol": 1e-4}
    found = minimize(objective, start * stretch, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return found.x / stretch


def improbability(covariance: Covariance, scores: Array, y: Array) -> tuple[float, Array]:
    """Minus the log likelihood at the best overall variance, and its gradient in the settings.

    That of several responses is their mean and not their sum, since they are seldom independent.
    """
    values, slope = covariance.between(scores, scores)
    factor = covariance.factor(values)
    pull = _inverse(factor)
    coefficients = pull @ y
    variance = (y * coefficients).mean()
    pull -= coefficients @ (coefficients.T / (variance * y.shape[1]))  # twice that on each covariance
    slope *= pull
    by_near = 5 / 3 * ((scores * (slope @ scores)).sum(0) - slope.sum(1) @ scores**2)
    by_linear = (scores * (pull @ scores)).sum(0)
    lens, gradient = covariance.lens, []
    for by_weight, weights in (by_near, covariance.near), (by_linear, covariance.linear):
        shares = weights * lens.variance
        beyond_usual = lens.emphasis - lens.emphasis @ shares / shares.sum()
        gradient += [by_weight @ weights, by_weight @ (weights * beyond_usual)]
    value = len(y) / 2 * np.log(variance / (y**2).mean()) + np.log(factor.diagonal()).sum()
    return value, np.array([*gradient, pull.trace() * covariance.noise]) / 2

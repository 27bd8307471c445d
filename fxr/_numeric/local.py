"""The first paper's estimator on a ball. With no slopes it is Nadaraya and Watson's."""

from dataclasses import dataclass

import numpy as np

from fxr._numeric.arrays import Array, frozen
from fxr._numeric.ball import Ball
from fxr._numeric.kernels import EXPONENTS, Kernel, kernel_weights


@dataclass(frozen=True)
class LocalFit:
    """All but ``estimate`` describe the last radius and ridge."""

    estimate: Array  # (query, radius, ridge, response); NaN for an empty ball
    slopes: Array  # (query, response, slope)
    dropped: Array  # (query, response): some slope could not be fitted
    centre: Array  # (query, slope): the weighted mean of b
    lever: Array  # (query, slope): curve i counts for its kernel weight times 1 + (b_i - centre) . lever


def fit_locally(
    ball: Ball, offsets: Array, y: Array, radii: Array, kernel: Kernel, ridges: Array
) -> LocalFit:
    """Fit ``y`` (query, entry, response) on ``offsets`` (query, entry, 1 or response, slope)."""
    if offsets.shape[2] > 1:
        fits = [
            fit_locally(ball, offsets[:, :, c, None], y[:, :, c, None], radii, kernel, ridges)
            for c in range(y.shape[2])
        ]
        estimate = np.concatenate([fit.estimate for fit in fits], axis=3)
        slopes, dropped = np.hstack([fit.slopes for fit in fits]), np.hstack([fit.dropped for fit in fits])
        return LocalFit(estimate, slopes, dropped, fits[-1].centre, fits[-1].lever)

    from fxr._numeric.compiled.local import fit_ladder

    (n, _, r), d = y.shape, offsets.shape[3]
    distance, offsets, y = frozen(ball.distance), frozen(offsets[:, :, 0]), frozen(y)
    centre, solution, dropped = detail = np.empty((n, d)), np.empty((n, d, r + 1)), np.empty(n, bool)

    def run(mass: Array, radii: Array, power: int) -> Array:
        estimate = np.empty((n, radii.shape[1], len(ridges), r))
        fit_ladder(
            (distance, frozen(mass), offsets, y), frozen(radii), power, frozen(ridges), estimate, detail
        )
        return estimate

    if isinstance(kernel, str) and EXPONENTS[kernel][1] <= 1:
        estimate = run(ball.count, radii, EXPONENTS[kernel][0])
    else:  # these have no running sums free of cancellation
        estimate = np.hstack([run(kernel_weights(kernel, ball, h), h[:, None], 0) for h in radii.T])
    return LocalFit(
        estimate, solution[:, :, :r].swapaxes(1, 2), dropped[:, None].repeat(r, 1), centre, solution[..., r]
    )


def smoother_weights(ball: Ball, offsets: Array, radius: Array, kernel: Kernel) -> Array:
    """The weights, summing to 1, whose product with y is the estimate. Slopes can make some negative."""
    weights = kernel_weights(kernel, ball, radius)
    if offsets.shape[3]:
        fit = fit_locally(ball, offsets, np.zeros((*weights.shape, 1)), radius[:, None], kernel, np.zeros(1))
        weights = weights * (1 + np.einsum("ijd,id->ij", offsets[:, :, 0] - fit.centre[:, None], fit.lever))
    with np.errstate(invalid="ignore"):
        return weights / weights.sum(1, keepdims=True)

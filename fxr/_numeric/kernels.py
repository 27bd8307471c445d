"""Kernels on [0, 1], and the weights they give the curves of a ball."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fxr._numeric.arrays import TIE, Array
from fxr._numeric.ball import Ball

Kernel: TypeAlias = str | Callable[[Array], Array]

# (1 - u ** a) ** b. Constant factors cancel in every estimator.
EXPONENTS = {
    "uniform": (0, 0),
    "triangular": (1, 1),
    "epanechnikov": (2, 1),
    "biweight": (2, 2),
    "tricube": (3, 3),
}


def checked_kernel(kernel: Kernel) -> Kernel:
    if not callable(kernel) and not (isinstance(kernel, str) and kernel in EXPONENTS):
        raise ValueError(
            f"kernel={kernel!r} is unknown. Use one of {list(EXPONENTS)}, or a function on [0, 1]."
        )
    if callable(kernel):
        _evaluate(kernel, np.linspace(0, 1, 65)[None])
    return kernel


def kernel_weights(kernel: Kernel, ball: Ball, radius: Array) -> Array:
    """``K(d / H)`` times each entry's count, for one H a query. Not normalised; zero in an empty ball."""
    radius = radius[:, None]
    mass = ball.count * (ball.distance <= radius * (1 + TIE))
    if kernel == "uniform":
        return mass
    inside = ball.distance < radius * (1 - TIE)
    weights = mass * _evaluate(
        kernel, np.divide(ball.distance, radius, out=np.ones(mass.shape), where=inside)
    )
    vanish = ~weights.any(1)
    weights[vanish] = mass[vanish]
    return weights


def _evaluate(kernel: Kernel, u: Array) -> Array:
    if isinstance(kernel, str):
        inner, outer = EXPONENTS[kernel]
        return (1 - u**inner) ** outer
    values = np.asarray(kernel(u), float)
    if (wrong := ~np.isfinite(values) | (values < 0)).any():
        raise ValueError(f"The kernel gave {values[wrong][0]} on [0, 1]. It must be finite and not negative.")
    return values

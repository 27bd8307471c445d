"""Weighted least squares around each query, for a ladder of bandwidths in one pass."""

from typing import Any

import numba
import numpy as np

from fxr._numeric.arrays import TIE, Array
from fxr._numeric.compiled import kernel

FLAT = 1e-12  # a slope is dropped if its variable varies by no more than this share of its mean square


@numba.njit(inline="always")
def _add(moments: Array, z: Array, weight: float) -> None:
    for a in range(len(moments)):
        scaled = weight * z[a]
        for c in range(len(z)):
            moments[a, c] += scaled * z[c]


@numba.njit(inline="always")
def _read(z: Array, offsets: Array, y: Array, i: int, j: int) -> None:
    """(1, b, y) of neighbour j, less the nearest one's: it weighs most, so few digits cancel later."""
    d = offsets.shape[2]
    for a in range(d):
        z[1 + a] = offsets[i, j, a] - offsets[i, 0, a]
    for c in range(y.shape[2]):
        z[1 + d + c] = y[i, j, c] - y[i, 0, c]


@kernel
def fit_ladder(ball: Any, radii: Array, power: int, ridges: Array, estimate: Array, detail: Any) -> None:
    """Intercepts for each ascending radius H and each ridge, with the kernel ``1 - (d / H) ** power``.

    Power 0 is the uniform kernel. Going from H to H' adds ``H' ** power - H ** power`` to the weight of
    every curve already inside, so the running sums only ever add positive terms. ``detail`` receives,
    for the last radius and ridge: the mean of b; ``C^-1 [cov(b, y), -mean(b)]``; whether a slope was dropped.
    """
    distance, mass, offsets, y = ball
    centre, solution, dropped = detail
    width, d, r = distance.shape[1], offsets.shape[2], y.shape[2]
    z = np.ones(1 + d + r)
    plain, weighted = np.empty((1 + d, len(z))), np.empty((1 + d, len(z)))
    system, inverse = np.empty((d, d + r + 1)), np.empty(d)
    for i in range(len(distance)):
        plain[:], weighted[:] = 0.0, 0.0
        inside, previous = 0, 0.0
        for step in range(radii.shape[1]):
            h = radii[i, step]
            if power and inside:
                growth = (h - previous) * (h + previous if power == 2 else 1.0)
                for a in range(1 + d):
                    for c in range(len(z)):
                        weighted[a, c] += growth * plain[a, c]
            previous = h
            edge = h * (1 - TIE) if power else h * (1 + TIE)
            while inside < width and (distance[i, inside] < edge if power else distance[i, inside] <= edge):
                gap = distance[i, inside]
                _read(z, offsets, y, i, inside)
                if power:
                    _add(plain, z, mass[i, inside])
                weight = (h - gap) * (h + gap) if power == 2 else h - gap if power else 1.0
                _add(weighted, z, mass[i, inside] * weight)
                inside += 1
            if inside == 0:  # every weight vanishes, so the curves on the edge weigh the same
                j = 0
                while j < width and distance[i, j] <= h * (1 + TIE):
                    _read(z, offsets, y, i, j)
                    _add(weighted, z, mass[i, j])
                    j += 1

            share, trace = 1 / weighted[0, 0], 0.0
            for c in range(1, len(z)):
                z[c] = weighted[0, c] * share
            for a in range(d):
                centre[i, a] = z[1 + a] + offsets[i, 0, a]
                trace += weighted[1 + a, 1 + a] * share - z[1 + a] ** 2
            for t in range(len(ridges)):
                for c in range(r):
                    estimate[i, step, t, c] = z[1 + d + c] + y[i, 0, c]
                for a in range(d):
                    for c in range(d + r):
                        system[a, c] = weighted[1 + a, 1 + c] * share - z[1 + a] * z[1 + c]
                    inverse[a] = FLAT * (system[a, a] + centre[i, a] ** 2)
                    system[a, a] += ridges[t] * trace
                    system[a, d + r] = -centre[i, a]
                for a in range(d):  # Gaussian elimination, which carries the intercept along
                    inverse[a] = 1 / system[a, a] if system[a, a] > max(inverse[a], 0.0) else 0.0
                    for b in range(a + 1, d):
                        factor = system[a, b] * inverse[a]
                        for c in range(np.uint64(b), np.uint64(d + r + 1)):
                            system[b, c] -= factor * system[a, c]
                    for c in range(r):
                        estimate[i, step, t, c] += system[a, d + r] * inverse[a] * system[a, d + c]
            if inside == 0:
                weighted[:] = 0.0

        dropped[i] = False
        for a in range(d - 1, -1, -1):
            dropped[i] |= inverse[a] == 0
            for c in range(r + 1):
                total = system[a, d + c]
                for b in range(a + 1, d):
                    total -= system[a, b] * solution[i, b, c]
                solution[i, a, c] = total * inverse[a]

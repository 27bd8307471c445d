"""Reinsch's equations for the cubic smoothing spline, solved for every penalty side by side.

With Q the second differences and R the tridiagonal Gram matrix, (R + penalty Q'Q) g = Q'y and the
residuals are penalty Q g (Green and Silverman, 1994, section 2.3). Arrays are (point, penalty), with two
rows of zeros at each end, so that the recurrences need no special cases.
"""

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel


@kernel
def factorise(steps: Array, penalties: Array, factors: Array, freedom: Array) -> None:
    """L D L' of each system as (1 / D, L's two bands), and trace(I - smoother) (Hutchinson and de Hoog)."""
    inner = len(steps) - 1
    inverse, near, far = factors[0], factors[1], factors[2]
    for c, penalty in enumerate(penalties):
        before, earlier = 0.0, 0.0  # the last two pivots
        for i in range(inner):
            row, a, b = i + 2, 1 / steps[i], 1 / steps[i + 1]
            pivot = (steps[i] + steps[i + 1]) / 3 + penalty * (a * a + (a + b) ** 2 + b * b)
            pivot -= near[row - 1, c] ** 2 * before + far[row - 2, c] ** 2 * earlier
            inverse[row, c] = 1 / pivot
            if i + 1 < inner:
                beyond = 1 / steps[i + 2]
                band = steps[i + 1] / 6 - penalty * b * (a + 2 * b + beyond)
                near[row, c] = (band - far[row - 1, c] * near[row - 1, c] * before) / pivot
                far[row, c] = penalty * b * beyond / pivot if i + 2 < inner else 0.0
            before, earlier = pivot, before
        trace, own, cross, following = 0.0, 0.0, 0.0, 0.0  # the inverse's entries just below and right
        for i in range(inner - 1, -1, -1):
            one, two = near[i + 2, c], far[i + 2, c]
            first, second = -one * own - two * cross, -one * cross - two * following
            own, cross, following = inverse[i + 2, c] - one * first - two * second, first, own
            trace += own * (steps[i] + steps[i + 1]) / 3 + cross * steps[i + 1] / 3
        freedom[c] = inner - trace


@kernel
def smooth_rows(
    rows: Array, start: int, rates: Array, penalties: Array, factors: Array, freedom: Array, out: Array
) -> None:
    """Smooth the run that begins at column ``start``, each row with its penalty of least GCV score.

    ``rates`` are the reciprocals of the steps, with a zero at each end.
    """
    points, count = len(rates) - 1, len(penalties)
    inverse, near, far = factors[0], factors[1], factors[2]
    g, squares = np.zeros((points + 2, count)), np.zeros(count)
    for r in range(len(rows)):
        y, result = rows[r, start : start + points], out[r, start : start + points]
        for i in range(2, points):
            bend = (y[i] - y[i - 1]) * rates[i] - (y[i - 1] - y[i - 2]) * rates[i - 1]
            for c in range(count):
                g[i, c] = bend - near[i - 1, c] * g[i - 1, c] - far[i - 2, c] * g[i - 2, c]
        for i in range(points - 1, 1, -1):
            for c in range(count):
                g[i, c] = g[i, c] * inverse[i, c] - near[i, c] * g[i + 1, c] - far[i, c] * g[i + 2, c]
        squares[:] = 0
        for i in range(points if count > 1 else 0):
            for c in range(count):
                squares[c] += (
                    (g[i + 2, c] - g[i + 1, c]) * rates[i + 1] - (g[i + 1, c] - g[i, c]) * rates[i]
                ) ** 2
        best, least = 0, np.inf
        for c in range(count):
            score = squares[c] * (penalties[c] / freedom[c]) ** 2
            if score < least:
                best, least = c, score
        own = g[:, best]
        for i in range(points):
            jump = (own[i + 2] - own[i + 1]) * rates[i + 1] - (own[i + 1] - own[i]) * rates[i]
            result[i] = y[i] - penalties[best] * jump

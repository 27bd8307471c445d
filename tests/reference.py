"""Both papers' formulas, written out literally and slowly. Nothing here imports fxr.

Curves are rows of plain arrays on a grid ``t``. The estimators see one query at a time, through ``d``, its
distances to the training curves, and ``b``, the values beta(X_i, x).
"""

import numpy as np

TIE = 1e-12

KERNELS = {
    "uniform": lambda u: np.ones_like(u),
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 1 - u**2,
    "biweight": lambda u: (1 - u**2) ** 2,
    "tricube": lambda u: (1 - u**3) ** 3,
}


def integral(f, t):
    order = np.argsort(t)
    return np.trapezoid(f[..., order], t[order])


def distances(queries, curves, t, p=2):
    """(query, curve) Lp distances, by direct differences."""
    if p == np.inf:
        return np.array([np.abs(curves - x).max(axis=1) for x in queries])
    return np.array([integral(np.abs(curves - x) ** p, t) ** (1 / p) for x in queries])


def projections(queries, curves, t, theta):
    """(query, curve) integrals of theta (X_i - x)."""
    return np.array([integral(theta * (curves - x), t) for x in queries])


def principal_components(curves, t):
    """Variances and unit-norm eigenfunctions (rows) of the covariance operator, largest first."""
    root = np.sqrt(integral(np.eye(len(t)), t))
    variances, vectors = np.linalg.eigh(np.cov(curves.T) * np.outer(root, root))
    return variances[::-1], vectors.T[::-1] / root


def pls_direction(curves, y, t):
    """The unit-norm function whose scores covary most with y."""
    theta = (y - y.mean()) @ (curves - curves.mean(axis=0))
    return theta / np.sqrt(integral(theta**2, t))


def pls_scores(curves, queries, y, t, n):
    """NIPALS: the scores (curve, component) of the training curves, then of the queries."""
    left = np.vstack([curves, queries]) - curves.mean(axis=0)
    scores = []
    for _ in range(n):
        score = integral(left * pls_direction(left[: len(y)], y, t), t)
        own = score[: len(y)]
        left = left - np.outer(score, own @ left[: len(y)] / (own @ own))
        scores.append(score)
    return np.split(np.transpose(scores), [len(y)])


def in_ball(d, h):
    return d <= h * (1 + TIE)


def kth_distance(d, k):
    return np.sort(d)[k - 1]


def kernel_weights(d, kernel, *, k=None, h=None):
    """K(d / h) over its sum, in the closed ball. NaN if the ball is empty."""
    h = kth_distance(d, k) if h is None else h
    ball = in_ball(d, h)
    if not ball.any():
        return np.full(len(d), np.nan)
    K = np.zeros(len(d))
    if h > 0:
        K[ball] = KERNELS.get(kernel, kernel)(np.where(d[ball] >= h * (1 - TIE), 1, d[ball] / h))
    if not K.any():
        K[ball] = 1
    return K / K.sum()


def nadaraya_watson(d, y, kernel, *, k=None, h=None):
    return np.sum(kernel_weights(d, kernel, k=k, h=h) * y)


def has_no_slope(K, b):
    return np.sum(K * (b - np.sum(K * b)) ** 2) <= 1e-12 * np.sum(K * b**2)


def local_linear(d, b, y, kernel, *, k=None, h=None):
    """The intercept and slope of Attouch, Laksaci and Rfaaa (2017), by their double sums."""
    K = kernel_weights(d, kernel, k=k, h=h)
    if has_no_slope(K, b):
        return np.sum(K * y), 0.0
    intercept = slope = denominator = 0.0
    for i in np.flatnonzero(K):
        for j in np.flatnonzero(K):
            intercept += b[i] * (b[i] - b[j]) * K[i] * K[j] * y[j]
            slope += (b[j] - b[i]) * K[i] * K[j] * y[j]
            denominator += b[i] * (b[i] - b[j]) * K[i] * K[j]
    return intercept / denominator, slope / denominator


def several_slopes(d, B, y, kernel, *, k, ridge=0.0):
    """The intercept with a slope for each column of B, and ridge x trace added to their local covariance."""
    K = kernel_weights(d, kernel, k=k)
    centred = B - K @ B
    covariance = centred.T @ (K[:, None] * centred)
    penalty = ridge * np.trace(covariance) * np.eye(B.shape[1])
    return K @ y - (K @ B) @ np.linalg.solve(covariance + penalty, centred.T @ (K * y))


def left_out(estimate, *arrays):
    """``estimate`` at each curve, given its row of each matrix and each vector, without the curve itself."""
    rows = range(len(arrays[0]))
    return np.array([estimate(*(np.delete(a[i] if a.ndim == 2 else a, i) for a in arrays)) for i in rows])


def cv(D, B, y, kernel, k):
    """CV(k). With B all zero it is that of Nadaraya-Watson."""
    estimates = left_out(lambda d, b, y: local_linear(d, b, y, kernel, k=k)[0], D, B, y)
    return np.sum((y - estimates) ** 2)


def cdf(W, y, thresholds):
    return np.array([np.sum(W * (y <= threshold)) for threshold in thresholds])


def quantile(W, y, q):
    return min(value for value in y[W > 0] if np.sum(W * (y <= value)) >= q - 1e-12)


def crps(W, y, observed):
    return W @ np.abs(y - observed) - W @ np.abs(y[:, None] - y) @ W / 2


def default_ks(n):
    top = min(n, 2000)
    low = min(max(2, np.sqrt(n) / 2), top)
    return np.unique(np.rint(np.geomspace(low, top, 20)).astype(int))


def default_kappa(F, counts, widths):
    """From the candidates' step functions, narrowest ball first, and the numbers of curves in the balls."""
    pilot = 2 * len(F) // 3
    spread = np.sum(F[pilot] * (1 - F[pilot]) * widths)
    by_chance = spread * (1 / counts[pilot] - 1 / counts[-1])
    observed = np.sum((F[pilot] - F[-1]) ** 2 * widths)
    return spread * (1 / 6 + (by_chance / (by_chance + observed) if by_chance else 1))


def goldenshluger_lepski(d, y, bandwidths, kernel="uniform", *, kappa=None, y_range=None, norms=None):
    """A(h), V(h) and the selected h of Chagny and Roche (2014), for ascending bandwidths.

    With ``norms``, the curves' distances to the origin, phi is the paper's; otherwise it is local. A
    bandwidth whose ball is empty is no candidate, and has NaN for both terms.
    """
    n = len(y)
    low, high = y_range or (y.min(), y.max())
    knots = np.unique(np.clip([low, *y, high], low, high))
    widths = np.diff(knots)  # every F is constant between knots, so these sums are the exact integrals
    candidates = [h for h in bandwidths if in_ball(d, h).any()]
    F = {h: cdf(kernel_weights(d, kernel, h=h), y, knots[:-1]) for h in candidates}
    if kappa is None:
        kappa = default_kappa([F[h] for h in candidates], [in_ball(d, h).sum() for h in candidates], widths)

    phi = {h: in_ball(d if norms is None else norms, h).mean() for h in candidates}
    V = {h: kappa * np.log(n) / (n * phi[h]) if phi[h] else np.inf for h in candidates}
    A = {
        h: max(max(np.sum((F[g] - F[max(h, g)]) ** 2 * widths) - V[g], 0) for g in candidates)
        for h in candidates
    }
    best = min((A[h] + V[h] for h in candidates), default=np.inf)
    selected = max(h for h in candidates if A[h] + V[h] == best) if best < np.inf else np.nan
    bias, variance = (np.array([term.get(h, np.nan) for h in bandwidths]) for term in (A, V))
    return bias, variance, selected

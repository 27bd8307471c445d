"""The simulations of Chagny and Roche (2014), with their true regression and distribution."""

from typing import Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from fxr._labels.options import whole_number

_TERMS = np.arange(1.0, 151.0)
_EIGENVALUES = {
    "slow": (np.pi * (_TERMS - 0.5)) ** -2,
    "intermediate": np.exp(-2 * _TERMS) / _TERMS,
    "fast": _TERMS[:2] ** -2,
}
_NOISE_VARIANCE = {"regression": 0.1, "mixture": 1.0}


def simulate(
    model: Literal["regression", "mixture"] = "regression",
    process: Literal["slow", "intermediate", "fast"] = "slow",
    *,
    n: int = 500,
    points: int = 100,
    signal_to_noise: float | None = None,
    seed: int | np.random.Generator | None = 0,
) -> xr.Dataset:
    r"""Draw curves and responses from one of the simulations of Chagny and Roche (2014).

    The curves are :math:`X(t) = z_0 + \sum_j \sqrt{2 \lambda_j} z_j \sin(\pi (j - 1/2) t)` on [0, 1], with
    independent standard normal :math:`z_j`. The authors' slides give the responses and three classes of
    small-ball probability but no formula for the curves; these are ours, one for each class.

    Parameters
    ----------
    model : {"regression", "mixture"}
        ``"regression"``: the signal :math:`s = (\int \sin(4 \pi t) X(t) dt)^2` plus normal noise of
        variance 0.1. ``"mixture"``: an equal mixture of :math:`N(8 - s, 1)` and :math:`N(8 + s, 1)`, with
        the signal :math:`s = 4 \|X\|`. Integrals use the trapezoid rule on the returned grid.
    process : {"slow", "intermediate", "fast"}
        The rate of convergence that the curves allow: :math:`\lambda_j = (\pi (j - 1/2))^{-2}` with 150
        terms, :math:`e^{-2j} / j` with 150 terms, or :math:`j^{-2}` with 2 terms.
    n : int
        The number of curves.
    points : int
        The number of evenly spaced points of each curve.
    signal_to_noise : float, optional
        Multiply the signal by the constant that makes its variance this many times that of the noise. The
        variance is the population's, so every seed draws from one law. By default the signal is as
        published, which leaves the regression model almost pure noise.
    seed : int, numpy.random.Generator or None
        Passed to :func:`numpy.random.default_rng`.

    Returns
    -------
    xarray.Dataset
        ``X`` (sample, t) and ``y`` (sample), and the truth: given its curve, ``y`` is ``regression`` plus
        or minus ``separation``, with equal chances, plus normal noise of variance ``noise_variance``.

    See Also
    --------
    true_cdf : The true conditional distribution of each sample.

    Examples
    --------
    >>> import fxr
    >>> data = fxr.datasets.simulate("mixture", "fast", n=200, seed=1)
    >>> dict(data.X.sizes)
    {'sample': 200, 't': 100}
    """
    _check(model, process, n, points, signal_to_noise)
    t = np.linspace(0, 1, points)
    weights = np.convolve(np.diff(t), [0.5, 0.5])
    basis = _basis(_EIGENVALUES[process], t)
    rng = np.random.default_rng(seed)
    curves = rng.standard_normal((n, len(basis))) @ basis

    if model == "regression":
        direction = weights * np.sin(4 * np.pi * t)
        signal = (curves @ direction) ** 2
        signal_variance = 2 * np.sum((basis @ direction) ** 2) ** 2
    else:
        signal = 4 * np.sqrt(np.einsum("ij,ij,j->i", curves, curves, weights))
        signal_variance = 16 * _variance_of_norm(basis * np.sqrt(weights))
    noise_variance = _NOISE_VARIANCE[model]
    if signal_to_noise is not None:
        signal *= np.sqrt(signal_to_noise * noise_variance / signal_variance)

    regression, separation = (signal, np.zeros(n)) if model == "regression" else (np.full(n, 8.0), signal)
    y = rng.normal(regression + separation * rng.choice([-1, 1], n), np.sqrt(noise_variance))
    return xr.Dataset(
        {
            "X": (("sample", "t"), curves, {"long_name": "simulated curve"}),
            "y": ("sample", y, {"long_name": "response"}),
            "regression": ("sample", regression, {"long_name": "true mean of the response"}),
            "separation": ("sample", separation, {"long_name": "distance from the mean to each component"}),
            "noise_variance": ((), noise_variance, {"long_name": "variance of each component"}),
        },
        coords={"sample": np.arange(n), "t": t},
        attrs={"model": model, "process": process},
    )


def true_cdf(data: xr.Dataset, *, threshold: ArrayLike) -> xr.DataArray:
    r"""The true :math:`P(Y \le y \mid X)` of simulated samples.

    It is :math:`(\Phi((y - r - s) / \sigma) + \Phi((y - r + s) / \sigma)) / 2`, with the ``regression``
    :math:`r`, ``separation`` :math:`s` and ``noise_variance`` :math:`\sigma^2` of the data.

    Parameters
    ----------
    data : xarray.Dataset
        The result of :func:`simulate`, or a selection from it.
    threshold : float, sequence of float or xarray.DataArray
        The values of :math:`y`.

    Returns
    -------
    xarray.DataArray
        Probabilities (sample, threshold), laid out as those of ``cond_cdf``.

    Examples
    --------
    >>> import fxr
    >>> data = fxr.datasets.simulate("mixture", n=2)
    >>> fxr.datasets.true_cdf(data, threshold=[8]).values.round(6)
    array([[0.5],
           [0.5]])
    """
    from scipy.special import ndtr

    if not isinstance(threshold, xr.DataArray):
        values = np.asarray(threshold, dtype=float)
        threshold = xr.DataArray(values, {"threshold": values}, ["threshold"] * values.ndim)
    excess, spread = -data.regression + threshold, np.sqrt(data.noise_variance)
    cdf = (ndtr((excess - data.separation) / spread) + ndtr((excess + data.separation) / spread)) / 2
    cdf.attrs = {"long_name": "true conditional distribution function", "units": "1"}
    return cdf.rename("cdf")


def _check(model: str, process: str, n: int, points: int, signal_to_noise: float | None) -> None:
    for name, choice, choices in ("model", model, _NOISE_VARIANCE), ("process", process, _EIGENVALUES):
        if choice not in list(choices):
            raise ValueError(f"{name}={choice!r} is unknown; choose one of {list(choices)}.")
    whole_number(n, "n")
    whole_number(points, "points", 6)  # on fewer, sin(4 pi t) can vanish at all of them
    if signal_to_noise is not None and not 0 <= signal_to_noise < np.inf:
        raise ValueError(f"signal_to_noise={signal_to_noise!r} must be a finite number, 0 or more.")


def _basis(eigenvalues: NDArray[np.float64], t: NDArray[np.float64]) -> NDArray[np.float64]:
    """The functions (term, point) that multiply the standard normal scores."""
    waves = np.sin(np.pi * np.outer(_TERMS[: len(eigenvalues)] - 0.5, t))
    return np.vstack([np.ones_like(t), np.sqrt(2 * eigenvalues)[:, None] * waves])


def _variance_of_norm(basis: NDArray[np.float64]) -> float:
    """The variance of the Euclidean norm of ``z @ basis`` for standard normal z.

    With Q the squared norm, E sqrt(Q) is the integral of (1 - E exp(-uQ)) u^(-3/2) / (2 sqrt(pi)) over
    u > 0, and E exp(-uQ) is the product of (1 + 2 u v)^(-1/2) over the principal variances v.
    """
    variances = np.linalg.svd(basis, compute_uv=False) ** 2
    log_u = np.linspace(-60, 60, 601)
    complement = -np.expm1(-0.5 * np.log1p(2 * np.outer(np.exp(log_u), variances)).sum(axis=1))
    mean = np.trapezoid(complement * np.exp(-log_u / 2), log_u) / (2 * np.sqrt(np.pi))
    return float(variances.sum() - mean**2)

"""Noise and scatter taken out of each curve."""

from collections.abc import Hashable
from functools import partial
from typing import Any, Literal

import xarray as xr

from fxr._labels.options import finite_sizes, whole_number
from fxr._labels.pointwise import along_curves
from fxr._labels.results import described, title
from fxr._labels.roles import Dims, Same
from fxr._numeric.filters import local_polynomial, standard_normal_variate
from fxr._numeric.spline import smoothing_spline


def smooth(
    curves: Same,
    method: Literal["spline", "savgol"] = "spline",
    *,
    penalty: float | None = None,
    window: int | None = None,
    degree: int | None = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> Same:
    r"""Smooth each curve on its own grid, which may be uneven or descending.

    ``"spline"`` is the cubic spline :math:`f` that minimises

    .. math:: \sum_j (x(t_j) - f(t_j))^2 + \lambda \int f''(t)^2 \, dt.

    ``"savgol"`` fits a polynomial by least squares to the points around each point (Savitzky and Golay,
    1964). Points that every curve lacks are not bridged: the stretches between them are smoothed apart.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves. One with a gap of its own gives NaN; fill it first with :func:`interp`.
    method : {"spline", "savgol"}
        The smoother.
    penalty : float, optional
        The spline's :math:`\lambda`, with time in days. By default each curve gets its own, by generalised
        cross-validation (Craven and Wahba, 1979) among four values a decade. That assumes independent
        noise, and smooths too little where the instrument has already smoothed.
    window : int, optional
        For ``"savgol"``, the odd number of points in each fit. By default, as for :func:`derivative`.
    degree : int, optional
        For ``"savgol"``, the polynomial's degree: 2 by default.
    dim, sample_dim : str or list of str, optional
        As for :func:`norm`.

    Returns
    -------
    DataArray or Dataset
        Shaped as the input.

    Examples
    --------
    >>> spike = xr.DataArray([0.0, 0.0, 3.0, 0.0, 0.0], coords={"t": [0, 1, 2, 3, 4]})
    >>> smooth(spike, "savgol", window=3, degree=0).values.round(9)
    array([1., 1., 1., 1., 1.])
    """
    if method not in ("spline", "savgol"):
        raise ValueError(f"method={method!r} is unknown. Choose 'spline' or 'savgol'.")
    foreign = {"window": window, "degree": degree} if method == "spline" else {"penalty": penalty}
    for name, value in foreign.items():
        if value is not None:
            other = "savgol" if method == "spline" else "spline"
            raise ValueError(f"{name}={value!r} is an option of method={other!r}. Pass that too, or drop it.")
    if method == "spline":
        stated = None if penalty is None else finite_sizes(penalty, "penalty")
        if stated is not None and stated.size > 1:
            raise ValueError(f"penalty={penalty!r} must be one number. Leave it out to have it chosen.")
        transform = partial(smoothing_spline, penalty=None if stated is None else stated.item())
    else:
        degree = 2 if degree is None else whole_number(degree, "degree", 0)
        if window is not None and whole_number(window, "window", degree + 1) % 2 == 0:
            raise ValueError(f"window={window} has no middle point. Use {window + 1}.")
        transform = partial(local_polynomial, order=0, window=window, degree=degree)
    return along_curves(curves, dim, sample_dim, transform, _smoothed_attrs)


def snv(curves: Same, *, dim: Dims = None, sample_dim: Dims = None) -> Same:
    r"""The standard normal variate :math:`(x - m) / s` of each curve (Barnes, Dhanoa and Lister, 1989).

    :math:`m` and :math:`s^2` are the curve's mean and variance over its argument, by the trapezoid rule, so
    a densely sampled band counts for no more than its width. A flat curve becomes 0. To have a model do
    this to new curves too, use :class:`fxr.metrics.SNV` instead.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves. Each variable of a Dataset is standardised on its own.
    dim, sample_dim : str or list of str, optional
        As for :func:`norm`.

    Returns
    -------
    DataArray or Dataset
        Shaped as the input, and without units.

    Examples
    --------
    >>> snv(xr.DataArray([3.0, 7.0, 3.0], coords={"t": [0, 1, 2]})).values
    array([-1.,  1., -1.])
    """
    return along_curves(curves, dim, sample_dim, standard_normal_variate, _standardised_attrs)


def _smoothed_attrs(curves: xr.DataArray, arguments: dict[Hashable, xr.DataArray]) -> dict[str, Any]:
    return described(f"smoothed {title(curves, 'curve')}", curves.attrs.get("units"))


def _standardised_attrs(curves: xr.DataArray, arguments: dict[Hashable, xr.DataArray]) -> dict[str, Any]:
    return described(f"standard normal variate of {title(curves, 'the curve')}", "1")

"""Norms, inner products and derivatives along the curves' real coordinate."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.fitted import Fitted
from fxr._labels.grid import Grid
from fxr._labels.pointwise import along_curves
from fxr._labels.reference import Reference
from fxr._labels.results import argument_units, described, title, units_product
from fxr._labels.roles import Curves, Dims, Same, resolve_roles
from fxr._numeric.arrays import Array
from fxr._numeric.cells import Question
from fxr._numeric.curvewise import Curvewise
from fxr._numeric.filters import Transform, local_polynomial, projector
from fxr._numeric.space import Space
from fxr._numeric.training import Training
from fxr._options import bound_metric, distance_units
from fxr.metrics import L2, Derivative, Metric


def norm(curves: Curves, *, metric: Metric = L2(), dim: Dims = None, sample_dim: Dims = None) -> xr.DataArray:
    r"""The size of each curve: its distance from the zero curve, by default :math:`\sqrt{\int x(t)^2 dt}`.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves.
    metric : Metric
        From :mod:`fxr.metrics`.
    dim : str or list of str, optional
        The curves' argument.
    sample_dim : str or list of str, optional
        The dimensions that count curves; by default, all the others. A point that every curve along them
        lacks leaves the integral.

    Returns
    -------
    DataArray
        One number a curve.

    Examples
    --------
    >>> float(xr.DataArray([3, 3, 3], coords={"t": [0, 1, 4]}).fda.norm())
    6.0
    """
    reference = Reference(curves, None, dim, sample_dim, pool=True)
    transform = partial(_norm, bound_metric(metric, reference))
    units = distance_units(metric, reference)
    attrs = described(f"norm of {title(curves, 'the curve')}", units, metric=repr(metric))
    return _one_number(reference, transform, "norm", attrs)


def inner(
    curves: xr.DataArray, other: xr.DataArray, *, dim: Dims = None, sample_dim: Dims = None
) -> xr.DataArray:
    r"""The inner product :math:`\int x(t) z(t) dt`, by the trapezoid rule.

    Parameters
    ----------
    curves, other : DataArray
        Curves on one grid. Their other dimensions are matched by label, and broadcast.
    dim, sample_dim : str or list of str, optional
        As for :func:`norm`. ``dim`` is inferred if ``other`` has only one dimension.

    Returns
    -------
    DataArray
        One number for each pair.

    Examples
    --------
    >>> x = xr.DataArray([0.0, 1.0, 2.0], coords={"t": [0, 1, 2]})
    >>> float(x.fda.inner(xr.ones_like(x)))
    2.0
    """
    if not isinstance(curves, xr.DataArray) or not isinstance(other, xr.DataArray):
        raise TypeError("inner needs two DataArrays. Select one variable of a Dataset, or label an array.")
    dim = dim or (other.dims if other.ndim == 1 else None)
    reference = Reference(curves, None, dim, sample_dim, pool=True)
    grid = reference.grid
    (against,) = grid.select(other, "`other`")
    is_one_curve = against.ndim == len(grid.dims)
    if is_one_curve and isinstance(against.data, np.ndarray) and np.isfinite(against.data).all():
        direction = against.transpose(*grid.dims).data.ravel()  # so no product need be stored
    else:
        other = other.reset_coords(drop=True) if is_one_curve else other  # its labels are not the results'
        reference = Reference(_product(grid, curves, other), None, grid.dims, sample_dim, pool=True)
        direction = np.ones(len(grid.domain.present))
    factors = [
        *(one.attrs.get("units") for one in (curves, other)),
        *map(argument_units, grid.coordinates.values()),
    ]
    attrs = described("inner product", units_product(*((units, 1) for units in factors)))
    return _one_number(reference, partial(_integral, direction), "inner", attrs)


def derivative(
    curves: Same, order: int = 1, *, window: int | None = None, dim: Dims = None, sample_dim: Dims = None
) -> Same:
    r"""The smoothed derivative :math:`x^{(m)}(t)` of each curve, on its own grid.

    Around each point a polynomial of degree :math:`m + 2` is fitted by least squares and differentiated
    (Savitzky and Golay, 1964). The fit uses the real coordinate, so uneven and descending grids, and the
    ends, are right. Time is in days. Points that every curve lacks are not bridged.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves.
    order : int
        :math:`m`.
    window : int, optional
        How many points each fit uses. By default, the root of their number, up to 101.
    dim, sample_dim : str or list of str, optional
        As for :func:`norm`.

    Returns
    -------
    DataArray or Dataset
        Shaped as the input.

    Examples
    --------
    >>> t = xr.DataArray([4.0, 2.0, 1.0, 0.0], coords={"t": [4, 2, 1, 0]})
    >>> abs((t**2).fda.derivative()).round(9).values
    array([8., 4., 2., 0.])
    """
    grid = Grid(curves, resolve_roles(curves, dim, sample_dim, pool=True))
    Derivative(order, window)._on(grid)  # for its checks on the options and the grid
    transform = partial(local_polynomial, order=order, window=window or (None if order else 1))
    return along_curves(curves, dim, sample_dim, transform, partial(_derivative_attrs, order))


def _derivative_attrs(
    order: int, curves: xr.DataArray, arguments: dict[Hashable, xr.DataArray]
) -> dict[str, Any]:
    (argument,) = arguments.values()
    units = units_product((curves.attrs.get("units"), 1), (argument_units(argument), -order))
    return described(f"derivative of order {order} of {title(curves, 'the curve')}", units)


def _product(grid: Grid, curves: xr.DataArray, other: xr.DataArray) -> xr.DataArray:
    a, b = _on_grid(grid, curves, "The input"), _on_grid(grid, other, "`other`")
    for name in set(a.xindexes) & set(b.xindexes) - set(grid.dims):
        if absent := a.indexes[name].symmetric_difference(b.indexes[name]).tolist():
            raise ValueError(
                f"The {name!r} labels {absent[:3]} are in only one of the two. Keep the shared ones with "
                "xarray.align(..., join='inner')."
            )
    return a.astype(float, copy=False) * b


def _on_grid(grid: Grid, curves: xr.DataArray, what: str) -> xr.DataArray:
    coords = {name: c for name, c in curves.coords.items() if not set(c.dims) & set(grid.dims)}
    on_grid = {dim: coordinate.variable for dim, coordinate in grid.coordinates.items()}
    return xr.DataArray(grid.select(curves, what)[0], coords | on_grid)


def _one_number(reference: Reference, transform: Any, name: str, attrs: dict[str, Any]) -> xr.DataArray:
    question = Question("values", {"values": np.full(1, np.nan)}, scans=False)
    return Fitted(reference, Curvewise(transform)).ask(None, question).label("values", name, attrs)


def _norm(metric: Metric, training: Training) -> Transform:
    return metric._space(training, Space(training.domain.weights)).norm


def _integral(direction: Array, training: Training) -> Transform:
    weights = training.domain.weights * direction[training.domain.present]
    return projector(np.zeros(len(weights)), weights[None])

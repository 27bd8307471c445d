"""Curves moved to a common grid."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.grid import distinct_order
from fxr._labels.results import plain_coords, unshared
from fxr._labels.roles import Dims, Same, as_names
from fxr._labels.time import as_numbers, calendar_of, duration, is_time, microseconds
from fxr._numeric.arrays import Array
from fxr._numeric.regrid import interpolate, result_dtype


def interp(
    curves: Same,
    grids: Mapping[Any, Any] | None = None,
    /,
    *,
    dim: str | None = None,
    sample_dim: Dims = None,
    max_gap: Any = None,
    **grid: Any,
) -> Same:
    """Move curves to a grid by linear interpolation, across gaps but never beyond their ends.

    Between a curve's nearest finite points (s, a) and (u, b) on either side, its value at t is
    a + (b - a) (t - s) / (u - s). Outside its first and last finite points it is NaN.

    Parameters
    ----------
    curves : xarray.DataArray or xarray.Dataset
        The curves. A Dataset's numeric variables along the argument are all moved, its other variables
        along it (quality flags) are dropped, and the rest are kept.
    grids : mapping, optional
        ``{"depth": grid}``, for a name that cannot be a keyword.
    dim : str, optional
        The dimension that a coordinate with several runs along, as ``N_LEVELS`` in an Argo file. With no
        grid, the gaps along `dim` are filled where they are.
    sample_dim : str or sequence of str, optional
        The coordinate's other dimensions, as another way to tell `dim`.
    max_gap : float or str, optional
        The largest u - s to bridge, in the coordinate's units, or like ``"3D"`` for time. By default
        every gap is bridged, even a band missing from all curves.
    **grid : array_like
        The coordinate and its new values, in any order, as in ``depth=[10, 20, 50]``. The coordinate may
        differ from curve to curve, and may be a Dataset's variable; repeated values within one curve
        are then averaged. Several grids are applied one after another.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        The curves, with a dimension named after the coordinate in place of the old argument.

    Examples
    --------
    >>> pressure = (("profile", "level"), [[0.0, 10.0, 30.0], [5.0, 25.0, np.nan]])
    >>> temperature = xr.DataArray([[20, 18, 10], [19, 15, np.nan]], {"p": pressure}, ("profile", "level"))
    >>> interp(temperature, p=[0, 10, 20], dim="level").values
    array([[20., 18., 14.],
           [nan, 18., 16.]])
    """
    if grids is not None and not isinstance(grids, Mapping):
        raise TypeError("Name the coordinate that the grid is for, as in interp(wavelength=grid).")
    wanted = {**(grids or {}), **grid}
    if not wanted:
        if dim is None:
            raise TypeError("Give a grid, as in interp(depth=[10, 20]), or dim= alone to fill gaps.")
        wanted = {dim: _source(curves, dim)}
    if len(wanted) > 1 and max_gap is not None:
        raise ValueError(f"max_gap={max_gap!r} cannot serve {list(wanted)} at once. Call interp for each.")
    for name, points in wanted.items():
        source = _source(curves, name)
        curves = _moved(curves, source, _along(source, dim, sample_dim), _target(points, source), max_gap)
    return curves


def _source(curves: Same, name: Hashable) -> xr.DataArray:
    known = curves.variables if isinstance(curves, xr.Dataset) else curves.coords.variables
    if name not in known:
        raise ValueError(
            f"{name!r} has no coordinate to interpolate along; the curves have {list(known)[:20]}. Give them "
            f"one with assign_coords({name}=...), or call interp on the Dataset that holds it."
        )
    return xr.DataArray(known[name].to_base_variable(), name=name)


def _along(source: xr.DataArray, dim: str | None, sample_dim: Dims) -> Hashable:
    choices = [name for name in source.dims if name not in as_names(sample_dim)]
    if dim in choices:
        return dim
    if dim is None and len(choices) == 1:
        return choices[0]
    raise ValueError(
        f"Cannot tell which dimension {source.name!r} runs along. Pass dim= as one of {list(source.dims)}."
    )


def _target(points: Any, source: xr.DataArray) -> xr.DataArray:
    """The new coordinate, of the same kind as the old."""
    name, values, attrs = source.name, np.asarray(points), getattr(points, "attrs", {})
    if values.ndim != 1 or not values.size:
        raise ValueError(f"The grid for {name!r} has shape {values.shape}. Give a list of values.")
    example = (
        source[(slice(1),) * source.ndim].values if source.dtype.kind == "O" else np.empty(0, source.dtype)
    )
    if source.dtype.kind == "M" and values.dtype.kind in "OU" and not hasattr(values[0], "calendar"):
        values = pd.to_datetime(values).values
    if _kind(values) != _kind(example):
        raise TypeError(f"{name!r} holds {_kind(example)}, but its grid holds {_kind(values)}. Convert one.")
    units = source.attrs.get("units"), attrs.get("units")
    if None not in units and units[0] != units[1]:
        raise ValueError(
            f"{name!r} is in {units[0]!r} and its grid in {units[1]!r}. Convert one, or if they are the "
            "same unit, pass the grid's .values."
        )
    kept = {key: source.attrs[key] for key in ("long_name", "units", "positive") if key in source.attrs}
    target = xr.DataArray(values.copy(), dims=[name], name=name, attrs=kept)
    _check_distinct(target, f"The grid for {name!r}")
    if not np.isfinite(_numbers(target.values, name)).all():
        raise ValueError(f"The grid for {name!r} has missing values. Drop them.")
    return target


def _kind(values: Array) -> str:
    if not is_time(values):
        return "numbers" if values.dtype.kind in "iuf" else "text"
    return f"dates of the {calendar_of(values)} calendar" if calendar_of(values) else "durations"


def _numbers(values: Array, name: Hashable) -> Array:
    if is_time(values):
        return microseconds(values)
    return values if values.dtype.kind in "iuf" else as_numbers(xr.DataArray(values, name=name))


def _check_distinct(coordinate: xr.DataArray, what: str) -> None:
    distinct_order(coordinate, _numbers(coordinate.values, coordinate.name), what)


def _moved(curves: Same, source: xr.DataArray, dim: Hashable, target: xr.DataArray, max_gap: Any) -> Same:
    name, timed = source.name, is_time(target.values)
    if name != dim and name in curves.dims:
        raise ValueError(f"{name!r} is already another dimension. Rename the coordinate first.")
    if source.ndim == 1 and source.chunks is None:
        _check_distinct(source, f"The coordinate {name!r}")
    widest = np.inf
    if max_gap is not None:
        widest = duration(max_gap, "max_gap") if timed else max_gap
    if not isinstance(widest, int | float | np.integer | np.floating) or not widest >= 0:
        raise ValueError(f"max_gap={max_gap!r} must be a distance along {name!r}, 0 or more.")
    # A grid saved as float32 must still meet the same grid in float64, at its ends above all.
    single = np.float32 in (result_dtype(source.dtype), result_dtype(target.dtype))
    options = {
        "name": name,
        "grid": _numbers(target.values, name).astype(np.float64),
        "rounding": 0.0 if timed else 1.2e-7 if single else 1e-15,
        "max_gap": widest,
    }

    def move(variable: xr.Variable) -> xr.Variable:
        if variable.dtype.kind not in "biuf":
            raise TypeError(f"The curves hold {variable.dtype} values. Convert them with .astype(float).")
        result = xr.apply_ufunc(
            _interpolate,
            *(_whole_rows(v, dim) for v in (variable, source.variable)),
            kwargs=options,
            input_core_dims=[[dim], [dim]],
            output_core_dims=[[name]],
            exclude_dims={dim},
            dask="parallelized",
            output_dtypes=[result_dtype(variable.dtype)],
            dask_gufunc_kwargs={"output_sizes": {name: target.size}, "allow_rechunk": True},
            keep_attrs=False,
        )
        result.attrs = {key: variable.attrs[key] for key in ("long_name", "units") if key in variable.attrs}
        return result.transpose(*(name if d == dim else d for d in variable.dims), ...)

    coords = plain_coords(curves, set(curves.dims) - {dim}) | {name: target.variable}
    if isinstance(curves, xr.DataArray):
        return xr.DataArray(move(curves.variable), coords, name=curves.name)
    bounds = source.attrs.get("bounds") or source.encoding.get("bounds")
    variables = {
        key: move(array.variable) if dim in array.dims else array.variable
        for key, array in curves.data_vars.items()
        if key not in (name, bounds) and (dim not in array.dims or array.dtype.kind in "biuf")
    }
    return xr.Dataset(variables, unshared(coords), curves.attrs)


def _whole_rows(variable: xr.Variable, dim: Hashable) -> xr.Variable:
    if variable.chunks is None:
        return variable
    not_empty = {d: tuple(filter(None, sizes)) or sizes for d, sizes in variable.chunksizes.items()}
    return variable.chunk({d: -1 if d == dim else sizes for d, sizes in not_empty.items()})


def _interpolate(values: Array, coordinates: Array, name: Hashable, **options: Any) -> Array:
    return interpolate(_numbers(coordinates, name), values, **options)

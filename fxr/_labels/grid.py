"""The curves' argument: read once, then demanded of every query."""

from collections.abc import Hashable, Mapping
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.roles import Curves, Names, Roles
from fxr._labels.time import as_numbers, calendar_of, is_time, microseconds
from fxr._numeric.arrays import Array
from fxr._numeric.domain import Domain


class Grid:
    """The coordinates of each variable of a curve, as the user has them if monotonic, and else sorted."""

    def __init__(self, curves: Curves, roles: Roles) -> None:
        self.dims = roles.argument
        self.coordinates = {dim: _coordinate(curves, dim) for dim in self.dims}
        self._sortings = {d: order for d, c in self.coordinates.items() if (order := _sorting(c)) is not None}
        self.coordinates |= {dim: self.coordinates[dim][order] for dim, order in self._sortings.items()}
        self.is_dataset = roles.variables is not None
        self.variables: dict[Hashable, Names] = {
            name: tuple(dim for dim in self.dims if dim in self._variable(curves, name).dims)
            for name in roles.variables or [None]
        }
        numbers = {dim: as_numbers(coordinate) for dim, coordinate in self.coordinates.items()}
        axes = [[numbers[dim] for dim in dims] for dims in self.variables.values()]
        self.domain = Domain(axes, rescale=self.is_dataset)

    def shape(self, name: Hashable) -> tuple[int, ...]:
        return tuple(self.coordinates[dim].size for dim in self.variables[name])

    def select(self, curves: Curves, what: str) -> list[xr.Variable]:
        """Each variable of ``curves``, with its points in this grid's order."""
        if not isinstance(curves, xr.Dataset if self.is_dataset else xr.DataArray):
            needed = f"a Dataset with {list(self.variables)}" if self.is_dataset else "a DataArray"
            raise TypeError(f"{what} must be {needed}, like the curves, not {type(curves).__name__}.")
        selected = []
        for name, dims in self.variables.items():
            if self.is_dataset and name not in curves:
                raise ValueError(f"{what} lacks the variable {name!r}, which is part of the curve. Add it.")
            variable = self._variable(curves, name)
            if variable.dtype.kind not in "biuf":
                raise TypeError(
                    f"{what} holds {variable.dtype} values, not real numbers. If they are numbers stored "
                    "as text, convert them with .astype(float)."
                )
            if absent := [dim for dim in dims if dim not in variable.dims]:
                raise ValueError(
                    f"{what} has the dimensions {list(variable.dims)} and lacks the curves' argument "
                    f"{absent[0]!r}. Give it that dimension, with .rename if it has another name."
                )
            selected.append(self._reordered(variable, curves, dims, what))
        return selected

    def unsorted(self, variable: xr.Variable) -> xr.Variable:
        """Put a result's points back in the order that the curves had them."""
        return variable.isel({d: np.argsort(o) for d, o in self._sortings.items() if d in variable.dims})

    def zero(self) -> Curves:
        """The curve that is 0 everywhere."""
        coords = {dim: coordinate.variable for dim, coordinate in self.coordinates.items()}
        parts = {name: xr.Variable(dims, np.zeros(self.shape(name))) for name, dims in self.variables.items()}
        return xr.Dataset(parts, coords) if self.is_dataset else xr.DataArray(parts[None], coords)

    def on_points(self, function: Any, what: str, absent: float) -> Array:
        """A weight or direction at every point. Variables that a mapping omits get ``absent``."""
        if not isinstance(function, Mapping):
            function = dict.fromkeys(self.variables, function)
        elif unknown := [name for name in function if name not in self.variables]:
            known = list(self.variables) if self.is_dataset else "one DataArray"
            raise ValueError(f"{what} names {unknown[0]!r}, but the curve is made of {known}.")
        return np.concatenate([self._evaluate(function.get(v, absent), v, what) for v in self.variables])

    def _evaluate(self, function: Any, name: Hashable, what: str) -> Array:
        dims, shape = self.variables[name], self.shape(name)
        if callable(function):
            axes = self.domain.axes[list(self.variables).index(name)]
            function = function(*np.meshgrid(*axes, indexing="ij"))
        elif isinstance(function, xr.DataArray):
            if extra := [dim for dim in function.dims if dim not in dims]:
                raise ValueError(
                    f"{what} may vary along {list(dims)} only, but has {extra[0]!r}. Select one."
                )
            ordered = self._reordered(function.variable, function, function.dims, what)
            function = ordered.set_dims(dict(zip(dims, shape))).values
        elif np.ndim(function) and any(dim in self._sortings for dim in dims):
            raise ValueError(f"The grid is not in order, so {what} needs labels. Pass it as a DataArray.")
        values = np.asarray(function, float)
        if values.ndim and values.shape != shape:
            raise ValueError(f"{what} has shape {values.shape}, but needs one value a point: {shape}.")
        return np.broadcast_to(values, shape).reshape(prod(shape))

    def _variable(self, curves: Curves, name: Hashable) -> xr.Variable:
        return curves.variables[name] if isinstance(curves, xr.Dataset) else curves.variable

    def _is_ours(self, coordinate: xr.Variable | None, dim: Hashable) -> bool:
        """The usual case, told quickly: the very same numbers."""
        ours = self.coordinates[dim]
        if coordinate is None or coordinate.dims != (dim,) or coordinate.dtype != ours.dtype:
            return False
        return ours.dtype != object and coordinate.values.tobytes() == ours.values.tobytes()

    def _reordered(self, variable: xr.Variable, owner: Curves, dims: Names, what: str) -> xr.Variable:
        others = [dim for dim in dims if not self._is_ours(owner.coords.variables.get(dim), dim)]
        orders = {dim: _match(self.coordinates[dim], _coordinate(owner, dim), what) for dim in others}
        moved = {dim: order for dim, order in orders.items() if order is not None}
        return variable.isel(moved) if moved else variable


def at_present_points(values: Array, domain: Domain, what: str) -> Array:
    """The part of ``Grid.on_points``'s values that one model's curves have."""
    values = values[domain.present]
    if not np.isfinite(values).all():
        raise ValueError(
            f"{what} is NaN or infinite where the curves have values. Fill it in with .fillna(0)."
        )
    return values


def _coordinate(curves: Curves, dim: Hashable) -> xr.DataArray:
    if dim not in curves.coords:
        along = [str(name) for name, c in curves.coords.items() if dim in c.dims]
        remedy = f"Give it one with assign_coords({dim}=...)"
        if flat := [name for name in along if curves.coords[name].ndim == 1]:
            remedy += f", or use {flat[0]!r} with swap_dims({dim}={flat[0]!r})"
        elif along:
            remedy = f"{along[0]!r} differs from curve to curve: use .fda.interp({along[0]}=grid) first"
        raise ValueError(f"The argument {dim!r} has no coordinate to integrate along. {remedy}.")
    variable = curves.coords.variables[dim]
    if variable.dims != (dim,):
        raise ValueError(
            f"The coordinate {dim!r} has the dimensions {list(variable.dims)}, so the curves share no grid. "
            "Move them to one with .fda.interp."
        )
    return xr.DataArray(variable.values, dims=[dim], name=dim, attrs=variable.attrs)


def _sorting(coordinate: xr.DataArray) -> Array | None:
    """The order that makes a coordinate ascend; None if it already ascends or descends."""
    name = coordinate.name
    if not coordinate.size:
        raise ValueError(f"The argument {name!r} has no points. Check the selection that made it.")
    numbers = as_numbers(coordinate)
    if not np.isfinite(numbers).all():
        raise ValueError(f"The coordinate {name!r} has missing values. Drop those points with .isel.")
    steps = np.diff(numbers)
    if (steps > 0).all() or (steps < 0).all():
        return None
    return distinct_order(coordinate, numbers, f"The coordinate {name!r}")


def distinct_order(coordinate: xr.DataArray, numbers: Array, what: str) -> Array:
    """The order that sorts a coordinate by its ``numbers``, or an error that names a repeated value."""
    order, name = np.argsort(numbers), coordinate.name
    repeats = order[1:][numbers[order[1:]] == numbers[order[:-1]]]
    if repeats.size:
        raise ValueError(
            f"{what} has the repeated value {coordinate.values[repeats[0]]}. "
            f"Use .drop_duplicates({name!r}), or average with .groupby({name!r}).mean()."
        )
    return order


def _match(ours: xr.DataArray, theirs: xr.DataArray, what: str) -> Array | slice | None:
    """How to index ``theirs`` to get ``ours``: None if they already agree."""
    a, b = ours.values, theirs.values
    timed = is_time(a)
    if a.shape == b.shape and timed == is_time(b) and calendar_of(a) == calendar_of(b):
        a, b = (microseconds(a), microseconds(b)) if timed else (as_numbers(ours), as_numbers(theirs))
        if (a == b).all():
            return None
        # Allow for one grid saved as float32, but never for a visible share of a step.
        step = np.abs(np.diff(a)).min(initial=np.inf if len(a) > 1 else abs(a[0]))
        tolerance = 1e-6 * step + (0 if timed else min(1.2e-7 * np.abs(a).max(), step / 10))
        for order in (slice(None), slice(None, None, -1), np.argsort(b)[np.argsort(np.argsort(a))]):
            if (np.abs(a - b[order]) <= tolerance).all():
                return order
    raise ValueError(
        f"{what} is on another {ours.name!r} grid ({_span(theirs)}) than the curves ({_span(ours)}). "
        f"Move it there with .fda.interp({ours.name}=...)."
    )


def _span(coordinate: xr.DataArray) -> str:
    values = coordinate.values
    return f"{len(values)} points from {values[0]} to {values[-1]}" if len(values) else "no points"

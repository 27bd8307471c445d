"""The training curves and their response, with the labels taken off and kept for later."""

from collections.abc import Hashable
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from fxr._labels.grid import Grid
from fxr._labels.layout import Axis, matched, stacked, stacked_curves
from fxr._labels.results import argument_units, plain_coords, units_product
from fxr._labels.roles import Curves, Dims, resolve_roles
from fxr._numeric.arrays import Array

_Response = TypeVar("_Response")


class Reference:
    """``values`` is (cell, curve, point) and ``targets`` (cell, curve, response), in NumPy or dask.

    ``pool`` is as for ``resolve_roles``. ``own`` copies the data, for a reference that outlives the call.
    """

    def __init__(
        self,
        curves: Curves,
        y: xr.DataArray | str | None,
        dim: Dims,
        sample_dim: Dims,
        pool: bool = False,
        own: bool = False,
    ) -> None:
        self.curves, y = split_response(curves, y)
        self.roles = roles = resolve_roles(self.curves, dim, sample_dim, y, pool)
        if own:
            self.curves, y = self.curves.copy(deep=True), None if y is None else y.copy()
        self.grid = Grid(self.curves, roles)
        self.cells, self.samples = Axis.of(self.curves, roles.cell), Axis.of(self.curves, roles.sample)
        if not self.cells.size * self.samples.size:
            raise ValueError(
                f"There are no curves: the sizes are {dict(self.curves.sizes)}. Check the selection."
            )
        self.variables = self.grid.select(self.curves, "The input")
        self.values = stacked_curves(self.variables, self.grid, self.cells, self.samples)
        self.y, self.responses, self.targets = None, Axis(), None
        if y is not None:
            if y.dtype.kind not in "biuf":
                raise TypeError(
                    f"y holds {y.dtype} values, not real numbers. For labels use .fda.classify; for numbers "
                    "stored as text, y.astype(float)."
                )
            self.y = self.aligned(y, "y")
            self.responses = Axis.of(y, tuple(d for d in y.dims if d not in roles.sample + roles.cell))
            self.targets = stacked(
                self.y.variable, self.cells.sizes, self.samples.sizes, self.responses.sizes
            )

    @property
    def is_chunked(self) -> bool:
        return not all(isinstance(array, np.ndarray | None) for array in (self.values, self.targets))

    def require_y(self) -> xr.DataArray:
        return required(self.y)

    def check_queries(self, at: Curves | None) -> None:
        """Refuse curves of another shape or grid now, and not after a slow fit."""
        if at is not None:
            self.grid.select(at, "`at`")

    def aligned(self, other: xr.DataArray, what: str) -> xr.DataArray:
        """``other`` with its samples and cells in the curves' order."""
        absent = [dim for dim in self.samples.dims if dim not in other.dims]
        if absent and (what == "y" or len(absent) == len(self.samples.dims)):
            raise ValueError(
                f"{what} has the dimensions {list(other.dims)} and lacks {absent[0]!r}, which counts the "
                "curves. Rename its dimension, or check `sample_dim`."
            )
        for axis in (self.samples, self.cells):
            other = matched(other, axis, ("the curves", what))
        return other

    def per_sample(self, coordinate: Hashable | xr.DataArray) -> Array:
        """One value for each curve, from a DataArray or the name of a coordinate of the curves or of y."""
        if isinstance(coordinate, xr.DataArray):
            return self._per_sample(self.aligned(coordinate, f"The coordinate {coordinate.name!r}"))
        for owner in (self.curves, self.y):
            if owner is not None and (found := find(owner, coordinate)) is not None:
                return self._per_sample(found)
        choices = list(plain_coords(self.curves, self.samples.dims))
        raise ValueError(
            f"The curves have no coordinate {coordinate!r}. Choose from {choices}, or pass a DataArray."
        )

    def _per_sample(self, values: xr.DataArray) -> Array:
        return on_axis(values if self.is_chunked else values.compute(), self.samples)

    def units(self, powers: tuple[float, float] | None) -> str | None:
        """The curves' units to the first power times their argument's to the second."""
        if powers is None or self.grid.is_dataset:
            return None
        arguments = [(argument_units(coordinate), powers[1]) for coordinate in self.grid.coordinates.values()]
        return units_product((self.curves.attrs.get("units"), powers[0]), *arguments)

    def thresholds(self, values: Array) -> Array:
        """Rounded as y was when stored, so that 0.3 equals a float32 0.3."""
        dtype = self.require_y().dtype
        with np.errstate(over="ignore"):
            return values.astype(dtype if dtype.kind == "f" else float).astype(float)


def required(y: _Response | None) -> _Response:
    if y is None:
        raise TypeError("y is None. Pass the responses as a DataArray, or the name of a variable.")
    return y


def split_response(curves: Curves, y: Any) -> tuple[Curves, xr.DataArray | None]:
    """A response given by name leaves the curve."""
    if isinstance(y, str):
        found = find(curves, y)
        if found is None:
            choices = list(curves.variables if isinstance(curves, xr.Dataset) else curves.coords)
            raise ValueError(f"y={y!r} names no variable. Choose from {choices}, or pass a DataArray.")
        is_variable = isinstance(curves, xr.Dataset) and y in curves.data_vars
        return curves.drop_vars(y) if is_variable else curves, found
    if y is not None and not isinstance(y, xr.DataArray):
        remedy = (
            "y.to_dataarray('response')" if isinstance(y, xr.Dataset) else "xarray.DataArray(y, dims=...)"
        )
        raise TypeError(f"y must be a DataArray or a variable's name, not {type(y).__name__}. Use {remedy}.")
    return curves, y


def find(owner: Curves, name: Hashable) -> xr.DataArray | None:
    """A coordinate or variable by name, or a part of a date such as ``"time.year"``."""
    if name is None or (name in owner.dims and name not in owner.coords):
        return None
    try:
        return owner[name]
    except KeyError:
        return None


def on_axis(values: xr.DataArray, axis: Axis) -> Array:
    if extra := [dim for dim in values.dims if dim not in axis.dims]:
        raise ValueError(
            f"The coordinate {values.name!r} varies along {extra[0]!r}, but must have one value a curve, "
            f"along {list(axis.dims)} only."
        )
    lazy = values.chunks is not None
    return stacked(xr.Variable(values.dims, values.data if lazy else values.values), axis.sizes)

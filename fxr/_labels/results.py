"""Labels on: plain xarray that merges and saves, with nothing stale carried over."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.roles import Curves, Names
from fxr._labels.time import is_time

Coords = dict[Hashable, xr.Variable]

# These speak of how the input was stored, or of variables that the result does not have.
_STALE = {"bounds", "climatology", "_FillValue", "missing_value", "scale_factor", "add_offset"}


def plain_coords(owner: Curves, dims: Iterable[Hashable]) -> Coords:
    """The coordinates that lie on ``dims``, without encoding. A stacked index becomes its levels."""
    dims, indexes, coords = set(dims), owner.xindexes, {}
    for name, variable in owner.coords.variables.items():
        if not set(variable.dims) <= dims:
            continue
        if name in indexes and name in dims and isinstance(indexes[name].to_pandas_index(), pd.MultiIndex):
            continue
        if not variable.dims and variable.dtype == object and isinstance(variable.values.item(), tuple):
            continue  # one element of a stacked index
        attrs = {key: value for key, value in variable.attrs.items() if key not in _STALE}
        data = variable.values if variable.chunks is None else variable.data
        coords[name] = xr.Variable(variable.dims, data, attrs)
    return coords


class Labelled(NamedTuple):
    """One result with its coordinates. Building xarray's indexes is slow, so it is done once, at the end."""

    variable: xr.Variable
    coords: Coords

    @classmethod
    def of(cls, array: xr.DataArray) -> "Labelled":
        return cls(array.variable, dict(array.coords.variables))

    def named(self, name: Hashable) -> xr.DataArray:
        coords = {key: coordinate for key, coordinate in self.coords.items() if key != name}
        return xr.DataArray(self.variable, coords, name=name)


def labelled(
    data: Any, sizes: Mapping[Hashable, int], order: Names, coords: Coords, attrs: dict[str, Any]
) -> Labelled:
    """Unpool ``data`` into ``sizes``, and put the dimensions of ``order`` first."""
    variable = xr.Variable(tuple(sizes), data.reshape(tuple(sizes.values())), attrs)
    variable = variable.transpose(*(dim for dim in order if dim in sizes), ...)
    kept = {key: c for key, c in coords.items() if set(c.dims) <= set(sizes)}
    if not isinstance(data, np.ndarray):  # lazy coordinates must be cut as the data is, for xarray's sake
        chunks = variable.chunksizes
        kept |= {key: c.chunk({dim: chunks[dim] for dim in c.dims}) for key, c in kept.items() if c.chunks}
    return Labelled(variable, kept)


def dataset_of(parts: Mapping[Any, Labelled], attrs: dict[str, Any] | None = None) -> xr.Dataset:
    """Results whose labels agree. Each displaces any coordinate of the queries that has its name."""
    coords = {key: c for part in parts.values() for key, c in part.coords.items() if key not in parts}
    return xr.Dataset({name: part.variable for name, part in parts.items()}, unshared(coords), attrs)


def unshared(coords: Mapping[Any, Any]) -> Coords:
    """Copies of the coordinates that can be edited in place, which a Dataset would share with the input."""
    return {k: c.copy() if type(c) is xr.Variable and c.dims != (k,) else c for k, c in coords.items()}


def described(long_name: str, units: str | None, **settings: Any) -> dict[str, Any]:
    attrs = {"long_name": long_name, "units": units, **settings}
    return {key: value for key, value in attrs.items() if value is not None}


def title(variable: Curves, fallback: str) -> str:
    name = variable.name if isinstance(variable, xr.DataArray) else None
    return str(variable.attrs.get("long_name", fallback if name is None else name))


def argument_units(coordinate: xr.DataArray) -> str | None:
    return "day" if is_time(coordinate.values) else coordinate.attrs.get("units")


def units_product(*factors: tuple[str | None, float]) -> str | None:
    """Units raised to powers and multiplied, as text. Unknown if any factor is."""
    powers: dict[str, float] = {}
    for units, power in factors:
        if units is None and power:
            return None
        powers[str(units)] = powers.get(str(units), 0) + power
    kept = {units: power for units, power in powers.items() if power and units not in ("1", "")}
    return " ".join(_raised(units, power) for units, power in kept.items()) or "1"


def _raised(units: str, power: float) -> str:
    if power == 1:
        return units
    base = units if units.isalpha() else f"({units})"
    return f"{base}{power:g}" if power == int(power) else f"{base}^{power:g}"

"""Labels off: any arrangement of dimensions becomes (cell, curve, point)."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.grid import Grid
from fxr._labels.roles import Curves, Names


@dataclass(frozen=True)
class Axis:
    """Several dimensions pooled into one, the last running fastest."""

    dims: Names = ()
    shape: tuple[int, ...] = ()
    indexes: Mapping[Hashable, pd.Index] = field(default_factory=dict)

    @classmethod
    def of(cls, owner: Curves, dims: Names) -> "Axis":
        indexes = owner.xindexes
        labelled = {dim: indexes[dim].to_pandas_index() for dim in dims if dim in indexes}
        return cls(dims, tuple(owner.sizes[dim] for dim in dims), labelled)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def sizes(self) -> dict[Hashable, int]:
        return dict(zip(self.dims, self.shape))

    def name(self, position: int) -> list[str]:
        """How a user would select one element."""
        places = zip(self.dims, np.unravel_index(position, self.shape) if self.dims else ())
        return [f"{d}={self.indexes[d][i]}" if d in self.indexes else f"{d} position {i}" for d, i in places]


def stacked(variable: xr.Variable, *groups: Mapping[Hashable, int]) -> Any:
    """The variable's data with one axis for each group of dimensions, broadcast where it lacks one."""
    sizes = {dim: size for group in groups for dim, size in group.items()}
    if variable.dims != tuple(sizes):
        variable = variable.set_dims(sizes)
    return variable.data.reshape([prod(group.values()) for group in groups])


def stacked_curves(variables: list[xr.Variable], grid: Grid, cells: Axis, samples: Axis) -> Any:
    """The variables of a curve end to end, in NumPy or dask as they came."""
    parts = [
        stacked(variable, cells.sizes, samples.sizes, dict(zip(dims, grid.shape(name))))
        for variable, (name, dims) in zip(variables, grid.variables.items())
    ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def match_labels(wanted: Axis, offered: Axis, dim: Hashable, names: tuple[str, str]) -> Any:
    """Where ``offered`` has each of ``wanted``'s elements along ``dim``; None if in the same places."""
    ours, theirs = wanted.indexes.get(dim), offered.indexes.get(dim)
    if ours is None or theirs is None:
        if wanted.sizes[dim] != offered.sizes[dim]:
            raise ValueError(
                f"{dim!r} has length {wanted.sizes[dim]} in {names[0]} and {offered.sizes[dim]} in "
                f"{names[1]}, and no labels to match them by. Give both a {dim!r} coordinate."
            )
        return None
    if ours.equals(theirs):
        return None
    if not theirs.is_unique:
        raise ValueError(
            f"The {dim!r} label {theirs[theirs.duplicated()][0]} is repeated in {names[1]}, so it cannot be "
            f"matched with {names[0]}. Make the labels unique, or put both in the same order."
        )
    places = theirs.get_indexer(ours)
    if (places < 0).any():
        absent = ours[places < 0]
        raise ValueError(
            f"{len(absent)} {dim!r} labels of {names[0]} are absent from {names[1]}, first "
            f"{absent[:3].tolist()}. Keep the shared ones with xarray.align(..., join='inner')."
        )
    return places


def matched(array: xr.DataArray, wanted: Axis, names: tuple[str, str]) -> xr.DataArray:
    """``array`` in the order of ``wanted``, along each of those dimensions that it has."""
    for dim in wanted.dims:
        places = match_labels(wanted, Axis.of(array, (dim,)), dim, names) if dim in array.dims else None
        if places is not None:
            array = array.isel({dim: places})
    return array
